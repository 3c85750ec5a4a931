// Chooses between the reader of HDF5 and that of the formats that need parsing.
#include <filesystem>

#include "io/hdf5/input.hpp"
#include "io/hdf5/source.hpp"
#include "io/inputs/read_table.hpp"

namespace pando {
namespace {

// A damaged file that is named as HDF5 gets that reader's message.
bool is_meant_as_hdf5(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         (path.ends_with(".h5") || path.ends_with(".hdf5") || hdf5::is_hdf5(path));
}

}  // namespace

TableOpener file_opener(Names paths) {
  if (paths.empty()) return {};
  return [paths = std::move(paths)](const Communicator& ranks, Log& log, const DataLayout& layout,
                                    const std::optional<ExpectedFeatures>& expected) {
    const bool is_hdf5 = ranks.is_first() && is_meant_as_hdf5(paths.front());
    if (ranks.largest(is_hdf5 ? 1 : 0) == 1)
      return open_hdf5_source(ranks, log, paths, layout, expected);
    return open_parsed_source(ranks, log, paths, {layout, expected});
  };
}

}  // namespace pando
