// Reads streamed pages from the scratch file, a window at a time.
#pragma once

#include "core/parallel.hpp"
#include "core/scratch_file.hpp"
#include "pando/backend/pages.hpp"

namespace pando::cpu {

// Calls visit(first page, page count) for each window, once its pages have been read into memory.
// Meanwhile the operating system reads the next window ahead from the disk.
template <class Visit>
void for_each_window(int threads, const PageSet& set, Visit visit) {
  for (size_t first = set.resident; first < set.pages.size(); first += set.window) {
    const size_t count = lesser(set.window, set.pages.size() - first);
    parallel_for(threads, static_cast<int64_t>(count), [&](int64_t step) {
      const size_t index = first + step;
      set.file->read(set.offset_of(index), set.pages[index].groups, set.bytes_of(index));
    });
    const size_t next = first + count < set.pages.size() ? first + count : set.resident;
    set.file->expect(set.offset_of(next), set.window * set.page_stride);
    visit(first, count);
  }
}

}  // namespace pando::cpu
