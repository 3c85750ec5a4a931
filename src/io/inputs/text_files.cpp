#include "io/inputs/text_files.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <utility>

#include "comm/packed.hpp"
#include "io/file/input_file.hpp"
#include "io/text/csv_parser.hpp"
#include "io/text/libsvm_parser.hpp"

namespace pando::inputs {
namespace {

text::TextInput open_text(const std::string& path, text::ByteRange range = {}) {
  if (path == "-") return {dup(STDIN_FILENO), "standard input"};
  return {open(path.c_str(), O_RDONLY | O_CLOEXEC), path, text::usual_window_bytes, range};
}

std::optional<std::string> query_file_of(const std::string& path) {
  for (const char* ending : query_file_endings) {
    if (auto beside = file_beside(path, ending)) return beside;
  }
  return {};
}

// LightGBM and XGBoost would read these files too, without being asked.
void warn_of_files_beside(Log& log, const std::string& path, bool is_libsvm) {
  struct Beside {
    const char* ending;
    const char* for_libsvm;  // The remedy, or null if the file is read.
    const char* for_csv;
  };
  constexpr const char* as_query = "add each row's query as a column, and give `qid`";
  constexpr const char* as_margin = "store them as a column, and give it to train as `base-margin`";
  constexpr std::array<Beside, 5> kinds{
      {{".weight", "write each row's weight after its label, as LABEL:WEIGHT",
        "add the weights as a column, and give `weight`"},
       {".init", as_margin, as_margin},
       {".base_margin", as_margin, as_margin},
       {".query", nullptr, as_query},
       {".group", nullptr, as_query}}};
  for (const Beside& kind : kinds) {
    const char* remedy = is_libsvm ? kind.for_libsvm : kind.for_csv;
    const auto beside = file_beside(path, kind.ending);
    if (beside && remedy != nullptr) log.warn("{} is not read; to use it, {}", *beside, remedy);
  }
}

std::string describe_text(const InputSource& source, const text::TextInput& input,
                          const TextHead& head) {
  const std::string_view compression = input.stream().compression();
  Names notes = source.notes;
  notes.push_back(fmt::format("{}{}{}", head.is_libsvm ? "LibSVM" : "CSV",
                              compression.empty() ? "" : " in ", compression));
  notes.insert(notes.end(), head.layout.notes.begin(), head.layout.notes.end());
  if (head.is_libsvm) {
    notes.insert(notes.end(), {"the label first", "absent cells as 0"});
    if (const auto groups = query_file_of(input.name())) notes.push_back("queries from " + *groups);
  }
  return fmt::format("{}: {}", source.path == "-" ? input.name() : source.path,
                     fmt::join(notes, "; "));
}

}  // namespace

// Returns names by which a file's header can be recognised.
Names TextFiles::known_names(int32_t file) const {
  const DataLayout& layout = context_.request.layout;
  if (!layout.text.names.empty()) return {};
  Names names;
  if (layout.label_given) names.push_back(layout.label);
  if (layout.weight_given) names.push_back(layout.weight);
  if (layout.query) names.push_back(*layout.query);
  if (const auto& expected = context_.request.expected)
    names.insert(names.end(), expected->schema.features.begin(), expected->schema.features.end());
  const parsed::TablePlan& plan = context_.table.plan;
  if (file > 0 && plan.named) names.push_back(plan.columns.front().name);
  std::erase_if(names,
                [](const std::string& name) { return whole_text_as<double>(name).has_value(); });
  return names;
}

// Leaves the input at the first row.
TextHead TextFiles::read_head(int32_t file, text::TextInput& input) const {
  const DataLayout& layout = context_.request.layout;
  if (layout.format == "libsvm" || (layout.format == "auto" && text::looks_like_libsvm(input)))
    return {.is_libsvm = true, .data_start = input.position()};
  const text::CsvOptions options{layout.text, parsed::missing_words(layout.missing),
                                 known_names(file),
                                 file > 0 && first_head_.layout.rules.decimal == ','};
  TextHead head{.layout = text::read_layout(input, options)};
  head.data_start = input.position();
  return head;
}

void TextFiles::plan_table(const Communicator& ranks, Log& log) {
  const InputFile& file = context_.inputs.files.front();
  const InputSource& source = context_.inputs.sources.front();
  parsed::ParsedTable& table = context_.table;
  ranks.on_first([&] {
    text::TextInput& input = first_input_.emplace(open_text(file.path));
    first_head_ = read_head(0, input);
    log.info("{}", table.notes.emplace_back(describe_text(source, input, first_head_)));
    for (const InputSource& given : context_.inputs.sources)
      warn_of_files_beside(log, given.path, first_head_.is_libsvm);
    Names constants;
    table.plan =
        first_head_.is_libsvm
            ? text::plan_libsvm(input, query_file_of(file.path).has_value(), context_.request)
            : parsed::plan_table(log, file.name(),
                                 with_partitions(first_head_.layout, source, file, constants),
                                 context_.request);
  });
  broadcast_packed(ranks, first_head_);
  broadcast_packed(ranks, table.plan);
}

SegmentEnds TextFiles::read(const Segment& segment, std::optional<int64_t> start,
                            parsed::TablePart& part) {
  const InputFile& file = context_.inputs.files[segment.file];
  const parsed::TablePlan& plan = context_.table.plan;
  const DataLayout& layout = context_.request.layout;
  std::optional<text::TextInput> input;
  TextHead head = first_head_;
  if (segment.file == 0 && segment.begin == 0) input = std::exchange(first_input_, {});
  if (!input && (segment.file > 0 || segment.begin == 0))
    head = read_head(segment.file, input.emplace(open_text(file.path)));
  if (head.is_libsvm != plan.sparse)
    refuse("LibSVM cannot be joined with other formats, as {} is with {}", file.name(),
           plan.first_file);

  parsed::FileReading reading{plan,
                              context_.request,
                              *context_.table.store,
                              segment.file,
                              std::vector<int32_t>(plan.size()),
                              head.layout.rules};
  std::unique_ptr<text::RowParser> parser;
  if (head.is_libsvm) {
    parser = std::make_unique<text::LibsvmParser>(reading);
  } else {
    Names constants;
    const parsed::NamedColumns columns = parsed::name_columns(
        file.name(),
        with_partitions(head.layout, context_.inputs.sources[file.source], file, constants),
        layout.text.names);
    parsed::require_same_columns(plan, file.name(), columns, layout.drop);
    reading.places = parsed::find_places(plan, columns);
    parser = std::make_unique<text::CsvParser>(head.layout, columns, std::move(constants), reading);
  }

  if (segment.begin > 0) {
    if (!start && segment.begin <= head.data_start) start = head.data_start;
    // The byte before the segment tells whether a line starts with it.
    input = open_text(file.path, {start.value_or(segment.begin) - 1, segment.end});
    input->consume(start ? 1 : parser->guess_start(input->window(), 1), -input->line());
  }
  SegmentEnds ends{.start = input.value().position()};
  int64_t reported = segment.begin;
  text::parse_range(*input, segment.end, *parser, reading, part, [&] {
    const int64_t offset = file.is_pipe ? input->position() : input->stream().stored_offset();
    context_.report(offset - std::exchange(reported, offset), part);
  });
  return {ends.start, input->position(), input->line()};
}

void TextFiles::read_query_files(const Communicator& ranks) const {
  parsed::ParsedTable& table = context_.table;
  const std::vector<int32_t> queries = table.plan.with_role(parsed::Role::query);
  if (queries.empty() || !table.plan.columns[queries.front()].is_plain()) return;
  ranks.on_first([&] {
    table.query_starts = {0};
    for (const auto& [file, rows] : table.summary.file_rows) {
      const std::string& path = context_.inputs.files[file].path;
      const std::optional<std::string> beside = query_file_of(path);
      if (!beside)
        refuse("{} has no .query file beside it, as {} has", path, table.plan.first_file);
      text::TextInput groups = open_text(*beside);
      text::read_query_sizes(groups, path, rows, table.query_starts);
    }
  });
  ranks.broadcast(table.query_starts);
}

}  // namespace pando::inputs
