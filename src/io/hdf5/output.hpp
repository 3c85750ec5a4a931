// An HDF5 file of contiguous arrays, which all ranks write at once through MPI-IO.
#pragma once

#include "comm/mpi_path.hpp"
#include "io/file/output_file.hpp"
#include "io/hdf5/hdf5.hpp"

namespace pando::hdf5 {

enum class Element : uint8_t { float32, float64, int32, int64, uint8, text };

struct ArrayPlan {
  std::string name;
  Element element;
  int64_t rows;
  int64_t columns;         // 0 for one dimension.
  int64_t text_bytes = 0;  // Text is UTF-8, padded to this with zeros.
  // The sizes of further dimensions before the last, among which a row's columns are divided.
  std::vector<int64_t> layers = {};
};

// Closing is collective, so it is never left to the destructor.
class OutputArrays {
 public:
  // Collective.
  OutputArrays(const Communicator& ranks, const std::string& path, std::vector<ArrayPlan> plans);

  // Independent. `values` is row-major, of the array's element type.
  void write(size_t array, RowRange rows, const void* values);

  // Collective.
  void commit();

 private:
  void create(const ArrayPlan& plan);

  const Communicator& ranks_;
  OutputFile output_;
  MpiPath mpi_path_;
  std::string action_;
  std::vector<ArrayPlan> plans_;
  hid_t file_ = H5I_INVALID_HID;
  std::vector<hid_t> datasets_;
};

}  // namespace pando::hdf5
