#include "data/binned_matrix.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pando {
namespace {

// Returns the room that a streamed page needs for its SparseCells. It keeps the next page aligned.
int64_t entry_room(std::span<const int64_t> streamed_entries, int32_t page_rows) {
  if (streamed_entries.empty()) return 0;
  constexpr int64_t unit = 256;
  const int64_t words = SparseCells::head_words(page_rows) + std::ranges::max(streamed_entries);
  return divide_up<int64_t>(words * int64_t{sizeof(uint32_t)}, unit) * unit;
}

}  // namespace

BinnedMatrix::BinnedMatrix(Backend& backend, int64_t rows, int32_t features, const PagePlan& plan,
                           const std::string& scratch, std::span<const int64_t> page_entries)
    : backend_(&backend) {
  Page page{.features = features, .group_shift = backend.group_shift(), .aligned = plan.aligned};
  const auto pages_of = [&](int64_t count) { return divide_up<int64_t>(count, plan.page_rows); };
  const size_t resident = pages_of(plan.resident_rows);
  const int64_t row_bytes = page.padded_features();
  const int64_t room =
      entry_room(page_entries.subspan(lesser(resident, page_entries.size())), plan.page_rows);
  const auto streamed_bytes = [&](int64_t count) {
    return count * row_bytes + pages_of(count) * room;
  };
  const int64_t page_bytes = streamed_bytes(plan.page_rows);
  if (const int64_t disk_rows = rows - plan.resident_rows - plan.held_rows; disk_rows > 0) {
    file_ = std::make_unique<ScratchFile>(scratch, streamed_bytes(disk_rows));
    if (!backend.footprint().on_host) relay_ = {backend, size_t{2} * page_bytes, Memory::staging};
  }
  groups_ = Buffer<uint8_t>(backend, plan.resident_rows * row_bytes);
  columns_ = Buffer<uint8_t>(backend, plan.column_copy ? rows * features : 0);
  window_ = Buffer<uint8_t>(backend, plan.window_pages * page_bytes);

  for (; page.first_row < rows; page.first_row += plan.page_rows) {
    page.rows = static_cast<int32_t>(lesser<int64_t>(plan.page_rows, rows - page.first_row));
    page.groups = pages_.size() < resident ? groups_.data() + page.first_row * row_bytes
                                           : window_.data() + (pages_.size() - resident) %
                                                                  plan.window_pages * page_bytes;
    if (plan.column_copy) page.columns = columns_.data() + page.first_row * features;
    pages_.push_back(page);
  }
  place_entries(page_entries, resident);
  held_.resize(resident);
  // Drivers may refuse to pin a great deal in one piece.
  const int64_t slab_bytes = std::max<int64_t>((int64_t{1} << 30) / page_bytes, 1) * page_bytes;
  for (int64_t left = streamed_bytes(plan.held_rows); left > 0; left -= slab_bytes) {
    const Buffer<uint8_t>& slab =
        slabs_.emplace_back(backend, lesser(left, slab_bytes), Memory::staging);
    for (size_t first = 0; first < slab.size(); first += page_bytes)
      held_.push_back(slab.data() + first);
  }
  set_ = {.pages = pages_,
          .resident = resident,
          .on_disk = held_.size(),
          .window = static_cast<size_t>(plan.window_pages),
          .held = held_,
          .file = file_.get(),
          .relay = relay_.data(),
          .page_stride = static_cast<size_t>(page_bytes),
          .sparse_bytes = sparse_bytes_};
}

void BinnedMatrix::place_entries(std::span<const int64_t> page_entries, size_t resident) {
  if (page_entries.empty()) return;
  std::vector<int64_t> starts{0};
  for (size_t index = 0; index < resident; ++index)
    starts.push_back(starts.back() + SparseCells::head_words(pages_[index].rows) +
                     page_entries[index]);
  entries_ = Buffer<uint32_t>(*backend_, starts.back());
  for (size_t index = 0; index < page_entries.size(); ++index) {
    Page& page = pages_[index];
    if (page_entries[index] > UINT32_MAX)
      refuse("{} consecutive rows have over 2^32 stored cells, which is the limit", page.rows);
    const int64_t head = SparseCells::head_words(page.rows);
    uint8_t* after_groups = page.groups + int64_t{page.rows} * page.padded_features();
    uint32_t* words = index < resident ? entries_.data() + starts[index]
                                       : reinterpret_cast<uint32_t*>(after_groups);
    page.sparse = {words, words + int64_t{SparseCells::filter_words} * page.rows, words + head};
    sparse_bytes_.push_back(head * sizeof(uint32_t));
  }
}

// Appends to a page those of the block's rows that belong to it.
void BinnedMatrix::add_entries(size_t index, const EntryBlock& block, int64_t first_row) {
  const Page& page = pages_[index];
  const auto begin = greater<int64_t>(page.first_row - first_row, 0);
  const int64_t end = lesser(page.first_row + page.rows - first_row, std::ssize(block.ends));
  const int64_t first = begin == 0 ? 0 : block.ends[begin - 1];
  const size_t before =
      sparse_bytes_[index] / sizeof(uint32_t) - SparseCells::head_words(page.rows);
  std::vector<uint32_t> starts{static_cast<uint32_t>(before)};
  for (int64_t row = begin; row < end; ++row) starts.push_back(before + block.ends[row] - first);
  const auto entries =
      std::as_bytes(std::span(block.entries).subspan(first, block.ends[end - 1] - first));
  const int64_t page_row = first_row + begin - page.first_row;
  for (int64_t word = 0; word < SparseCells::filter_words; ++word) {
    const uint32_t* bits = &block.filters[word * block.ends.size()];
    backend_->upload(std::as_bytes(std::span(bits + begin, bits + end)),
                     page.sparse.filters + word * page.rows + page_row);
  }
  backend_->upload(std::as_bytes(std::span(starts)), page.sparse.starts + page_row);
  backend_->upload(entries, page.sparse.entries + before);
  sparse_bytes_[index] += entries.size();
}

// A page that is not resident is binned in its place in the window, and stored once it is full.
void BinnedMatrix::fill(RowBlock block, int64_t first_row, const float* edges,
                        const std::function<void()>& meanwhile, const EntryBlock& entries) {
  const std::function<void()> nothing = [] {};
  const int64_t end = first_row + block.rows;
  for (int64_t row = first_row; row < end;) {
    const size_t index = row / pages_.front().rows;
    const size_t count = index < set_.resident ? set_.resident - index : 1;
    const std::span<const Page> pages = set_.pages.subspan(index, count);
    const int64_t full = pages.back().first_row + pages.back().rows;
    const int64_t rows = lesser(end, full) - row;
    backend_->bin(
        {block.values + (row - first_row) * block.features, rows, block.features, block.memory},
        row, edges, pages, row == first_row ? meanwhile : nothing);
    row += rows;
    for (size_t page = index; page < index + count && pages_[page].first_row < row; ++page) {
      if (!entries.ends.empty()) add_entries(page, entries, first_row);
    }
    if (index >= set_.resident && row == full) store(index);
  }
}

void BinnedMatrix::store(size_t index) {
  const size_t bytes = set_.bytes_of(index);
  const uint8_t* bins = pages_[index].groups;
  if (uint8_t* host = index < set_.on_disk ? set_.held[index] : set_.relay) {
    backend_->download(bins, std::as_writable_bytes(std::span(host, bytes)));
    bins = host;
  }
  if (index >= set_.on_disk) file_->write(set_.offset_of(index), bins, bytes);
}

}  // namespace pando
