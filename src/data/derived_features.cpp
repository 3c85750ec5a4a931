#include "data/derived_features.hpp"

#include <set>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/source_adapter.hpp"
#include "data/statistic_source.hpp"

namespace pando {
namespace {

constexpr int64_t exact_block_rows = 65536;
constexpr Exact endless = std::numeric_limits<Exact>::infinity();
constexpr Exact float_whole_limit = 0x1p24L;  // float32 holds every whole number up to this.

struct ValueRange {
  Exact lowest = endless;
  Exact highest = -endless;

  void add(const ValueRange& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
  [[nodiscard]] Exact width() const { return highest - lowest; }  // Negative if it is empty.
  [[nodiscard]] Exact middle() const { return std::floor((lowest + highest) / 2); }
};

// What decides a column's features.
struct ExactSummary {
  ValueRange small;  // Of the values that float32 holds.
  ValueRange large;
  bool has_fractions = false;
  bool has_clock_times = false;
};

// Collective. Also gives every rank the values of about a thousand evenly spaced rows, in rising
// order. Of a wide column, it reads only those.
ExactSummary summarise_exact(const Communicator& ranks, RowSource& source, int32_t column,
                             ExactColumn kind, std::vector<Exact>& sample) {
  const RowRange shard = source.share(ranks.rank(), ranks.size());
  const auto spacing = divide_up<int64_t>(source.rows(), 1000);
  std::vector<ExactSummary> own(1);
  std::vector<Exact> own_sample;
  const auto add = [&, &summary = own.front()](int64_t row, Exact value) {
    if (!std::isfinite(value)) return;
    (std::abs(value) <= float_whole_limit ? summary.small : summary.large).add({value, value});
    if (row % spacing == 0) own_sample.push_back(value);
    if (kind.is_time) {
      summary.has_clock_times |= static_cast<int64_t>(value) % microseconds_per_day != 0;
    } else {
      summary.has_fractions |= value != std::trunc(value);
    }
  };
  ranks.together([&] {
    const int64_t step = kind.is_wide ? spacing : exact_block_rows;
    for (int64_t first = kind.is_wide ? divide_up(shard.begin, spacing) * spacing : shard.begin;
         first < shard.end; first += step) {
      const RowRange block{first, kind.is_wide ? first + 1 : std::min(shard.end, first + step)};
      for (int64_t row = first; const Exact value : source.read_exact(block, column, kind))
        add(row++, value);
    }
  });
  for (const std::vector<Exact>& part : ranks.gather_all(own_sample))
    sample.insert(sample.end(), part.begin(), part.end());
  std::ranges::sort(sample);
  ExactSummary all;
  for (const std::vector<ExactSummary>& part : ranks.gather_all(own)) {
    all.small.add(part.front().small);
    all.large.add(part.front().large);
    all.has_fractions |= part.front().has_fractions;
    all.has_clock_times |= part.front().has_clock_times;
  }
  return all;
}

// Numbers are shifted if they are whole and that keeps them all apart, or if the large ones lie
// close together and only one small value, such as 0 for unknown, is mixed in.
std::optional<Exact> origin_by_range(const ExactSummary& summary) {
  if (summary.large.width() < 0) return {};
  ValueRange all = summary.large;
  all.add(summary.small);
  if (!summary.has_fractions && all.width() < 2 * float_whole_limit) return all.middle();
  if (summary.small.width() > 0 || 2 * summary.large.width() > std::abs(summary.large.middle()))
    return {};
  return summary.large.middle();
}

// Times count from their median, which a stand-in such as 9999-12-31 does not move.
Exact origin_of_times(std::span<const Exact> sample, const ExactSummary& summary) {
  const Exact middle = sample.empty() ? std::min(summary.small.lowest, summary.large.lowest)
                                      : sample[sample.size() / 2];
  return std::isfinite(middle) ? std::floor(middle / microseconds_per_second) : 0;
}

// Dividing as float64 gives the same bits whatever the processor's long double is.
float shifted_value(Exact value, const ShiftedColumn& shift) {
  if (std::isnan(value)) return NAN;
  const double unit = shift.is_time ? microseconds_per_second : 1;
  return static_cast<float>(static_cast<double>(value - Exact{shift.origin} * unit) / unit);
}

float extra_value(Exact value, const ExtraFeature& feature) {
  if (!(std::abs(value) < (feature.part ? 0x1p59L : endless))) return NAN;
  if (feature.part) return calendar_value(static_cast<int64_t>(value), *feature.part);
  return static_cast<float>(std::fmod(value, float_whole_limit));
}

// How many of some sorted values are still apart once they are shifted.
int64_t count_apart(std::span<const Exact> sorted, double origin) {
  std::vector<float> values;
  for (const Exact value : sorted) values.push_back(shifted_value(value, {origin}));
  return std::unique(values.begin(), values.end()) - values.begin();
}

void plan_times(Log& log, int32_t column, DayOrder order, const ExactSummary& summary,
                std::span<const Exact> sample, Schema& schema) {
  schema.shifted[column] = {static_cast<double>(origin_of_times(sample, summary)), true, order};
  for (size_t part = 0; part < std::size(calendar_part_names); ++part) {
    if (static_cast<CalendarPart>(part) != CalendarPart::hour || summary.has_clock_times)
      schema.add_extra({column, static_cast<CalendarPart>(part)});
  }
  log.info("dates: {:.60} gives the time, and its month, day, weekday{}",
           schema.feature_name(column),
           summary.has_clock_times ? ", yearday and hour, in UTC" : " and yearday");
}

// Where the range gives no origin, the median serves if it parts clearly more of the sample. If
// values that could each have a bin are still merged, their low digits become a feature too.
void plan_numbers(Log& log, int32_t column, std::optional<Exact> by_range,
                  std::vector<Exact> sample, Schema& schema) {
  const double median =
      sample.empty() ? 0 : static_cast<double>(std::floor(sample[sample.size() / 2]));
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());

  double origin = 10 * count_apart(sample, median) > 11 * count_apart(sample, 0) ? median : 0;
  if (by_range) origin = static_cast<double>(*by_range);
  const bool needs_low_digits =
      std::ssize(sample) <= most_value_bins && count_apart(sample, origin) < std::ssize(sample);
  if (origin == 0 && !needs_low_digits) return;
  schema.shifted[column] = {origin};
  if (needs_low_digits) schema.add_extra({column, {}});
  log.info("large numbers: {:.60} counts from {}{}", schema.feature_name(column),
           number_name(origin), needs_low_digits ? ", and its low digits are a feature too" : "");
}

class DerivedSource final : public SourceAdapter {
 public:
  DerivedSource(std::unique_ptr<RowSource> columns, const Schema& schema, DayOrder order)
      : SourceAdapter(std::move(columns)), order_(order) {
    adopt(schema);
  }

  [[nodiscard]] int32_t features() const override {
    return inner().features() + static_cast<int32_t>(schema().extras.size());
  }

  [[nodiscard]] int64_t reader_bytes() const override {
    return inner().reader_bytes() + exact_block_rows * int64_t{sizeof(Exact)};
  }

  [[nodiscard]] std::optional<int64_t> stored_cells() const override { return {}; }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);  // NOLINT(bugprone-parent-virtual-call): the inner one gets another.
    inner().adopt(without_extras(schema));
  }

  void read_features(RowRange rows, float* values) override {
    const int64_t width = features();
    read_inner_features(rows, values);
    for (int64_t index = 0; index < rows.blocks(exact_block_rows); ++index) {
      for (const auto& [column, shift] : schema().shifted) {
        derive(rows.block(index, exact_block_rows), column, shift,
               values + index * exact_block_rows * width);
      }
    }
  }

 private:
  void derive(RowRange rows, int32_t column, const ShiftedColumn& shift, float* values) {
    const std::vector<Exact> exact = inner().read_exact(
        rows, column, {shift.is_time, order_ == DayOrder::unknown ? shift.order : order_});
    const int64_t width = features();
    const int64_t first_extra = inner().features();
    parallel_ranges(host_threads(), rows.size(), 4096, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        values[row * width + column] = shifted_value(exact[row], shift);
        for (int64_t place = first_extra; const ExtraFeature& feature : schema().extras) {
          if (feature.column == column)
            values[row * width + place] = extra_value(exact[row], feature);
          ++place;
        }
      }
    });
  }

  DayOrder order_;
};

// Only a model that counted seconds since 1970 can take times where it has plain numbers.
void require_times_expected(const RowSource& source, const Schema& schema) {
  for (const auto& [column, kind] : source.exact_columns()) {
    if (column < 0 || !kind.is_time || schema.categories.contains(column)) continue;
    const auto shift = schema.shifted.find(column);
    if (shift != schema.shifted.end() ? shift->second.is_time : schema.times_in_seconds) continue;
    refuse_on_all("the column '{:.60}' of {} holds dates, but training had numbers there",
                  schema.feature_name(column), source.name());
  }
}

}  // namespace

Schema plan_derived_features(const Communicator& ranks, Log& log, RowSource& source) {
  Schema schema = source.schema();
  for (const auto& [column, kind] : source.exact_columns()) {
    if (column < 0 || schema.categories.contains(column)) continue;
    std::vector<Exact> sample;
    const ExactSummary summary = summarise_exact(ranks, source, column, kind, sample);
    if (kind.is_time) {
      plan_times(log, column, kind.order, summary, sample, schema);
    } else {
      plan_numbers(log, column, kind.is_wide ? std::nullopt : origin_by_range(summary),
                   std::move(sample), schema);
    }
  }
  if (source.features() + std::ssize(schema.extras) > most_features) {
    refuse_on_all("with those that pando derives, {} has more features than the limit of {}",
                  source.name(), with_commas(most_features));
  }
  return schema;
}

std::unique_ptr<RowSource> with_derived_features(std::unique_ptr<RowSource> columns,
                                                 const Schema& schema, DayOrder order) {
  require_times_expected(*columns, schema);
  const Schema own = without_statistics(schema);
  if (!schema.shifted.empty()) {
    columns = std::make_unique<DerivedSource>(std::move(columns), own, order);
  } else if (schema.missing != columns->schema().missing) {
    columns->adopt(own);
  }
  return with_statistics(std::move(columns), schema);
}

Schema without_extras(Schema schema) {
  schema.remove_extras(schema.extras.size());
  return schema;
}

std::string exact_name(Exact value) {
  if (value == std::trunc(value) && value >= -0x1p63L && value < 0x1p64L) {
    return value < 0 ? std::to_string(static_cast<int64_t>(value))
                     : std::to_string(static_cast<uint64_t>(value));
  }
  return number_name(static_cast<float>(value));
}

Cells exact_cells(std::span<const Exact> values, bool are_times) {
  Names names;
  std::vector<int32_t> codes(values.size(), -1);
  std::map<Exact, int32_t> places;
  for (size_t row = 0; row < values.size(); ++row) {
    const Exact value = values[row];
    if (std::isnan(value)) continue;
    const auto [place, is_new] = places.try_emplace(value, names.size());
    if (is_new)
      names.push_back(are_times ? time_name(static_cast<int64_t>(value)) : exact_name(value));
    codes[row] = place->second;
  }
  return {std::make_shared<const Names>(std::move(names)), std::move(codes)};
}

std::vector<Exact> times_from_names(const Cells& cells, DayOrder order, std::string_view where) {
  std::vector<Exact> times(cells.codes.size(), NAN);
  for (size_t row = 0; row < times.size(); ++row) {
    const std::string_view name = cells.name(row);
    if (name.empty()) continue;
    if (row > 0 && cells.codes[row] == cells.codes[row - 1]) {
      times[row] = times[row - 1];
      continue;
    }
    const TimeReadings readings = read_time(name);
    const std::optional<int64_t> instant = readings.in_order(order);
    if (!readings.is_time()) refuse("{} has '{:.60}', which is not a date", where, name);
    if (!instant)
      refuse("{} has '{:.60}'; give `date-order` day-first or month-first", where, name);
    times[row] = static_cast<Exact>(*instant);
  }
  return times;
}

}  // namespace pando
