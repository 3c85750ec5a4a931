// Cuts are quantiles of a sample of rows, which is chosen by a hash of each row's global position.
// Each rank reads its own part of the sample. The columns are then dealt out, so that one rank has
// the whole sample of a column. That rank chooses the column's edges, and all ranks gather them.
#include "data/cuts.hpp"

#include <cmath>
#include <numeric>

#include <array>
#include <limits>

#include "core/parallel.hpp"
#include "core/sort.hpp"
#include "pando/backend/buffer.hpp"

namespace pando {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
// Columns are dealt to the ranks in batches that give each rank about `cells_per_rank` cells. A
// batch is sized for at most `most_dealt_ranks`, which bounds what one rank sends even if it holds
// the whole sample.
constexpr int64_t cells_per_rank = int64_t{1} << 20;
constexpr int most_dealt_ranks = 256;

// This rank's sample of some consecutive columns, which are numbered from 0 here, and their
// extremes.
struct Sample {
  int64_t rows;                    // The sampled rows on this rank.
  std::unique_ptr<float[]> cells;  // Column-major.
  std::vector<float> lowest;
  std::vector<float> highest;
};

// The rows of one block that count, and that are sampled. Each row is given as the offset in the
// block of its first wanted cell.
struct BlockRows {
  std::vector<int64_t> counted;
  std::vector<int64_t> sampled;
  int64_t sampled_before = 0;
};

constexpr int32_t strip_features = 16;  // A cache line of a row.

// Copies the sampled rows of the strip of a block's columns that starts at `first`.
void take_strip(const float* block, const BlockRows& rows, int64_t first, Sample& sample) {
  const int64_t width = std::min<int64_t>(strip_features, std::ssize(sample.lowest) - first);
  for (int64_t place = rows.sampled_before; const int64_t offset : rows.sampled) {
    for (int64_t i = first; i < first + width; ++i) {
      sample.cells[i * sample.rows + place] = block[offset + i];
    }
    ++place;
  }
}

// Widens the columns' extremes to cover some rows. NaN fails both comparisons, and so is passed
// over.
void take_extremes(const float* block, std::span<const int64_t> offsets, Sample& sample,
                   std::mutex& merging) {
  const size_t features = sample.lowest.size();
  std::vector<float> lowest(features, infinity);
  std::vector<float> highest(features, -infinity);
  for (const int64_t offset : offsets) {
#pragma omp simd
    for (size_t i = 0; i < features; ++i) {
      lowest[i] = lesser(block[offset + i], lowest[i]);
      highest[i] = greater(block[offset + i], highest[i]);
    }
  }
  const std::scoped_lock lock(merging);
  for (size_t i = 0; i < features; ++i) {
    sample.lowest[i] = lesser(lowest[i], sample.lowest[i]);
    sample.highest[i] = greater(highest[i], sample.highest[i]);
  }
}

// Reads the sample of some columns. Each block is processed while the next is read.
Sample read_sample(const Context& context, RowSource& source, const SampledRows& chosen,
                   RowRange columns, const CutRequest& request) {
  const int64_t block_rows = request.block_rows;
  const RowRange shard = chosen.shard;
  const int32_t features = source.features();
  Sample sample{chosen.count,
                std::make_unique_for_overwrite<float[]>(chosen.count * columns.size()),
                std::vector(columns.size(), infinity), std::vector(columns.size(), -infinity)};
  const int64_t cells = std::min(block_rows, shard.size()) * features;
  const bool uses_last_pass = request.last_pass && columns.end == features;
  std::vector<float> plain(uses_last_pass ? 0 : 2 * cells);
  const Buffer<float> staged(context.backend, uses_last_pass ? 2 * cells : 0, Memory::staging);
  float* values = uses_last_pass ? staged.data() : plain.data();
  const auto read = [&](int64_t index) {
    const RowRange block = shard.block(index, block_rows);
    float* place = values + index % 2 * cells;
    uses_last_pass ? request.last_pass(block, place) : source.read_features(block, place);
  };
  const int threads = host_threads();
  std::mutex merging;
  const int pieces = 4 * threads;
  Progress progress(context.log, "sampling", shard.size(), "rows");
  BlockRows rows;
  read(0);
  for (int64_t index = 0; index < shard.blocks(block_rows); ++index) {
    const RowRange block = shard.block(index, block_rows);
    rows.sampled_before += std::ssize(rows.sampled);
    rows.counted.clear();
    rows.sampled.clear();
    for (int64_t row = block.begin; row < block.end; ++row) {
      if (!chosen.counts[row - shard.begin]) continue;
      rows.counted.push_back((row - block.begin) * features + columns.begin);
      if (chosen.sample.takes(row)) rows.sampled.push_back(rows.counted.back());
    }
    const auto run_task = [&, own = values + index % 2 * cells](int64_t task) {
      if (task >= pieces) return take_strip(own, rows, (task - pieces) * strip_features, sample);
      const RowRange piece = equal_share(std::ssize(rows.counted), static_cast<int>(task), pieces);
      if (piece.size() == 0) return;
      take_extremes(own, std::span(rows.counted).subspan(piece.begin, piece.size()), sample,
                    merging);
    };
    parallel_for(threads, pieces + columns.blocks(strip_features), run_task,
                 [&] { read(index + 1); });
    progress.update(block.end - shard.begin);
  }
  return sample;
}

void share_extremes(const Communicator& ranks, Sample& sample) {
  std::vector<double> both(sample.highest.begin(), sample.highest.end());
  for (const float lowest : sample.lowest) both.push_back(-lowest);
  ranks.maximum(both);
  const size_t features = sample.lowest.size();
  for (size_t feature = 0; feature < features; ++feature) {
    sample.highest[feature] = static_cast<float>(both[feature]);
    sample.lowest[feature] = static_cast<float>(-both[features + feature]);
  }
}

// Sends each rank its share of a batch of columns. What arrives from each rank is column-major.
std::vector<std::vector<float>> deal_columns(const Communicator& ranks, const Sample& sample,
                                             RowRange batch) {
  std::vector<size_t> counts(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    counts[rank] = sample.rows * equal_share(batch.size(), rank, ranks.size()).size();
  }
  return ranks.exchange(
      std::span(sample.cells.get() + batch.begin * sample.rows, batch.size() * sample.rows),
      counts);
}

// Returns the edges of this rank's share of a batch of columns, end to end.
std::vector<float> cut_share(const Communicator& ranks, const Sample& sample, RowRange batch,
                             int32_t max_bins) {
  const std::vector<std::vector<float>> parts = deal_columns(ranks, sample, batch);
  const RowRange share = equal_share(batch.size(), ranks.rank(), ranks.size());
  const int64_t columns = share.size();
  size_t cells = 0;
  for (const std::vector<float>& part : parts) cells += part.size();
  std::vector<std::vector<float>> by_column(columns);
  parallel_for(host_threads(), columns, [&](int64_t column) {
    std::vector<float> values;
    values.reserve(2 + cells / columns);
    const int64_t feature = batch.begin + share.begin + column;
    add_extremes(sample.lowest[feature], sample.highest[feature], values);
    for (const std::vector<float>& part : parts) {
      const size_t rows = part.size() / columns;
      for (const float value : std::span(part).subspan(column * rows, rows)) {
        if (!is_missing(value)) values.push_back(finite_value(value));
      }
    }
    by_column[column] = choose_edges(values, max_bins);
  });
  std::vector<float> edges;
  for (const std::vector<float>& own : by_column) edges.insert(edges.end(), own.begin(), own.end());
  return edges;
}

struct Run {
  uint32_t key;
  int32_t count;
};

std::vector<Run> distinct_values(std::span<const float> sample, int64_t zeros) {
  constexpr size_t worth_radix_sort = 256;
  std::vector<uint32_t> keys(sample.size());
  std::ranges::transform(sample, keys.begin(), ordered_key);
  if (zeros > 0) keys.push_back(ordered_key(0));
  keys.size() < worth_radix_sort ? std::sort(keys.begin(), keys.end()) : radix_sort(keys);
  std::vector<Run> runs(keys.size());
  size_t count = 0;
  for (size_t i = 0, start = 0; i < keys.size(); ++i) {
    // The loop has no branches, since ties come at random and would be mispredicted.
    runs[count] = {keys[i], static_cast<int32_t>(i + 1 - start)};
    const bool ends = i + 1 == keys.size() || keys[i + 1] != keys[i];
    count += ends ? 1 : 0;
    start = ends ? i + 1 : start;
  }
  runs.resize(count);
  if (zeros > 0)
    std::ranges::lower_bound(runs, ordered_key(0), {}, &Run::key)->count +=
        static_cast<int32_t>(zeros - 1);
  return runs;
}

}  // namespace

std::vector<float> choose_edges(std::span<const float> sample, int32_t max_bins, int64_t zeros) {
  const std::vector<Run> runs = distinct_values(sample, zeros);
  const auto heavy = static_cast<int32_t>(divide_up<int64_t>(std::ssize(sample) + zeros, max_bins));
  const auto is_heavy = [heavy](Run run) { return run.count >= heavy; };
  // A value is heavy if it would fill a bin by itself, and light otherwise. A bin is set aside for
  // each heavy value, and the light ones share the rest equally.
  int64_t heavy_ahead = std::ranges::count_if(runs, is_heavy);
  int64_t light_ahead = 0;
  for (const Run run : runs) light_ahead += is_heavy(run) ? 0 : run.count;

  std::vector<float> edges{-largest_float};
  int64_t in_bin = 0;
  for (int64_t index = 0; index + 1 < std::ssize(runs) && std::ssize(edges) < max_bins; ++index) {
    const Run run = runs[index];
    const int64_t unopened = max_bins - std::ssize(edges);
    is_heavy(run) ? --heavy_ahead : light_ahead -= run.count;
    in_bin += run.count;
    const int64_t spare = unopened - heavy_ahead;
    const bool enough_for_each = std::ssize(runs) - 1 - index <= unopened;
    const bool full = in_bin * spare >= light_ahead || is_heavy(run);
    if (enough_for_each || is_heavy(runs[index + 1]) || (spare > 0 && full)) {
      edges.push_back(from_ordered_key(runs[index + 1].key));
      in_bin = 0;
    }
  }
  return edges;
}

void add_extremes(float lowest, float highest, std::vector<float>& sample) {
  if (lowest <= highest) sample.insert(sample.end(), {finite_value(lowest), finite_value(highest)});
}

void FeatureEdges::add_features(std::span<const float> edges) {
  for (size_t end = 1; end <= edges.size(); ++end) {
    if (end == edges.size() || edges[end] == -largest_float)
      starts_.push_back(static_cast<int64_t>(edges_.size() + end));
  }
  edges_.insert(edges_.end(), edges.begin(), edges.end());
}

int32_t Cuts::bins_of(int32_t feature) const {
  const auto found = categories.find(feature);
  return found != categories.end() ? found->second.bins
                                   : static_cast<int32_t>(edges.of(feature).size());
}

void Cuts::set_categories(int32_t feature, std::span<const int64_t> counts, int32_t max_bins) {
  const size_t most = most_category_bins(max_bins);
  CategoryBins& chosen = categories[feature];
  std::vector<int32_t>& own = chosen.own;
  own.resize(counts.size());
  std::iota(own.begin(), own.end(), 0);
  if (counts.size() > most) {
    std::ranges::stable_sort(own, std::greater{}, [&](int32_t code) { return counts[code]; });
    own.resize(most - 1);
    own.shrink_to_fit();
    std::ranges::sort(own);
    chosen.bin_of.assign(counts.size(), own.size());
    for (uint16_t bin = 0; const int32_t code : own) chosen.bin_of[code] = bin++;
  }
  chosen.bins = static_cast<int32_t>(std::clamp<size_t>(counts.size(), 1, most));
}

void Cuts::merge_rare_categories(std::span<float> values) const {
  for (const auto& [feature, chosen] : categories) {
    if (chosen.bin_of.empty()) continue;
    for (size_t cell = stored.places[feature]; cell < values.size(); cell += stored.columns()) {
      if (!is_missing(values[cell]))
        values[cell] = chosen.bin_of[static_cast<size_t>(values[cell])];
    }
  }
}

SampleNeeds sample_needs(int64_t rows, int64_t own_rows, int32_t features, int32_t max_bins,
                         int ranks, int threads) {
  const int64_t sampled = std::min(rows, sample_size(features, max_bins));
  // The size of a random sample varies by a few times its square root.
  const int64_t expected = own_rows * sampled / rows;
  const int64_t own =
      std::min<int64_t>(own_rows, expected + 16 + std::llround(5 * std::sqrt(expected)));
  const int64_t dealt = std::min(cells_per_rank / sample_size(features, max_bins),
                                 divide_up<int64_t>(features, ranks));
  // The cells that are dealt to a rank arrive in one buffer and are copied out of it. Each column
  // that is being cut is then held three times: as values, as sort keys and as runs of equal keys.
  const int64_t passing =
      std::max<int64_t>(ranks > 1 ? 4 * dealt : 0, 16 * std::min<int64_t>(threads, dealt));
  return {4 * own * features, sampled * (4 * dealt + passing)};
}

int64_t sample_size(int32_t features, int32_t max_bins) {
  static_assert(16 * int64_t{most_fine_bins} <= cells_per_rank);
  return std::max(std::clamp<int64_t>((int64_t{1} << 23) / features, 1 << 14, 1 << 17),
                  16 * int64_t{max_bins});
}

SampledRows choose_sample(const Communicator& ranks, int32_t features, RowRange shard,
                          const std::vector<bool>& counts, const CutRequest& request) {
  const int64_t counted = std::count(counts.begin(), counts.end(), true);
  const double share = static_cast<double>(sample_size(features, request.max_bins)) /
                       static_cast<double>(ranks.summed(counted));
  SampledRows chosen{shard, counts,
                     sample_rows(random_key(request.seed, Purpose::cut_sample), share), counted};
  for (int64_t row = shard.begin; row < shard.end; ++row) {
    chosen.count += counts[row - shard.begin] && chosen.sample.takes(row) ? 1 : 0;
  }
  return chosen;
}

FeatureEdges find_edges(const Context& context, RowSource& source, RowRange shard,
                        const std::vector<bool>& counts, const CutRequest& request) {
  const Communicator& ranks = context.ranks;
  const int32_t features = source.features();
  const int64_t wanted = sample_size(features, request.max_bins);
  const SampledRows chosen = choose_sample(ranks, features, shard, counts, request);
  const int64_t affordable = request.sample_bytes / (4 * std::max<int64_t>(chosen.count, 1));
  const int64_t pass_columns =
      -ranks.largest(chosen.count > 0 ? -std::max<int64_t>(affordable, 1) : -features);
  const int64_t batch_columns = cells_per_rank / wanted * std::min(ranks.size(), most_dealt_ranks);
  const int32_t max_bins = most_bins_of_numbers(request.max_bins);

  FeatureEdges edges;
  const RowRange all{0, features};
  for (int64_t pass = 0; pass < all.blocks(pass_columns); ++pass) {
    Sample sample;
    ranks.together([&] {
      sample = read_sample(context, source, chosen, all.block(pass, pass_columns), request);
    });
    share_extremes(ranks, sample);
    const RowRange sampled{0, std::ssize(sample.lowest)};
    for (int64_t index = 0; index < sampled.blocks(batch_columns); ++index) {
      const RowRange batch = sampled.block(index, batch_columns);
      for (const auto& share : ranks.gather_all(cut_share(ranks, sample, batch, max_bins)))
        edges.add_features(share);
    }
  }
  return edges;
}

}  // namespace pando
