#include "io/hdf5/source.hpp"

#include "comm/packed.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "io/hdf5/table_reader.hpp"

namespace pando {
namespace {

struct FileShape {
  RowRange rows;
  int32_t features;
  bool has_weights;
  bool open_ended;
  int64_t reader_bytes;
  LabelTraits labels;
  int32_t offset_columns;
  int64_t stored_cells;  // It is negative unless the table is sparse.
};

// What the first rank learns of all the files.
struct Overview {
  std::vector<FileShape> shapes;
  Schema schema;
  std::vector<text::Spelling> spellings = {0};  // Over all files: the label's, then each feature's.
  std::map<int32_t, ExactColumn> exact;

  void fields(auto& archive) {
    archive(shapes, schema.features, schema.categories, schema.times_in_seconds, schema.missing,
            spellings, exact);
  }
};

FileShape shape_of(const hdf5::TableReader& reader, int64_t first_row) {
  const hdf5::Selection& selection = reader.selection();
  const hdf5::Table& table = selection.table;
  LabelTraits labels{.numbered = table.bare,
                     .columns = static_cast<int32_t>(selection.labels.size())};
  for (const hdf5::Column& label : selection.labels) {
    labels.text = label.is_text();
    labels.respelt = (label.spelling & text::spelling::respelt) != 0;
    if (label.coding) labels.listed = static_cast<int32_t>(label.coding->names->size());
  }
  return {{first_row, first_row + table.rows},
          static_cast<int32_t>(table.columns.size()),
          selection.weight.has_value(),
          table.open_ended,
          reader.reader_bytes(),
          labels,
          static_cast<int32_t>(selection.offsets.size()),
          reader.sparse() != nullptr ? reader.sparse()->count_cells({0, table.rows}) : -1};
}

void require_expected(const hdf5::Selection& selection, const std::string& path,
                      const ExpectedFeatures& expected) {
  const std::vector<hdf5::Column>& columns = selection.table.columns;
  if (std::ssize(columns) != expected.features && !selection.table.open_ended) {
    refuse("{} has {}, but {} {}", path, counted(std::ssize(columns), "column"), expected.by,
           expected.features);
  }
  for (int32_t feature = 0; feature < std::min<int64_t>(std::ssize(columns), expected.features);
       ++feature) {
    if (!selection.categorical[feature] || expected.schema.categories.contains(feature)) continue;
    const auto shift = expected.schema.shifted.find(feature);
    if (shift != expected.schema.shifted.end() && shift->second.is_time) continue;
    if (expected.schema.unnamed_categories.contains(feature)) {
      refuse(
          "the column '{:.60}' of {} holds names, but the model has only codes for them: XGBoost "
          "records names from version 3.1 on, for a data frame, and cuts those that are not ASCII "
          "short; give the column as the codes used in training",
          expected.schema.feature_name(feature), path);
    }
    refuse("the column '{:.60}' of {} holds categories, but {} numbers there",
           expected.schema.feature_name(feature), path, expected.by);
  }
}

void require_alike(const std::vector<FileShape>& shapes, const Names& paths,
                   const DataLayout& layout) {
  const FileShape& first = shapes.front();
  const FileShape& last = shapes.back();
  const std::string& path = paths[shapes.size() - 1];
  if (last.features != first.features && !(last.open_ended && first.open_ended)) {
    refuse("{} has {}, but {} has {}; all files need the same columns", path,
           counted(last.features, "column"), paths.front(), first.features);
  }
  if (last.has_weights != first.has_weights) {
    refuse("{} has {}, but {} does not; give weights in all files or none",
           last.has_weights ? path : paths.front(), layout.weight,
           last.has_weights ? paths.front() : path);
  }
  if (last.labels.columns != first.labels.columns || last.offset_columns != first.offset_columns) {
    refuse("{} and {} differ in how many columns the {} has", paths.front(), path,
           last.offset_columns != first.offset_columns ? "base margin" : "label");
  }
  if (last.rows.end > most_rows) {
    refuse("{} takes the job past the limit of {} rows", path, with_commas(most_rows));
  }
}

void add_spellings(const hdf5::Selection& selection, std::vector<text::Spelling>& spellings) {
  const std::vector<hdf5::Column>& features = selection.table.columns;
  spellings.resize(std::max(spellings.size(), features.size() + 1));
  for (const hdf5::Column& label : selection.labels) spellings.front() |= label.spelling;
  for (size_t feature = 0; feature < features.size(); ++feature)
    spellings[feature + 1] |= features[feature].spelling;
}

// Features are derived only from the columns that `convert` stored exactly. Others keep the values
// that earlier releases gave them.
void add_exact_columns(const hdf5::Selection& selection, const DataLayout& layout,
                       std::map<int32_t, ExactColumn>& exact) {
  for (int32_t feature = 0; const hdf5::Column& column : selection.table.columns) {
    if (column.instants || column.remainders) {
      ExactColumn& kind =
          exact.try_emplace(feature, ExactColumn{column.holds_dates(), column.day_order, true})
              .first->second;
      kind.is_wide = kind.is_wide && !column.instants && !column.is_close;
    }
    ++feature;
  }
  const std::optional<hdf5::Column>& order = selection.order;
  if (order && (order->holds_dates() || order->is_text()))
    exact[order_column] = {true, order->is_text() ? layout.day_order : order->day_order};
}

// Warns of what a file's columns cannot give exactly. Returns whether it has dates or durations.
bool review_columns(Log& log, const hdf5::Selection& selection, const DataLayout& layout,
                    const std::string& path) {
  for (const hdf5::Column& column : selection.kept) {
    if (column.spelling == 0) continue;
    log.warn(
        "'{:.60}' in {} was converted as a feature, so cells such as 007, 1.10 or NA have lost "
        "their text; to copy it exactly, give `keep` to pando convert too",
        column.name, path);
  }
  Names times;
  for (const std::vector<hdf5::Column>* columns : {&selection.table.columns, &selection.labels}) {
    for (const hdf5::Column& column : *columns) {
      if (column.time.is_time()) times.push_back(column.name);
    }
  }
  if (!times.empty() && !layout.times_in_seconds) {
    log.warn(
        "training recorded no unit of time, so {} of {} will count in the file's own unit; check "
        "that the training data had the same",
        quoted_list(times), path);
  }
  return !times.empty();
}

// With no model to follow, the first file names the features.
void take_first_table(Log& log, const hdf5::Table& table, const std::string& path, Schema& schema) {
  for (const hdf5::Column& column : table.columns) {
    if (table.named) schema.features.push_back(column.name);
  }
  if (table.path != "/X") log.info("table: {}, a {}", table.path, table.layout);
  if (table.left_out.empty()) return;
  log.warn("{} in {} also has {}, left out for not being a number or text for each row", table.path,
           path, quoted_list(table.left_out));
}

Overview look_over(Log& log, const Names& paths, const DataLayout& layout,
                   const std::optional<ExpectedFeatures>& expected) {
  const hdf5::ExclusiveUse use;
  Overview all;
  const Schema& leading = expected ? expected->schema : all.schema;
  Names unrecorded;
  std::string wanted_by = expected ? expected->by : "";
  for (const std::string& path : paths) {
    const hdf5::TableReader reader(path, layout, leading.features, wanted_by);
    const hdf5::Selection& selection = reader.selection();
    const hdf5::Table& table = selection.table;
    if (expected) require_expected(selection, path, *expected);
    all.shapes.push_back(shape_of(reader, all.shapes.empty() ? 0 : all.shapes.back().rows.end));
    require_alike(all.shapes, paths, layout);
    add_spellings(selection, all.spellings);
    add_exact_columns(selection, layout, all.exact);
    all.schema.missing = joined_markers(all.schema.missing, table.missing);
    if (std::ranges::count(table.columns, text::spelling::unrecorded, &hdf5::Column::spelling) > 0)
      unrecorded.push_back(path);
    if (review_columns(log, selection, layout, path))
      all.schema.times_in_seconds = layout.times_in_seconds;
    if (expected) continue;
    for (int32_t feature = 0; feature < std::ssize(table.columns); ++feature) {
      if (selection.categorical[feature]) all.schema.categories[feature];
    }
    if (!wanted_by.empty()) continue;
    wanted_by = path + " has";
    take_first_table(log, table, path, all.schema);
  }
  if (!unrecorded.empty() && leading.times_in_seconds) {
    log.warn(
        "this run counts durations in seconds, but the earlier pando that converted {} kept their "
        "own unit; if any came from Parquet or Delta Lake, convert again",
        quoted_list(unrecorded));
  }
  return all;
}

class Hdf5Source final : public RowSource {
 public:
  Hdf5Source(Log& log, Names paths, DataLayout layout, Overview all,
             const std::optional<ExpectedFeatures>& expected)
      : log_(log),
        paths_(std::move(paths)),
        layout_(std::move(layout)),
        shapes_(std::move(all.shapes)),
        spellings_(std::move(all.spellings)),
        exact_(std::move(all.exact)),
        features_(expected ? expected->features
                           : std::ranges::max(shapes_, {}, &FileShape::features).features),
        labels_(shapes_.front().labels) {
    for (const FileShape& shape : shapes_) {
      labels_ = {labels_.text || shape.labels.text, std::max(labels_.listed, shape.labels.listed),
                 labels_.numbered && shape.labels.numbered, shape.labels.columns,
                 labels_.respelt || shape.labels.respelt};
    }
    adopt(expected ? expected->schema : all.schema);
  }
  Hdf5Source(const Hdf5Source&) = delete;
  Hdf5Source& operator=(const Hdf5Source&) = delete;
  ~Hdf5Source() override { Hdf5Source::close(); }

  [[nodiscard]] int64_t rows() const override { return shapes_.back().rows.end; }
  [[nodiscard]] int32_t features() const override { return features_; }
  [[nodiscard]] bool has_weights() const override { return shapes_.front().has_weights; }
  [[nodiscard]] bool has_queries() const override { return layout_.query && layout_.reads_labels; }
  [[nodiscard]] bool has_groups() const override { return layout_.group && layout_.reads_groups; }
  [[nodiscard]] int32_t offset_columns() const override { return shapes_.front().offset_columns; }
  [[nodiscard]] LabelTraits label_traits() const override { return labels_; }

  [[nodiscard]] int64_t reader_bytes() const override {
    return std::ranges::max(shapes_, {}, &FileShape::reader_bytes).reader_bytes;
  }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);
    for (const auto& [feature, names] : schema.categories) require_text_kept(feature, names);
    require_text_kept(label_column, schema.classes);
    recoders_ = make_recoders(schema, layout_.missing, labels_.numbered);
  }

  void read_features(RowRange rows, float* values) override {
    const Stopwatch watch;
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      file.read_features(own, features_, recoders_, values + before * features_);
    });
    seconds_ += watch.seconds();
    cells_ += rows.size() * features_;
  }

  [[nodiscard]] std::optional<int64_t> stored_cells() const override {
    int64_t cells = 0;
    for (const FileShape& shape : shapes_) {
      if (shape.stored_cells < 0) return {};
      cells += shape.stored_cells;
    }
    return cells;
  }

  int64_t count_cells(RowRange rows) override {
    int64_t cells = 0;
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t /*before*/) {
      cells += file.sparse()->count_cells(own);
    });
    return cells;
  }

  SparseBlock read_cells(RowRange rows) override {
    const Stopwatch watch;
    SparseBlock block;
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      SparseBlock part = file.read_cells(own, features_, recoders_);
      before == 0 ? void(block = std::move(part)) : block.append(part, 0, part.rows());
    });
    seconds_ += watch.seconds();
    cells_ += std::ssize(block.values);
    return block;
  }

  void read_labels(RowRange rows, float* labels) override {
    if (labels_.text && schema().classes.empty())
      refuse("the labels of {} are text, but those trained on are numbers", name());
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      file.read_labels(own, recoders_, labels + before, rows.size());
    });
  }

  void read_weights(RowRange rows, float* weights) override {
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      file.read_weights(own, weights + before);
    });
  }

  void read_offsets(RowRange rows, float* offsets) override {
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      file.read_columns(file.selection().offsets, own, offsets + before, rows.size());
    });
  }

  [[nodiscard]] std::map<int32_t, ExactColumn> exact_columns() const override { return exact_; }

  std::vector<Exact> read_exact(RowRange rows, int32_t column, ExactColumn kind) override {
    std::vector<Exact> values(rows.size());
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      std::ranges::copy(file.read_exact(own, column, kind), values.begin() + before);
    });
    return values;
  }

  void close() override {
    const hdf5::ExclusiveUse use;
    reader_.reset();
  }

  void read_names(RowRange rows, std::span<const int32_t> columns,
                  const CellVisitor& visit) override {
    for_each_file(rows, [&](const hdf5::TableReader& file, RowRange own, int64_t before) {
      const int64_t shift = rows.begin + before - own.begin;
      file.read_names(own, columns, [&](size_t place, RowRange piece, const Cells& cells) {
        visit(place, {piece.begin + shift, piece.end + shift}, cells);
      });
    });
  }

  std::vector<Unseen> take_unseen() override { return take_unseen_categories(recoders_); }

  [[nodiscard]] double bytes_per_second() const override {
    return cells_ > 0 ? sizeof(float) * static_cast<double>(cells_) / seconds_ : 0;
  }

  [[nodiscard]] std::string name() const override {
    if (paths_.size() == 1) return paths_.front();
    return fmt::format("{} and {}", paths_.front(), counted(std::ssize(paths_) - 1, "more file"));
  }

  [[nodiscard]] std::string locate(int64_t global_row) const override {
    const size_t file = file_of(global_row);
    return fmt::format("{}, row {} (counting from 0)", paths_[file],
                       global_row - shapes_[file].rows.begin);
  }

 private:
  // A file that is too old to say what it lost must still open, so it gets only a warning.
  void require_text_kept(int32_t column, const Names& names) {
    if (column + 1 >= std::ssize(spellings_)) return;
    text::Spelling& spelling = spellings_[column + 1];
    const auto recorded = static_cast<text::Spelling>(spelling & ~text::spelling::unrecorded);
    const std::optional<std::string> lost = text::name_in_doubt(recorded, names);
    const std::optional<std::string> doubtful = lost ? lost : text::name_in_doubt(spelling, names);
    if (!doubtful) return;
    const std::string option = column == label_column ? "LABEL" : schema().feature_name(column);
    const std::string message = fmt::format(
        "{} of {} was converted to numbers or missing values, so its text cannot be matched to "
        "names such as '{:.60}'; convert the file again with `model` MODEL, or before training "
        "with `categorical` {:.70}",
        column == label_column ? "the label" : fmt::format("the column '{:.60}'", option), name(),
        *doubtful, shell_word(option));
    if (lost) refuse_on_all("{}", message);
    log_.warn("{}", message);
    spelling = recorded;
  }

  [[nodiscard]] size_t file_of(int64_t global_row) const {
    const auto end_of = [](const FileShape& shape) { return shape.rows.end; };
    return std::ranges::upper_bound(shapes_, global_row, {}, end_of) - shapes_.begin();
  }

  const hdf5::TableReader& open(size_t file) {
    if (!reader_ || file != open_file_) {
      reader_.reset();
      reader_ = std::make_unique<hdf5::TableReader>(paths_[file], layout_, schema().features,
                                                    "it had when the run began");
      open_file_ = file;
      const FileShape& was = shapes_[file];
      const FileShape now = shape_of(*reader_, was.rows.begin);
      if (now.rows.end != was.rows.end || now.has_weights != was.has_weights ||
          now.features != was.features || now.labels.text != was.labels.text ||
          now.labels.columns != was.labels.columns || now.offset_columns != was.offset_columns ||
          now.stored_cells != was.stored_cells) {
        refuse("{} changed during the run, or differs between nodes", paths_[file]);
      }
    }
    return *reader_;
  }

  // Calls read(file, its own rows, the rows before them) for each file that has some of `rows`.
  template <class Read>
  void for_each_file(RowRange rows, Read read) {
    if (layout_.before_reading) layout_.before_reading();
    const hdf5::ExclusiveUse use;
    for (int64_t begin = rows.begin; begin < rows.end;) {
      const size_t file = file_of(begin);
      const RowRange own = shapes_[file].rows;
      const int64_t end = std::min(rows.end, own.end);
      read(open(file), RowRange{begin - own.begin, end - own.begin}, begin - rows.begin);
      begin = end;
    }
  }

  Log& log_;
  Names paths_;
  DataLayout layout_;
  std::vector<FileShape> shapes_;
  std::vector<text::Spelling> spellings_;
  std::map<int32_t, ExactColumn> exact_;
  int32_t features_;
  LabelTraits labels_;
  Recoders recoders_;
  std::unique_ptr<hdf5::TableReader> reader_;
  size_t open_file_ = 0;
  int64_t cells_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_hdf5_source(const Communicator& ranks, Log& log,
                                            const std::vector<std::string>& paths,
                                            const DataLayout& layout,
                                            const std::optional<ExpectedFeatures>& expected) {
  Overview all;
  ranks.on_first([&] { all = look_over(log, paths, layout, expected); });
  broadcast_packed(ranks, all);
  auto source = std::make_unique<Hdf5Source>(log, paths, layout, std::move(all), expected);
  if (source->rows() == 0) refuse_on_all("there are no rows in {}", source->name());
  return source;
}

TableOpener hdf5_opener(std::vector<std::string> paths) {
  if (paths.empty()) return {};
  return [paths = std::move(paths)](const Communicator& ranks, Log& log, const DataLayout& layout,
                                    const std::optional<ExpectedFeatures>& expected) {
    return open_hdf5_source(ranks, log, paths, layout, expected);
  };
}

}  // namespace pando
