// Holds a rank's rows once they have been parsed, so that no input is read twice. The first few
// megabytes stay in memory, and the rest go to a scratch file.
#pragma once

#include <atomic>
#include <mutex>

#include "core/scratch_file.hpp"
#include "data/row_source.hpp"

namespace pando::parsed {

// Marks a missing time.
constexpr int64_t no_instant = INT64_MIN;

// What a chunk has of a column besides its float32 values. A list that does not apply is empty.
struct ColumnDetails {
  Names names;  // In order of first appearance. A name that means missing is empty.
  std::vector<int32_t> codes;
  std::vector<double> remainders;  // What rounding to float32 took from each large number.
  std::vector<int64_t> instants;   // Of a column that has a type of time in its file.

  void fields(auto& archive) { archive(names, codes, remainders, instants); }
};

// Some consecutive rows of one file. They are stored as one run of bytes, which has the features,
// row-major or as a SparseBlock; the other columns, row-major; and then the details.
struct Chunk {
  // Where a column's details end, within the chunk.
  struct Mark {
    int32_t column;
    int64_t end;
  };
  // The details under this number have `codes` alone: each row's line, less the first row's. They
  // are left out if the rows are on consecutive lines.
  static constexpr int32_t lines_column = -1;

  RowRange rows;
  int32_t file = 0;
  int64_t first_line = 0;
  int64_t entries = 0;  // If it is sparse.
  int64_t offset = 0;   // In the store.
  int64_t features_end = 0;
  int64_t others_end = 0;
  std::vector<Mark> marks = {};  // By rising column.

  [[nodiscard]] int64_t bytes() const { return marks.empty() ? others_end : marks.back().end; }

  void fields(auto& archive) {
    archive(rows, file, first_line, entries, features_end, others_end, marks);
  }
};

// Any number of threads may write and read at once.
class ChunkStore {
 public:
  static constexpr int64_t usual_memory = int64_t{16} << 20;

  explicit ChunkStore(std::string folder, int64_t memory_bytes = usual_memory);

  // Returns the offset of a new run of so many bytes.
  int64_t reserve(int64_t bytes) { return used_.fetch_add(bytes); }

  void write(int64_t offset, std::span<const std::byte> bytes);
  void read(int64_t offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::string read(int64_t offset, int64_t bytes) const;

  // The details are empty if the chunk has none for the column.
  [[nodiscard]] ColumnDetails details(const Chunk& chunk, int32_t column) const;

 private:
  // How many of the bytes at an offset lie in memory.
  [[nodiscard]] size_t bytes_in_memory(int64_t offset, size_t bytes) const;

  std::string folder_;
  int64_t memory_bytes_;
  std::unique_ptr<std::byte[]> memory_;
  std::atomic<int64_t> used_ = 0;
  std::mutex opening_;
  std::unique_ptr<ScratchFile> file_;
};

}  // namespace pando::parsed
