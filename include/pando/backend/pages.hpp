// A PageSet lists a rank's pages of binned rows. Pages that do not fit in the back end's memory are
// streamed: they are fetched each time that they are used.
#pragma once

#include <span>

#include "pando/math/bins.hpp"

namespace pando {

class ScratchFile;

// The pages before index `resident` stay in the back end's memory. The others are streamed through
// a window of `window` pages in that memory, and each points at its place in the window. Between
// uses, streamed pages before index `on_disk` are kept in host memory, at their addresses in
// `held`, and the rest are stored one after the other in `file`.
struct PageSet {
  std::span<const Page> pages;
  size_t resident = 0;
  size_t on_disk = 0;
  size_t window = 0;
  std::span<uint8_t* const> held;  // Addresses in staging memory, indexed by page.
  const ScratchFile* file = nullptr;
  // Staging memory for two pages on their way between the file and a GPU.
  uint8_t* relay = nullptr;
  // The room that a streamed page has, wherever it is.
  size_t page_stride = 0;
  // For each page, the bytes of its SparseCells. A streamed page has them after its groups. This is
  // empty unless some features are sparse.
  std::span<const size_t> sparse_bytes = {};

  [[nodiscard]] bool streams() const { return resident < pages.size(); }

  [[nodiscard]] int64_t rows() const {
    return pages.empty() ? 0 : pages.back().first_row + pages.back().rows;
  }

  [[nodiscard]] size_t bytes_of(size_t index) const {
    return int64_t{pages[index].rows} * pages[index].padded_features() +
           (sparse_bytes.empty() ? 0 : sparse_bytes[index]);
  }

  // Where a page starts in `file`.
  [[nodiscard]] int64_t offset_of(size_t index) const {
    return static_cast<int64_t>((index - on_disk) * page_stride);
  }
};

}  // namespace pando
