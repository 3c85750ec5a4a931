#include "comm/shared_file.hpp"

namespace pando {

SharedFile::SharedFile(const Communicator& ranks, const std::string& path, const std::string& name)
    : ranks_(ranks), action_("write " + name) {
  check(MPI_File_open(ranks.handle(), path.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_));
}

void SharedFile::append(std::string_view text) {
  int64_t offset = length_ + ranks_.sum_over_lower_ranks(std::ssize(text));
  length_ += ranks_.summed(int64_t{std::ssize(text)});
  for (size_t left = ranks_.largest(std::ssize(text)); left > 0;
       left -= std::min(left, largest_message)) {
    const auto count = static_cast<int>(std::min(text.size(), largest_message));
    check(MPI_File_write_at_all(file_, offset, text.data(), count, MPI_BYTE, MPI_STATUS_IGNORE));
    text.remove_prefix(count);
    offset += count;
  }
}

void SharedFile::close() {
  check(MPI_File_sync(file_));
  MPI_Offset size = 0;
  const int code = MPI_File_get_size(file_, &size);
  check(code, size == length_);
  check(MPI_File_close(&file_));
}

void SharedFile::check(int code, bool complete) {
  ranks_.together([&] {
    check_mpi(code, action_);
    if (!complete) fail("cannot {}: only part was stored; is the disk or the quota full?", action_);
  });
}

}  // namespace pando
