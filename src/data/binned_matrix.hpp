// Stores a rank's rows as bins, in pages of consecutive rows. Each page is kept in the back end's
// memory, in the host's, or in a scratch file.
#pragma once

#include <string>

#include "core/scratch_file.hpp"
#include "pando/backend/buffer.hpp"

namespace pando {

// Where the pages go. The first are resident in the back end's memory, the next are held in the
// host's staging memory, and the rest go to the disk. Pages that are not resident are streamed
// through a window in the back end's memory.
struct PagePlan {
  int32_t page_rows = 1;
  // This is a whole number of pages, or all the rows.
  int64_t resident_rows = 0;
  // Whole pages, or all the remaining rows. It is 0 unless the back end has memory of its own.
  int64_t held_rows = 0;
  // This is at most 2 for a back end that has memory of its own.
  int32_t window_pages = 0;
  // Whether to keep a column-major copy, and whether to pad rows as Page::aligned describes. Both
  // require all pages to be resident.
  bool column_copy = false;
  bool aligned = false;
};

// The entries of some consecutive rows, and for each row the number of entries up to its end.
struct EntryBlock {
  std::vector<uint32_t> entries;
  std::vector<int64_t> ends;
  std::vector<uint32_t> filters;  // [word][row], as in SparseCells.
};

class BinnedMatrix {
 public:
  BinnedMatrix() = default;

  // Allocates all the memory, and reserves the disk space in the folder `scratch`. The cells are
  // undefined until they are filled. If some features are sparse, `page_entries` has the most
  // entries that each page may get.
  BinnedMatrix(Backend& backend, int64_t rows, int32_t features, const PagePlan& plan,
               const std::string& scratch, std::span<const int64_t> page_entries = {});

  // Bins a block, as Backend::bin does. Blocks must come in order. If some features are sparse,
  // `entries` has those of the same rows.
  void fill(RowBlock block, int64_t first_row, const float* edges,
            const std::function<void()>& meanwhile, const EntryBlock& entries = {});

  [[nodiscard]] const PageSet& pages() const { return set_; }

 private:
  void place_entries(std::span<const int64_t> page_entries, size_t resident);
  void add_entries(size_t index, const EntryBlock& block, int64_t first_row);
  void store(size_t index);

  Backend* backend_ = nullptr;
  Buffer<uint8_t> groups_;
  Buffer<uint8_t> columns_;
  Buffer<uint8_t> window_;
  std::vector<Buffer<uint8_t>> slabs_;
  std::vector<uint8_t*> held_;
  Buffer<uint8_t> relay_;
  std::unique_ptr<ScratchFile> file_;
  std::vector<Page> pages_;
  Buffer<uint32_t> entries_;  // The SparseCells of the resident pages.
  std::vector<size_t> sparse_bytes_;
  PageSet set_;
};

}  // namespace pando
