// Writing some values for every row, in input order, as HDF5 or CSV.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/context.hpp"
#include "data/row_source.hpp"

namespace pando {

// Refuses a name that says neither .h5 nor .csv.
void require_row_format(const std::string& path);

struct RowOutput {
  std::string path;
  std::string name;  // Of the dataset, or the stem of the columns' names.
  int64_t rows;
  int64_t width;  // Values in a row; 0 for a single one, stored in one dimension.
  int64_t block_rows;
};

// Collective. `produce` gives the values of some rows, row by row, and must not communicate.
// T is float, int32_t or uint8_t.
template <class T>
void write_rows(const Context& context, const RowOutput& output,
                const std::function<std::vector<T>(RowRange)>& produce);

}  // namespace pando
