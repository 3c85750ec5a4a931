#include "tree/sparse_histograms.hpp"

namespace pando {
namespace {

MarkWord united_marks(MarkWord theirs, MarkWord ours) { return {theirs.bits | ours.bits, 0}; }

}  // namespace

uint32_t number_marks(std::span<MarkWord> marks) {
  uint32_t count = 0;
  for (MarkWord& word : marks) {
    word.before = count;
    if (word.bits != 0) count += count_bits(word.bits);
  }
  return count;
}

SparseFeatures::SparseFeatures(Backend& backend, const FeatureMap& map,
                               const TreeParameters& parameters) {
  if (map.sparse_bins() == 0) return;
  std::vector<SparseFeature> features = map.sparse;
  std::vector<uint32_t> owners(map.sparse_bins());
  std::vector<WordFeatures> by_word(mark_words(map.sparse_bins()));
  for (uint32_t index = 0; index < features.size(); ++index) {
    SparseFeature& feature = features[index];
    if (!parameters.directions.empty()) feature.direction = parameters.directions[feature.feature];
    if (map.sparse_rows[index] > rows_per_flush) crowded_bins_ = feature.end();
    for (uint32_t bin = feature.first; bin < feature.end(); ++bin) {
      owners[bin] = index;
      WordFeatures& word = by_word[bin / marks_per_word];
      word = {std::max<int64_t>(word.bins, feature.end() - feature.first),
              std::max(word.rows, map.sparse_rows[index])};
    }
  }
  by_word_ = {backend, by_word};
  features_ = {backend, features};
  owners_ = {backend, owners};
}

void build_sparse_histograms(const Context& context, SparseBuilder& builder, size_t nodes,
                             Traffic& traffic) {
  const int ranks = context.ranks.size();
  const std::span<MarkWord> marks = builder.read_marks();
  if (ranks > 1) {
    context.ranks.merge<united_marks>(marks);
    traffic.add(marks.size_bytes(), Delivery::everywhere, ranks);
  }
  context.backend.enter(Phase::histograms);
  const size_t words = marks.size() / nodes;
  std::vector<int64_t> starts{0};
  for (size_t node = 0; node < nodes; ++node)
    starts.push_back(starts.back() + number_marks(marks.subspan(node * words, words)));
  const std::span<uint64_t> sums = builder.build_sums(starts);
  if (ranks == 1 || sums.empty()) return;
  context.backend.enter(Phase::allreduce);
  context.reducer.run(sums, Delivery::everywhere);
  traffic.add(sums.size_bytes(), Delivery::everywhere, ranks);
}

}  // namespace pando
