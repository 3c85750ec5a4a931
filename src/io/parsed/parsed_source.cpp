#include "io/parsed/parsed_source.hpp"

#include <numeric>

#include "core/stopwatch.hpp"
#include "data/derived_features.hpp"
#include "data/name_forms.hpp"
#include "io/table/recoders.hpp"

namespace pando::parsed {
namespace {

// A chunk or two of sparse rows, or of one column's names, is in memory while it is read.
constexpr int64_t passing_bytes = int64_t{4} << 20;

class ParsedSource final : public RowSource {
 public:
  ParsedSource(ParsedTable table, const ReadRequest& request, std::vector<int64_t> marks)
      : table_(std::move(table)),
        layout_(request.layout),
        markers_(layout_.missing),
        labels_(table_.plan.with_role(Role::label)),
        offsets_(table_.plan.with_role(Role::offset)),
        kept_(table_.plan.with_role(Role::kept)),
        features_(request.expected ? request.expected->features : table_.features()),
        marks_(std::move(marks)) {
    Schema schema = table_.plan.sparse ? select_sparse_columns(request) : own_schema();
    adopt(request.expected ? request.expected->schema : schema);
  }

  [[nodiscard]] int64_t rows() const override { return table_.summary.rows; }
  [[nodiscard]] int32_t features() const override { return features_; }
  [[nodiscard]] bool has_weights() const override { return has(Role::weight); }
  [[nodiscard]] bool has_queries() const override { return has(Role::query); }
  [[nodiscard]] bool has_groups() const override { return has(Role::group); }
  [[nodiscard]] int32_t offset_columns() const override {
    return static_cast<int32_t>(offsets_.size());
  }
  [[nodiscard]] std::vector<int64_t> fixed_shards() const override { return marks_; }
  [[nodiscard]] RowRange readable_rows() const override { return table_.held; }
  [[nodiscard]] bool can_deal_rows() const override { return !table_.unstored_features; }
  [[nodiscard]] int64_t reader_bytes() const override { return passing_bytes; }
  [[nodiscard]] std::string name() const override { return table_.name; }
  [[nodiscard]] std::string locate(int64_t global_row) const override {
    return table_.locate(global_row);
  }

  [[nodiscard]] double bytes_per_second() const override {
    return seconds_ > 0 ? sizeof(float) * static_cast<double>(cells_) / seconds_ : 0;
  }

  [[nodiscard]] LabelTraits label_traits() const override {
    LabelTraits traits{.columns = static_cast<int32_t>(labels_.size())};
    if (labels_.empty()) return traits;
    const int32_t label = labels_.front();
    traits.text = table_.types[label] == ColumnType::text;
    if (traits.text) traits.listed = static_cast<int32_t>(table_.names_of(label).size());
    traits.respelt =
        !traits.text && (table_.summary.numbers[label].spelling & text::spelling::respelt) != 0;
    return traits;
  }

  [[nodiscard]] std::map<int32_t, ExactColumn> exact_columns() const override {
    std::map<int32_t, ExactColumn> exact;
    for (int32_t column = 0; column < table_.plan.size(); ++column) {
      const Role role = table_.plan.columns[column].role;
      const NumberSummary& numbers = table_.summary.numbers[column];
      const bool is_large =
          table_.types[column] == ColumnType::number && (numbers.rounded || numbers.is_close());
      const ExactColumn kind{table_.types[column] == ColumnType::time, table_.orders[column],
                             is_large && !numbers.is_close()};
      if (role == Role::feature && (kind.is_time || is_large)) exact[column] = kind;
      if (role == Role::order && kind.is_time) exact[order_column] = kind;
    }
    return exact;
  }

  [[nodiscard]] std::string kept_format(int32_t index) const override {
    return table_.plan.columns[kept_.at(index)].format;
  }

  void deal_rows(const Communicator& ranks, int index, int count) override {
    marks_ = deal_shards(ranks, table_, index, count);
    if (count == 1) marks_.clear();
  }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);
    recoders_ = make_recoders(schema, layout_.missing, /*accepts_codes=*/false);
  }

  void read_features(RowRange rows, float* values) override {
    begin_reading();
    const Stopwatch watch;
    if (table_.plan.sparse) {
      read_sparse_numbers(rows).write_dense(features_, absent(), values);
    } else {
      table_.read_features(rows, features_, values);
    }
    for (auto& [feature, recoder] : recoders_) {
      if (feature >= 0) recode(rows, feature, recoder, values + feature, features_);
    }
    for (int32_t feature = 0; feature < table_.plan.features; ++feature) {
      if (table_.types[feature] == ColumnType::time && !schema().shifted.contains(feature))
        table_.read_floats(rows, feature, values + feature, features_);
    }
    seconds_ += watch.seconds();
    cells_ += rows.size() * features_;
  }

  [[nodiscard]] std::optional<int64_t> stored_cells() const override {
    return table_.plan.sparse ? std::optional(table_.summary.sparse_cells) : std::nullopt;
  }

  int64_t count_cells(RowRange rows) override {
    int64_t cells = 0;
    table_.for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t /*before*/) {
      cells += chunk.entries * within.size() / chunk.rows.size();
    });
    return cells;
  }

  SparseBlock read_cells(RowRange rows) override {
    begin_reading();
    const Stopwatch watch;
    SparseBlock block = read_sparse_numbers(rows);
    recode_cells(block, recoders_, [&](int32_t feature, Recoder& recoder, float* codes) {
      recode(rows, feature, recoder, codes, 1);
    });
    seconds_ += watch.seconds();
    cells_ += std::ssize(block.values);
    return block;
  }

  void read_labels(RowRange rows, float* labels) override {
    if (const auto recoder = recoders_.find(label_column); recoder != recoders_.end())
      return recode(rows, label_column, recoder->second, labels, 1);
    if (label_traits().text)
      refuse("the labels of {} are text, but those trained on are numbers", name());
    read_columns(labels_, rows, labels);
  }

  void read_weights(RowRange rows, float* weights) override {
    read_columns(table_.plan.with_role(Role::weight), rows, weights);
  }

  void read_offsets(RowRange rows, float* offsets) override {
    read_columns(offsets_, rows, offsets);
  }

  void read_names(RowRange rows, std::span<const int32_t> columns,
                  const CellVisitor& visit) override {
    begin_reading();
    for (size_t place = 0; place < columns.size() && rows.size() > 0; ++place) {
      if (table_.plan.sparse && columns[place] >= 0) {
        visit(place, rows, exact_cells(read_exact(rows, columns[place], {}), /*are_times=*/false));
      } else {
        table_.read_names(rows, stored_column(columns[place]),
                          [&](RowRange piece, const Cells& cells) { visit(place, piece, cells); });
      }
    }
  }

  std::vector<Exact> read_exact(RowRange rows, int32_t column, ExactColumn kind) override {
    begin_reading();
    if (!table_.plan.sparse) return table_.read_exact(rows, stored_column(column));
    if (kind.is_time) refuse("the model has dates, which {} cannot hold as LibSVM", name());
    std::vector<Exact> values;
    for_each_sparse_chunk(rows, [&](RowRange within) {
      for (const float value : last_chunk_.column(column, within.begin, within.end))
        values.push_back(markers_.contains(value) ? NAN : value);
    });
    return values;
  }

  void close() override {
    last_chunk_ = {};
    last_offset_ = -1;
  }

  std::vector<Unseen> take_unseen() override { return take_unseen_categories(recoders_); }

 private:
  [[nodiscard]] bool has(Role role) const { return !table_.plan.with_role(role).empty(); }

  void begin_reading() const {
    if (layout_.before_reading) layout_.before_reading();
  }

  [[nodiscard]] int32_t stored_column(int32_t column) const {
    if (column >= 0) return column;
    if (column == label_column) return labels_.at(0);
    if (column == query_column) return table_.plan.with_role(Role::query).at(0);
    if (column == group_column) return table_.plan.with_role(Role::group).at(0);
    if (column == order_column) return table_.plan.with_role(Role::order).at(0);
    return kept_.at(kept_column(column));
  }

  [[nodiscard]] Schema own_schema() const {
    Schema schema;
    for (int32_t column = 0; const StoredColumn& stored : table_.plan.columns) {
      const bool is_text = table_.types[column] == ColumnType::text;
      if (stored.role == Role::feature && table_.plan.named) schema.features.push_back(stored.name);
      if (stored.role == Role::feature && is_text) schema.categories[column];
      if (stored.role <= Role::label && stored.is_duration() && !is_text)
        schema.times_in_seconds = layout_.times_in_seconds;
      ++column;
    }
    return schema;
  }

  // LibSVM's columns are known only once it has been read, so `drop` and `categorical` apply here.
  Schema select_sparse_columns(const ReadRequest& request) {
    const auto indices = [&](const Names& names, std::string_view option) {
      std::set<int32_t> found;
      for (const std::string& name : names) {
        const size_t index =
            feature_place(name).value_or(whole_text_as<size_t>(name).value_or(SIZE_MAX));
        if (index >= static_cast<size_t>(request.expected ? most_features : table_.features())) {
          refuse_on_all("{} {:.60}: {} has {}, counted from 0", option, name, table_.name,
                        counted(table_.features(), "column"));
        }
        found.insert(static_cast<int32_t>(index));
      }
      return found;
    };
    const std::set<int32_t> dropped = indices(layout_.drop, "`drop`");
    const std::set<int32_t> categorical = indices(layout_.categorical, "`categorical`");
    if (!request.expected) features_ -= static_cast<int32_t>(dropped.size());
    if (features_ == 0) refuse_on_all("{} has no column left to be a feature", table_.name);
    Schema schema;
    for (int32_t index = 0, feature = 0; feature < features_; ++index) {
      const bool is_feature = !dropped.contains(index);
      if (is_feature && categorical.contains(index)) schema.categories[feature];
      sparse_features_.push_back(is_feature ? feature++ : -1);
    }
    return schema;
  }

  [[nodiscard]] float absent() const { return markers_.contains(0) ? NAN : 0; }

  // Makes each chunk of these rows the last in turn, and calls visit(the rows within it).
  void for_each_sparse_chunk(RowRange rows, const std::function<void(RowRange)>& visit) {
    table_.for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t /*before*/) {
      if (chunk.offset != last_offset_) {
        last_chunk_ = table_.read_sparse(chunk);
        last_chunk_.renumber(sparse_features_);
        last_chunk_.sort_rows();
        last_offset_ = chunk.offset;
      }
      visit(within);
    });
  }

  SparseBlock read_sparse_numbers(RowRange rows) {
    SparseBlock block;
    for_each_sparse_chunk(
        rows, [&](RowRange within) { block.append(last_chunk_, within.begin, within.end); });
    markers_.clear(block.values);
    return block;
  }

  void recode(RowRange rows, int32_t column, Recoder& recoder, float* values, int64_t stride) {
    read_names(rows, {&column, 1}, [&](size_t /*place*/, RowRange piece, const Cells& cells) {
      recoder.write(cells, values + (piece.begin - rows.begin) * stride, stride);
    });
  }

  void read_columns(const std::vector<int32_t>& columns, RowRange rows, float* values) const {
    begin_reading();
    for (int64_t place = 0; const int32_t column : columns)
      table_.read_floats(rows, column, values + place++ * rows.size());
  }

  ParsedTable table_;
  DataLayout layout_;
  MissingNumbers markers_;
  std::vector<int32_t> labels_;
  std::vector<int32_t> offsets_;
  std::vector<int32_t> kept_;
  int32_t features_;
  std::vector<int32_t> sparse_features_;  // The feature of each index in LibSVM, or -1.
  // The last sparse chunk that was read, and its offset. It may serve many small blocks.
  SparseBlock last_chunk_;
  int64_t last_offset_ = -1;
  std::vector<int64_t> marks_;
  Recoders recoders_;
  int64_t cells_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> as_source_in_place(Log& log, ParsedTable table,
                                              const ReadRequest& request,
                                              std::vector<int64_t> marks) {
  for (const StoredColumn& column : table.plan.columns) {
    if (column.role > Role::label || !column.is_duration() || request.layout.times_in_seconds)
      continue;
    log.warn(
        "training recorded no unit of time, so '{:.60}' of {} will count in the file's own unit; "
        "check that the training data had the same",
        column.name, table.name);
  }
  return std::make_unique<ParsedSource>(std::move(table), request, std::move(marks));
}

std::unique_ptr<RowSource> as_source(const Communicator& ranks, Log& log, ParsedTable table,
                                     const ReadRequest& request) {
  std::unique_ptr<RowSource> source = as_source_in_place(log, std::move(table), request, {});
  source->deal_rows(ranks, ranks.rank(), ranks.size());
  return source;
}

}  // namespace pando::parsed
