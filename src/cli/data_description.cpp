#include "cli/data_description.hpp"

#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "cli/flags.hpp"
#include "core/text.hpp"
#include "io/hdf5/source.hpp"
#include "io/hdf5/storage.hpp"
#include "io/hdf5/table.hpp"

namespace pando {
namespace {

constexpr int64_t rows_looked_at = 1'000'000;
constexpr size_t most_classes_shown = 20;
constexpr size_t most_columns_shown = 40;

template <class Label>
std::string describe_counts(const std::map<Label, int64_t>& counts) {
  Names parts;
  for (const auto& [label, count] : counts)
    parts.push_back(printable(fmt::format("{} ({})", label, counted(count, "row"))));
  return fmt::format("{}\n", fmt::join(parts, ", "));
}

std::string describe_numbers(RowSource& source, RowRange rows) {
  std::vector<float> labels(rows.size());
  source.read_labels(rows, labels.data());
  const size_t unusable = std::erase_if(labels, [](float label) { return !std::isfinite(label); });
  const std::string text =
      unusable > 0 ? with_commas(static_cast<int64_t>(unusable)) + " not finite; " : "";
  if (labels.empty()) return text + "no others\n";
  std::map<float, int64_t> counts;
  for (size_t row = 0; row < labels.size() && counts.size() <= most_classes_shown; ++row)
    ++counts[labels[row]];
  if (counts.size() <= most_classes_shown) return text + describe_counts(counts);
  const auto [lowest, highest] = std::ranges::minmax(labels);
  return text + fmt::format("from {} to {}\n", lowest, highest);
}

std::string describe_labels(RowSource& source) {
  const RowRange rows{0, std::min(source.rows(), rows_looked_at)};
  const std::string text = rows.end < source.rows()
                               ? fmt::format("labels of the first {}: ", counted(rows.end, "row"))
                               : "labels: ";
  if (!source.label_traits().text) return text + describe_numbers(source, rows);
  std::map<std::string, int64_t> counts;
  source.read_names(rows, {&label_column, 1}, [&](size_t, RowRange piece, const Cells& cells) {
    for (int64_t row = 0; row < piece.size(); ++row)
      ++counts[std::string(cells.name(row).empty() ? "missing" : cells.name(row))];
  });
  return text + (counts.size() > most_classes_shown ? counted(std::ssize(counts), "name") + '\n'
                                                    : describe_counts(counts));
}

std::string list_datasets(const hdf5::InputFile& file) {
  const Names paths = file.dataset_paths();
  std::string text =
      fmt::format("{}: HDF5, {}\n", printable(file.path()), counted(std::ssize(paths), "dataset"));
  size_t width = 0;
  for (const std::string& path : paths) width = std::max(width, path.size());
  for (const std::string& path : paths) {
    const hdf5::Object dataset = file.open(path);
    const std::vector<hsize_t> shape = hdf5::shape_of(dataset.id());
    text += fmt::format("  {:<{}}  {:<16} {:<9} {}\n", printable(path), width,
                        shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " x ")),
                        hdf5::type_name(hdf5::Handle(H5Dget_type(dataset.id())).id()),
                        printable(hdf5::describe_storage(dataset)));
  }
  return text;
}

// The file's own columns, outside any table, by their rows.
using LooseColumns = std::map<int64_t, Names>;

LooseColumns find_loose_columns(const hdf5::InputFile& file) {
  LooseColumns columns;
  const bool converted = hdf5::is_converted(file);
  std::string last = "//";
  for (const std::string& path : file.paths()) {
    if (path.starts_with(last) || path.find("/_i_") != std::string::npos ||
        (converted && path != "/y"))
      continue;
    const std::optional<hdf5::Column> column = hdf5::open_column(file, path);
    if (!column) continue;
    columns[column->store->rows()].push_back(path);
    last = path + '/';
  }
  return columns;
}

Names describe_table(const hdf5::InputFile& file, const std::string& path, LooseColumns& loose) {
  const hdf5::Object object = file.open(path);
  const std::vector<hsize_t> shape =
      object.is_dataset() ? hdf5::shape_of(object.id()) : std::vector<hsize_t>();
  const auto has_labels = [&](hsize_t rows) { return !loose[static_cast<int64_t>(rows)].empty(); };
  const bool transposed = shape.size() == 2 && !hdf5::is_converted(file) && !has_labels(shape[0]) &&
                          has_labels(shape[1]);
  const hdf5::Table table = hdf5::open_table(file, path, transposed);
  Names lines{fmt::format(
      "--features {}{}: a {}, {} of {}", shell_word(path), transposed ? " --transposed" : "",
      table.layout, counted(table.rows, "row"), counted(std::ssize(table.columns), "column"))};
  Names names;
  Names texts;
  std::set<const hdf5::Store*> checked;
  for (const hdf5::Column& column : table.columns) {
    names.push_back(column.name);
    const std::string name = table.named ? column.name : std::to_string(names.size() - 1);
    if (!column.flaw.empty()) {
      lines.push_back(fmt::format("'{}' {}", name, column.flaw));
    } else if (column.is_text()) {
      texts.push_back(name);
    }
    if (checked.insert(column.store.get()).second) column.store->require_readable();
  }
  if (table.named) lines.push_back("columns: " + quoted_list(names, most_columns_shown));
  if (!texts.empty()) lines.push_back("categories: " + quoted_list(texts, most_columns_shown));
  if (!table.left_out.empty()) lines.push_back("left out: " + quoted_list(table.left_out));
  Names labels = loose[table.rows];
  std::erase_if(labels, [&](const std::string& label) {
    return label.starts_with(hdf5::child_path(path, ""));
  });
  lines.push_back(fmt::format("--label: a column's {}{}{}", table.named ? "name" : "index from 0",
                              labels.empty() ? "" : ", or one of ", quoted_list(labels)));
  return lines;
}

std::string list_tables(const hdf5::InputFile& file) {
  const Names paths = hdf5::find_tables(file);
  LooseColumns loose = find_loose_columns(file);
  std::string text = paths.empty() ? "" : "tables, with the options that select each:\n";
  for (const std::string& path : paths) {
    Names lines;
    try {
      lines = describe_table(file, path, loose);
    } catch (const Error& error) {
      if (error.status() != Status::bad_input) throw;
      lines = {fmt::format("--features {}: {}", shell_word(path), error.what())};
    }
    for (const char* indent = "  "; const std::string& line : lines)
      text += std::exchange(indent, "      ") + printable(line) + '\n';
  }
  return text;
}

std::string describe_default(const hdf5::InputFile& file) {
  try {
    Log silence;
    const DataLayout layout{.features = "/X", .reads_labels = file.has("/y")};
    const std::unique_ptr<RowSource> source =
        open_hdf5_source(Communicator(), silence, {file.path()}, layout);
    return fmt::format("table: {} of {}{}\n{}", counted(source->rows(), "row"),
                       counted(source->features(), "feature"),
                       source->has_weights() ? ", weighted" : "",
                       layout.reads_labels ? describe_labels(*source) : "labels: none in /y\n");
  } catch (const Error& error) {
    if (error.status() != Status::bad_input) throw;
    return fmt::format("not in the default layout: {}\n", with_flags(printable(error.what())));
  }
}

}  // namespace

std::string describe_data(const std::string& path) {
  const hdf5::InputFile file(path);
  const std::string tables = list_tables(file);
  return list_datasets(file) + tables +
         (tables.empty() || file.has("/X") ? describe_default(file) : "");
}

}  // namespace pando
