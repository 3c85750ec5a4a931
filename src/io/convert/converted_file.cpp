#include "io/convert/converted_file.hpp"

#include <filesystem>

#include "comm/shared_file.hpp"
#include "core/text.hpp"
#include "io/convert/file_frame.hpp"
#include "io/hdf5/converted_format.hpp"

namespace pando {
namespace {

using parsed::ColumnType;
using parsed::Role;

constexpr int64_t converted_block_bytes = int64_t{4} << 20;

std::string within(const char* group, auto name) { return fmt::format("{}/{}", group, name); }

// What a dataset holds of each row.
enum class Content : uint8_t {
  features,
  floats,
  remainders,
  whole_remainders,
  instants,
  ids,
  text
};

struct RowArray {
  std::string path;
  Content content;
  int32_t column = 0;
  std::string name = {};  // That of the column in the input, if it is to be recorded.
  int64_t width = 1;      // In values or, for text, in bytes.
};

hdf5::Handle type_of(const RowArray& array) {
  if (array.content <= Content::floats) return hdf5::Handle(H5Tcopy(H5T_NATIVE_FLOAT));
  if (array.content == Content::remainders) return hdf5::Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
  if (array.content != Content::text) return hdf5::Handle(H5Tcopy(H5T_NATIVE_INT64));
  hdf5::Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.id(), array.width);
  H5Tset_strpad(type.id(), H5T_STR_NULLPAD);
  H5Tset_cset(type.id(), H5T_CSET_UTF8);
  return type;
}

class ConvertedWriter {
 public:
  ConvertedWriter(const parsed::ParsedTable& table, const parsed::ReadRequest& request)
      : table_(table), plan_(table.plan), request_(request) {
    if (!plan_.sparse)
      arrays_.push_back({converted::features, Content::features, 0, {}, plan_.features});
    for (int32_t column = 0; column < plan_.size(); ++column) {
      add_arrays(column);
      if (table.types[column] != ColumnType::text || plan_.columns[column].is_id()) continue;
      for (const std::string& name : table.names_of(column))
        codes_[column].emplace(name, codes_[column].size());
    }
  }

  // Returns where each array starts and then, for a sparse table, its values, indices and row
  // starts.
  std::vector<int64_t> make_frame(hdf5::FileFrame& frame, int64_t entries) const {
    const int64_t rows = table_.summary.rows;
    std::vector<int64_t> offsets;
    for (const RowArray& array : arrays_) {
      const hdf5::Handle type = type_of(array);
      offsets.push_back(frame.add_array(array.path, type.id(), rows,
                                        array.content == Content::features ? array.width : 0));
      frame.set_attribute(array.path, converted::column_attribute, array.name);
      if (array.content == Content::remainders && table_.summary.numbers[array.column].is_close())
        frame.set_attribute(array.path, converted::close_attribute, "true");
      if (const DayOrder order = table_.orders.at(array.column);
          array.content == Content::instants && order != DayOrder::unknown)
        frame.set_attribute(array.path, converted::order_attribute,
                            order == DayOrder::day_first ? "day" : "month");
    }
    if (plan_.sparse) {
      offsets.push_back(
          frame.add_array(within(converted::features, "data"), H5T_NATIVE_FLOAT, entries));
      offsets.push_back(
          frame.add_array(within(converted::features, "indices"), H5T_NATIVE_INT32, entries));
      offsets.push_back(
          frame.add_array(within(converted::features, "indptr"), H5T_NATIVE_INT64, rows + 1));
      frame.set_attribute("/", converted::open_ended_attribute, "true");
      frame.set_attribute(converted::features, "encoding-type", "csr_matrix");
      frame.set_attribute(converted::features, "shape",
                          std::array<int64_t, 2>{rows, table_.features()});
    }
    describe(frame);
    return offsets;
  }

  void write_rows(Log& log, SharedFile& file, std::span<const int64_t> offsets) const {
    const RowRange held = table_.held;
    int64_t widest = 1;
    for (const RowArray& array : arrays_) widest = std::max(widest, array.width);
    const int64_t step = std::min<int64_t>(rows_per_block(converted_block_bytes, widest), 1 << 17);
    Progress progress(log, "writing", held.size(), "rows");
    for (int64_t index = 0; index < held.blocks(step); ++index) {
      const RowRange rows = held.block(index, step);
      for (size_t array = 0; array < arrays_.size(); ++array) {
        with_values(arrays_[array], rows, [&](std::span<const std::byte> bytes) {
          file.write_at(offsets[array] + std::ssize(bytes) / rows.size() * rows.begin, bytes);
        });
      }
      progress.update(rows.end - held.begin);
    }
  }

  // The first row's start is 0, which the file has already.
  void write_entries(SharedFile& file, std::span<const int64_t, 3> offsets,
                     int64_t first_entry) const {
    for (const parsed::Chunk& chunk : table_.chunks) {
      SparseBlock rows = table_.read_sparse(chunk);
      for (int64_t& end : rows.ends) end += first_entry;
      file.write_at(offsets[0] + 4 * first_entry, std::as_bytes(std::span(rows.values)));
      file.write_at(offsets[1] + 4 * first_entry, std::as_bytes(std::span(rows.indices)));
      file.write_at(offsets[2] + 8 * (chunk.rows.begin + 1), std::as_bytes(std::span(rows.ends)));
      first_entry += chunk.entries;
    }
  }

 private:
  void add_arrays(int32_t column) {
    const parsed::StoredColumn& stored = plan_.columns[column];
    // An unnamed column's index is not stored as its name, since among the stored features the same
    // index would mean another column.
    const std::string name = plan_.named ? stored.name : "";
    const bool is_rounded =
        table_.types[column] == ColumnType::number && table_.summary.numbers[column].rounded;
    switch (stored.role) {
      case Role::feature:
        if (is_rounded || (table_.types[column] == ColumnType::number &&
                           table_.summary.numbers[column].is_close()))
          arrays_.push_back({within(converted::remainders, column), Content::remainders, column});
        if (table_.types[column] == ColumnType::time)
          arrays_.push_back({within(converted::times, column), Content::instants, column});
        return;
      case Role::label:
        arrays_.push_back({converted::labels, Content::floats, column, name});
        if (is_rounded)
          arrays_.push_back({converted::label_remainders, Content::whole_remainders, column});
        return;
      case Role::weight:
        return arrays_.push_back({converted::weights, Content::floats, column, name});
      case Role::query:
        return arrays_.push_back({converted::queries, Content::ids, column, name});
      case Role::seconds: {
        const auto of = std::ranges::find(plan_.columns, stored.name, &parsed::StoredColumn::name) -
                        plan_.columns.begin();
        return arrays_.push_back(
            {within(converted::seconds, of < plan_.features ? std::to_string(of) : "y"),
             Content::floats, column});
      }
      default:
        arrays_.push_back({within(converted::kept,
                                  std::ranges::count(arrays_, Content::text, &RowArray::content)),
                           Content::text, column, stored.name,
                           std::max<int64_t>(table_.summary.names.at(column).longest, 1)});
    }
  }

  [[nodiscard]] char spelling_of(int32_t column) const {
    namespace spelling = text::spelling;
    const parsed::NumberSummary& numbers = table_.summary.numbers[column];
    const ColumnType type = table_.types[column];
    int bits = numbers.spelling;
    if (type >= ColumnType::text) {
      bits &= spelling::missing_words | (type == ColumnType::time ? spelling::gap_words : 0);
    } else if (numbers.missing < table_.summary.rows) {
      bits |= spelling::numbers | (type == ColumnType::truth ? spelling::respelt : 0);
    }
    return static_cast<char>('0' + bits);
  }

  void describe(hdf5::FileFrame& frame) const {
    frame.set_attribute("/", converted::format_attribute,
                        std::array<int64_t, 1>{converted::format});
    frame.set_attribute("/", converted::missing_attribute, request_.layout.missing);
    Names features;
    std::vector<int32_t> rounded;
    std::string spellings;
    for (int32_t column = 0; column < plan_.features; ++column) {
      if (plan_.named) features.push_back(plan_.columns[column].name);
      spellings += spelling_of(column);
      if (table_.types[column] == ColumnType::number && table_.summary.numbers[column].rounded)
        rounded.push_back(column);
      if (table_.types[column] != ColumnType::text) continue;
      const Names& names = table_.names_of(column);
      frame.add_names(within(converted::categories, column), names.empty() ? Names(1) : names);
    }
    spellings += '0';
    for (const int32_t label : plan_.with_role(Role::label)) {
      spellings.back() = spelling_of(label);
      if (table_.types[label] == ColumnType::text)
        frame.add_names(converted::classes, table_.names_of(label));
    }
    frame.add_names(converted::feature_names, features);
    frame.add_numbers(converted::rounded, rounded);
    if (!plan_.sparse) frame.set_attribute("/", converted::spelling_attribute, spellings);
  }

  // Text becomes its place in the column's list of names.
  void read_floats(RowRange rows, int32_t column, float* values, int64_t stride) const {
    if (table_.types[column] != ColumnType::text)
      return table_.read_floats(rows, column, values, stride);
    table_.read_names(rows, column, [&](RowRange piece, const Cells& cells) {
      std::vector<float> codes;
      for (const std::string& name : *cells.names)
        codes.push_back(name.empty() ? NAN : static_cast<float>(codes_.at(column).at(name)));
      for (int64_t row = piece.begin - rows.begin; const int32_t code : cells.codes)
        values[row++ * stride] = code < 0 ? NAN : codes[code];
    });
  }

  [[nodiscard]] std::vector<float> floats_of(const RowArray& array, RowRange rows) const {
    std::vector<float> values(rows.size() * array.width);
    if (array.content == Content::floats) {
      read_floats(rows, array.column, values.data(), 1);
      return values;
    }
    table_.read_features(rows, array.width, values.data());
    for (int32_t column = 0; column < plan_.features; ++column) {
      if (table_.types[column] >= ColumnType::text)
        read_floats(rows, column, &values[column], array.width);
    }
    return values;
  }

  [[nodiscard]] std::vector<int64_t> ids_of(const RowArray& array, RowRange rows) const {
    std::vector<int64_t> values;
    table_.read_names(rows, array.column, [&](RowRange piece, const Cells& cells) {
      for (int64_t row = 0; row < piece.size(); ++row) {
        const std::optional<int64_t> id = whole_text_as<int64_t>(cells.name(row));
        if (!id) refuse("{}: the query id is missing", table_.locate(piece.begin + row));
        values.push_back(*id);
      }
    });
    return values;
  }

  // Instants, or what float32 took from each value.
  template <class T>
  [[nodiscard]] std::vector<T> exact_of(const RowArray& array, RowRange rows) const {
    std::vector<T> values;
    std::vector<float> floats(rows.size());
    if (array.content != Content::instants) table_.read_floats(rows, array.column, floats.data());
    const auto for_missing =
        static_cast<T>(array.content == Content::instants ? parsed::no_instant : 0);
    for (const Exact value : table_.read_exact(rows, array.column))
      values.push_back(std::isfinite(value) ? static_cast<T>(value - floats[values.size()])
                                            : for_missing);
    return values;
  }

  void with_values(const RowArray& array, RowRange rows,
                   const std::function<void(std::span<const std::byte>)>& use) const {
    const auto use_bytes = [&](const auto& values) { use(std::as_bytes(std::span(values))); };
    if (array.content <= Content::floats) return use_bytes(floats_of(array, rows));
    if (array.content == Content::remainders) return use_bytes(exact_of<double>(array, rows));
    if (array.content == Content::ids) return use_bytes(ids_of(array, rows));
    if (array.content != Content::text) return use_bytes(exact_of<int64_t>(array, rows));
    std::string text(rows.size() * array.width, '\0');
    table_.read_names(rows, array.column, [&](RowRange piece, const Cells& cells) {
      for (int64_t row = 0; row < piece.size(); ++row)
        cells.name(row).copy(&text[(piece.begin - rows.begin + row) * array.width], array.width);
    });
    use_bytes(text);
  }

  const parsed::ParsedTable& table_;
  const parsed::TablePlan& plan_;
  const parsed::ReadRequest& request_;
  std::vector<RowArray> arrays_;
  std::map<int32_t, NameMap<int32_t>> codes_;
};

}  // namespace

void write_converted(const Communicator& ranks, Log& log, const parsed::ParsedTable& table,
                     const parsed::ReadRequest& request, OutputFile& output) {
  const ConvertedWriter writer(table, request);
  int64_t own_entries = 0;
  for (const parsed::Chunk& chunk : table.chunks) own_entries += chunk.entries;
  const int64_t first_entry = ranks.sum_over_lower_ranks(own_entries);
  const int64_t entries = ranks.summed(own_entries);
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
  ranks.on_first([&] {
    hdf5::FileFrame frame(output.temporary(), output.name());
    offsets = writer.make_frame(frame, entries);
    frame.finish();
    bytes = static_cast<int64_t>(std::filesystem::file_size(output.temporary()));
  });
  ranks.broadcast(offsets);
  bytes = ranks.largest(bytes);
  output.reserve(bytes, /*tells_size=*/false);
  SharedFile file(ranks, output.temporary(), output.name(), bytes);
  ranks.together([&] {
    writer.write_rows(log, file, offsets);
    if (table.plan.sparse) writer.write_entries(file, std::span(offsets).last<3>(), first_entry);
  });
  file.close();
  output.commit();
}

}  // namespace pando
