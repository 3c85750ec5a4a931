// The program's way of undoing compression, with zlib and libarchive.
#include <archive.h>
#include <zlib.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "io/text/byte_stream.hpp"

namespace pando::text {
namespace {

// zlib passes other bytes through, so this also reads a pipe of plain text. libarchive is not used
// for gzip, since it does not check gzip's checksum.
class GzipStream final : public ByteStream {
 public:
  GzipStream(int descriptor, std::string name)
      : file_(gzdopen(descriptor, "rb"), gzclose), name_(std::move(name)) {
    if (!file_) refuse("cannot read {}: {}", name_, system_reason());
    gzbuffer(file_.get(), 1 << 17);
  }

  size_t read(std::span<char> bytes) override {
    const size_t got = gzfread(bytes.data(), 1, bytes.size(), file_.get());
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) refuse("cannot read {}: {}", name_, system_reason());
    if (code != Z_OK)
      refuse("{} is a gzip file that is {}", name_, code == Z_BUF_ERROR ? "cut short" : "damaged");
    return got;
  }

  [[nodiscard]] std::string_view compression() const override {
    return gzdirect(file_.get()) == 0 ? "gzip" : "";
  }
  [[nodiscard]] int64_t stored_offset() const override { return gzoffset(file_.get()); }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string name_;
};

class ArchiveStream final : public ByteStream {
 public:
  ArchiveStream(int descriptor, std::string name, std::string_view compression)
      : file_(fdopen(descriptor, "rb"), std::fclose),
        archive_(archive_read_new(), archive_read_free),
        name_(std::move(name)),
        compression_(compression) {
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    archive_entry* entry = nullptr;
    checked(archive_read_open_fd(archive_.get(), descriptor, 1 << 17));
    at_end_ = checked(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF;
  }

  size_t read(std::span<char> bytes) override {
    size_t got = 0;
    while (got < bytes.size() && !at_end_) {
      const int64_t more =
          checked(archive_read_data(archive_.get(), &bytes[got], bytes.size() - got));
      got += more;
      at_end_ = more == 0;
    }
    return got;
  }

  [[nodiscard]] std::string_view compression() const override { return compression_; }
  [[nodiscard]] int64_t stored_offset() const override {
    return archive_filter_bytes(archive_.get(), -1);
  }

 private:
  int64_t checked(int64_t result) {
    if (result >= 0) return result;
    refuse("{} is a {} file that is damaged or cut short", name_, compression_);
  }

  OwnedFile file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string name_;
  std::string_view compression_;
  bool at_end_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> open_compressed(int descriptor, const std::string& name,
                                            std::string_view compression) {
  if (compression == "gzip") return std::make_unique<GzipStream>(descriptor, name);
  return std::make_unique<ArchiveStream>(descriptor, name, compression);
}

}  // namespace pando::text
