#include "io/hdf5/table_reader.hpp"

#include <set>

namespace pando::hdf5 {
namespace {

constexpr int64_t piece_bytes = int64_t{16} << 20;
// The memory for each row of a piece while one column is read as names.
constexpr int64_t naming_bytes = 100;

}  // namespace

TableReader::TableReader(const std::string& path, const DataLayout& layout, const Names& wanted,
                         const std::string& wanted_by)
    : file_(path, layout.hints),
      selection_(select_columns(file_, layout, wanted, wanted_by)),
      missing_(layout.missing) {
  for (std::vector<Column>* columns : {&selection_.table.columns, &selection_.labels}) {
    for (Column& column : *columns) column.time.read_in_seconds = layout.times_in_seconds;
  }
  const std::vector<Column>& features = selection_.table.columns;
  for (size_t end = 1; end <= features.size(); ++end) {
    if (end == features.size() || !features[end].follows(features[end - 1]))
      run_ends_.push_back(static_cast<int64_t>(end));
  }
  std::set<const Store*> stores;
  std::set<const Names*> lists;
  const auto count = [&](const Column& column) {
    stores.insert({column.store.get(), column.mask.get(), column.remainders.get(),
                   column.time.seconds.get(), column.instants.get()});
    if (column.coding) lists.insert(column.coding->names.get());
  };
  std::ranges::for_each(features, count);
  std::ranges::for_each(selection_.kept, count);
  std::ranges::for_each(selection_.labels, count);
  std::ranges::for_each(selection_.offsets, count);
  if (selection_.query) count(*selection_.query);
  if (selection_.group) count(*selection_.group);
  if (selection_.order) count(*selection_.order);
  if (selection_.weight) count(*selection_.weight);
  stores.erase(nullptr);
  int64_t row_bytes = std::ranges::count(selection_.categorical, true) > 0 ? naming_bytes : 0;
  int64_t column_row_bytes = row_bytes;
  int64_t passing_bytes = 0;
  for (const Store* store : stores) {
    passing_bytes = std::max(passing_bytes, store->passing_bytes());
    row_bytes += store->row_bytes();
    column_row_bytes += store->column_row_bytes();
    reader_bytes_ += store->reader_bytes();
  }
  piece_rows_ = std::max<int64_t>(1, piece_bytes / std::max<int64_t>(row_bytes, 1));
  column_piece_rows_ = std::max<int64_t>(1, piece_bytes / std::max<int64_t>(column_row_bytes, 1));
  // The plan allows for holding a block's features once more, at 8 bytes each.
  const int64_t more = std::max<int64_t>(row_bytes - 8 * std::ssize(features) - 16, 0);
  reader_bytes_ += passing_bytes + more * std::min(piece_rows_, selection_.table.rows) +
                   std::ssize(features) * int64_t{sizeof(Column)};
  for (const Names* names : lists) reader_bytes_ += naming_bytes * std::ssize(*names);
  find_sparse_matrix();
}

void TableReader::find_sparse_matrix() {
  const std::vector<Column>& features = selection_.table.columns;
  const std::shared_ptr<Store>& store = features.front().store;
  const auto is_plain_cell = [&](const Column& column) {
    return column.store == store && !column.time.is_time();
  };
  if (std::ranges::all_of(features, is_plain_cell))
    sparse_ = dynamic_cast<SparseMatrix*>(store.get());
  if (sparse_ == nullptr) return;
  sparse_features_.assign(sparse_->members().front().count, -1);
  for (int32_t feature = 0; const Column& column : features)
    sparse_features_[column.slot.offset / column.slot.bytes] = feature++;
  has_all_columns_ =
      sparse_features_.size() == features.size() && std::ranges::is_sorted(sparse_features_);
}

template <class Read>
void TableReader::in_pieces(RowRange rows, Read read) const {
  for (int64_t index = 0; index < rows.blocks(column_piece_rows_); ++index)
    read(rows.block(index, column_piece_rows_), index * column_piece_rows_);
}

Cells TableReader::names_of(int32_t column, RowRange rows) const {
  if (column == label_column) return selection_.labels.at(0).read_names(rows);
  if (column == query_column) return selection_.query.value().read_names(rows);
  if (column == group_column) return selection_.group.value().read_names(rows);
  if (column < 0) return selection_.kept.at(kept_column(column)).read_names(rows);
  const std::vector<Column>& features = selection_.table.columns;
  if (column < std::ssize(features)) return features[column].read_names(rows);
  return {std::make_shared<Names>(1, "0"), std::vector<int32_t>(rows.size())};
}

void TableReader::read_piece(RowRange rows, int64_t width, Recoders& recoders,
                             float* values) const {
  const std::vector<Column>& features = selection_.table.columns;
  if (width > std::ssize(features)) std::fill_n(values, rows.size() * width, 0.0F);
  for (int64_t first = 0; const int64_t end : run_ends_) {
    if (first < width && features[first].slot.is_number())
      features[first].read_numbers(rows, std::min(end, width) - first, values + first, width);
    first = end;
  }
  missing_.clear({values, values + rows.size() * width});
  for (auto& [feature, recoder] : recoders) {
    if (feature >= 0) recoder.write(names_of(feature, rows), values + feature, width);
  }
}

void TableReader::read_features(RowRange rows, int64_t width, Recoders& recoders,
                                float* values) const {
  for (int64_t index = 0; index < rows.blocks(piece_rows_); ++index)
    read_piece(rows.block(index, piece_rows_), width, recoders,
               values + index * piece_rows_ * width);
}

SparseBlock TableReader::read_cells(RowRange rows, int64_t width, Recoders& recoders) const {
  SparseBlock block = sparse_->read_cells(rows);
  const std::vector<Column>& features = selection_.table.columns;
  // Only an open-ended table has features past `width`, and its columns are in order.
  const size_t columns = width < std::ssize(features)
                             ? features[width].slot.offset / features[width].slot.bytes
                             : sparse_features_.size();
  if (!has_all_columns_ || columns < sparse_features_.size())
    block.renumber(std::span(sparse_features_).first(columns));
  missing_.clear(block.values);
  recode_cells(block, recoders, [&](int32_t feature, Recoder& recoder, float* codes) {
    in_pieces(rows, [&](RowRange piece, int64_t before) {
      recoder.write(names_of(feature, piece), codes + before, 1);
    });
  });
  return block;
}

void TableReader::read_columns(std::span<const Column> columns, RowRange rows, float* values,
                               int64_t stride) const {
  in_pieces(rows, [&](RowRange piece, int64_t before) {
    for (int64_t place = 0; place < std::ssize(columns); ++place)
      columns[place].read_numbers(piece, 1, values + place * stride + before, 1);
  });
}

void TableReader::read_labels(RowRange rows, Recoders& recoders, float* labels,
                              int64_t stride) const {
  const auto recoder = recoders.find(label_column);
  if (recoder == recoders.end()) return read_columns(selection_.labels, rows, labels, stride);
  in_pieces(rows, [&](RowRange piece, int64_t before) {
    recoder->second.write(names_of(label_column, piece), labels + before, 1);
  });
}

void TableReader::read_weights(RowRange rows, float* weights) const {
  read_columns({&selection_.weight.value(), 1}, rows, weights, 0);
}

void TableReader::read_names(RowRange rows, std::span<const int32_t> columns,
                             const CellVisitor& visit) const {
  in_pieces(rows, [&](RowRange piece, int64_t /*before*/) {
    for (size_t place = 0; place < columns.size(); ++place)
      visit(place, piece, names_of(columns[place], piece));
  });
}

std::vector<Exact> TableReader::read_exact(RowRange rows, int32_t column, ExactColumn kind) const {
  const std::vector<Column>& features = selection_.table.columns;
  std::vector<Exact> values(rows.size());
  if (column < std::ssize(features)) {
    const Column& stored = column == order_column ? selection_.order.value() : features[column];
    in_pieces(rows, [&](RowRange piece, int64_t before) {
      std::ranges::copy(stored.read_exact(piece, kind), values.begin() + before);
    });
  }
  for (Exact& value : values) {
    if (std::isnan(value)) continue;
    if (kind.is_time ? missing_.contains_instant(static_cast<int64_t>(value))
                     : column >= 0 && missing_.contains(static_cast<float>(value)))
      value = NAN;
  }
  return values;
}

}  // namespace pando::hdf5
