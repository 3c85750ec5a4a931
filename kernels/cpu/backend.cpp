// Implements Backend and TreeBuilder for the CPU. These classes own the buffers and visit the
// streamed pages, and leave the work to the kernels that kernels.hpp declares.
#include "cpu/backend.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "cpu/footprint.hpp"
#include "cpu/kernels.hpp"
#include "cpu/pages.hpp"
#include "cpu/sparse_builder.hpp"
#include "cpu/summed_groups.hpp"
#include "pando/backend/buffer.hpp"
#include "pando/backend/contracts.hpp"
#include "pando/error.hpp"

namespace pando::cpu {
namespace {

static_assert(footprint(1).most_page_rows == largest_page);
static_assert(footprint(1).per_row == 2 * (sizeof(PageRow) + sizeof(GradientPair)));

// Writes to a whole buffer, so that the system commits its memory now. Otherwise the memory in use
// would creep up as trees grow deeper or switch to 30-bit gradients.
template <class T>
void touch(int threads, const Buffer<T>& buffer) {
  parallel_ranges(threads, static_cast<int64_t>(buffer.size()), int64_t{1} << 18,
                  [&](int64_t begin, int64_t end) {
                    std::fill(buffer.data() + begin, buffer.data() + end, T{});
                  });
}

class CpuTreeBuilder final : public TreeBuilder {
 public:
  // `twin` is an earlier builder on the same pages, or null. The two then share the layout of the
  // cells and the threads' scratch memory.
  CpuTreeBuilder(Backend& backend, Settings settings, const PageSet& set, BuilderCapacity capacity,
                 const CpuTreeBuilder* twin = nullptr)
      : contract_(set.rows(), capacity),
        settings_(settings),
        set_(set),
        lists_(backend, 2 * set.rows() + row_list_slack),
        gradients_(backend, 2 * set.rows()),
        words_(backend, int64_t{2} * capacity.histograms.batch * capacity.histograms.bins),
        slots_(backend, capacity.histograms.slot_bins),
        fine_sums_(backend, capacity.histograms.batch * capacity.histograms.fine_bins),
        scratch_(twin != nullptr
                     ? twin->scratch_
                     : std::make_shared<std::vector<PackedHistogram>>(settings.threads)) {
    for (const Page& page : set.pages) {
      PANDO_EXPECT(page.rows <= largest_page);
      PANDO_EXPECT(!capacity.compacts || page.columns != nullptr);
      PageRow* list = lists_.data() + page.first_row;
      GradientPair* gradients = gradients_.data() + page.first_row;
      pages_.push_back(
          {page, page, {list, list + set.rows()}, {gradients, gradients + set.rows()}, 0, {}});
    }
    twin != nullptr ? adopt_cells(*twin) : arrange_cells(backend, capacity);
    touch(settings.threads, gradients_);
    touch(settings.threads, words_);
    touch(settings.threads, slots_);
    touch(settings.threads, fine_sums_);
    if (capacity.sparse.bins > 0) sparse_.emplace(backend, settings, set_, pages_, capacity);
  }

  SparseBuilder* sparse() override { return sparse_ ? &*sparse_ : nullptr; }

  GradientBounds bound_gradients(const GradientTask& task) override {
    contract_.gradients(task);
    return cpu::bound_gradients(settings_, task);
  }

  GradientTotals round_gradients(const GradientTask& task, GradientScale scale) override {
    contract_.gradients(task);
    wide_ = scale.wide;
    return cpu::round_gradients(settings_, task, scale, pages_);
  }

  void use_columns(std::span<const HistogramColumn> columns, Shares shares) override {
    contract_.use_columns(columns, shares);
    batch_ = {words_.data(), shares, 0, {}};
    columns_.assign(columns.begin(), columns.end());
    if (lays_out_each_tree()) {
      const auto count = static_cast<int32_t>(columns.size());
      for (PageState& state : pages_) state.summed = state.page.narrowed(count, compact_.data());
      compact(settings_, columns, pages_);
      layout_ = plain_layout(count);
    }
    groups_ = SummedGroup::list(layout_, columns_, lays_out_each_tree());
  }

  void use_fine_columns(std::span<const FineColumn> columns) override {
    fine_columns_.assign(columns.begin(), columns.end());
    fine_ = {fine_columns_, fine_sums_.data(), contract_.use_fine_columns(columns)};
  }

  void partition(std::span<const NodeSplit> splits) override {
    contract_.partition(splits);
    cpu::partition(settings_, splits, resident());
    if (set_.streams()) waiting_splits_.assign(splits.begin(), splits.end());
  }

  void build_histograms(std::span<const int32_t> nodes, BatchFormat format,
                        const ChunkHandler& built) override {
    contract_.build_histograms(nodes, format);
    batch_.nodes = static_cast<int32_t>(nodes.size());
    batch_.format = format;
    if (sparse_) {
      sparse_->start_batch(nodes, wide_);
      sparse_->mark(resident());
    }
    for_each_window(settings_.threads, set_, [&](size_t first, size_t count) {
      const std::span<PageState> window = std::span(pages_).subspan(first, count);
      if (!waiting_splits_.empty()) cpu::partition(settings_, waiting_splits_, window);
      if (sparse_) sparse_->mark(window);
      cpu::build_histograms(
          settings_, {nodes, 0, window, groups_, batch_, wide_, first > set_.resident, fine_},
          *scratch_);
    });
    waiting_splits_.clear();
    for (int32_t first = 0; first < batch_.nodes; first += format.chunk_nodes) {
      const int32_t end = batch_.chunk_end(first);
      cpu::build_histograms(settings_,
                            {nodes.subspan(first, end - first), first, resident(), groups_, batch_,
                             wide_, set_.streams(), fine_},
                            *scratch_);
      built({batch_.chunk_start(first), batch_.chunk_start(end)});
    }
  }

  std::span<uint64_t> fine_words() override {
    return {reinterpret_cast<uint64_t*>(fine_.sums), 2 * read_fine_histograms().size()};
  }

  std::span<const GradientSum> read_fine_histograms() override {
    return {fine_.sums, static_cast<size_t>(batch_.nodes * fine_.bins)};
  }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          const SplitRule& rule) override {
    contract_.find_splits(jobs, allowed);
    return cpu::find_splits(settings_, jobs, allowed, rule,
                            {columns_, batch_, slots_.data(), packed_slots_});
  }

  void finish_tree(const BinTree& tree, std::span<const int32_t> places, float* margins) override {
    contract::add_tree(tree);
    cpu::finish_tree(settings_, tree, places, resident(), margins);
    for_each_window(settings_.threads, set_, [&](size_t first, size_t count) {
      cpu::finish_tree(settings_, tree, places, std::span(pages_).subspan(first, count), margins);
    });
  }

  // Returns this builder's part of a search that several outputs share.
  [[nodiscard]] OutputSearch output_search(std::span<const SearchJob> jobs,
                                           std::span<const uint8_t> allowed, const SplitRule& rule,
                                           SplitCandidate* best) const {
    contract_.find_splits(jobs, allowed);
    return {jobs.data(), best, batch_, slots_.data(), rule};
  }

  [[nodiscard]] std::span<const HistogramColumn> columns() const { return columns_; }

 private:
  void adopt_cells(const CpuTreeBuilder& twin) {
    layout_ = twin.layout_;
    for (size_t index = 0; index < pages_.size(); ++index) {
      pages_[index].summed = twin.pages_[index].summed;
      pages_[index].sparse = twin.pages_[index].sparse;
    }
  }

  // Chooses what the histograms read. A tree that samples few columns may be faster with a compact
  // copy of them than with the best layout of all.
  void arrange_cells(Backend& backend, const BuilderCapacity& capacity) {
    if (pages_.empty()) return;
    if (const Page& page = pages_.front().page; page.columns == nullptr) {
      layout_ = plain_layout(page.features);
      return;
    }
    layout_ = best_layout(settings_, pages_);
    if (capacity.compacts && capacity.columns < layout_.row_cost) {
      compact_ = {backend, static_cast<size_t>(set_.rows()) *
                               Page{.features = capacity.columns}.padded_features()};
    } else if (!layout_.is_plain()) {
      repack(settings_, layout_, pages_);
    }
  }

  // Whether the layout numbers its features by their index among the tree's columns. A rank with no
  // rows does so too, since it has no page to tell it how many features there are.
  [[nodiscard]] bool lays_out_each_tree() const { return compact_.size() > 0 || pages_.empty(); }

  std::span<PageState> resident() { return std::span(pages_).first(set_.resident); }

  contract::TreeCalls contract_;
  Settings settings_;
  PageSet set_;
  Buffer<PageRow> lists_;
  // The high halves of all rows' gradient pairs, followed by the low halves for wide trees.
  Buffer<GradientPair> gradients_;
  Buffer<uint64_t> words_;
  Buffer<GradientSum> slots_;
  Buffer<GradientSum> fine_sums_;
  std::vector<FineColumn> fine_columns_;
  FineHistograms fine_{};
  std::vector<bool> packed_slots_;
  Buffer<uint8_t> compact_;
  std::shared_ptr<std::vector<PackedHistogram>> scratch_;
  std::vector<PageState> pages_;
  std::vector<HistogramColumn> columns_;
  CellLayout layout_;
  std::vector<SummedGroup> groups_;        // They point into `layout_` and `columns_`.
  std::vector<NodeSplit> waiting_splits_;  // Splits that the streamed pages have yet to apply.
  HistogramBatch batch_{};
  bool wide_ = false;
  std::optional<CpuSparseBuilder> sparse_;
};

class CpuVectorBuilder final : public VectorBuilder {
 public:
  CpuVectorBuilder(Backend& backend, Settings settings, const PageSet& set,
                   BuilderCapacity capacity, int32_t outputs)
      : settings_(settings) {
    for (int32_t output = 0; output < outputs; ++output) {
      builders_.emplace_back(backend, settings, set, capacity,
                             output > 0 ? &builders_.front() : nullptr);
    }
  }

  TreeBuilder& of_output(int32_t output) override { return builders_.at(output); }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          std::span<const SplitRule> rules) override {
    contract::find_shared_splits(builders_.size(), jobs, rules);
    const size_t nodes = jobs.size() / builders_.size();
    std::vector<SplitCandidate> best(jobs.size());
    std::vector<OutputSearch> outputs(builders_.size());
    for (size_t output = 0; output < outputs.size(); ++output) {
      outputs[output] = builders_[output].output_search(
          jobs.subspan(output * nodes, nodes), allowed, rules[output], &best[output * nodes]);
    }
    find_shared_splits(settings_, outputs, static_cast<int32_t>(nodes), builders_.front().columns(),
                       allowed);
    return best;
  }

 private:
  Settings settings_;
  std::deque<CpuTreeBuilder> builders_;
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
    // Deep nodes read scattered rows. Without huge pages, each such read would also miss the TLB.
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

  [[nodiscard]] Footprint footprint() const override { return cpu::footprint(settings_.threads); }
  [[nodiscard]] size_t free_device_bytes() const override { return 0; }
  [[nodiscard]] size_t peak_device_bytes() const override { return 0; }
  void reserve_scoring(ScoringCapacity /*capacity*/) override {}

  void enter(Phase phase) override {
    seconds_[static_cast<size_t>(std::exchange(phase_, phase))] += watch_.lap();
  }

  PhaseSeconds phase_seconds() override {
    enter(phase_);
    return seconds_;
  }

  [[nodiscard]] int32_t group_shift() const override { return cpu::group_shift; }

  void bin(RowBlock block, int64_t first_row, const float* edges, std::span<const Page> pages,
           const std::function<void()>& meanwhile) override {
    contract::bin(block, first_row, pages);
    cpu::bin(settings_, block, first_row, edges, pages, meanwhile);
  }

  std::unique_ptr<TreeBuilder> tree_builder(const PageSet& pages,
                                            BuilderCapacity capacity) override {
    contract::tree_builder(pages, capacity);
    return std::make_unique<CpuTreeBuilder>(*this, settings_, pages, capacity);
  }

  std::unique_ptr<VectorBuilder> vector_builder(const PageSet& pages, BuilderCapacity capacity,
                                                int32_t outputs) override {
    contract::vector_builder(pages, capacity, outputs);
    return std::make_unique<CpuVectorBuilder>(*this, settings_, pages, capacity, outputs);
  }

  void find_normalisers(Margins margins, float* normalisers) override {
    cpu::find_normalisers(settings_, margins, normalisers);
  }

  void add_tree(const BinTree& tree, const PageSet& set, float* margins) override {
    add_trees({&tree, 1}, set, margins);
  }

  void add_trees(std::span<const BinTree> trees, const PageSet& set, float* margins) override {
    contract::add_trees(trees);
    const auto add = [&](size_t first, size_t count) {
      cpu::add_trees(settings_, trees, set.pages.subspan(first, count), margins);
    };
    add(0, set.resident);
    for_each_window(settings_.threads, set, add);
  }

  void add_scaled(const float* values, int64_t count, float factor, float* margins) override {
    cpu::add_scaled(settings_, values, count, factor, margins);
  }

  void rank_gradients(const PairTask& task) override { cpu::rank_gradients(settings_, task); }
  void run_cox(CoxPass pass, const CoxTask& task) override { cpu::run_cox(settings_, pass, task); }

  std::vector<int64_t> count_residuals(const ResidualTask& task,
                                       std::span<const uint32_t> found) override {
    contract::count_residuals(task, found);
    return cpu::count_residuals(settings_, task, found);
  }

  void run_plugin(const plugin::Offer& offer, const plugin::Rows& rows) override {
    parallel_ranges(settings_.threads, rows.count, 8192, [&](int64_t begin, int64_t end) {
      const plugin::Rows own{rows.margins + begin,
                             rows.labels + begin,
                             rows.weights != nullptr ? rows.weights + begin : nullptr,
                             rows.results + begin * (offer.is_metric ? 1 : 2),
                             end - begin,
                             rows.link};
      offer.on_cpu(&own);
    });
  }

  ExactSum sum_term(const TermTask& task) override { return cpu::sum_term(settings_, task); }

  void write_query_terms(const QueryTask& task) override {
    cpu::write_query_terms(settings_, task);
  }

  std::vector<uint64_t> sorted_scores(const ScoredRows& rows, int64_t first,
                                      int64_t count) override {
    contract::sorted_scores(rows, first, count);
    return cpu::sorted_scores(settings_, rows, first, count);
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

  void explain(const ShapForest& forest, RowBlock block, float* shares) override {
    contract::explain(forest);
    cpu::explain(settings_, forest, block, shares);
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
  // VBMI2 marks the processors, from Ice Lake and Zen 4 on, that AVX-512 does not slow down.
  if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
    return Simd::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return Simd::avx2;
#endif
  return Simd::baseline;
}

std::unique_ptr<Backend> make_backend(Settings settings) {
  return std::make_unique<CpuBackend>(settings);
}

}  // namespace pando::cpu
