// Implements SparseBuilder for the CPU.
#pragma once

#include "cpu/kernels.hpp"
#include "pando/backend/buffer.hpp"
#include "pando/backend/sparse_builder.hpp"

namespace pando::cpu {

class CpuSparseBuilder final : public SparseBuilder {
 public:
  // `pages` are the tree builder's, and are in the order of `set`.
  CpuSparseBuilder(Backend& backend, Settings settings, const PageSet& set,
                   std::span<const PageState> pages, const BuilderCapacity& capacity);

  // The tree builder starts each batch, and then has each page marked while it is in memory.
  void start_batch(std::span<const int32_t> nodes, bool wide);
  void mark(std::span<const PageState> pages);

  std::span<MarkWord> read_marks() override;
  std::span<uint64_t> build_sums(std::span<const int64_t> starts) override;
  std::vector<SparseCandidate> find_sparse_splits(std::span<const SearchJob> jobs,
                                                  std::span<const uint32_t> allowed,
                                                  const SplitRule& rule) override;

 private:
  void add_pages(std::span<const PageState> pages);

  Settings settings_;
  const PageSet& set_;
  std::span<const PageState> pages_;
  SparseTable table_;
  Buffer<MarkWord> marks_;  // The batch's, and then the slots'. So are the sums.
  Buffer<GradientSum> sums_;
  Buffer<uint64_t> partial_sums_;  // A packed histogram for each thread, all zero between calls.
  SparsePool pool_;
  std::vector<int32_t> nodes_;
  bool wide_ = false;
};

}  // namespace pando::cpu
