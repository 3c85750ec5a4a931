// The base of a RowSource that changes some of what another gives, and passes the rest through.
#pragma once

#include <cstring>
#include <memory>

#include "data/row_source.hpp"

namespace pando {

class SourceAdapter : public RowSource {
 public:
  explicit SourceAdapter(std::shared_ptr<RowSource> inner) : inner_(std::move(inner)) {
    RowSource::adopt(inner_->schema());
  }

  [[nodiscard]] int64_t rows() const override { return inner_->rows(); }
  [[nodiscard]] int32_t features() const override { return inner_->features(); }
  [[nodiscard]] bool has_weights() const override { return inner_->has_weights(); }
  [[nodiscard]] bool has_queries() const override { return inner_->has_queries(); }
  [[nodiscard]] bool has_groups() const override { return inner_->has_groups(); }
  [[nodiscard]] int32_t offset_columns() const override { return inner_->offset_columns(); }
  [[nodiscard]] std::vector<int64_t> fixed_shards() const override {
    return inner_->fixed_shards();
  }
  [[nodiscard]] RowRange readable_rows() const override { return inner_->readable_rows(); }
  [[nodiscard]] bool can_deal_rows() const override { return inner_->can_deal_rows(); }
  [[nodiscard]] int64_t reader_bytes() const override { return inner_->reader_bytes(); }
  [[nodiscard]] LabelTraits label_traits() const override { return inner_->label_traits(); }
  [[nodiscard]] double bytes_per_second() const override { return inner_->bytes_per_second(); }
  [[nodiscard]] std::string name() const override { return inner_->name(); }
  [[nodiscard]] std::string locate(int64_t row) const override { return inner_->locate(row); }

  [[nodiscard]] std::map<int32_t, ExactColumn> exact_columns() const override {
    return inner_->exact_columns();
  }
  [[nodiscard]] std::string kept_format(int32_t index) const override {
    return inner_->kept_format(index);
  }

  void deal_rows(const Communicator& ranks, int index, int count) override {
    inner_->deal_rows(ranks, index, count);
  }
  void read_features(RowRange rows, float* values) override { inner_->read_features(rows, values); }
  [[nodiscard]] std::optional<int64_t> stored_cells() const override {
    return inner_->stored_cells();
  }
  int64_t count_cells(RowRange rows) override { return inner_->count_cells(rows); }
  SparseBlock read_cells(RowRange rows) override { return inner_->read_cells(rows); }
  void read_labels(RowRange rows, float* labels) override { inner_->read_labels(rows, labels); }
  void read_weights(RowRange rows, float* weights) override { inner_->read_weights(rows, weights); }
  void read_offsets(RowRange rows, float* offsets) override { inner_->read_offsets(rows, offsets); }
  void read_names(RowRange rows, std::span<const int32_t> columns,
                  const CellVisitor& visit) override {
    inner_->read_names(rows, columns, visit);
  }
  std::vector<Exact> read_exact(RowRange rows, int32_t column, ExactColumn kind) override {
    return inner_->read_exact(rows, column, kind);
  }
  std::vector<Unseen> take_unseen() override { return inner_->take_unseen(); }
  void close() override { inner_->close(); }

  void adopt(const Schema& schema) override {
    RowSource::adopt(schema);
    inner_->adopt(schema);
  }

 protected:
  [[nodiscard]] RowSource& inner() const { return *inner_; }

  // Reads the inner source's features into the start of each of this one's wider rows. They are
  // read into the front of the block, and the rows are then moved apart, last first.
  void read_inner_features(RowRange rows, float* values) {
    const int64_t columns = inner_->features();
    const int64_t width = features();
    inner_->read_features(rows, values);
    for (int64_t row = rows.size() - 1; row > 0 && width > columns; --row)
      std::memmove(values + row * width, values + row * columns, columns * sizeof(float));
  }

 private:
  std::shared_ptr<RowSource> inner_;
};

}  // namespace pando
