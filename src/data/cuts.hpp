// Finds the cuts: the edges that divide each feature's values into bins. They are the same however
// the rows are divided among ranks.
#pragma once

#include <map>
#include <vector>

#include "comm/context.hpp"
#include "data/feature_map.hpp"
#include "data/row_source.hpp"
#include "pando/math/random.hpp"

namespace pando {

// The commonest categories of a feature have a bin each. All others share one more bin.
struct CategoryBins {
  // The categories that have their own bins, ascending, which is also the order of those bins.
  std::vector<int32_t> own;
  // The bin of each category. It is empty if no categories share a bin.
  std::vector<uint16_t> bin_of;
  int32_t bins = 1;
};

// The most bins that `max-bin` allows a column of numbers. Of 256, one is for missing values.
constexpr int32_t most_bins_of_numbers(int32_t max_bins) {
  return max_bins == bin_codes ? most_value_bins : max_bins;
}

// The most bins that `max-bin` allows a column of categories. Up to 256, it has no effect on them.
constexpr int32_t most_category_bins(int32_t max_bins) {
  return max_bins > bin_codes ? max_bins : most_value_bins;
}

// Returns the bin of a value that is not missing, given the lower edges of the bins.
inline uint32_t find_bin(std::span<const float> edges, float value) {
  const float finite = finite_value(value);
  uint32_t bin = 0;
  for (auto count = static_cast<uint32_t>(edges.size()); count > 1; count -= count / 2)
    bin += finite >= edges[bin + count / 2] ? count / 2 : 0;
  return bin;
}

// The lower edges of the bins of all features, end to end. A feature's first edge is the lowest
// float, which no other edge equals.
class FeatureEdges {
 public:
  // Appends the edges of some features, which lie end to end in the same way.
  void add_features(std::span<const float> edges);

  [[nodiscard]] int32_t features() const { return static_cast<int32_t>(starts_.size()) - 1; }
  [[nodiscard]] const std::vector<float>& all() const { return edges_; }
  [[nodiscard]] std::span<const float> of(int32_t feature) const {
    return {edges_.data() + starts_[feature], edges_.data() + starts_[feature + 1]};
  }

 private:
  std::vector<float> edges_;
  std::vector<int64_t> starts_{0};
};

struct Cuts {
  FeatureEdges edges;  // Those of a feature of categories go unused.
  std::map<int32_t, CategoryBins> categories = {};
  FeatureMap stored = {};  // It is made once the other members are complete.

  // Makes a feature categorical, given the number of rows in each category.
  void set_categories(int32_t feature, std::span<const int64_t> counts, int32_t max_bins);

  // For features whose rare categories share a bin, replaces each category's code by the number of
  // its bin. `values` holds whole rows of the paged features, row-major.
  void merge_rare_categories(std::span<float> values) const;

  [[nodiscard]] int32_t features() const { return edges.features(); }
  [[nodiscard]] int32_t bins_of(int32_t feature) const;

  // Returns the bin of a number that is not missing.
  [[nodiscard]] uint32_t bin_of(int32_t feature, float value) const {
    return find_bin(edges.of(feature), value);
  }
};

// Returns the lower edges of at most `max_bins` bins, from a column's sample of finite values. The
// first edge is the lowest float, and the others are values of the sample. Bins hold about equal
// numbers of values, and a value that would fill a bin by itself gets its own. The sample also
// has `zeros` more values of 0, which it does not list.
std::vector<float> choose_edges(std::span<const float> sample, int32_t max_bins, int64_t zeros = 0);

// Adds a column's extremes to its sample, unless it has no values.
void add_extremes(float lowest, float highest, std::vector<float>& sample);

using BlockReader = std::function<void(RowRange rows, float* values)>;

struct CutRequest {
  int32_t max_bins;
  uint64_t seed;
  int64_t block_rows;
  int64_t sample_bytes;
  // If set, the last pass reads its blocks through this function, into staging memory, so that the
  // caller can keep them.
  BlockReader last_pass = {};
};

// Returns how many rows to sample: about 500 for each bin, or as few as 64 if there are many
// columns. Fine bins get at least 16.
int64_t sample_size(int32_t features, int32_t max_bins);

// Which rows of a shard count towards the cuts, and which of those are sampled.
struct SampledRows {
  RowRange shard;
  const std::vector<bool>& counts;
  RowSample sample;
  int64_t counted = 0;  // The rows that count.
  int64_t count = 0;    // The rows that are sampled.
};

// This is collective.
SampledRows choose_sample(const Communicator& ranks, int32_t features, RowRange shard,
                          const std::vector<bool>& counts, const CutRequest& request);

// The host's memory that finding the cuts takes on a rank.
struct SampleNeeds {
  int64_t cells;    // For its part of the whole sample.
  int64_t cutting;  // For the columns that it is dealt.
};

SampleNeeds sample_needs(int64_t rows, int64_t own_rows, int32_t features, int32_t max_bins,
                         int ranks, int threads);

// Reads the shard once, or several times if some rank's sample is larger than its `sample_bytes`.
// Only rows that are flagged in `counts` have any effect. This is collective.
FeatureEdges find_edges(const Context& context, RowSource& source, RowRange shard,
                        const std::vector<bool>& counts, const CutRequest& request);

}  // namespace pando
