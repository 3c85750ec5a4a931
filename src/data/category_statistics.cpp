#include "data/category_statistics.hpp"

#include <bit>
#include <numeric>

#include "core/text.hpp"
#include "data/label_totals.hpp"
#include "data/statistic_source.hpp"

namespace pando {
namespace {

constexpr int32_t most_averages = 10;
constexpr size_t least_counted_categories = 33;
// The smoothing is the weight of the overall mean, in rows.
constexpr double least_smoothing = 1;
constexpr double most_smoothing = 1000;

// A quantity whose mean is taken: a column of the label, or whether the label is one class.
struct Average {
  std::string name;
  int32_t column = 0;
  std::optional<float> of_class = {};
  double mean = 0;
  double spread = 1;    // No value is further than this from the mean.
  int64_t squares = 0;  // The weighted sum of squared distances from it, in units.
};

// One column's sums, in units, laid out as [category][fold][the weight, and then each average].
struct ColumnSums {
  int32_t column;
  size_t categories;  // With one more, for missing cells.
  std::vector<int64_t> sums;
};

class StatisticsBuilder {
 public:
  StatisticsBuilder(const Context& context, RowSource& source, const StatisticsRequest& request)
      : ranks_(context.ranks),
        log_(context.log),
        source_(source),
        request_(request),
        shard_(source.share(ranks_.rank(), ranks_.size())),
        result_{
            {random_key(request.rows.seed, Purpose::folds).with(no_fold), request.rows.holdout}} {}

  OutOfFoldStatistics run(Schema& schema) {
    for (const auto& [column, names] : schema.categories) {
      if (request_.encoding == CategoryEncoding::target || names.size() > most_native_categories)
        columns_.push_back({column, names.size() + 1, {}});
    }
    if (columns_.empty()) return std::move(result_);
    result_.folds.order = request_.rows.order;
    if (request_.rows.order)
      result_.folds.starts = find_fold_starts(ranks_, source_, request_.rows);
    choose_averages();
    if (totals_.rows == 0) return std::move(result_);  // Loading the rows will say what is wrong.
    measure_averages();
    sum_rows();
    for (const ColumnSums& column : columns_) add_features(column, schema);
    return std::move(result_);
  }

 private:
  // With many classes, only the commonest get an average.
  void choose_averages() {
    const FoldRequest& rows = request_.rows;
    const bool by_class = rows.classes > 2;
    totals_ = total_labels(ranks_, source_, rows.labels, rows.holdout, by_class ? rows.classes : 0);
    const int32_t columns = request_.labels_are_times ? 1 : source_.label_traits().columns;
    std::vector<int32_t> chosen(by_class ? rows.classes : columns);
    std::iota(chosen.begin(), chosen.end(), 0);
    if (by_class) {
      std::ranges::stable_sort(chosen, std::greater{},
                               [&](int32_t label) { return totals_.class_weights[label]; });
    }
    chosen.resize(std::min<size_t>(chosen.size(), most_averages));
    std::ranges::sort(chosen);
    for (const int32_t index : chosen) {
      Average& average = averages_.emplace_back(
          Average{chosen.size() > 1 ? fmt::format("target_{}", index) : "target"});
      by_class ? void(average.of_class = static_cast<float>(index)) : void(average.column = index);
    }
  }

  [[nodiscard]] float value_of(const Average& average, const Targets& targets, int64_t rows,
                               int64_t row) const {
    const float label = targets.labels[average.column * rows + row];
    if (average.of_class) return label == *average.of_class ? 1 : 0;
    if (!request_.labels_are_times) return label;
    return std::isfinite(label) ? math::log(1 + std::abs(label)) : 0;
  }

  // Calls start(block) for each block, and then visit(row, fold, weight, each average's value) for
  // each of its rows that is trained on.
  template <class Start, class Visit>
  void for_each_training_row(int64_t step, Start start, Visit visit) {
    ranks_.together([&] {
      std::vector<float> values(averages_.size());
      for (int64_t index = 0; index < shard_.blocks(step); ++index) {
        const RowRange block = shard_.block(index, step);
        const Targets targets = read_targets(source_, block, request_.rows.labels);
        const std::vector<uint8_t> folds = result_.folds.folds_of(source_, block);
        start(block);
        for (int64_t row = 0; row < block.size(); ++row) {
          if (folds[row] == StatisticFolds::all_folds || !targets.has_weight(row)) continue;
          for (size_t place = 0; place < values.size(); ++place)
            values[place] = value_of(averages_[place], targets, block.size(), row);
          visit(row, folds[row], targets.weights.empty() ? 1.0F : targets.weights[row], values);
        }
      }
    });
  }

  // Finds the means, and the bounds that let every sum fit in 64 bits.
  void measure_averages() {
    std::vector<ExactSum> sums(averages_.size());
    // The largest weight, and then each average's highest value and its lowest, negated.
    std::vector<double> bounds(1 + 2 * averages_.size(), -HUGE_VAL);
    const auto add = [&](int64_t, uint8_t, float weight, std::span<const float> values) {
      bounds[0] = std::max<double>(bounds[0], weight);
      for (size_t place = 0; place < values.size(); ++place) {
        sums[place].add(static_cast<float>(weight / totals_.weight * values[place]));
        bounds[1 + 2 * place] = std::max<double>(bounds[1 + 2 * place], values[place]);
        bounds[2 + 2 * place] = std::max<double>(bounds[2 + 2 * place], -values[place]);
      }
    };
    for_each_training_row(
        label_block_rows(source_), [](RowRange) {}, add);
    ranks_.maximum(bounds);
    const auto row_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(totals_.rows)));
    units_per_weight_ = std::ldexp(1 / bounds[0], 61 - row_bits);
    for (size_t place = 0; Average & average : averages_) {
      average.mean = ranks_.summed(sums[place]).value();
      average.spread = std::max(
          {bounds[1 + 2 * place] - average.mean, average.mean + bounds[2 + 2 * place], 1e-300});
      ++place;
    }
  }

  void sum_rows() {
    const size_t width = 1 + averages_.size();
    const size_t folds = result_.folds.count();
    std::vector<int32_t> indices;
    ranks_.together([&] {
      for (ColumnSums& column : columns_) {
        column.sums.resize(column.categories * folds * width);
        indices.push_back(column.column);
      }
    });
    std::vector<float> codes;
    std::vector<int64_t> terms(width);
    const auto add = [&](int64_t row, uint8_t fold, float weight, std::span<const float> values) {
      const double units = weight * units_per_weight_;
      terms[0] = std::llround(units);
      for (size_t place = 0; Average & average : averages_) {
        const double distance = (values[place] - average.mean) / average.spread;
        terms[++place] = std::llround(units * distance);
        average.squares += std::llround(units * distance * distance);
      }
      for (const float* code = &codes[row * columns_.size()]; ColumnSums & column : columns_) {
        const size_t category = category_place(*code++, column.categories);
        int64_t* sums = &column.sums[(category * folds + fold) * width];
        std::transform(terms.begin(), terms.end(), sums, sums, std::plus{});
      }
    };
    for_each_training_row(
        code_block_rows(source_),
        [&](RowRange block) { codes = read_codes(source_, block, indices); }, add);
    for (ColumnSums& column : columns_) ranks_.sum(column.sums);
    for (Average& average : averages_) average.squares = ranks_.summed(average.squares);
  }

  // Returns a sum over some folds, in rows of the mean weight. `place` 0 is that of the weight.
  template <class Takes>
  [[nodiscard]] double sum_of(const ColumnSums& column, size_t category, size_t place,
                              Takes takes) const {
    const size_t folds = result_.folds.count();
    int64_t sum = 0;
    for (size_t fold = 0; fold < folds; ++fold) {
      if (takes(fold))
        sum += column.sums[(category * folds + fold) * (1 + averages_.size()) + place];
    }
    return in_rows(sum);
  }

  [[nodiscard]] double in_rows(int64_t units) const {
    return static_cast<double>(units) / units_per_weight_ *
           (static_cast<double>(totals_.rows) / totals_.weight);
  }

  static bool takes_any(size_t /*fold*/) { return true; }

  // Returns the variance within categories over that between their true means, by a one-way
  // analysis of variance. Returns nothing if the means differ by no more than chance would often
  // make them.
  [[nodiscard]] std::optional<double> find_smoothing(const ColumnSums& column, size_t place) const {
    const auto rows = static_cast<double>(totals_.rows);
    double categories = 0;
    double between = 0;
    double squared_sizes = 0;
    for (size_t category = 0; category < column.categories; ++category) {
      const double size = sum_of(column, category, 0, takes_any);
      const double sum = sum_of(column, category, 1 + place, takes_any);
      if (size == 0) continue;
      ++categories;
      between += sum * sum / size;
      squared_sizes += size * size;
    }
    if (categories < 2 || rows <= categories) return {};
    const double within =
        std::max(in_rows(averages_[place].squares) - between, 0.0) / (rows - categories);
    const double excess = between / (categories - 1) - within;
    const double chance = within * std::sqrt(2 / (categories - 1) + 2 / (rows - categories));
    if (excess <= 2 * chance) return {};
    const double usual_size = (rows - squared_sizes / rows) / (categories - 1);
    return std::clamp(within * usual_size / excess, least_smoothing, most_smoothing);
  }

  template <class Takes>
  [[nodiscard]] CategoryStatistic statistic_of(const ColumnSums& column, size_t place,
                                               double smoothing, Takes takes) const {
    CategoryStatistic statistic{averages_[place].name, {}};
    for (size_t category = 0; category < column.categories; ++category) {
      const double shrunk = sum_of(column, category, 1 + place, takes) /
                            (sum_of(column, category, 0, takes) + smoothing);
      statistic.values.push_back(static_cast<float>(
          clamped<double>(shrunk * averages_[place].spread, -largest_float, largest_float)));
    }
    return statistic;
  }

  void add_features(const ColumnSums& column, Schema& schema) {
    const auto add = [&](CategoryStatistic statistic) -> std::vector<CategoryStatistic>& {
      schema.add_extra(
          {column.column, {}, std::make_shared<const CategoryStatistic>(std::move(statistic))});
      return result_.by_fold.emplace_back();
    };
    int64_t means = 0;
    for (size_t place = 0; place < averages_.size(); ++place) {
      const std::optional<double> found = find_smoothing(column, place);
      if (!found && request_.encoding == CategoryEncoding::automatic) continue;
      const double smoothing = found.value_or(most_smoothing);
      std::vector<CategoryStatistic>& by_fold =
          add(statistic_of(column, place, smoothing, takes_any));
      for (size_t own = 0; own < result_.folds.count(); ++own) {
        by_fold.push_back(statistic_of(column, place, smoothing, [&](size_t fold) {
          return result_.folds.order ? fold < own : fold != own;
        }));
      }
      ++means;
    }
    const bool has_count = column.categories > least_counted_categories;
    if (has_count) {
      CategoryStatistic count{"count", {}};
      for (size_t category = 0; category < column.categories; ++category)
        count.values.push_back(static_cast<float>(sum_of(column, category, 0, takes_any)));
      add(std::move(count));
    }
    log_.info("statistics: {:.60} gives {}{}", schema.feature_name(column.column),
              means > 0 ? counted(means, "mean") + " of the label"
                        : "no mean, since its categories' labels differ only as if by chance",
              has_count ? "; and its count" : "");
  }

  const Communicator& ranks_;
  Log& log_;
  RowSource& source_;
  const StatisticsRequest& request_;
  RowRange shard_;
  OutOfFoldStatistics result_;
  LabelTotals totals_;
  std::vector<Average> averages_;
  std::vector<ColumnSums> columns_;
  double units_per_weight_ = 1;
};

}  // namespace

std::vector<uint8_t> StatisticFolds::folds_of(RowSource& source, RowRange rows) const {
  std::vector<uint8_t> folds(rows.size());
  if (order) {
    folds = order->periods_of(source, rows, starts);
  } else {
    const std::vector<uint64_t> ids = read_unit_ids(source, rows);
    for (int64_t row = 0; row < rows.size(); ++row)
      folds[row] = key.with(ids.empty() ? rows.begin + row : ids[row]).bits % count();
  }
  if (!holdout) return folds;
  for (size_t row = 0; const Part part : holdout->parts_of(source, rows)) {
    if (part != Part::training) folds[row] = all_folds;
    ++row;
  }
  return folds;
}

OutOfFoldStatistics add_statistics(const Context& context, RowSource& source,
                                   const StatisticsRequest& request, Schema& schema) {
  return StatisticsBuilder(context, source, request).run(schema);
}

std::vector<int32_t> unused_features(const Schema& schema, int32_t features,
                                     CategoryEncoding encoding) {
  std::vector<int32_t> unused;
  if (encoding == CategoryEncoding::native) {
    unused.resize(schema.statistics().size());
    std::iota(unused.begin(), unused.end(), features - static_cast<int32_t>(unused.size()));
    return unused;
  }
  for (const auto& [column, names] : schema.categories) {
    if (encoding == CategoryEncoding::target || names.size() > most_native_categories)
      unused.push_back(column);
  }
  if (std::ssize(unused) == features) unused.clear();
  return unused;
}

int32_t most_statistics(int32_t classes, int32_t label_columns) {
  return 1 + std::min(classes > 2 ? classes : label_columns, most_averages);
}

}  // namespace pando
