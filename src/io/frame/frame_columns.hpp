// The columns of a frame, followed by the arrays that the caller gave beside it, such as the
// labels. Together they are read as the columns of one file would be.
#pragma once

#include "io/frame/frame.hpp"
#include "io/parsed/chunk_builder.hpp"
#include "io/table/memory_table.hpp"

namespace pando {

class FrameColumns {
 public:
  // The frame and the table's arrays must outlive it. `layout` is changed to name the arrays'
  // columns.
  FrameColumns(const Frame& frame, const MemoryTable& beside, DataLayout& layout);

  [[nodiscard]] const Frame& frame() const { return frame_; }

  // The header is empty if no column of the frame has a name.
  [[nodiscard]] const parsed::InputColumns& described() const { return described_; }

  // Gives the builder the rows of a piece of the frame, in some of the stored columns. If it throws
  // parsed::BadRow, `row` is the one at fault, within the piece.
  void fill(RowRange piece, const parsed::FileReading& reading, std::vector<int32_t> stored,
            parsed::ChunkBuilder& builder, int64_t& row) const;

 private:
  struct ArrayColumn {
    MemoryMatrix matrix;
    int64_t index;
    SharedNames names;  // If set, the values are places in these.
  };

  // Adds each column of an array, and returns their names with commas between.
  std::string add_array(const MemoryMatrix& matrix, const std::string& stem,
                        const SharedNames& names = {});
  static void fill_from(const ArrayColumn& array, RowRange piece, bool wants_names, int32_t column,
                        parsed::ChunkBuilder& builder, int64_t& row);

  const Frame& frame_;
  std::vector<ArrayColumn> arrays_;
  parsed::InputColumns described_;
};

// Collective. Returns the columns that the frames of all ranks have in common, or refuses ranks
// that disagree. A column that is all null on some rank has the type that the others give it.
parsed::InputColumns agree_on_columns(const Communicator& ranks, const FrameColumns& own,
                                      const std::string& name);

}  // namespace pando
