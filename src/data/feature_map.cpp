#include "data/feature_map.hpp"

#include <numeric>

#include "data/cuts.hpp"

namespace pando {
namespace {

int64_t sum_of_largest(std::span<const int32_t> counts, size_t how_many) {
  std::vector<int32_t> largest(std::min(how_many, counts.size()));
  std::ranges::partial_sort_copy(counts, largest, std::greater{});
  return std::accumulate(largest.begin(), largest.end(), int64_t{0});
}

FeatureMap with_columns(const Cuts& cuts, std::vector<int32_t> paged) {
  FeatureMap map{std::move(paged), {}, {}, {}, std::vector<int32_t>(cuts.features())};
  for (int32_t column = 0; const int32_t feature : map.paged) {
    const int32_t bins = cuts.bins_of(feature);
    if (bins > most_value_bins) map.fine.push_back({column, bins});
    map.bins.push_back(bins > most_value_bins ? 1 : bins);
    map.places[feature] = column++;
  }
  return map;
}

std::vector<int32_t> all_features(const Cuts& cuts) {
  std::vector<int32_t> features(cuts.features());
  std::iota(features.begin(), features.end(), 0);
  return features;
}

}  // namespace

int64_t FeatureMap::most_bins(int32_t count) const { return sum_of_largest(bins, count); }

int64_t FeatureMap::most_bins_of_fine(int32_t count) const {
  std::vector<int32_t> counts(fine.size());
  std::ranges::transform(fine, counts.begin(), &FineFeature::bins);
  return sum_of_largest(counts, count);
}

const FineFeature* FeatureMap::find_fine(int32_t column) const {
  const auto found = std::ranges::lower_bound(fine, column, {}, &FineFeature::column);
  return found != fine.end() && found->column == column ? &*found : nullptr;
}

FeatureMap map_dense_features(const Cuts& cuts) { return with_columns(cuts, all_features(cuts)); }

FeatureMap map_sparse_features(const Cuts& cuts, const CellCounts& counts, int32_t columns,
                               float absent) {
  std::vector<int64_t> priorities = counts.stored;
  for (const auto& [feature, bins] : cuts.categories) priorities[feature] = INT64_MAX;
  std::vector<int32_t> features = all_features(cuts);
  std::ranges::stable_sort(features, std::greater{},
                           [&](int32_t feature) { return priorities[feature]; });
  std::vector<int32_t> paged(features.begin(), features.begin() + columns);
  std::ranges::sort(paged);
  FeatureMap map = with_columns(cuts, std::move(paged));
  map.sparse.reserve(features.size() - columns);
  for (const int32_t feature : std::span(features).subspan(columns)) {
    const auto bins = static_cast<uint16_t>(cuts.bins_of(feature));
    const auto absent_bin = is_missing(absent) ? bins : cuts.bin_of(feature, absent);
    if (map.sparse_bins() > INT32_MAX - 2 * most_fine_bins)
      refuse_on_all("the features have over two billion bins in all; lower `max-bin`");
    map.places[feature] = ~static_cast<int32_t>(map.sparse.size());
    map.sparse.push_back({map.sparse_bins(), feature, bins, static_cast<uint16_t>(absent_bin),
                          counts.missing[feature] > 0});
    map.sparse_rows.push_back(counts.stored[feature]);
  }
  return map;
}

}  // namespace pando
