// The bytes of a file or a pipe, with any compression undone.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace pando::text {

// Names the compression that a file's first bytes announce. It is empty if there is none.
std::string_view compression_of(std::string_view start);

using OwnedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Returns how many bytes were read, which is fewer than were asked for only at the end.
  virtual size_t read(std::span<char> bytes) = 0;

  [[nodiscard]] virtual std::string_view compression() const = 0;

  // How far reading has come in the file as it is stored.
  [[nodiscard]] virtual int64_t stored_offset() const = 0;
};

// Takes ownership of the descriptor. A file may be in gzip, zstd, bzip2 or xz, and a pipe in gzip.
// Only a file that is not compressed can be read from a later `offset`.
std::unique_ptr<ByteStream> open_bytes(int descriptor, const std::string& name, int64_t offset = 0);

// The part of `open_bytes` for which each front end has libraries of its own. A pipe is said to be
// in gzip, and if it is not, its bytes must be passed through.
std::unique_ptr<ByteStream> open_compressed(int descriptor, const std::string& name,
                                            std::string_view compression);

}  // namespace pando::text
