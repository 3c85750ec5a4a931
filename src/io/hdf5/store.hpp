// A Store reads the cells of some columns from what holds them: one dataset, or the three datasets
// of a sparse matrix.
#pragma once

#include "io/hdf5/input.hpp"

namespace pando::hdf5 {

// A view of one slot's cells in some rows, and of the slots after it. `down` and `across` are the
// bytes from one row, and from one column, to the next.
struct Strided {
  const std::byte* first;
  int64_t down;
  int64_t across;

  [[nodiscard]] const std::byte* at(int64_t row, int64_t column = 0) const {
    return first + row * down + column * across;
  }
};

class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual const Object& object() const = 0;
  [[nodiscard]] virtual int64_t rows() const = 0;
  [[nodiscard]] virtual const std::vector<Member>& members() const = 0;

  // The memory that each row takes once it is read, and the memory that the store holds for as long
  // as it is open.
  [[nodiscard]] virtual int64_t row_bytes() const = 0;
  [[nodiscard]] virtual int64_t reader_bytes() const = 0;

  // The further memory that decompressing and converting take, only while a read lasts.
  [[nodiscard]] virtual int64_t passing_bytes() const { return 0; }

  virtual void require_readable() const = 0;

  // Reads all the columns of these rows, unless they were the last to be read. The result is valid
  // until other rows are read.
  virtual Strided cells(RowRange rows, Slot slot) = 0;

  // Reads directly into `values` if each row is exactly `count` float32 values. Otherwise it reads
  // nothing, and returns false.
  virtual bool read_floats(RowRange /*rows*/, int64_t /*count*/, float* /*values*/) {
    return false;
  }

  // Does what `cells` does, for the one slot alone, and says how much memory a row then takes.
  virtual Strided column_cells(RowRange rows, Slot slot) { return cells(rows, slot); }
  [[nodiscard]] virtual int64_t column_row_bytes() const { return row_bytes(); }
};

// A matrix in compressed sparse rows. Its slots are float32, in order of column.
class SparseMatrix : public Store {
 public:
  virtual int64_t count_cells(RowRange rows) = 0;

  // Returns the stored cells, with each row's in order of column.
  virtual SparseBlock read_cells(RowRange rows) = 0;
};

// Opens a dataset of one or two dimensions. If `transposed`, its second dimension counts the rows.
std::shared_ptr<Store> open_dataset(const InputFile& file, const std::string& path,
                                    bool transposed = false);

bool is_sparse(const Object& group);

// Opens a group in compressed sparse rows or, if `transposed`, in compressed sparse columns. Cells
// that it does not store are 0.
std::shared_ptr<Store> open_sparse(const InputFile& file, const std::string& path, bool transposed);

// Returns every cell of one member of a small store, as names.
Names read_all_names(Store& store, size_t member = 0);

// Refuses more rows or columns than a job may have.
void require_within_limits(const std::string& name, uint64_t rows, uint64_t columns);

}  // namespace pando::hdf5
