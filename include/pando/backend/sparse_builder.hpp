// This is the part of a TreeBuilder that builds and searches the histograms of sparse features.
// math/sparse.hpp describes them.
#pragma once

#include "pando/backend/backend.hpp"

namespace pando {

// For each batch, call these in order, after TreeBuilder::build_histograms.
class SparseBuilder {
 public:
  virtual ~SparseBuilder() = default;

  // Returns marks for at least the bins that this rank's rows fill, laid out as [node][word] in the
  // host's memory. The caller must add the marks of the other ranks, and then set each `before`.
  virtual std::span<MarkWord> read_marks() = 0;

  // Sums this rank's rows into the marked bins. The nodes' sums lie end to end: `starts` has where
  // each node's begin, and then the end. Returns them as a span of the back end's memory, so that
  // the caller can sum them over the ranks in place.
  virtual std::span<uint64_t> build_sums(std::span<const int64_t> starts) = 0;

  // Returns each job's best split. A job that has a `parent_slot` may keep no other slot. `allowed`
  // has a row of bits for each job, with one for each feature, or is empty if all are allowed.
  virtual std::vector<SparseCandidate> find_sparse_splits(std::span<const SearchJob> jobs,
                                                          std::span<const uint32_t> allowed,
                                                          const SplitRule& rule) = 0;
};

// Where a builder keeps its sparse histograms. Each has room for all the bins, but only the memory
// of its marked ones is used.
struct SparsePool {
  int64_t bins = 0;
  SparseHistogram batch = {};
  SparseHistogram slots = {};
  std::vector<int64_t> starts = {};  // As `build_sums` was last given them.

  [[nodiscard]] SparseHistogram built(int64_t index) const {
    return {batch.marks + index * mark_words(bins), batch.sums + starts[index]};
  }

  [[nodiscard]] std::span<uint64_t> built_words() const {
    return {reinterpret_cast<uint64_t*>(batch.sums), static_cast<size_t>(2 * starts.back())};
  }

  // `allowed` is in the back end's memory.
  [[nodiscard]] std::vector<SparseJob> jobs_for(std::span<const SearchJob> jobs,
                                                std::span<const uint32_t> allowed) const {
    std::vector<SparseJob> resolved;
    for (const SearchJob& job : jobs) {
      const bool subtracts = job.parent_slot != no_slot;
      const int64_t slot = subtracts ? job.parent_slot : job.keep_slot;
      SparseHistogram kept;
      if (slot != no_slot) kept = {slots.marks + slot * mark_words(bins), slots.sums + slot * bins};
      const uint32_t* own_bits = allowed.data() + resolved.size() * (allowed.size() / jobs.size());
      resolved.push_back({built(job.built), kept, own_bits, subtracts, job.sum, job.bounds});
    }
    return resolved;
  }
};

}  // namespace pando
