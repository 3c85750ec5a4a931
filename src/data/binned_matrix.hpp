// A rank's rows as bins: a list of pages in the back end's memory.
#pragma once

#include "pando/buffer.hpp"

namespace pando {

class BinnedMatrix {
 public:
  BinnedMatrix() = default;

  // The cells are undefined until Backend::bin has filled them.
  BinnedMatrix(Backend& backend, int64_t rows, int32_t features) {
    const PageShape shape = backend.page_shape(rows, features);
    Page page{.features = features, .group_shift = shape.group_shift};
    groups_ = Buffer<uint8_t>(backend, rows * page.padded_features());
    if (shape.column_copy) columns_ = Buffer<uint8_t>(backend, rows * features);
    for (; page.first_row < rows; page.first_row += shape.rows) {
      page.rows = static_cast<int32_t>(lesser<int64_t>(shape.rows, rows - page.first_row));
      page.groups = groups_.data() + page.first_row * page.padded_features();
      if (shape.column_copy) page.columns = columns_.data() + page.first_row * features;
      pages_.push_back(page);
    }
  }

  [[nodiscard]] std::span<const Page> pages() const { return pages_; }

 private:
  Buffer<uint8_t> groups_;
  Buffer<uint8_t> columns_;
  std::vector<Page> pages_;
};

}  // namespace pando
