#include "io/inputs/read_table.hpp"

#include <malloc.h>

#include <numeric>
#include <utility>

#include "comm/packed.hpp"
#include "core/text.hpp"
#include "io/inputs/text_files.hpp"
#include "io/inputs/typed_files.hpp"
#include "io/parsed/parsed_source.hpp"
#include "io/parsed/table_review.hpp"

namespace pando {
namespace inputs {
namespace {

constexpr int64_t megabyte = 1'000'000;

// What a rank tells the others of its share, so that they can check that the shares meet.
struct Seams {
  bool has_segments = false;
  bool continues = false;       // Whether it starts in the middle of a file.
  bool is_within_file = false;  // Whether it also ends in that file.
  bool has_fault = false;
  int64_t start = 0;
  SegmentEnds last = {};
};

struct Verdict {
  bool all_meet = true;                     // Up to the first fault, if there is one.
  std::optional<int64_t> right_start = {};  // Set if this rank guessed wrong, and must read again.
  int64_t lines_before = 0;                 // In the file in which this rank starts.
};

// The first rank that guessed wrong learns its true start, so every try brings the end nearer.
Verdict check_seams(std::span<const Seams> all, int rank) {
  Verdict verdict;
  const Seams* before = nullptr;
  int64_t line = 0;
  for (const Seams& seams : all) {
    if (!seams.has_segments) continue;
    const bool is_own = &seams == &all[rank];
    if (seams.continues && before != nullptr && !before->has_fault &&
        seams.start != before->last.end) {
      verdict.all_meet = false;
      if (is_own) verdict.right_start = before->last.end;
    }
    if (is_own) verdict.lines_before = line;
    line = seams.last.end_line + (seams.is_within_file ? line : 0);
    before = &seams;
    if (seams.has_fault && verdict.all_meet) break;
  }
  return verdict;
}

class TableReader {
 public:
  TableReader(const Communicator& ranks, Log& log, const InputList& inputs,
              const parsed::ReadRequest& request, parsed::ParsedTable& table)
      : ranks_(ranks),
        log_(log),
        context_{inputs, request, table},
        text_(context_),
        typed_(ranks, context_) {}

  void read() {
    if (context_.inputs.files.front().format == Format::text) text_.plan_table(ranks_, log_);
    typed_.plan_table(ranks_, log_);
    divide_inputs();
    const bool is_piped = std::ranges::any_of(context_.inputs.files, &InputFile::is_pipe);
    Progress progress(log_, "reading", is_piped ? Progress::unknown : 1 + own_bytes_ / megabyte,
                      "MB");
    int64_t done = 0;
    context_.report = [&](int64_t bytes, const parsed::TablePart& so_far) {
      if (context_.request.layout.before_reading) context_.request.layout.before_reading();
      parsed::require_few_names(context_.table.plan, so_far.summary);
      done += bytes;
      progress.update((is_piped ? done : std::min(done, own_bytes_)) / megabyte);
    };
    read_until_shares_meet();
    parsed::refuse_first_fault(ranks_, part_, context_.table);
    parsed::settle_table(ranks_, std::move(part_), context_.table);
    text_.read_query_files(ranks_);
  }

 private:
  // Lays the files end to end, and gives each rank an equal share of the bytes. What cannot be
  // split goes to the rank that has its middle. Only the first rank can read a pipe, so then it
  // reads all.
  void divide_inputs() {
    const std::vector<InputFile>& files = context_.inputs.files;
    const int readers = std::ranges::any_of(files, &InputFile::is_pipe) ? 1 : ranks_.size();
    if (ranks_.rank() >= readers) return;
    int64_t total = 0;
    for (const InputFile& file : files) total += file.bytes + 1;
    const RowRange own = equal_share(total, ranks_.rank(), readers);
    own_bytes_ = own.size();
    int64_t first = 0;
    for (int32_t index = 0; const InputFile& file : files) {
      const RowRange within{own.begin - first, own.end - first};
      if (file.format != Format::text) {
        take_parts(index, file.bytes, within);
      } else if (file.is_compressed || file.is_pipe) {
        if (file.bytes / 2 >= within.begin && file.bytes / 2 < within.end)
          segments_.push_back({index});
      } else if (within.size() > 0 && within.end > 0 && within.begin <= file.bytes) {
        segments_.push_back({index, std::max<int64_t>(within.begin, 0),
                             within.end > file.bytes ? INT64_MAX : within.end});
      }
      first += file.bytes + 1;
      ++index;
    }
  }

  void take_parts(int32_t file, int64_t bytes, RowRange within) {
    const std::vector<int64_t>& parts = typed_.parts(file);
    const int64_t rows = std::reduce(parts.begin(), parts.end(), int64_t{1});
    std::optional<Segment> segment;
    for (int64_t index = 0, before = 0; index < std::ssize(parts); before += parts[index++]) {
      const int64_t middle_row = before + parts[index] / 2;
      const auto middle = static_cast<int64_t>(Exact{1} * bytes * middle_row / rows);
      if (middle >= within.begin && middle < within.end)
        segment = {file, segment ? segment->begin : index, index + 1};
    }
    if (segment) segments_.push_back(*segment);
  }

  [[nodiscard]] bool is_text(const Segment& segment) const {
    return context_.inputs.files[segment.file].format == Format::text;
  }

  // An error is held back as a fault, since it may come of a wrong guess, and since only the first
  // in the files is to be reported.
  Seams read_share(std::optional<int64_t> start) {
    part_ = {};
    if (segments_.empty()) return {};
    const bool continues = segments_.front().begin > 0;
    Seams seams{true, continues, continues && segments_.size() == 1, false,
                start.value_or(segments_.front().begin)};
    try {
      for (auto next = segments_.begin(); next != segments_.end() && !part_.fault;) {
        if (is_text(*next)) {
          const bool is_first = next == segments_.begin();
          seams.last = text_.read(*next++, is_first ? start : std::nullopt, part_);
          if (is_first) seams.start = seams.last.start;
          continue;
        }
        const auto end = std::find_if(next, segments_.end(),
                                      [&](const Segment& segment) { return is_text(segment); });
        seams.last = typed_.read({std::exchange(next, end), end}, part_);
      }
    } catch (const Error& error) {
      if (error.status() != Status::bad_input) throw;
      part_.fault = {error.status(), {}, error.what()};
    }
    seams.has_fault = part_.fault.has_value();
    return seams;
  }

  void read_until_shares_meet() {
    Seams own;
    Verdict verdict;
    for (bool is_first_try = true; is_first_try || !verdict.all_meet; is_first_try = false) {
      ranks_.together([&] {
        if (is_first_try || verdict.right_start) own = read_share(verdict.right_start);
        // No fault comes before the first rank's, so a large job need not wait for the others.
        if (ranks_.is_first() && part_.fault && own_bytes_ > 1000 * megabyte)
          throw context_.table.error_for(*part_.fault);
      });
      verdict = check_seams(gather_packed(ranks_, own), ranks_.rank());
    }
    if (own.continues) part_.shift_lines(segments_.front().file, verdict.lines_before);
  }

  const Communicator& ranks_;
  Log& log_;
  ReadingContext context_;
  TextFiles text_;
  TypedFiles typed_;
  std::vector<Segment> segments_;
  int64_t own_bytes_ = 0;
  parsed::TablePart part_;
};

}  // namespace

parsed::InputColumns with_partitions(parsed::InputColumns columns, const InputSource& source,
                                     const InputFile& file, Names& constants) {
  for (size_t key = 0; const std::string& name : source.partitions.header) {
    if (std::ranges::count(columns.header, name) == 0) {
      if (!columns.header.empty()) columns.header.push_back(name);
      columns.types.push_back(source.partitions.types[key]);
      constants.push_back(file.partition[key]);
    }
    ++key;
  }
  return columns;
}

}  // namespace inputs

parsed::ParsedTable read_table(const Communicator& ranks, Log& log, const Names& paths,
                               const parsed::ReadRequest& request) {
  inputs::InputList list;
  ranks.on_first([&] { list = inputs::list_inputs(log, paths, request.layout.format); });
  broadcast_packed(ranks, list);
  parsed::ParsedTable table;
  table.name = paths.front() == "-" ? "standard input" : paths.front();
  if (paths.size() > 1) table.name += " and " + counted(std::ssize(paths) - 1, "more file");
  for (const inputs::InputFile& file : list.files)
    table.files.push_back({file.name(), file.format == inputs::Format::text});
  table.store = std::make_shared<parsed::ChunkStore>(request.layout.scratch);
  inputs::TableReader(ranks, log, list, request, table).read();
  if (table.plan.sparse && table.features() == 0 && !request.expected)
    refuse_on_all("the LibSVM input has no index:value pairs");
  for (const auto& [file, rows] : table.summary.skipped_rows) {
    const std::string line = fmt::format("{}: left out {}, blank or repeating the header",
                                         table.files[file].name, counted(rows, "row"));
    request.layout.reads_labels ? log.info("{}", line)
                                : log.warn("{}, so the predictions lack those too", line);
  }
  parsed::warn_of_mistakes(ranks, log, table, /*for_training=*/!request.expected);
  return table;
}

std::unique_ptr<RowSource> open_parsed_source(const Communicator& ranks, Log& log,
                                              const Names& paths,
                                              const parsed::ReadRequest& request) {
  std::unique_ptr<RowSource> source =
      parsed::as_source(ranks, log, read_table(ranks, log, paths, request), request);
  malloc_trim(0);  // The plan counts on having the memory that parsing took.
  return source;
}

}  // namespace pando
