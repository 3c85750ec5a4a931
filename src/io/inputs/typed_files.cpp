#include "io/inputs/typed_files.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "comm/packed.hpp"
#include "core/parallel.hpp"
#include "io/arrow/arrow_cells.hpp"
#include "io/arrow/batch_reader.hpp"
#include "io/arrow/delta_helper.hpp"

namespace pando::inputs {
namespace {

using arrow_data::FlatColumn;
using parsed::ColumnType;

// Arrow has a cost for each column of each batch, so a batch has this many rows unless it would
// then have too many cells.
constexpr int64_t batch_rows = 8192;
constexpr int64_t most_batch_cells = int64_t{1} << 21;

// Runs work that calls Arrow, whose errors do not name the file.
void naming_file(const InputFile& file, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse("cannot read {}: {:.500}", file.path, error.what());
  }
}

std::unique_ptr<BatchReader> open_batches(const InputFile& file, const std::string& path) {
  ArrowFormat format =
      file.format == Format::parquet ? ArrowFormat::parquet : ArrowFormat::ipc_stream;
  if (file.format == Format::ipc_file) format = ArrowFormat::ipc_file;
  return open_batch_reader(path, format, file.path);
}

// Calls `use` with the path to read. For a stream from deltalake that is a pipe, with what the
// helper's `action` writes.
void with_path(const InputFile& file, const char* action,
               const std::function<void(const std::string&)>& use) {
  naming_file(file, [&] {
    file.format == Format::delta_stream ? run_delta_helper(action, file.path, use) : use(file.path);
  });
}

// The columns of some files of one source.
struct ColumnUnion {
  std::vector<FlatColumn> columns;
  size_t of_first_file = 0;
  Names unread_fields;
  Names notes;

  void add(const ColumnUnion& later, const std::string& source) {
    for (const std::string& note : later.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
    for (const std::string& field : later.unread_fields) {
      if (std::ranges::count(unread_fields, field) == 0) unread_fields.push_back(field);
    }
    if (columns.empty()) {
      columns = later.columns;
      of_first_file = later.of_first_file;
      return;
    }
    NameMap<size_t> places;
    for (const FlatColumn& column : columns) places.emplace(column.name, places.size());
    for (const FlatColumn& column : later.columns) {
      const auto known = places.find(column.name);
      known == places.end() ? columns.push_back(column)
                            : widen(columns[known->second], column, source);
    }
  }

  static void widen(FlatColumn& own, const FlatColumn& other, const std::string& source) {
    if (own.format == "n") own.format = other.format;
    own.varies = own.varies || other.varies;
    if (other.format == "n" || other.format == own.format) return;
    if (arrow_data::type_of_format(own.format) != arrow_data::type_of_format(other.format) ||
        own.format.starts_with("tD") != other.format.starts_with("tD"))
      refuse("the column '{:.60}' has different types in the files of {}; give it one", own.name,
             source);
    own.varies = true;
  }

  void fields(auto& archive) { archive(columns, of_first_file, unread_fields, notes); }
};

ColumnUnion describe_file(const BatchReader& reader, const InputFile& file) {
  ArrowOwner<ArrowSchema> schema;
  reader.export_schema(&schema);
  ColumnUnion found;
  found.columns = arrow_data::flat_columns(schema, found.notes);
  found.of_first_file = found.columns.size();
  std::set<std::string_view> names;
  std::set<int> used_fields;
  for (const FlatColumn& column : found.columns) {
    used_fields.insert(column.field_index);
    if (!names.insert(column.name).second)
      refuse("{} has two columns named '{:.60}'; rename one", file.path, column.name);
  }
  for (int field = 0; field < schema.n_children; ++field) {
    if (!used_fields.contains(field))
      found.unread_fields.emplace_back(schema.children[field]->name);
  }
  return found;
}

// What some ranks learn of their shares of the files.
struct Schemas {
  std::map<int32_t, std::vector<int64_t>> parts;
  std::map<int32_t, ColumnUnion> sources;
  std::optional<parsed::Fault> fault;

  void fields(auto& archive) { archive(parts, sources, fault); }
};

void add_input_column(parsed::InputColumns& input, const std::string& name, ColumnType type,
                      std::string format) {
  input.header.push_back(name);
  input.types.push_back(type);
  input.formats.push_back(std::move(format));
}

// The first file's columns come first, then the partitions, and then those of later files. A Delta
// table has those of its schema.
parsed::InputColumns in_table_order(const ColumnUnion& found, const InputSource& source) {
  parsed::InputColumns input;
  const auto add = [&](const FlatColumn& column) {
    if (column.varies) input.of_several_formats.push_back(column.name);
    add_input_column(input, column.name, arrow_data::type_of_format(column.format).value(),
                     column.format);
  };
  const parsed::InputColumns& keys = source.partitions;
  const auto add_key = [&](size_t key) {
    add_input_column(input, keys.header[key], keys.types[key], keys.formats[key]);
  };
  for (const std::string& field : source.delta_columns) {
    if (const auto key = std::ranges::find(keys.header, field); key != keys.header.end()) {
      add_key(key - keys.header.begin());
      continue;
    }
    for (const FlatColumn& column : found.columns) {
      if (column.field == field) add(column);
    }
    // A column that was added to the table after its files were written is all missing.
    if (std::ranges::count(found.columns, field, &FlatColumn::field) +
            std::ranges::count(found.unread_fields, field) ==
        0)
      add({field, field, 0, "n"});
  }
  if (!source.delta_columns.empty()) return input;
  const std::span<const FlatColumn> columns = found.columns;
  std::ranges::for_each(columns.first(found.of_first_file), add);
  for (size_t key = 0; key < keys.header.size(); ++key) {
    if (std::ranges::count(columns, keys.header[key], &FlatColumn::name) == 0) add_key(key);
  }
  std::ranges::for_each(columns.subspan(found.of_first_file), add);
  return input;
}

}  // namespace

// A file that one thread has open, and how its columns become the stored ones.
class TypedFiles::OpenFile {
 public:
  OpenFile(const ReadingContext& context, int32_t index, const parsed::InputColumns& of_source,
           const std::string& path)
      : file_(context.inputs.files[index]),
        reader_(open_batches(file_, path)),
        reading_{context.table.plan,
                 context.request,
                 *context.table.store,
                 index,
                 parsed::find_places(context.table.plan,
                                     parsed::name_columns(file_.path, of_source,
                                                          context.request.layout.text.names)),
                 {.missing = parsed::missing_words(context.request.layout.missing),
                  .usual_missing = false},
                 /*typed=*/true} {
    NameMap<std::vector<int32_t>> wanted;
    for (int32_t column = 0; const int32_t place : reading_.places)
      wanted[of_source.header[place]].push_back(column++);
    Names notes;
    ArrowOwner<ArrowSchema> schema;
    reader_->export_schema(&schema);
    const std::vector<FlatColumn> columns = arrow_data::flat_columns(schema, notes);
    for (const FlatColumn& column : columns) {
      if (wanted.contains(column.name)) fields_.push_back(column.field_index);
    }
    // Even if it has no wanted column, a file's rows must be counted.
    if (fields_.empty() && !columns.empty()) fields_.push_back(columns.front().field_index);
    fields_.erase(std::unique(fields_.begin(), fields_.end()), fields_.end());
    for (const FlatColumn& column : columns) {
      if (std::ranges::binary_search(fields_, column.field_index))
        uses_.push_back(std::exchange(wanted[column.name], {}));
    }
    const Names& keys = context.inputs.sources[file_.source].partitions.header;
    for (size_t key = 0; key < keys.size(); ++key) {
      for (const int32_t column : wanted[keys[key]])
        constants_.emplace_back(column, file_.partition[key]);
    }
  }

  [[nodiscard]] int32_t index() const { return reading_.file; }

  // Rows count from the start of the part.
  parsed::TablePart read(int part_index, int threads,
                         const std::function<void(const parsed::TablePart&)>& between) {
    parsed::TablePart part;
    int64_t row = 0;
    const auto add_batch = [&](const ArrowSchema& schema, const ArrowArray& batch) {
      parsed::ChunkBuilder builder(reading_);
      builder.reserve(batch.length);
      builder.add_rows(batch.length, part.summary.rows);
      auto use = uses_.begin();
      arrow_data::for_each_column(schema, batch, [&](const arrow_data::ColumnValues& values) {
        for (const int32_t column : *use++)
          arrow_data::add_cells(values, batch.length, reading_, column, builder, row);
      });
      for (const auto& [column, value] : constants_) {
        for (row = 0; row < batch.length; ++row) builder.set_text(row, column, value);
      }
      part.append(builder.finish());
      between(part);
    };
    try {
      const int64_t rows =
          std::clamp<int64_t>(most_batch_cells / reading_.plan.size(), 64, batch_rows);
      reader_->read(part_index, fields_, rows, threads, add_batch);
    } catch (const parsed::BadRow& bad) {
      part.fault = {Status::bad_input, parsed::Place{reading_.file, part.summary.rows + row},
                    bad.what()};
    }
    return part;
  }

 private:
  const InputFile& file_;
  std::unique_ptr<BatchReader> reader_;
  parsed::FileReading reading_;
  std::vector<int> fields_;
  // For each flat column of those fields, the stored columns that get its cells.
  std::vector<std::vector<int32_t>> uses_;
  std::vector<std::pair<int32_t, std::string>> constants_;
};

TypedFiles::TypedFiles(const Communicator& ranks, const ReadingContext& context)
    : context_(context) {
  const InputList& inputs = context.inputs;
  std::vector<int32_t> typed;
  for (int32_t file = 0; file < std::ssize(inputs.files); ++file) {
    if (inputs.files[file].format != Format::text) typed.push_back(file);
  }
  if (typed.empty()) return;
  Schemas own;
  try {
    const RowRange share = equal_share(std::ssize(typed), ranks.rank(), ranks.size());
    for (const int32_t index : std::span(typed).subspan(share.begin, share.size())) {
      const InputFile& file = inputs.files[index];
      with_path(file, "head", [&](const std::string& path) {
        const std::unique_ptr<BatchReader> reader = open_batches(file, path);
        own.sources[file.source].add(describe_file(*reader, file),
                                     inputs.sources[file.source].path);
        own.parts[index] = reader->parts();
      });
    }
  } catch (const Error& thrown) {
    own.fault = {thrown.status(), {}, thrown.what()};
  }
  std::map<int32_t, ColumnUnion> unions;
  std::vector<Schemas> all = gather_packed(ranks, std::move(own));
  ranks.together([&] {
    for (Schemas& schemas : all) {
      if (schemas.fault) throw Error(schemas.fault->status, schemas.fault->text);
      parts_.merge(schemas.parts);
      for (const auto& [source, found] : schemas.sources)
        unions[source].add(found, inputs.sources[source].path);
    }
  });
  for (const auto& [source, found] : unions)
    sources_[source] = {in_table_order(found, inputs.sources[source]), found.notes};
}

void TypedFiles::plan_table(const Communicator& ranks, Log& log) const {
  const InputList& inputs = context_.inputs;
  parsed::ParsedTable& table = context_.table;
  const DataLayout& layout = context_.request.layout;
  ranks.together([&] {
    for (const auto& [index, found] : sources_) {
      const InputSource& source = inputs.sources[index];
      if (found.columns.header.empty()) refuse("{} has no columns of numbers or text", source.path);
      const Format format = std::ranges::find(inputs.files, index, &InputFile::source)->format;
      Names notes = source.notes;
      if (source.delta_columns.empty() && format != Format::delta_stream && format != Format::text)
        notes.emplace_back(format == Format::parquet ? "Parquet" : "Arrow IPC");
      notes.insert(notes.end(), found.notes.begin(), found.notes.end());
      // A long list of files would fill the log.
      if (table.notes.size() < 3)
        log.info("{}", table.notes.emplace_back(
                           fmt::format("{}: {}", source.path, fmt::join(notes, "; "))));
      if (table.plan.first_file.empty())
        table.plan = parsed::plan_table(log, source.path, found.columns, context_.request);
      if (table.plan.sparse)
        refuse("LibSVM cannot be joined with other formats, as {} is with {}",
               table.plan.first_file, source.path);
      const parsed::NamedColumns named =
          parsed::name_columns(source.path, found.columns, layout.text.names);
      parsed::require_same_columns(table.plan, source.path, named, layout.drop);
      parsed::compare_formats(table.plan, source.path, found.columns, named);
    }
  });
}

// Each thread takes a row group at a time. If there are few, the threads that are left over help to
// decode their columns.
SegmentEnds TypedFiles::read(std::span<const Segment> segments, parsed::TablePart& part) const {
  struct Task {
    int32_t file;
    int part;
    std::optional<parsed::TablePart> result = {};
  };
  std::vector<Task> tasks;
  for (const Segment& segment : segments) {
    for (int64_t index = segment.begin; index < segment.end; ++index)
      tasks.push_back({segment.file, static_cast<int>(index)});
  }
  const int threads = host_threads();
  std::vector<std::unique_ptr<OpenFile>> open(threads);
  std::mutex joining;
  size_t joined = 0;
  std::map<int32_t, int64_t> rows_before;
  std::atomic<int64_t> unreported = 0;
  const auto run = [&](int64_t index) {
    if (const std::scoped_lock lock(joining); part.fault) return;
    const Task& task = tasks[index];
    const InputFile& file = context_.inputs.files[task.file];

    parsed::TablePart result;
    with_path(file, "rows", [&](const std::string& path) {
      // A helper's pipe must be closed before the helper is waited for, even after an error.
      std::unique_ptr<OpenFile> piped;
      std::unique_ptr<OpenFile>& own =
          file.format == Format::delta_stream ? piped : open[thread_number()];
      if (!own || own->index() != task.file)
        own =
            std::make_unique<OpenFile>(context_, task.file, sources_.at(file.source).columns, path);
      result = own->read(task.part, 2 * std::ssize(tasks) <= threads ? threads : 1,
                         [&](const parsed::TablePart& so_far) {
                           if (thread_number() == 0)
                             context_.report(unreported.exchange(0), so_far);
                         });
    });
    unreported += file.bytes / std::ssize(parts(task.file));
    const std::scoped_lock lock(joining);
    tasks[index].result = std::move(result);
    for (; joined < tasks.size() && tasks[joined].result; ++joined) {
      parsed::TablePart next = std::move(tasks[joined].result).value();
      next.shift_lines(tasks[joined].file, rows_before[tasks[joined].file]);
      rows_before[tasks[joined].file] += next.summary.rows;
      part.append(std::move(next));
    }
  };
  parallel_for(threads, std::ssize(tasks), run);
  const Segment& last = segments.back();
  return {last.begin, last.end, rows_before[last.file]};
}

}  // namespace pando::inputs
