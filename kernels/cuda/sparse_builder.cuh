// Implements SparseBuilder for a GPU. The host waits twice more for each batch: for the marks, and
// for the best splits. Its own work is by word of marks, and never by row.
#pragma once

#include <functional>

#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"
#include "pando/backend/sparse_builder.hpp"

namespace pando::cuda {

class GpuSparseBuilder final : public SparseBuilder {
 public:
  // Returns the rows that a page has in the batch's nodes.
  using RowsOfPage = std::function<ListedRows(size_t page)>;

  GpuSparseBuilder(Stream& stream, PageStreamer& streamer, const PageSet& set,
                   const BuilderCapacity& capacity)
      : stream_(stream), streamer_(streamer), set_(set), table_(capacity.sparse) {
    const int64_t bins = table_.bins;
    const int64_t batch = capacity.histograms.batch;
    const int64_t histograms = batch + capacity.histograms.side_slots;
    marks_.reserve(histograms * mark_words(bins));
    sums_.reserve(histograms * bins);
    host_marks_.reserve(batch * mark_words(bins));
    histograms_.fix_capacity(batch);
    jobs_.fix_capacity(2 * batch);
    allowed_.fix_capacity(2 * batch * divide_up(table_.feature_count, 32U));
    by_block_.fix_capacity(search_blocks + 2 * batch);
    pool_ = {bins,
             {marks_.data(), sums_.data()},
             {marks_.data() + batch * mark_words(bins), sums_.data() + batch * bins}};
  }

  // The tree builder starts each batch, and then has each page marked while it is on the device.
  void start_batch(int32_t nodes, RowGradients gradients, RowsOfPage rows_of) {
    nodes_ = nodes;
    gradients_ = gradients;
    rows_of_ = std::move(rows_of);
    stream_.zero(marks_.data(), batch_marks().size_bytes());
  }

  void mark(size_t page) {
    mark_sparse_bins(stream_, set_.pages[page], rows_of_(page), nodes_, batch_marks());
  }

  std::span<MarkWord> read_marks() override {
    stream_.copy(host_marks_.data(), marks_.data(), batch_marks().size_bytes(),
                 cudaMemcpyDeviceToHost);
    stream_.wait();
    return {host_marks_.data(), batch_marks().size()};
  }

  std::span<uint64_t> build_sums(std::span<const int64_t> starts) override {
    pool_.starts.assign(starts.begin(), starts.end());
    stream_.copy(marks_.data(), host_marks_.data(), batch_marks().size_bytes(),
                 cudaMemcpyHostToDevice);
    stream_.zero(sums_.data(), pool_.built_words().size_bytes());
    std::vector<SparseHistogram> built(nodes_);
    for (int32_t node = 0; node < nodes_; ++node) built[node] = pool_.built(node);
    const std::span<const SparseHistogram> sent(histograms_.send(built), built.size());
    streamer_.for_each_page(set_, [&](size_t index) {
      const Page& page = set_.pages[index];
      sum_sparse_bins(stream_, page, rows_of_(index), gradients_.of(page), sent);
    });
    return pool_.built_words();
  }

  std::vector<SparseCandidate> find_sparse_splits(std::span<const SearchJob> jobs,
                                                  std::span<const uint32_t> allowed,
                                                  const SplitRule& rule) override {
    const auto each =
        lesser<size_t>(divide_up(search_blocks, jobs.size()), table_.bins / block_threads + 1);
    const SparseJob* sent =
        jobs_.send(pool_.jobs_for(jobs, {allowed_.send(allowed), allowed.size()}));
    search_sparse_bins(stream_, {sent, jobs.size()}, table_, rule,
                       {by_block_.open(each * jobs.size()), each * jobs.size()});
    std::vector<SparseCandidate> best(jobs.size());
    for (size_t block = 0; const SparseCandidate& found : by_block_.fetch()) {
      SparseCandidate& of_job = best[block++ / each];
      if (of_job.loses_to(found.score, found.feature)) of_job = found;
    }
    return best;
  }

 private:
  // The blocks that a batch's jobs share. They are about as many as a large GPU holds at once.
  static constexpr size_t search_blocks = 512;

  [[nodiscard]] std::span<MarkWord> batch_marks() const {
    return {marks_.data(), static_cast<size_t>(nodes_ * mark_words(table_.bins))};
  }

  Stream& stream_;
  PageStreamer& streamer_;
  const PageSet& set_;
  SparseTable table_;
  SparsePool pool_;
  int32_t nodes_ = 0;
  RowGradients gradients_{};
  RowsOfPage rows_of_;

  Growing<MarkWord> marks_{stream_};  // The batch's, and then the slots'. So are the sums.
  Growing<GradientSum> sums_{stream_};
  Growing<MarkWord> host_marks_{stream_, Memory::staging};
  Outbox<SparseHistogram> histograms_{stream_};
  Outbox<SparseJob> jobs_{stream_};
  Outbox<uint32_t> allowed_{stream_};
  Inbox<SparseCandidate> by_block_{stream_};
};

}  // namespace pando::cuda
