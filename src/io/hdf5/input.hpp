// Opening an HDF5 file and the objects in it. Each rank opens files alone, so it opens only those
// that hold its rows, and no read can leave another rank waiting.
#pragma once

#include <memory>

#include "comm/mpi_path.hpp"
#include "io/hdf5/types.hpp"

namespace pando::hdf5 {

bool is_hdf5(const std::string& path);

// With one slash before each part: "a//b/" becomes "/a/b".
std::string normal_path(const std::string& path);

inline std::string child_path(const std::string& group, const std::string& name) {
  return (group == "/" ? group : group + '/') + name;
}

// A group or a dataset.
struct Object {
  Handle handle;
  std::string path;
  std::string name;  // For messages: the path and the file.

  [[nodiscard]] hid_t id() const { return handle.id(); }
  [[nodiscard]] bool is_dataset() const { return H5Iget_type(id()) == H5I_DATASET; }
  [[nodiscard]] bool is_group() const { return H5Iget_type(id()) == H5I_GROUP; }
  [[nodiscard]] bool has(const std::string& child) const {
    return is_group() && H5Lexists(id(), child.c_str(), H5P_DEFAULT) > 0;
  }

  // Of a group, in the order of their making if it recorded that, and otherwise by name.
  [[nodiscard]] Names children() const;
};

class InputFile {
 public:
  // With `hints`, which are written KEY=VALUE, it is read through MPI-IO. That is not the default,
  // since on NFS Open MPI locks the file around each read, and every lock empties the node's cache.
  explicit InputFile(std::string path, std::span<const std::string> hints = {});

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has(const std::string& object) const;

  // `access` is for a dataset. A virtual one is opened without MPI-IO, which cannot read it.
  [[nodiscard]] Object open(const std::string& object, hid_t access = H5P_DEFAULT) const;

  // Of every group and dataset but the root, each before those within it.
  [[nodiscard]] Names paths() const;
  [[nodiscard]] Names dataset_paths() const;

  // `option` would name another.
  [[noreturn]] void refuse_absent(const std::string& dataset, std::string_view option) const;

 private:
  std::string path_;
  std::unique_ptr<MpiPath> mpi_path_;
  Handle file_;
};

}  // namespace pando::hdf5
