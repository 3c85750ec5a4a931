// A file that all ranks write together, through MPI-IO.
#pragma once

#include <string>
#include <string_view>

#include "comm/communicator.hpp"

namespace pando {

// Every member is collective. Closing is too, so it is never left to the destructor.
class SharedFile {
 public:
  // Opens `path`, which exists. Errors speak of it as `name`.
  SharedFile(const Communicator& ranks, const std::string& path, const std::string& name);

  // Adds every rank's text, in rank order.
  void append(std::string_view text);

  // Flushes to storage, and closes.
  void close();

 private:
  void check(int code, bool complete = true);

  const Communicator& ranks_;
  std::string action_;
  MPI_File file_ = MPI_FILE_NULL;
  int64_t length_ = 0;
};

}  // namespace pando
