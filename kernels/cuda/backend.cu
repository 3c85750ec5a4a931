#include "core/sort.hpp"
#include "cuda/backend.hpp"
#include "cuda/kernels.cuh"
#include "cuda/phase_clock.cuh"

namespace pando::cuda {
namespace {

// Both of a page's row lists are addressed in 32 bits, and its rows counted in 31.
constexpr int64_t largest_page = int64_t{1} << 28;

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(Settings settings) : settings_(settings), stream_(settings.ordinal) {
    require_kernels();
    group_shift_ = prepare_histograms(stream_);
  }

  void* fork() override { return stream_.fork(); }
  void join() override { stream_.join(); }
  void watch(std::function<void()> check) override { stream_.watch(std::move(check)); }

  std::shared_ptr<void> allocate(size_t bytes, Memory memory) override {
    return stream_.allocate(bytes, memory);
  }

  void upload(std::span<const std::byte> from, void* to) override {
    stream_.copy(to, from.data(), from.size(), cudaMemcpyHostToDevice);
    stream_.wait();
  }

  void download(const void* from, std::span<std::byte> to) override {
    stream_
        .wait();  // A copy to pageable memory blocks until it is done, out of the watcher's sight.
    stream_.copy(to.data(), from, to.size(), cudaMemcpyDeviceToHost);
    stream_.wait();
  }

  void fill(float* values, int64_t count, float value) override {
    cuda::fill(stream_, values, count, value);
  }

  [[nodiscard]] size_t peak_device_bytes() const override { return stream_.peak_bytes(); }
  void enter(Phase phase) override { clock_.enter(phase); }
  PhaseSeconds phase_seconds() override { return clock_.seconds(); }

  [[nodiscard]] PageShape page_shape(int64_t /*rows*/, int32_t features) const override {
    const auto rows = clamped<int64_t>(settings_.page_bytes / features, 1, largest_page);
    return {static_cast<int32_t>(rows), group_shift_, false};
  }

  void bin(RowBlock block, int64_t first_row, const float* edges, std::span<const Page> pages,
           const std::function<void()>& meanwhile) override {
    const float* values = on_device(block).values;
    for (const Page& page : pages) {
      const int64_t begin = greater(first_row, page.first_row);
      const int64_t end = lesser(first_row + block.rows, page.first_row + page.rows);
      if (begin >= end) continue;
      cuda::bin(stream_, values + (begin - first_row) * block.features,
                static_cast<int32_t>(begin - page.first_row), static_cast<int32_t>(end - begin),
                edges, page);
    }
    meanwhile();
    stream_.wait();
  }

  std::unique_ptr<TreeBuilder> tree_builder(std::span<const Page> pages,
                                            HistogramRoom room) override {
    return make_tree_builder(stream_, pages, room);
  }

  void find_normalisers(Margins margins, float* normalisers) override {
    cuda::find_normalisers(stream_, margins, normalisers);
  }

  void add_tree(std::span<const BinNode> tree, std::span<const Page> pages,
                float* margins) override {
    cuda::add_tree(stream_, tree_.send(tree), pages, margins);
  }

  ExactSum sum_term(const TermTask& task) override {
    cuda::sum_term(stream_, task, limbs_.open(sum_limbs));
    const std::span<const int64_t> limbs = limbs_.fetch();
    ExactSum sum;
    std::copy(limbs.begin(), limbs.end(), sum.limbs.begin());
    return sum;
  }

  // The device sorts runs of a bounded length, so that its memory does not grow with the rows.
  std::vector<uint64_t> sorted_scores(const ScoredRows& rows) override {
    std::vector<uint64_t> scores;
    scores.reserve(rows.margins.rows);
    std::vector<size_t> run_starts;
    for (int64_t first = 0; first < rows.margins.rows; first += settings_.sort_rows) {
      const auto count =
          static_cast<int32_t>(lesser(settings_.sort_rows, rows.margins.rows - first));
      write_scores(stream_, rows, first, count, unsorted_.reserve(count));
      sort_scores(stream_, unsorted_.data(), sorted_.open(count), count, sort_space_);
      run_starts.push_back(scores.size());
      for (const uint64_t score : sorted_.fetch()) {
        if (Score::weight(score) > 0) scores.push_back(score);
      }
    }
    merge_runs(scores, run_starts, Score::lower);
    return scores;
  }

  void predict_margins(const Forest& forest, RowBlock block, float* margins,
                       const std::function<void()>& meanwhile) override {
    cuda::predict_margins(stream_, forest, on_device(block), margins);
    meanwhile();
  }

  void predict_leaves(const Forest& forest, RowBlock block, int32_t* leaves) override {
    cuda::predict_leaves(stream_, forest, on_device(block), leaves);
  }

  void write_answers(Margins margins, Answer answer, float* answers) override {
    cuda::write_answers(stream_, margins, answer, answers);
  }

 private:
  RowBlock on_device(RowBlock block) {
    const size_t cells = block.rows * block.features;
    stream_.copy(block_.reserve(cells), block.values, cells * sizeof(float),
                 cudaMemcpyHostToDevice);
    return {block_.data(), block.rows, block.features};
  }

  Settings settings_;
  Stream stream_;
  PhaseClock clock_{stream_};
  int32_t group_shift_ = 0;
  Growing<float> block_{stream_};
  Outbox<BinNode> tree_{stream_};
  Inbox<int64_t> limbs_{stream_};
  Growing<uint64_t> unsorted_{stream_};
  Inbox<uint64_t> sorted_{stream_};
  Growing<std::byte> sort_space_{stream_};
};

}  // namespace

std::unique_ptr<GpuBackend> make_backend(Settings settings) {
  return std::make_unique<CudaBackend>(settings);
}

}  // namespace pando::cuda
