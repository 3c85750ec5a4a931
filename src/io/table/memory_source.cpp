// A table in memory as a RowSource. It follows the same rules as a file does, so that the two give
// the same model.
#include <numeric>

#include "core/text.hpp"
#include "data/name_forms.hpp"
#include "io/table/memory_table.hpp"
#include "io/table/recoders.hpp"

namespace pando {
namespace {

// What the rows of all ranks must have in common, each as the end of "the table has".
Names describe_columns(const MemoryTable& table) {
  const auto columns = [](const MemoryMatrix& matrix, std::string_view of) {
    return fmt::format("{} of {}", counted(matrix.columns, "column"), of);
  };
  Names parts{columns(table.features, table.features.is_sparse() ? "sparse features" : "features"),
              columns(table.labels, table.classes ? "named classes" : "labels"),
              columns(table.weights, "weights"),
              columns(table.offsets, "base margins"),
              columns(table.queries, "queries"),
              columns(table.groups, "groups"),
              counted(std::ssize(table.feature_names), "feature name"),
              counted(std::ssize(table.categories), "column") + " of categories"};
  for (const std::string& name : table.feature_names) parts.push_back("the feature '" + name + "'");
  for (const auto& [column, names] : table.categories)
    parts.push_back(fmt::format("categories in column {}", column));
  return parts;
}

// Collective. Returns where each rank's rows start, and then the end.
std::vector<int64_t> join_shards(const Communicator& ranks, const MemoryTable& table,
                                 const std::string& name) {
  const Names own = describe_columns(table);
  const Names first = ranks.from_first(own);
  ranks.together([&] {
    const auto [ours, theirs] = std::ranges::mismatch(own, first);
    if (ours == own.end()) return;
    refuse("the ranks disagree: {} has {:.80} on rank {}, but {:.80} on rank 0", name, *ours,
           ranks.rank(), *theirs);
  });
  std::vector<int64_t> marks{0};
  for (const std::vector<int64_t>& rows : ranks.gather_all(std::vector{table.features.rows}))
    marks.push_back(marks.back() + rows.front());
  return marks;
}

void require_layout(const MemoryTable& table, const DataLayout& layout, const std::string& name) {
  const auto require = [&](bool needed, const MemoryMatrix& matrix, const char* what,
                           const char* function) {
    if (needed && matrix.columns == 0)
      refuse("{} needs {}; add them with {}", name, what, function);
  };
  require(layout.reads_labels, table.labels, "labels", "with_label");
  require(layout.reads_labels && layout.query, table.queries, "query ids", "with_queries");
  require(layout.offset.has_value(), table.offsets, "base margins", "with_base_margin");
  if (table.offsets.columns > 0 && !layout.offset)
    refuse("{} has base margins, but the training data has none", name);
  if (!layout.drop.empty()) refuse("`drop` is for files, and {} is in memory", name);
  if (layout.order) refuse("a split by a column's order is for files, and {} is in memory", name);
}

// For each feature, the table's column that holds it.
std::vector<int64_t> match_features(const MemoryTable& table, const std::string& name,
                                    const std::optional<ExpectedFeatures>& expected) {
  std::vector<int64_t> columns;
  if (expected && !expected->schema.features.empty() && !table.feature_names.empty()) {
    NameMap<int64_t> places;
    for (int64_t column = 0; const std::string& feature : table.feature_names)
      places[feature] = column++;
    for (const std::string& feature : expected->schema.features) {
      if (!places.contains(feature))
        refuse("{} lacks the column '{:.60}' that {}", name, feature, expected->by);
      columns.push_back(places[feature]);
    }
    return columns;
  }
  if (expected && table.features.columns != expected->features) {
    refuse("{} has {}, but {} {}", name, counted(table.features.columns, "column"), expected->by,
           expected->features);
  }
  columns.resize(table.features.columns);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

// The table's own features, for a training set that follows no model.
Schema own_schema(const MemoryTable& table, const DataLayout& layout, const std::string& name) {
  Schema schema{table.feature_names, {}, {}};
  for (const auto& [column, names] : table.categories)
    schema.categories[static_cast<int32_t>(column)];
  for (const std::string& feature : layout.categorical) {
    const auto named = std::ranges::find(schema.features, feature);
    const std::optional<size_t> number = whole_text_as<size_t>(feature);
    const size_t column = named != schema.features.end()
                              ? named - schema.features.begin()
                              : feature_place(feature).value_or(number.value_or(SIZE_MAX));
    if (column >= static_cast<size_t>(table.features.columns))
      refuse("`categorical` names '{:.60}', which is no column of {}", feature, name);
    schema.categories[static_cast<int32_t>(column)];
  }
  return schema;
}

class MemorySource final : public RowSource {
 public:
  // `marks` are the fixed shards, if the table has only this rank's rows. `stored_cells` are those
  // of all ranks.
  MemorySource(const MemoryTable& table, std::string name, DataLayout layout,
               const std::optional<ExpectedFeatures>& expected, std::vector<int64_t> marks,
               int rank, std::optional<int64_t> stored_cells)
      : table_(table),
        name_(std::move(name)),
        expected_by_(expected ? expected->by : ""),
        layout_(std::move(layout)),
        missing_(layout_.missing),
        marks_(std::move(marks)),
        first_row_(marks_.empty() ? 0 : marks_[rank]),
        stored_cells_(stored_cells),
        columns_(match_features(table, name_, expected)),
        takes_whole_rows_(std::ssize(columns_) == table.features.columns &&
                          std::ranges::is_sorted(columns_)) {
    require_layout(table, layout_, name_);
    if (stored_cells_) {
      sparse_features_.assign(table.features.columns, -1);
      for (int32_t feature = 0; const int64_t column : columns_)
        sparse_features_[column] = feature++;
    }
    adopt(expected ? expected->schema : own_schema(table, layout_, name_));
  }

  [[nodiscard]] int64_t rows() const override {
    return marks_.empty() ? table_.features.rows : marks_.back();
  }
  [[nodiscard]] std::vector<int64_t> fixed_shards() const override { return marks_; }
  [[nodiscard]] RowRange readable_rows() const override {
    return {first_row_, first_row_ + table_.features.rows};
  }
  [[nodiscard]] int32_t features() const override { return static_cast<int32_t>(columns_.size()); }
  [[nodiscard]] bool has_weights() const override {
    return layout_.reads_labels && table_.weights.columns > 0;
  }
  [[nodiscard]] bool has_queries() const override { return layout_.reads_labels && layout_.query; }
  [[nodiscard]] bool has_groups() const override {
    return layout_.reads_groups && table_.groups.columns > 0;
  }
  [[nodiscard]] int32_t offset_columns() const override {
    return static_cast<int32_t>(table_.offsets.columns);
  }
  [[nodiscard]] int64_t reader_bytes() const override { return 0; }
  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] double bytes_per_second() const override {
    return seconds_ > 0 ? sizeof(float) * static_cast<double>(cells_) / seconds_ : 0;
  }

  // With no feature names, it counts as a bare matrix.
  [[nodiscard]] LabelTraits label_traits() const override {
    return {.text = table_.classes != nullptr,
            .numbered = table_.feature_names.empty(),
            .columns = static_cast<int32_t>(table_.labels.columns)};
  }

  [[nodiscard]] std::string locate(int64_t global_row) const override {
    if (marks_.empty()) return fmt::format("{}, row {} (counting from 0)", name_, global_row);
    const auto rank = std::ranges::upper_bound(marks_, global_row) - marks_.begin() - 1;
    return fmt::format("{}, row {} of rank {} (counting from 0)", name_, global_row - marks_[rank],
                       rank);
  }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);
    if (!expected_by_.empty()) require_same_kinds();
    // The caller's codes follow its own list of names, and so are never taken for the model's.
    recoders_ = make_recoders(schema, layout_.missing, /*accepts_codes=*/false);
  }

  [[nodiscard]] std::optional<int64_t> stored_cells() const override { return stored_cells_; }

  int64_t count_cells(RowRange rows) override {
    return table_.features.count_cells(begin_reading(rows));
  }

  SparseBlock read_cells(RowRange rows) override {
    const Stopwatch watch;
    const RowRange own = begin_reading(rows);
    SparseBlock block = table_.features.read_cells(own);
    block.renumber(sparse_features_);
    missing_.clear(block.values);
    recode_cells(block, recoders_, [&](int32_t feature, Recoder& recoder, float* codes) {
      recoder.write(names_of(feature, own), codes, 1);
    });
    seconds_ += watch.seconds();
    cells_ += std::ssize(block.values);
    return block;
  }

  void read_features(RowRange rows, float* values) override {
    if (stored_cells_)
      return read_cells(rows).write_dense(features(), missing_.contains(0) ? NAN : 0, values);
    const Stopwatch watch;
    const RowRange own = begin_reading(rows);
    const int64_t width = features();
    if (takes_whole_rows_) table_.features.read_rows(own, values);
    for (int64_t feature = 0; !takes_whole_rows_ && feature < width; ++feature)
      table_.features.read_column(own, columns_[feature], values + feature, width);
    missing_.clear({values, values + own.size() * width});
    for (auto& [feature, recoder] : recoders_) {
      if (feature >= 0) recoder.write(names_of(feature, own), values + feature, width);
    }
    seconds_ += watch.seconds();
    cells_ += own.size() * width;
  }

  void read_labels(RowRange rows, float* labels) override {
    if (const auto recoder = recoders_.find(label_column); recoder != recoders_.end())
      return recoder->second.write(names_of(label_column, begin_reading(rows)), labels, 1);
    if (table_.classes)
      refuse("the labels of {} are text, but those trained on are numbers", name_);
    read_columns(table_.labels, rows, labels);
  }

  void read_weights(RowRange rows, float* weights) override {
    read_columns(table_.weights, rows, weights);
  }

  void read_offsets(RowRange rows, float* offsets) override {
    read_columns(table_.offsets, rows, offsets);
  }

  void read_names(RowRange rows, std::span<const int32_t> columns,
                  const CellVisitor& visit) override {
    const RowRange own = begin_reading(rows);
    for (size_t place = 0; place < columns.size() && own.size() > 0; ++place)
      visit(place, rows, names_of(columns[place], own));
  }

  // A table in memory gives times as seconds since 1970.
  std::vector<Exact> read_exact(RowRange rows, int32_t column, ExactColumn kind) override {
    std::vector<Exact> values =
        table_.features.read_exact(begin_reading(rows), columns_.at(column));
    for (Exact& value : values) {
      if (missing_.contains(static_cast<float>(value))) value = NAN;
      if (kind.is_time) value = std::round(value * microseconds_per_second);
    }
    return values;
  }

  std::vector<Unseen> take_unseen() override { return take_unseen_categories(recoders_); }

 private:
  // A column has names of categories if the schema has. Names that are numbers need no list.
  void require_same_kinds() const {
    for (int32_t feature = 0; feature < features(); ++feature) {
      const bool has_names = table_.categories.contains(columns_[feature]);
      const auto expected = schema().categories.find(feature);
      if (expected == schema().categories.end()) {
        if (!has_names) continue;
        refuse("the column '{:.60}' of {} holds categories, but {} numbers there",
               schema().feature_name(feature), name_, expected_by_);
      }
      if (has_names || std::ranges::all_of(expected->second, is_plain_number)) continue;
      refuse(
          "the column '{:.60}' of {} holds numbers, but {} categories there; name them with "
          "with_categories",
          schema().feature_name(feature), name_, expected_by_);
    }
  }

  // Returns the rows' places in this rank's arrays.
  [[nodiscard]] RowRange begin_reading(RowRange rows) const {
    if (layout_.before_reading) layout_.before_reading();
    const RowRange own{rows.begin - first_row_, rows.end - first_row_};
    if (own.size() > 0 && (own.begin < 0 || own.end > table_.features.rows))
      fail("rows {} to {} of {} belong to another rank", rows.begin, rows.end, name_);
    return own;
  }

  void read_columns(const MemoryMatrix& matrix, RowRange rows, float* values) const {
    const RowRange own = begin_reading(rows);
    for (int64_t column = 0; column < matrix.columns; ++column)
      matrix.read_column(own, column, values + column * own.size(), 1);
  }

  [[nodiscard]] Cells names_of(int32_t column, RowRange own) const {
    if (column == query_column) return cells_of(table_.queries, 0, table_.query_names, own);
    if (column == group_column) return cells_of(table_.groups, 0, table_.group_names, own);
    if (column == label_column) return cells_of(table_.labels, 0, table_.classes, own);
    const auto listed = table_.categories.find(columns_[column]);
    return cells_of(table_.features, columns_[column],
                    listed != table_.categories.end() ? listed->second : nullptr, own);
  }

  // The values are places in `names` or, if there are none, are names themselves.
  [[nodiscard]] Cells cells_of(const MemoryMatrix& matrix, int64_t column, const SharedNames& names,
                               RowRange own) const {
    if (!names) return matrix.read_names(own, column);
    const std::vector<Exact> values = matrix.read_exact(own, column);
    const bool is_feature = &matrix == &table_.features;
    const char* other = &matrix == &table_.labels ? "the label" : "the id";
    Cells cells{names, std::vector<int32_t>(own.size(), -1)};
    for (int64_t row = 0; row < own.size(); ++row) {
      const auto code = static_cast<double>(values[row]);
      if (std::isnan(code) || code < 0 ||
          (is_feature && missing_.contains(static_cast<float>(code))))
        continue;
      if (code != std::trunc(code) || code >= static_cast<double>(names->size())) {
        refuse("{}: {} has {}, which is no place among its {}",
               locate(first_row_ + own.begin + row),
               is_feature ? fmt::format("column {}", column) : other, code,
               counted(std::ssize(*names), "name"));
      }
      cells.codes[row] = static_cast<int32_t>(code);
    }
    return cells;
  }

  MemoryTable table_;
  std::string name_;
  std::string expected_by_;  // Empty for a training set that follows no model.
  DataLayout layout_;
  MissingNumbers missing_;
  std::vector<int64_t> marks_;
  int64_t first_row_;
  std::optional<int64_t> stored_cells_;
  std::vector<int32_t> sparse_features_;  // The feature of each of a sparse table's columns, or -1.
  std::vector<int64_t> columns_;
  bool takes_whole_rows_;
  Recoders recoders_;
  int64_t cells_ = 0;
  double seconds_ = 0;
};

}  // namespace

TableOpener memory_opener(const MemoryTable& table, std::string name, Holding holding) {
  return [&given = table, name = std::move(name), holding](
             const Communicator& ranks, Log& /*log*/, const DataLayout& layout,
             const std::optional<ExpectedFeatures>& expected) {
    const bool is_divided = holding == Holding::own_rows && ranks.size() > 1;
    const MemoryTable table = is_divided ? with_shared_label_kind(ranks, given) : given;
    std::vector<int64_t> marks;
    if (is_divided) marks = join_shards(ranks, table, name);
    std::optional<int64_t> cells;
    if (table.features.is_sparse()) {
      const int64_t own = table.features.count_cells({0, table.features.rows});
      cells = marks.empty() ? own : ranks.summed(own);
    }
    std::unique_ptr<RowSource> source;
    ranks.together([&] {
      source =
          std::make_unique<MemorySource>(table, name, layout, expected, marks, ranks.rank(), cells);
      if (source->rows() == 0) refuse("there are no rows in {}", name);
      if (source->rows() > most_rows)
        refuse("{} is past the limit of {} rows", name, with_commas(most_rows));
    });
    return source;
  };
}

}  // namespace pando
