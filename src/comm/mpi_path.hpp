// Naming files to MPI-IO.
#pragma once

#include <string>

namespace pando {

// A name by which MPI-IO can open a file, for as long as this object lives. ROMIO takes whatever
// comes before a colon for the kind of file system, so such a folder is named by a descriptor.
class MpiPath {
 public:
  explicit MpiPath(const std::string& path);
  MpiPath(const MpiPath&) = delete;
  MpiPath& operator=(const MpiPath&) = delete;
  ~MpiPath();

  [[nodiscard]] const char* c_str() const { return text_.c_str(); }

 private:
  std::string text_;
  int folder_ = -1;
};

}  // namespace pando
