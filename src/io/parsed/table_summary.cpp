#include "io/parsed/table_summary.hpp"

#include "comm/packed.hpp"

namespace pando::parsed {
namespace {

void append_names(NameSummary& summary, NameSummary later) {
  for (size_t kind = 0; kind < summary.kinds.size(); ++kind)
    summary.kinds.at(kind).add(later.kinds.at(kind));
  summary.totals.add(later.totals);
  summary.longest = std::max(summary.longest, later.longest);
  summary.is_incomplete = summary.is_incomplete || later.is_incomplete;
  if (summary.dictionary.names().empty()) {
    summary.dictionary = std::move(later.dictionary);
    return;
  }
  for (const std::string& name : later.dictionary.names()) summary.dictionary.add(name);
}

}  // namespace

void NumberSummary::add(const NumberSummary& other) {
  missing += other.missing;
  nonzero += other.nonzero;
  sum += other.sum;
  spelling |= other.spelling;
  rounded = rounded || other.rounded;
  has_remainders = has_remainders || other.has_remainders;
  lowest_large = std::min(lowest_large, other.lowest_large);
  highest_large = std::max(highest_large, other.highest_large);
}

void Sighting::add(const Sighting& later) {
  cells == 0 ? void(*this = later) : void(cells += later.cells);
}

// One name past the limit is kept, to show that it was passed.
void Dictionary::add(std::string_view name) {
  while (index_.size() < std::ssize(names_)) index_.add(names_[index_.size()]);
  if (name.empty() || names_.size() > most_categories || index_.add(name) < std::ssize(names_))
    return;
  names_.emplace_back(name);
  bytes_ += name.size() + 80;
}

void TableSummary::append(TableSummary later) {
  rows += later.rows;
  for (const auto& [file, count] : later.file_rows) file_rows[file] += count;
  for (const auto& [file, count] : later.skipped_rows) skipped_rows[file] += count;
  numbers.resize(std::max(numbers.size(), later.numbers.size()));
  for (size_t column = 0; const NumberSummary& more : later.numbers) numbers[column++].add(more);
  for (auto& [column, more] : later.names) append_names(names[column], std::move(more));
  sparse_width = std::max(sparse_width, later.sparse_width);
  sparse_cells += later.sparse_cells;
  if (later.rows == 0) return;
  last_row = std::move(later.last_row);
  last_place = later.last_place;
}

void TableSummary::shift_lines(int32_t file, int64_t lines) {
  const auto shift = [&](Place& place) { place.line += place.file == file ? lines : 0; };
  shift(last_place);
  for (auto& [column, summary] : names) {
    for (Sighting& kind : summary.kinds) shift(kind.place);
    shift(summary.totals.place);
  }
}

void TablePart::append(TablePart later) {
  if (fault) return;
  std::ranges::move(later.chunks, std::back_inserter(chunks));
  summary.append(std::move(later.summary));
  fault = std::move(later.fault);
}

void TablePart::shift_lines(int32_t file, int64_t lines) {
  for (Chunk& chunk : chunks) chunk.first_line += chunk.file == file ? lines : 0;
  summary.shift_lines(file, lines);
  if (fault && fault->place && fault->place->file == file) fault->place->line += lines;
}

// The summaries are joined in pairs, then fours and so on, since each may list a million names.
TableSummary join_summaries(const Communicator& ranks, TableSummary own) {
  for (int distance = 1; distance < ranks.size(); distance *= 2) {
    const bool sends = ranks.rank() % (2 * distance) == distance;
    const std::string bytes = sends ? packed(own) : "";
    std::vector<size_t> sizes(ranks.size());
    if (sends) sizes[ranks.rank() - distance] = bytes.size();
    for (const std::vector<char>& got : ranks.exchange(bytes, sizes)) {
      if (!got.empty()) own.append(unpacked<TableSummary>({got.data(), got.size()}));
    }
  }
  broadcast_packed(ranks, own);
  return own;
}

}  // namespace pando::parsed
