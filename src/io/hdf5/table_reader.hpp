// Reads the selected columns of one file, a bounded piece at a time.
#pragma once

#include "io/hdf5/column_selection.hpp"
#include "io/table/recoders.hpp"

namespace pando::hdf5 {

class TableReader {
 public:
  TableReader(const std::string& path, const DataLayout& layout, const Names& wanted,
              const std::string& wanted_by);

  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] int64_t reader_bytes() const { return reader_bytes_; }

  // Writes `width` features for each row. An open-ended table is cut, or padded with zeros, to fit.
  void read_features(RowRange rows, int64_t width, Recoders& recoders, float* values) const;
  // Null unless all the features are columns of one sparse matrix.
  [[nodiscard]] SparseMatrix* sparse() const { return sparse_; }
  // Reads the stored cells of that matrix, as far as they belong to the first `width` features.
  [[nodiscard]] SparseBlock read_cells(RowRange rows, int64_t width, Recoders& recoders) const;
  // These two write column by column, with the starts of the columns `stride` floats apart.
  void read_columns(std::span<const Column> columns, RowRange rows, float* values,
                    int64_t stride) const;
  void read_labels(RowRange rows, Recoders& recoders, float* labels, int64_t stride) const;
  void read_weights(RowRange rows, float* weights) const;
  void read_names(RowRange rows, std::span<const int32_t> columns, const CellVisitor& visit) const;
  [[nodiscard]] std::vector<Exact> read_exact(RowRange rows, int32_t column,
                                              ExactColumn kind) const;

 private:
  // Divides the rows into pieces, and calls read(piece, number of rows before it) for each. It may
  // read only single columns.
  template <class Read>
  void in_pieces(RowRange rows, Read read) const;
  void find_sparse_matrix();

  [[nodiscard]] Cells names_of(int32_t column, RowRange rows) const;
  void read_piece(RowRange rows, int64_t width, Recoders& recoders, float* values) const;

  InputFile file_;
  Selection selection_;
  MissingNumbers missing_;
  // The end of each run of consecutive features that can be read together.
  std::vector<int64_t> run_ends_;
  SparseMatrix* sparse_ = nullptr;
  std::vector<int32_t> sparse_features_;  // The feature of each of its columns, or -1.
  bool has_all_columns_ = false;          // Whether each of them is the feature of its own number.
  // The rows of a piece, for reading all the features and for reading single columns.
  int64_t piece_rows_ = 1;
  int64_t column_piece_rows_ = 1;
  int64_t reader_bytes_ = 0;
};

}  // namespace pando::hdf5
