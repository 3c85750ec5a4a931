#include "io/frame/frame.hpp"

#include <utility>

namespace pando {

Frame::Frame(ArrowArrayStream& stream) {
  if (stream.release == nullptr) refuse("the Arrow stream has been released, or read already");
  // The interface lets a stream be moved by copying it and marking the original as released.
  ArrowOwner<ArrowArrayStream> own;
  static_cast<ArrowArrayStream&>(own) = std::exchange(stream, {});
  const auto require = [&](int code) {
    if (code == 0) return;
    const char* reason = own.get_last_error(&own);
    refuse("cannot read the frame: {:.500}", reason != nullptr ? reason : std::strerror(code));
  };
  require(own.get_schema(&own, &schema_));
  if (std::string_view(schema_.format) != "+s")
    refuse("the Arrow data is a single column, and not a table");
  columns_ = arrow_data::flat_columns(schema_, notes_);
  for (;;) {
    ArrowArray& batch = batches_.emplace_back();
    require(own.get_next(&own, &batch));
    if (batch.release == nullptr) break;
    ends_.push_back(rows() + batch.length);
  }
}

std::vector<RowRange> Frame::pieces(RowRange rows, int64_t most_rows) const {
  std::vector<RowRange> found;
  for (int64_t first = rows.begin; first < rows.end; first = found.back().end) {
    const int64_t batch_end = *std::ranges::upper_bound(ends_, first);
    found.push_back({first, std::min({first + most_rows, batch_end, rows.end})});
  }
  return found;
}

// Each field is visited as a batch of its own, so that the others cost nothing. These batches only
// borrow the real one's arrays, and are never released.
void Frame::read(RowRange piece, std::span<const int32_t> wanted, const Visitor& visit) const {
  const auto batch = std::ranges::upper_bound(ends_, piece.begin) - ends_.begin();
  const ArrowArray& whole = batches_[batch];
  ArrowSchema schema = schema_;
  ArrowArray array = whole;
  schema.n_children = array.n_children = 1;
  array.offset += piece.begin - (ends_[batch] - whole.length);
  array.length = piece.size();
  for (size_t next = 0; next < wanted.size();) {
    const int field = columns_[wanted[next]].field_index;
    schema.children = schema_.children + field;
    array.children = whole.children + field;
    auto column =
        std::ranges::lower_bound(columns_, field, {}, &arrow_data::FlatColumn::field_index) -
        columns_.begin();
    arrow_data::for_each_column(schema, array, [&](const arrow_data::ColumnValues& values) {
      for (; next < wanted.size() && wanted[next] == column; ++next) visit(next, values);
      ++column;
    });
  }
}

}  // namespace pando
