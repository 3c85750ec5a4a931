#include "io/text/byte_stream.hpp"

#include <unistd.h>

#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace pando::text {
namespace {

class PlainStream final : public ByteStream {
 public:
  PlainStream(int descriptor, std::string name, int64_t offset)
      : file_(fdopen(descriptor, "rb"), std::fclose), name_(std::move(name)) {
    if (!file_ || fseeko(file_.get(), offset, SEEK_CUR) != 0)
      refuse("cannot read {}: {}", name_, system_reason());
  }

  size_t read(std::span<char> bytes) override {
    const size_t got = std::fread(bytes.data(), 1, bytes.size(), file_.get());
    if (std::ferror(file_.get()) != 0) refuse("cannot read {}: {}", name_, system_reason());
    return got;
  }

  [[nodiscard]] std::string_view compression() const override { return {}; }
  [[nodiscard]] int64_t stored_offset() const override { return ftello(file_.get()); }

 private:
  OwnedFile file_;
  std::string name_;
};

}  // namespace

std::string_view compression_of(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return "gzip";
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) return "zstd";
  if (start.starts_with("\xFD\x37zXZ")) return "xz";
  return start.starts_with("BZh") && start.size() > 4 && start.substr(4).starts_with("1AY")
             ? "bzip2"
             : "";
}

std::unique_ptr<ByteStream> open_bytes(int descriptor, const std::string& name, int64_t offset) {
  if (descriptor < 0) refuse("cannot read {}: {}", name, system_reason());
  std::array<char, 8> start{};
  const ssize_t got = pread(descriptor, start.data(), start.size(), 0);  // It fails on a pipe.
  const std::string_view compression =
      got < 0 ? "gzip" : compression_of({start.data(), start.size()});
  if (compression.empty()) return std::make_unique<PlainStream>(descriptor, name, offset);
  return open_compressed(descriptor, name, compression);
}

}  // namespace pando::text
