// A file that all ranks write through MPI-IO.
#include "comm/mpi/mpi_transport.hpp"
#include "comm/mpi_path.hpp"

namespace pando {
namespace {

// Closing is collective, so it is never left to the destructor.
class MpiFile final : public RankFile {
 public:
  MpiFile(MPI_Comm ranks, const std::string& path, std::string action)
      : path_(path), action_(std::move(action)) {
    check_mpi(MPI_File_open(ranks, path_.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_), action_);
  }

  bool write_at(int64_t offset, std::span<const std::byte> bytes) override {
    const int count = as_count(bytes.size());
    MPI_Status status{};
    check_mpi(MPI_File_write_at(file_, offset, bytes.data(), count, MPI_BYTE, &status), action_);
    int written = 0;
    MPI_Get_count(&status, MPI_BYTE, &written);
    return written == count;
  }

  void write_together(int64_t offset, std::span<const std::byte> bytes) override {
    check_mpi(MPI_File_write_at_all(file_, offset, bytes.data(), as_count(bytes.size()), MPI_BYTE,
                                    MPI_STATUS_IGNORE),
              action_);
  }

  void sync() override { check_mpi(MPI_File_sync(file_), action_); }
  void close() override { check_mpi(MPI_File_close(&file_), action_); }

 private:
  MpiPath path_;
  std::string action_;
  MPI_File file_ = MPI_FILE_NULL;
};

}  // namespace

std::unique_ptr<RankFile> open_mpi_file(MPI_Comm ranks, const std::string& path,
                                        const std::string& action) {
  return std::make_unique<MpiFile>(ranks, path, action);
}

}  // namespace pando
