#include "cpu/backend.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "cpu/kernels.hpp"
#include "pando/buffer.hpp"
#include "pando/error.hpp"

namespace pando::cpu {
namespace {

class CpuTreeBuilder final : public TreeBuilder {
 public:
  CpuTreeBuilder(Backend& backend, Settings settings, std::span<const Page> pages,
                 HistogramRoom room)
      : backend_(backend),
        settings_(settings),
        rows_(pages.empty() ? 0 : pages.back().first_row + pages.back().rows),
        lists_(backend, 2 * rows_ + row_list_slack),
        gradients_(backend, 2 * rows_),
        words_(backend, int64_t{2} * room.batch * room.bins),
        slots_(backend, int64_t{room.slots} * room.bins),
        scratch_(settings.threads) {
    for (const Page& page : pages) {
      PageRow* list = lists_.data() + page.first_row;
      GradientPair* gradients = gradients_.data() + page.first_row;
      pages_.push_back({page, page, {list, list + rows_}, {gradients, gradients + rows_}, 0, {}});
    }
  }

  GradientBounds bound_gradients(const GradientTask& task) override {
    return cpu::bound_gradients(settings_, task);
  }

  GradientTotals round_gradients(const GradientTask& task, GradientScale scale) override {
    wide_ = scale.wide;
    return cpu::round_gradients(settings_, task, scale, pages_);
  }

  void use_columns(std::span<const HistogramColumn> columns, Shares shares) override {
    batch_ = {words_.data(), shares, 0, {}};
    columns_.assign(columns.begin(), columns.end());
    summed_columns_ = columns_;
    for (PageState& state : pages_) state.summed = state.page;
    const auto count = static_cast<int32_t>(columns.size());
    if (pages_.empty() || !worth_compacting(count, pages_.front().page.features)) return;
    const size_t bytes = rows_ * Page{.features = count}.padded_features();
    if (compact_.size() < bytes) compact_ = Buffer<uint8_t>(backend_, bytes);
    for (PageState& state : pages_) state.summed = state.page.narrowed(count, compact_.data());
    for (int32_t index = 0; index < count; ++index) summed_columns_[index].feature = index;
    compact(settings_, columns, pages_);
  }

  void partition(std::span<const NodeSplit> splits) override {
    cpu::partition(settings_, splits, pages_);
  }

  void build_histograms(std::span<const int32_t> nodes, BatchFormat format,
                        const ChunkHandler& built) override {
    batch_.nodes = static_cast<int32_t>(nodes.size());
    batch_.format = format;
    for (int32_t first = 0; first < batch_.nodes; first += format.chunk_nodes) {
      const int32_t end = batch_.chunk_end(first);
      cpu::build_histograms(settings_, nodes.subspan(first, end - first), first, pages_, wide_,
                            {summed_columns_, batch_, slots_.data()}, scratch_);
      built({batch_.chunk_start(first), batch_.chunk_start(end)});
    }
  }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          const SplitRule& rule) override {
    return cpu::find_splits(settings_, jobs, allowed, rule, {columns_, batch_, slots_.data()});
  }

  void finish_tree(std::span<const BinNode> tree, float* margins) override {
    cpu::finish_tree(settings_, tree, pages_, margins);
  }

 private:
  Backend& backend_;
  Settings settings_;
  int64_t rows_;
  Buffer<PageRow> lists_;
  Buffer<GradientPair> gradients_;  // The low halves cost nothing until a tree touches them.
  Buffer<uint64_t> words_;
  Buffer<GradientSum> slots_;
  std::vector<PackedHistogram> scratch_;
  std::vector<PageState> pages_;
  std::vector<HistogramColumn> columns_;
  std::vector<HistogramColumn> summed_columns_;
  Buffer<uint8_t> compact_;
  HistogramBatch batch_{};
  bool wide_ = false;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Settings settings) : settings_(settings) {}

  std::shared_ptr<void> allocate(size_t bytes, Memory /*memory*/) override {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
      throw Error(Status::no_resources, "out of memory: cannot allocate " +
                                            as_size(static_cast<double>(bytes)) +
                                            "; spread the job over more nodes");
    }
    // Deep nodes read scattered rows, and with small pages each would miss the TLB too.
    madvise(start, bytes, MADV_HUGEPAGE);
    return {start, [bytes](void* memory) { munmap(memory, bytes); }};
  }

  void upload(std::span<const std::byte> from, void* to) override {
    std::ranges::copy(from, static_cast<std::byte*>(to));
  }

  void download(const void* from, std::span<std::byte> to) override {
    std::copy_n(static_cast<const std::byte*>(from), to.size(), to.begin());
  }

  void fill(float* values, int64_t count, float value) override {
    std::fill_n(values, count, value);
  }

  [[nodiscard]] size_t peak_device_bytes() const override { return 0; }

  void enter(Phase phase) override {
    seconds_[static_cast<size_t>(std::exchange(phase_, phase))] += watch_.lap();
  }

  PhaseSeconds phase_seconds() override {
    enter(phase_);
    return seconds_;
  }

  // Threads take whole pages, so each gets the same number of equal ones where the rows allow.
  [[nodiscard]] PageShape page_shape(int64_t rows, int32_t /*features*/) const override {
    constexpr int64_t smallest_page = 2048;
    const int64_t threads = settings_.threads;
    const int64_t pages = threads * greater<int64_t>(divide_up(rows, threads * largest_page), 1);
    const int64_t page_rows = divide_up<int64_t>(divide_up(rows, pages), 64) * 64;
    return {static_cast<int32_t>(greater(page_rows, smallest_page)), group_shift, true};
  }

  void bin(RowBlock block, int64_t first_row, const float* edges, std::span<const Page> pages,
           const std::function<void()>& meanwhile) override {
    cpu::bin(settings_, block, first_row, edges, pages, meanwhile);
  }

  std::unique_ptr<TreeBuilder> tree_builder(std::span<const Page> pages,
                                            HistogramRoom room) override {
    return std::make_unique<CpuTreeBuilder>(*this, settings_, pages, room);
  }

  void find_normalisers(Margins margins, float* normalisers) override {
    cpu::find_normalisers(settings_, margins, normalisers);
  }

  void add_tree(std::span<const BinNode> tree, std::span<const Page> pages,
                float* margins) override {
    cpu::add_tree(settings_, tree, pages, margins);
  }

  ExactSum sum_term(const TermTask& task) override { return cpu::sum_term(settings_, task); }

  std::vector<uint64_t> sorted_scores(const ScoredRows& rows) override {
    return cpu::sorted_scores(settings_, rows);
  }

  void predict_margins(const Forest& forest, RowBlock block, float* margins,
                       const std::function<void()>& meanwhile) override {
    cpu::predict_margins(settings_, forest, block, margins, meanwhile);
  }

  void predict_leaves(const Forest& forest, RowBlock block, int32_t* leaves) override {
    cpu::predict_leaves(settings_, forest, block, leaves);
  }

  void write_answers(Margins margins, Answer answer, float* answers) override {
    cpu::write_answers(settings_, margins, answer, answers);
  }

 private:
  Settings settings_;
  Phase phase_ = Phase::setup;
  PhaseSeconds seconds_{};
  Stopwatch watch_;
};

}  // namespace

Simd best_simd() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return Simd::avx2;
#endif
  return Simd::baseline;
}

std::unique_ptr<Backend> make_backend(Settings settings) {
  return std::make_unique<CpuBackend>(settings);
}

}  // namespace pando::cpu
