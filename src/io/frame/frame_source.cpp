// A frame goes through the same parsing as a Parquet file, so that the two give the same types,
// derived features and model. But its features' numbers are not stored. They are narrowed from the
// frame again, a block at a time, in each pass that needs them.
#include "io/frame/frame_source.hpp"

#include <numeric>

#include "comm/packed.hpp"
#include "core/parallel.hpp"
#include "io/frame/frame_columns.hpp"
#include "io/parsed/parsed_source.hpp"
#include "io/parsed/table_review.hpp"

namespace pando {
namespace {

// A chunk has about so many cells, and a piece that is only narrowed stays in the cache.
constexpr int64_t chunk_cells = int64_t{1} << 18;
constexpr int64_t piece_cells = int64_t{1} << 15;
constexpr int64_t least_piece_rows = 64;

// What it takes to turn a frame's rows into chunks. It lives as long as any source of the frame.
class FrameReader {
 public:
  // Collective. `request` is changed to name the arrays that lie beside the frame.
  FrameReader(const Communicator& ranks, Log& log, const Frame& frame, const MemoryTable& beside,
              parsed::ReadRequest& request, parsed::ParsedTable& table)
      : columns_(frame, with_shared_label_kind(ranks, beside), request.layout),
        request_{request.layout},
        store_(table.store),
        file_(ranks.rank()) {
    const parsed::InputColumns input = agree_on_columns(ranks, columns_, table.name);
    ranks.together([&] {
      plan_ = table.plan = parsed::plan_table(log, table.name, input, request);
      places_ = parsed::find_places(
          plan_, parsed::name_columns(table.name, input, request.layout.text.names));
    });
  }

  // Parses all of this rank's rows, a few chunks for each thread at a time.
  [[nodiscard]] parsed::TablePart parse() const {
    const Frame& frame = columns_.frame();
    const std::vector<RowRange> pieces =
        frame.pieces({0, frame.rows()}, rows_of(chunk_cells, plan_));
    const parsed::FileReading reading = reading_of(plan_, places_);
    const size_t step = size_t{4} * host_threads();
    parsed::TablePart all;
    for (size_t first = 0; first < pieces.size() && !all.fault; first += step) {
      if (request_.layout.before_reading) request_.layout.before_reading();
      std::vector<parsed::TablePart> parts(std::min(step, pieces.size() - first));
      parallel_for(host_threads(), std::ssize(parts),
                   [&](int64_t task) { parts[task] = parse_chunk(pieces[first + task], reading); });
      for (parsed::TablePart& part : parts) all.append(std::move(part));
      parsed::require_few_names(plan_, all.summary);
    }
    return all;
  }

  // Writes all the features of some rows, row-major. Only those in `numeric` get their numbers.
  void read_features(RowRange rows, const std::vector<int32_t>& numeric, float* values) const {
    narrow(rows, reading_of(plan_, places_), numeric, values);
  }

  void read_feature(RowRange rows, int32_t column, float* values) const {
    parsed::TablePlan alone;
    alone.columns = {plan_.columns[column]};
    alone.features = 1;
    narrow(rows, reading_of(alone, {places_[column]}), {0}, values);
  }

 private:
  static int64_t rows_of(int64_t cells, const parsed::TablePlan& plan) {
    return std::max(cells / plan.size(), least_piece_rows);
  }

  [[nodiscard]] parsed::FileReading reading_of(const parsed::TablePlan& plan,
                                               std::vector<int32_t> places) const {
    return {plan,
            request_,
            *store_,
            file_,
            std::move(places),
            {.missing = parsed::missing_words(request_.layout.missing), .usual_missing = false},
            /*typed=*/true,
            /*stores_features=*/false};
  }

  [[nodiscard]] parsed::TablePart parse_chunk(RowRange piece,
                                              const parsed::FileReading& reading) const {
    std::vector<int32_t> all(plan_.size());
    std::iota(all.begin(), all.end(), 0);
    parsed::ChunkBuilder builder(reading);
    int64_t row = 0;
    try {
      columns_.fill(piece, reading, all, builder, row);
      return builder.finish();
    } catch (const parsed::BadRow& bad) {
      return {.fault = {{Status::bad_input, parsed::Place{file_, piece.begin + row}, bad.what()}}};
    }
  }

  void narrow(RowRange rows, const parsed::FileReading& reading, const std::vector<int32_t>& stored,
              float* values) const {
    const std::vector<RowRange> pieces =
        columns_.frame().pieces(rows, rows_of(piece_cells, reading.plan));
    parallel_for(host_threads(), std::ssize(pieces), [&](int64_t task) {
      parsed::ChunkBuilder builder(reading);
      int64_t row = 0;
      columns_.fill(pieces[task], reading, stored, builder, row);
      std::ranges::copy(builder.finish_features(),
                        values + (pieces[task].begin - rows.begin) * reading.plan.features);
    });
  }

  FrameColumns columns_;
  parsed::ReadRequest request_;  // Without the expected features, which last only while opening.
  std::shared_ptr<parsed::ChunkStore> store_;
  int32_t file_;
  parsed::TablePlan plan_;
  std::vector<int32_t> places_;
};

// Makes a table whose types are settled read its features from the frame.
void read_features_through(const std::shared_ptr<const FrameReader>& reader,
                           parsed::ParsedTable& table) {
  std::vector<int32_t> numeric;
  for (int32_t column = 0; column < table.plan.features; ++column) {
    if (table.types[column] < parsed::ColumnType::text) numeric.push_back(column);
  }
  table.unstored_features = [reader, numeric, first = table.held.begin](
                                RowRange rows, std::optional<int32_t> column, float* values) {
    const RowRange own{rows.begin - first, rows.end - first};
    if (!column) return reader->read_features(own, numeric, values);
    if (std::ranges::binary_search(numeric, *column))
      return reader->read_feature(own, *column, values);
    std::fill_n(values, rows.size(), NAN);
  };
}

// Collective. Each rank holds the rows of its own frame, which count as a file of their own.
parsed::ParsedTable parse_frame(const Communicator& ranks, Log& log, const Frame& frame,
                                const MemoryTable& beside, const std::string& name,
                                parsed::ReadRequest& request) {
  parsed::ParsedTable table;
  table.name = name;
  for (int rank = 0; rank < ranks.size(); ++rank)
    table.files.push_back(
        {ranks.size() > 1 ? fmt::format("{} of rank {}", name, rank) : name, false});
  table.store = std::make_shared<parsed::ChunkStore>(request.layout.scratch);
  const auto reader =
      std::make_shared<const FrameReader>(ranks, log, frame, beside, request, table);
  // While the types are being settled, only columns of text are read, and those have no numbers.
  table.unstored_features = [](RowRange rows, std::optional<int32_t> /*column*/, float* values) {
    std::fill_n(values, rows.size(), NAN);
  };
  parsed::TablePart part;
  ranks.together([&] { part = reader->parse(); });
  parsed::refuse_first_fault(ranks, part, table);
  parsed::settle_table(ranks, std::move(part), table);
  read_features_through(reader, table);
  if (request.expected) return table;
  for (const std::string& note : frame.notes()) log.warn("{}: {}", name, note);
  parsed::warn_of_mistakes(ranks, log, table, /*for_training=*/true);
  return table;
}

// Collective, among the threads of one process. They all have the whole frame, so the first parses
// it for all, and they share its store.
parsed::ParsedTable parse_shared_frame(const Communicator& ranks, Log& log, const Frame& frame,
                                       const MemoryTable& beside, const std::string& name,
                                       parsed::ReadRequest& request) {
  parsed::ParsedTable parsed;
  ranks.on_first([&] { parsed = parse_frame(Communicator(), log, frame, beside, name, request); });
  std::vector<const parsed::ParsedTable*> first{&parsed};
  ranks.broadcast(first);
  parsed::ParsedTable own;
  ranks.together([&] { own = *first.front(); });
  return own;
}

}  // namespace

TableOpener frame_opener(const Frame& frame, const MemoryTable& beside, std::string name,
                         Holding holding) {
  return [&frame, &beside, name = std::move(name), holding](
             const Communicator& ranks, Log& log, const DataLayout& layout,
             const std::optional<ExpectedFeatures>& expected) {
    ranks.together([&] {
      if (beside.offsets.columns > 0 && !layout.offset)
        refuse("{} has base margins, but the training data has none", name);
    });
    const bool is_shared = holding == Holding::whole_table && ranks.size() > 1;
    parsed::ReadRequest request{layout, expected};
    parsed::ParsedTable table = is_shared
                                    ? parse_shared_frame(ranks, log, frame, beside, name, request)
                                    : parse_frame(ranks, log, frame, beside, name, request);
    std::vector<int64_t> marks;
    if (!is_shared && ranks.size() > 1) {
      marks = joined(ranks.gather_all(std::vector{table.held.begin}));
      marks.push_back(table.summary.rows);
    }
    return parsed::as_source_in_place(log, std::move(table), request, std::move(marks));
  };
}

}  // namespace pando
