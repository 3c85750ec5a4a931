#include "data/folds.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/text.hpp"

namespace pando {
namespace {

constexpr int64_t block_rows = 65536;

// A stratum is a set of rows that is dealt to the folds separately from the others. There is one
// for held-out rows and one for rows of weight 0, and after those one for each class.
constexpr uint16_t held_out = 0;
constexpr uint16_t weightless = 1;

std::vector<uint16_t> read_strata(RowSource& source, RowRange shard, const FoldRequest& request) {
  std::vector<uint16_t> strata;
  strata.reserve(shard.size());
  for (int64_t index = 0; index < shard.blocks(block_rows); ++index) {
    const RowRange block = shard.block(index, block_rows);
    const Targets targets = read_targets(source, block, request.labels);
    const std::vector<Part> parts = request.holdout ? request.holdout->parts_of(source, block)
                                                    : std::vector<Part>(block.size());
    for (int64_t row = 0; row < block.size(); ++row) {
      const auto last = static_cast<float>(std::max(request.classes - 1, 0));
      const auto own = static_cast<uint16_t>(std::lround(clamped(targets.labels[row], 0.0F, last)));
      strata.push_back(targets.has_weight(row) ? weightless + 1 + own : weightless);
      if (parts[row] != Part::training) strata.back() = held_out;
    }
  }
  return strata;
}

std::vector<uint8_t> shuffled(int32_t folds, RandomKey key) {
  std::vector<uint8_t> order(folds);
  std::iota(order.begin(), order.end(), 0);
  for (int32_t left = folds; left > 1; --left)
    std::swap(order[left - 1], order[key.with(left).bits % left]);
  return order;
}

// Deals rows to k folds. A stratum's rows are taken in global order, k at a time, and each such run
// gives one row to each fold, in a random order of its own. The rows that are left over at the end
// of a stratum continue, in one shared order, from the fold where the previous stratum's ended. So
// the folds differ by at most one row with weight, both in total and in each class.
std::vector<uint8_t> deal_rows(const Communicator& ranks, std::span<const uint16_t> strata,
                               const FoldRequest& request) {
  const int32_t count = request.folds;
  const size_t kinds = weightless + 1 + std::max(request.classes, 1);
  std::vector<int64_t> totals(kinds);
  for (const uint16_t stratum : strata) ++totals[stratum];
  std::vector<int64_t> places(kinds);
  for (size_t kind = 0; kind < kinds; ++kind)
    places[kind] = ranks.sum_over_lower_ranks(totals[kind]);
  ranks.sum(totals);
  std::vector<int64_t> left_before(kinds);
  for (size_t kind = weightless + 2; kind < kinds; ++kind)
    left_before[kind] = left_before[kind - 1] + totals[kind - 1] % count;

  const RandomKey key = random_key(request.seed, Purpose::folds);
  const std::vector<uint8_t> last_order = shuffled(count, key.with(held_out));
  std::vector<std::vector<uint8_t>> orders(kinds);
  std::vector<uint8_t> folds(strata.size(), no_fold);
  for (size_t row = 0; row < strata.size(); ++row) {
    const uint16_t kind = strata[row];
    if (kind == held_out) continue;
    const int64_t place = places[kind]++;
    if (orders[kind].empty() || place % count == 0)
      orders[kind] = shuffled(count, key.with(kind).with(place / count));
    const bool is_left_over = place / count == totals[kind] / count;
    folds[row] = is_left_over ? last_order[(left_before[kind] + place) % count]
                              : orders[kind][place % count];
  }
  return folds;
}

// Calls visit(row, hash) for each row, with its index in the shard and a seeded hash of the id of
// its group or query.
template <class Visit>
void for_each_id(RowSource& source, RowRange shard, RandomKey key, Visit visit) {
  for (int64_t index = 0, row = 0; index < shard.blocks(block_rows); ++index) {
    for (const uint64_t id : read_unit_ids(source, shard.block(index, block_rows)))
      visit(row++, key.with(id).bits);
  }
}

void keep_distinct(std::vector<uint64_t>& hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
}

// Returns the hash at which each fold after the first begins, such that the folds have equal shares
// of the distinct hashes. The sort is distributed: each rank sorts one range of hashes.
std::vector<uint64_t> cut_hashes(const Communicator& ranks, std::vector<uint64_t> hashes,
                                 int32_t folds, const std::string& name) {
  keep_distinct(hashes);
  std::vector<size_t> counts(ranks.size());
  for (const uint64_t hash : hashes) ++counts[(hash >> 32) * ranks.size() >> 32];
  const std::vector<std::vector<uint64_t>> parts = ranks.exchange(hashes, counts);
  hashes.clear();
  for (const std::vector<uint64_t>& part : parts)
    hashes.insert(hashes.end(), part.begin(), part.end());
  keep_distinct(hashes);
  const int64_t before = ranks.sum_over_lower_ranks(std::ssize(hashes));
  const int64_t all = ranks.summed(int64_t{std::ssize(hashes)});
  if (all < folds) {
    refuse_on_all("{} has {} to keep whole, which is too few for `folds` {}", name,
                  counted(all, "group or query", "groups or queries"), folds);
  }
  std::vector<uint64_t> cuts;
  for (int32_t fold = 1; fold < folds; ++fold) {
    const int64_t place = all * fold / folds - before;
    cuts.push_back(ranks.summed_hash(place >= 0 && place < std::ssize(hashes) ? hashes[place] : 0));
  }
  return cuts;
}

std::vector<uint8_t> deal_groups(const Communicator& ranks, RowSource& source, RowRange shard,
                                 std::span<const uint16_t> strata, const FoldRequest& request) {
  const RandomKey key = random_key(request.seed, Purpose::folds);
  std::vector<uint64_t> hashes;
  ranks.together([&] {
    size_t distinct = block_rows;
    for_each_id(source, shard, key, [&](int64_t row, uint64_t hash) {
      if (strata[row] > weightless && (hashes.empty() || hashes.back() != hash))
        hashes.push_back(hash);
      if (hashes.size() < 2 * distinct) return;
      keep_distinct(hashes);
      distinct = std::max(distinct, hashes.size());
    });
  });
  const std::vector<uint64_t> cuts =
      cut_hashes(ranks, std::move(hashes), request.folds, source.name());
  std::vector<uint8_t> folds(shard.size(), no_fold);
  ranks.together([&] {
    for_each_id(source, shard, key, [&](int64_t row, uint64_t hash) {
      if (strata[row] != held_out) folds[row] = std::ranges::upper_bound(cuts, hash) - cuts.begin();
    });
  });
  return folds;
}

// The values of the rows that have weight and are not held out.
std::vector<double> read_times(RowSource& source, RowRange shard, std::span<const uint16_t> strata,
                               const RowOrder& order) {
  std::vector<double> times;
  times.reserve(shard.size());
  for (int64_t index = 0, row = 0; index < shard.blocks(block_rows); ++index) {
    for (const Exact value : order.read(source, shard.block(index, block_rows))) {
      // Rounding down keeps a row at or after a period's start that was taken from it.
      const auto time = static_cast<double>(value);
      if (strata[row++] > weightless)
        times.push_back(time > value ? std::nextafter(time, -HUGE_VAL) : time + 0.0);
    }
  }
  return times;
}

// There is one more period than there are folds, since the first is only trained on.
std::vector<Exact> starts_of_folds(const Communicator& ranks, RowSource& source, RowRange shard,
                                   std::span<const uint16_t> strata, const RowOrder& order,
                                   int32_t count) {
  std::vector<double> times;
  ranks.together([&] { times = read_times(source, shard, strata, order); });
  std::vector<Exact> starts = find_periods(ranks, std::move(times), count + 1);
  if (std::ssize(starts) <= count) {
    refuse_on_all("{}: '{:.60}' has {}, but `time-folds` needs one more than `folds`, which is {}",
                  source.name(), order.column(), counted(std::ssize(starts), "different value"),
                  count);
  }
  starts.erase(starts.begin());
  return starts;
}

std::vector<uint8_t> deal_periods(const Communicator& ranks, Log& log, RowSource& source,
                                  RowRange shard, std::span<const uint16_t> strata,
                                  const RowOrder& order, int32_t count) {
  const std::vector<Exact> starts = starts_of_folds(ranks, source, shard, strata, order, count);
  Names shown;
  shown.reserve(starts.size());
  for (const Exact start : starts) shown.push_back(order.name_of(start));
  log.info("folds: by {:.60}, starting at {}", order.column(), fmt::join(shown, ", "));
  std::vector<uint8_t> folds;
  folds.reserve(shard.size());
  ranks.together([&] {
    for (int64_t index = 0; index < shard.blocks(block_rows); ++index) {
      for (const uint8_t period :
           order.periods_of(source, shard.block(index, block_rows), starts)) {
        const uint8_t fold = period == 0 ? first_period : period - 1;
        folds.push_back(strata[folds.size()] == held_out ? no_fold : fold);
      }
    }
  });
  return folds;
}

}  // namespace

std::vector<Exact> find_fold_starts(const Communicator& ranks, RowSource& source,
                                    const FoldRequest& request) {
  const RowRange shard = source.share(ranks.rank(), ranks.size());
  std::vector<uint16_t> strata;
  ranks.together([&] { strata = read_strata(source, shard, request); });
  return starts_of_folds(ranks, source, shard, strata, request.order.value(), request.folds);
}

std::vector<uint8_t> assign_folds(const Communicator& ranks, Log& log, RowSource& source,
                                  RowRange shard, const FoldRequest& request) {
  std::vector<uint16_t> strata;
  ranks.together([&] { strata = read_strata(source, shard, request); });
  if (request.order)
    return deal_periods(ranks, log, source, shard, strata, *request.order, request.folds);
  std::vector<uint8_t> folds = source.has_groups() || source.has_queries()
                                   ? deal_groups(ranks, source, shard, strata, request)
                                   : deal_rows(ranks, strata, request);
  std::vector<int64_t> sizes(request.folds);
  for (size_t row = 0; row < folds.size(); ++row) {
    if (strata[row] > weightless) ++sizes[folds[row]];
  }
  ranks.sum(sizes);
  if (std::ranges::min(sizes) > 0) return folds;
  refuse_on_all("{} has {} of some weight, which is too few for `folds` {}", source.name(),
                counted(std::reduce(sizes.begin(), sizes.end()), "row"), request.folds);
}

}  // namespace pando
