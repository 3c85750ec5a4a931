#include "tree/column_sampler.hpp"

#include <bit>
#include <numeric>

namespace pando {
namespace {

std::vector<int32_t> first_numbers(size_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Samples the fraction `share` of the items, and at least one, by keeping those with the lowest
// hashes. The items stay in order.
std::vector<int32_t> draw(std::vector<int32_t> items, double share, RandomKey key) {
  const size_t kept = sampled_columns(items.size(), share);
  if (kept >= items.size()) return items;
  std::vector<uint64_t> hashes(items.size());
  std::ranges::transform(items, hashes.begin(), [&](int32_t item) { return key.with(item).bits; });
  std::nth_element(hashes.begin(), hashes.begin() + static_cast<ptrdiff_t>(kept), hashes.end());
  // The hash is one-to-one, so there are no ties.
  std::erase_if(items, [&](int32_t item) { return key.with(item).bits >= hashes[kept]; });
  return items;
}

// Returns the features that interaction constraints allow below a path that has tested `used`:
// those features themselves, and the members of every set that contains them all. The result is
// sorted.
std::vector<int32_t> partners_of(std::span<const int32_t> used,
                                 const std::vector<std::vector<int32_t>>& sets) {
  std::vector<int32_t> partners(used.begin(), used.end());
  for (const std::vector<int32_t>& set : sets) {
    if (!used.empty() && std::ranges::includes(set, used))
      partners.insert(partners.end(), set.begin(), set.end());
  }
  std::ranges::sort(partners);
  return partners;
}

}  // namespace

HistogramColumn describe_feature(const Cuts& cuts, const TreeParameters& parameters,
                                 int32_t feature) {
  const int32_t column = cuts.stored.places[feature];
  const auto categories = cuts.categories.find(feature);
  const bool categorical = categories != cuts.categories.end();
  return {column,
          0,
          column >= 0 ? cuts.stored.bins[column] : 0,
          categorical,
          parameters.directions.empty() ? int8_t{0} : parameters.directions[feature],
          categorical && !categories->second.bin_of.empty()};
}

ColumnSampler::ColumnSampler(const Cuts& cuts, const TreeParameters& parameters, TreeId tree)
    : map_(cuts.stored), parameters_(parameters), tree_(tree) {
  if (map_.sparse.empty() || has_masks()) {
    std::vector<int32_t> usable;
    std::ranges::set_difference(first_numbers(cuts.features()), parameters.unused_features,
                                std::back_inserter(usable));
    features_ =
        draw(std::move(usable), parameters.colsample_bytree, tree.key(Purpose::tree_columns));
  }
  for (const int32_t feature : map_.sparse.empty() ? features_ : map_.paged)
    columns_.push_back(describe_feature(cuts, parameters, feature));
}

NodeMasks ColumnSampler::mask_of(RandomKey path, std::span<const int32_t> used) const {
  NodeMasks mask{std::vector<uint8_t>(columns_.size()),
                 std::vector<uint32_t>(divide_up<size_t>(map_.sparse.size(), 32))};
  const RandomKey key = tree_.key(Purpose::node_columns).with(path.bits);
  const std::vector<int32_t> partners = partners_of(used, parameters_.interactions);
  for (const int32_t index : draw(level_, parameters_.colsample_bynode, key)) {
    const int32_t feature = features_[index];
    if (!used.empty() && !std::ranges::binary_search(partners, feature)) continue;
    if (const int32_t place = map_.sparse.empty() ? index : map_.places[feature]; place >= 0) {
      mask.columns[place] = 1;
    } else {
      mask.sparse[~place / 32] |= 1U << ~place % 32;
    }
  }
  return mask;
}

void ColumnSampler::append_mask(int32_t depth, RandomKey path, std::span<const int32_t> used,
                                NodeMasks& masks) {
  if (!has_masks()) return;
  const bool is_new_level =
      level_depth_ < 0 || (depth != level_depth_ && parameters_.colsample_bylevel != 1);
  if (is_new_level) {
    level_depth_ = depth;
    level_ = draw(first_numbers(features_.size()), parameters_.colsample_bylevel,
                  tree_.key(Purpose::level_columns).with(depth));
  }
  if (is_new_level || varies_by_node()) last_ = mask_of(path, used);
  masks.columns.insert(masks.columns.end(), last_.columns.begin(), last_.columns.end());
  masks.sparse.insert(masks.sparse.end(), last_.sparse.begin(), last_.sparse.end());
}

std::vector<uint8_t> ColumnSampler::masks_by_position(int32_t depth) {
  if (!has_masks()) return {};
  NodeMasks masks{std::vector<uint8_t>(columns_.size()), {}};
  std::vector<RandomKey> paths(size_t{1} << depth);
  for (size_t position = 1; position < paths.size(); ++position) {
    if (position > 1) paths[position] = paths[position / 2].with(position % 2);
    append_mask(static_cast<int32_t>(std::bit_width(position)) - 1, paths[position], {}, masks);
  }
  return std::move(masks.columns);
}

}  // namespace pando
