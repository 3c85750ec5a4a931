// Computes target statistics: features that give each category of a column the mean label of its
// rows, less the mean of all, and shrunk towards 0 the fewer rows it has.
//
// A training row's own label must not be in its feature, or the trees would learn to read it there.
// So the rows are dealt to folds, and each takes the statistics of the other folds. All sums are of
// integers, and so are the same on any ranks.
#pragma once

#include "data/folds.hpp"

namespace pando {

// How trees see a column of categories: as it is, through its statistics, or by whichever suits its
// number of categories.
enum class CategoryEncoding : uint8_t { native, automatic, target };

// With `automatic`, trees split a column of up to so many categories as it is.
constexpr size_t most_native_categories = 16;

// Says which statistics each row of a training set takes.
struct StatisticFolds {
  static constexpr uint8_t all_folds = 255;  // For a held-out row, which takes those of all.

  RandomKey key;
  std::optional<Holdout> holdout;
  // If this is set, the folds are the periods that begin at `starts`, and one before those. A row
  // then takes the statistics of the earlier periods only.
  std::optional<RowOrder> order = {};
  std::vector<Exact> starts = {};

  [[nodiscard]] size_t count() const { return order ? starts.size() + 1 : 10; }
  // Rows that share a group or a query are in the same fold.
  [[nodiscard]] std::vector<uint8_t> folds_of(RowSource& source, RowRange rows) const;
};

struct OutOfFoldStatistics {
  StatisticFolds folds;
  // For each of the schema's statistics, its values by fold. They are empty for a count.
  std::vector<std::vector<CategoryStatistic>> by_fold = {};
};

struct StatisticsRequest {
  CategoryEncoding encoding;
  FoldRequest rows;       // Its `folds` matter only if it has an `order`.
  bool labels_are_times;  // Of survival, whose logarithms are then averaged.
};

// Adds the statistics of all training rows to the schema, which the source must have adopted.
// Returns those that the training rows themselves take. This is collective.
OutOfFoldStatistics add_statistics(const Context& context, RowSource& source,
                                   const StatisticsRequest& request, Schema& schema);

// The features that trees do not split under an encoding, in ascending order. It is never all.
std::vector<int32_t> unused_features(const Schema& schema, int32_t features,
                                     CategoryEncoding encoding);

// The most statistics that a column can get, for a label of so many classes and columns.
int32_t most_statistics(int32_t classes, int32_t label_columns);

}  // namespace pando
