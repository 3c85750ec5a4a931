// Reads sparse matrices as SciPy, AnnData and h5sparse store them: a group with the datasets
// `data`, `indices` and `indptr`.
#include "core/text.hpp"
#include "io/hdf5/store.hpp"

namespace pando::hdf5 {
namespace {

std::vector<uint64_t> declared_shape(const InputFile& file, const Object& group) {
  Names sizes = attribute_names(group.id(), "shape");
  if (sizes.empty()) sizes = attribute_names(group.id(), "h5sparse_shape");
  if (sizes.empty() && group.has("shape"))
    sizes = read_all_names(*open_dataset(file, child_path(group.path, "shape")));
  std::vector<uint64_t> shape;
  for (const std::string& size : sizes) {
    if (const auto number = whole_text_as<uint64_t>(size)) shape.push_back(*number);
  }
  if (shape.size() != 2)
    refuse("{} is sparse, and needs an attribute `shape` with its rows and columns", group.name);
  return shape;
}

class SparseStore final : public SparseMatrix {
 public:
  SparseStore(const InputFile& file, const std::string& path, bool transposed)
      : group_(file.open(path)),
        values_(open_part(file, "data")),
        indices_(open_part(file, "indices")),
        starts_(open_part(file, "indptr")) {
    std::vector<uint64_t> shape = declared_shape(file, group_);
    const auto lines = static_cast<uint64_t>(starts_->rows() - 1);
    const std::string format = attribute_text(group_.id(), "encoding-type") +
                               attribute_text(group_.id(), "h5sparse_format");
    const bool by_columns = format.starts_with("csc") || (lines != shape[0] && lines == shape[1]);
    if (by_columns && !transposed) {
      refuse(
          "{} is in compressed sparse columns; store it by rows (CSR) or, if its "
          "rows are the features, add `transposed`",
          group_.name);
    }
    if (transposed && !by_columns)
      refuse("{} is in compressed sparse rows, so it cannot be read `transposed`", group_.name);
    if (transposed) std::swap(shape[0], shape[1]);
    require_within_limits(group_.name, shape[0], shape[1]);
    if (lines != shape[0] || values_->rows() != indices_->rows()) refuse_damaged();
    width_ = static_cast<int64_t>(shape[1]);
    members_ = {{{}, {Scalar::float32, sizeof(float), 0}, width_, true}};
  }

  [[nodiscard]] const Object& object() const override { return group_; }
  [[nodiscard]] int64_t rows() const override { return starts_->rows() - 1; }
  [[nodiscard]] const std::vector<Member>& members() const override { return members_; }
  [[nodiscard]] int64_t row_bytes() const override { return 4 * width_ + 24; }

  // This overstates a row fourfold, so that the rows which are held for their columns are few.
  [[nodiscard]] int64_t column_row_bytes() const override {
    return 32 * (values_->rows() / std::max<int64_t>(rows(), 1) + 2);
  }

  [[nodiscard]] int64_t passing_bytes() const override {
    return std::max(
        {values_->passing_bytes(), indices_->passing_bytes(), starts_->passing_bytes()});
  }
  [[nodiscard]] int64_t reader_bytes() const override {
    return values_->reader_bytes() + indices_->reader_bytes() + starts_->reader_bytes() +
           28 * entries_per_read + std::min(most_held_bytes, 8 * values_->rows());
  }

  void require_readable() const override {
    for (const auto& part : {values_, indices_, starts_}) part->require_readable();
  }

  Strided cells(RowRange rows, Slot slot) override {
    if (rows.begin != held_.begin || rows.end != held_.end) {
      held_ = {};
      dense_.resize(rows.size() * width_);
      read_floats(rows, width_, dense_.data());
      held_ = rows;
    }
    return {std::as_bytes(std::span(dense_)).data() + slot.offset, slot.bytes * width_, slot.bytes};
  }

  bool read_floats(RowRange rows, int64_t count, float* values) override {
    if (count != width_) return false;
    std::fill_n(values, rows.size() * width_, 0.0F);
    std::vector<int64_t> starts;
    int64_t row = 0;
    int64_t passed = 0;
    read_in_parts(
        rows, [&](std::vector<int64_t> all) { starts = std::move(all); },
        [&](std::span<const int64_t> columns, std::span<const float> cells) {
          for (size_t entry = 0; entry < cells.size(); ++entry, ++passed) {
            while (starts[row + 1] <= passed) ++row;
            values[row * width_ + columns[entry]] += cells[entry];  // SciPy sums repeats too.
          }
        });
    return true;
  }

  Strided column_cells(RowRange rows, Slot slot) override {
    if (rows.begin != held_cell_rows_.begin || rows.end != held_cell_rows_.end) {
      held_cells_ = read_cells(rows);
      held_cell_rows_ = rows;
    }
    column_ = held_cells_.column(static_cast<int32_t>(slot.offset / slot.bytes), 0, rows.size());
    for (float& value : column_) value += 0.0F;  // The sum in a whole row turns -0 into 0.
    return {std::as_bytes(std::span(column_)).data(), slot.bytes, slot.bytes};
  }

  int64_t count_cells(RowRange rows) override {
    const auto start_of = [&](int64_t row) { return read<int64_t>(*starts_, {row, row + 1})[0]; };
    const RowRange all{start_of(rows.begin), start_of(rows.end)};
    if (all.begin < 0 || all.begin > all.end || all.end > values_->rows()) refuse_damaged();
    return all.size();
  }

  SparseBlock read_cells(RowRange rows) override {
    SparseBlock block;
    read_in_parts(
        rows,
        [&](const std::vector<int64_t>& starts) {
          block.ends.assign(starts.begin() + 1, starts.end());
          block.indices.reserve(starts.back());
          block.values.reserve(starts.back());
        },
        [&](std::span<const int64_t> columns, std::span<const float> cells) {
          block.indices.insert(block.indices.end(), columns.begin(), columns.end());
          block.values.insert(block.values.end(), cells.begin(), cells.end());
        });
    block.sort_rows();
    return block;
  }

 private:
  static constexpr int64_t entries_per_read = int64_t{1} << 16;
  static constexpr int64_t most_held_bytes = int64_t{4} << 20;

  // Calls begin(where each row starts among these rows' cells, and the end), and then
  // visit(columns, values) for the cells, some at a time.
  template <class Begin, class Visit>
  void read_in_parts(RowRange rows, Begin begin, Visit visit) {
    std::vector<int64_t> starts = read<int64_t>(*starts_, {rows.begin, rows.end + 1});
    const RowRange all{starts.front(), starts.back()};
    if (!std::ranges::is_sorted(starts) || all.begin < 0 || all.end > values_->rows())
      refuse_damaged();
    for (int64_t& start : starts) start -= all.begin;
    begin(std::move(starts));
    for (int64_t index = 0; index < all.blocks(entries_per_read); ++index) {
      const RowRange entries = all.block(index, entries_per_read);
      const std::vector<int64_t> columns = read<int64_t>(*indices_, entries);
      const auto [lowest, highest] = std::ranges::minmax(columns);
      if (lowest < 0 || highest >= width_) refuse_damaged();
      visit(columns, read<float>(*values_, entries));
    }
  }

  [[nodiscard]] std::shared_ptr<Store> open_part(const InputFile& file,
                                                 const std::string& name) const {
    std::shared_ptr<Store> part = open_dataset(file, child_path(group_.path, name));
    const Member& member = part->members().front();
    const bool whole = member.slot.scalar == Scalar::int64 || member.slot.scalar == Scalar::uint64;
    if (member.is_array || !(name == "data" ? member.slot.is_number() : whole)) refuse_damaged();
    return part;
  }

  template <class To>
  static std::vector<To> read(Store& part, RowRange range) {
    const Slot slot = part.members().front().slot;
    const Strided cells = part.cells(range, slot);
    std::vector<To> values(range.size());
    with_number(slot.scalar, [&]<class T>(T) {
      for (int64_t i = 0; i < range.size(); ++i) values[i] = static_cast<To>(load<T>(cells.at(i)));
    });
    return values;
  }

  [[noreturn]] void refuse_damaged() const {
    refuse("{} is not a valid sparse matrix: its data, indices, indptr and shape do not agree",
           group_.name);
  }

  Object group_;
  std::shared_ptr<Store> values_;
  std::shared_ptr<Store> indices_;
  std::shared_ptr<Store> starts_;
  int64_t width_ = 0;
  std::vector<Member> members_;
  RowRange held_;
  std::vector<float> dense_;
  RowRange held_cell_rows_;
  SparseBlock held_cells_;
  std::vector<float> column_;
};

}  // namespace

bool is_sparse(const Object& group) {
  return group.has("data") && group.has("indices") && group.has("indptr");
}

std::shared_ptr<Store> open_sparse(const InputFile& file, const std::string& path,
                                   bool transposed) {
  return std::make_shared<SparseStore>(file, path, transposed);
}

}  // namespace pando::hdf5
