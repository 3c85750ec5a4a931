#include "io/hdf5/store.hpp"

#include <utility>

#include "core/text.hpp"
#include "io/hdf5/storage.hpp"

namespace pando::hdf5 {
namespace {

constexpr int64_t bytes_per_read = int64_t{1} << 27;  // One MPI-IO read must stay under 2 GiB.
// HDF5 keeps about this much memory for each open dataset, including its index.
constexpr int64_t open_dataset_bytes = 32 << 10;

class DatasetStore final : public Store {
 public:
  DatasetStore(const InputFile& file, const std::string& path, bool transposed)
      : dataset_(file.open(path)) {
    if (!dataset_.is_dataset()) refuse("{} is a group, not a dataset", dataset_.name);
    const std::vector<hsize_t> shape = shape_of(dataset_.id());
    if (shape.empty() || shape.size() > 2) {
      refuse("{} has {}; it needs 1 or 2", dataset_.name, counted(std::ssize(shape), "dimension"));
    }
    axis_ = transposed ? shape.size() - 1 : 0;
    rows_ = static_cast<int64_t>(std::min<hsize_t>(shape[axis_], INT64_MAX));
    memory_ = memory_type_for(Handle(H5Dget_type(dataset_.id())).id());
    if (shape.size() == 2) widen(shape[axis_], shape[1 - axis_]);
    const ChunkCache cache = cache_for(dataset_, axis_);
    // A chunk is inflated in a buffer that doubles, and HDF5 converts types through one of 1 MiB.
    passing_bytes_ = static_cast<int64_t>(3 * cache.chunk_bytes) + (holds_floats() ? 0 : 1 << 20);
    reader_bytes_ =
        open_dataset_bytes + static_cast<int64_t>(cache.bytes + sizeof(void*) * cache.slots);
    if (cache.bytes == 0) return;
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access.id(), cache.slots, cache.bytes, 1);
    dataset_ = {};
    dataset_ = file.open(path, access.id());
  }
  DatasetStore(const DatasetStore&) = delete;
  DatasetStore& operator=(const DatasetStore&) = delete;
  ~DatasetStore() override { forget(); }

  [[nodiscard]] const Object& object() const override { return dataset_; }
  [[nodiscard]] int64_t rows() const override { return rows_; }
  [[nodiscard]] const std::vector<Member>& members() const override { return memory_.members; }
  [[nodiscard]] int64_t row_bytes() const override { return memory_.bytes * width_; }
  [[nodiscard]] int64_t reader_bytes() const override { return reader_bytes_; }
  [[nodiscard]] int64_t passing_bytes() const override { return passing_bytes_; }
  void require_readable() const override { require_storage(dataset_); }

  Strided cells(RowRange rows, Slot slot) override {
    if (rows.begin != held_.begin || rows.end != held_.end) {
      forget();
      values_.resize(rows.size() * row_bytes());
      read(rows, values_.data());
      held_ = rows;
    }
    if (axis_ == 0) return {values_.data() + slot.offset, row_bytes(), slot.bytes};
    return {values_.data() + slot.offset * rows.size(), slot.bytes, slot.bytes * rows.size()};
  }

  bool read_floats(RowRange rows, int64_t count, float* values) override {
    if (!holds_floats() || axis_ != 0 || row_bytes() != count * int64_t{sizeof(float)})
      return false;
    const int64_t step = std::max<int64_t>(1, bytes_per_read / row_bytes());
    for (int64_t index = 0; index < rows.blocks(step); ++index)
      read(rows.block(index, step), values + index * step * count);
    return true;
  }

 private:
  [[nodiscard]] bool holds_floats() const {
    return memory_.members.size() == 1 && memory_.members.front().slot.scalar == Scalar::float32;
  }

  // Describes a row of a matrix as one member that is an array. A matrix whose cells are not
  // scalars is unreadable.
  void widen(hsize_t rows, hsize_t columns) {
    require_within_limits(dataset_.name, rows, columns);
    width_ = static_cast<int64_t>(columns);
    if (const Member& first = memory_.members.front(); !first.name.empty() || first.is_array)
      memory_ = {{}, 0, std::vector<Member>(1)};
    memory_.members.front().count = width_;
    memory_.members.front().is_array = true;
  }

  void read(RowRange rows, void* into) const {
    if (rows.size() == 0) return;
    const RowSelection selection = select_rows(dataset_.id(), rows, axis_);
    check(H5Dread(dataset_.id(), memory_.type.id(), selection.memory.id(), selection.file.id(),
                  H5P_DEFAULT, into),
          "read " + dataset_.name);
  }

  void forget() { free_text(memory_, std::exchange(held_, {}).size() * width_, values_.data()); }

  Object dataset_;
  MemoryType memory_;
  size_t axis_ = 0;
  int64_t rows_ = 0;
  int64_t width_ = 1;
  int64_t reader_bytes_ = 0;
  int64_t passing_bytes_ = 0;
  RowRange held_;
  std::vector<std::byte> values_;
};

}  // namespace

std::shared_ptr<Store> open_dataset(const InputFile& file, const std::string& path,
                                    bool transposed) {
  return std::make_shared<DatasetStore>(file, path, transposed);
}

Names read_all_names(Store& store, size_t member) {
  const Slot slot = member < store.members().size() ? store.members()[member].slot : Slot{};
  if (slot.scalar == Scalar::unreadable || store.row_bytes() == 0)
    refuse("{} is not a list of names", store.object().name);
  if (store.rows() > int64_t{most_categories}) {
    refuse("{} lists {} names; the limit is {}", store.object().name, with_commas(store.rows()),
           with_commas(most_categories));
  }
  store.require_readable();
  Names names;
  const RowRange all{0, store.rows()};
  const int64_t step = std::max<int64_t>(1, (int64_t{1} << 20) / store.row_bytes());
  for (int64_t index = 0; index < all.blocks(step); ++index) {
    const RowRange rows = all.block(index, step);
    const Strided cells = store.cells(rows, slot);
    for (int64_t row = 0; row < rows.size(); ++row) names.push_back(name_of(cells.at(row), slot));
  }
  return names;
}

void require_within_limits(const std::string& name, uint64_t rows, uint64_t columns) {
  if (rows <= most_rows && columns <= most_features) return;
  refuse("{} is {} x {}; the limits are {} rows and {} columns{}", name, rows, columns,
         with_commas(most_rows), with_commas(most_features),
         rows <= most_features && columns <= most_rows
             ? "; if its rows are the features, add `transposed`"
             : "");
}

}  // namespace pando::hdf5
