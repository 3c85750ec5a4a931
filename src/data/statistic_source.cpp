#include "data/statistic_source.hpp"

#include "data/source_adapter.hpp"

namespace pando {
namespace {

// A sparse block has a cell in every row for each feature of categories.
std::vector<float> codes_in(const SparseBlock& block, std::span<const int32_t> features) {
  std::vector<float> codes(block.rows() * features.size());
  for (int64_t row = 0; row < block.rows(); ++row) {
    for (int64_t cell = block.start_of(row); cell < block.ends[row]; ++cell) {
      const auto [first, last] =
          std::equal_range(features.begin(), features.end(), block.indices[cell]);
      std::fill_n(&codes[row * features.size()] + (first - features.begin()), last - first,
                  block.values[cell]);
    }
  }
  return codes;
}

class StatisticSource final : public SourceAdapter {
 public:
  StatisticSource(std::unique_ptr<RowSource> source, const Schema& schema,
                  std::optional<OutOfFoldStatistics> out_of_fold)
      : SourceAdapter(std::move(source)), out_of_fold_(std::move(out_of_fold)) {
    adopt(schema);
    for (const ExtraFeature& feature : schema.statistics()) columns_.push_back(feature.column);
  }

  [[nodiscard]] int32_t features() const override {
    return inner().features() + static_cast<int32_t>(columns_.size());
  }

  [[nodiscard]] std::optional<int64_t> stored_cells() const override {
    const std::optional<int64_t> cells = inner().stored_cells();
    return cells ? std::optional(*cells + rows() * std::ssize(columns_)) : std::nullopt;
  }

  int64_t count_cells(RowRange rows) override {
    return inner().count_cells(rows) + rows.size() * std::ssize(columns_);
  }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);  // NOLINT(bugprone-parent-virtual-call): the inner one gets another.
    inner().adopt(without_statistics(schema));
  }

  void read_features(RowRange rows, float* values) override {
    const int64_t before = inner().features();
    const int64_t width = features();
    read_inner_features(rows, values);
    const std::vector<uint8_t> folds = folds_of(rows);
    for (int64_t row = 0; row < rows.size(); ++row, values += width) {
      for (size_t index = 0; index < columns_.size(); ++index)
        values[before + index] = statistic_for(index, folds[row]).of(values[columns_[index]]);
    }
  }

  SparseBlock read_cells(RowRange rows) override {
    SparseBlock block = inner().read_cells(rows);
    const std::vector<float> codes = codes_in(block, columns_);
    const std::vector<uint8_t> folds = folds_of(rows);
    std::map<int32_t, std::vector<float>> added;
    for (size_t index = 0; index < columns_.size(); ++index) {
      std::vector<float>& values = added[inner().features() + static_cast<int32_t>(index)];
      for (size_t row = 0; row < folds.size(); ++row)
        values.push_back(statistic_for(index, folds[row]).of(codes[row * columns_.size() + index]));
    }
    block.replace_columns(added);
    return block;
  }

 private:
  [[nodiscard]] std::vector<uint8_t> folds_of(RowRange rows) const {
    if (out_of_fold_) return out_of_fold_->folds.folds_of(inner(), rows);
    std::vector<uint8_t> folds(rows.size(), StatisticFolds::all_folds);
    return folds;
  }

  [[nodiscard]] const CategoryStatistic& statistic_for(size_t index, uint8_t fold) const {
    if (out_of_fold_ && fold < out_of_fold_->by_fold[index].size())
      return out_of_fold_->by_fold[index][fold];
    return *schema().extras[schema().extras.size() - columns_.size() + index].statistic;
  }

  std::optional<OutOfFoldStatistics> out_of_fold_;
  std::vector<int32_t> columns_;  // That of each statistic, in ascending order.
};

}  // namespace

std::unique_ptr<RowSource> with_statistics(std::unique_ptr<RowSource> source, const Schema& schema,
                                           std::optional<OutOfFoldStatistics> out_of_fold) {
  if (schema.statistics().empty()) return source;
  return std::make_unique<StatisticSource>(std::move(source), schema, std::move(out_of_fold));
}

Schema without_statistics(Schema schema) {
  schema.remove_extras(schema.statistics().size());
  return schema;
}

std::vector<float> read_codes(RowSource& source, RowRange rows, std::span<const int32_t> features) {
  if (source.stored_cells()) return codes_in(source.read_cells(rows), features);
  std::vector<float> values(rows.size() * source.features());
  source.read_features(rows, values.data());
  std::vector<float> codes;
  for (int64_t row = 0; row < rows.size(); ++row) {
    for (const int32_t feature : features)
      codes.push_back(values[row * source.features() + feature]);
  }
  return codes;
}

int64_t code_block_rows(const RowSource& source) {
  const std::optional<int64_t> cells = source.stored_cells();
  const int64_t width = cells ? 2 * *cells / source.rows() + std::ssize(source.schema().categories)
                              : source.features();
  return std::min(rows_per_block(int64_t{1} << 20, width), label_block_rows(source));
}

}  // namespace pando
