// Counts what would cost time on a GPU, by NVTX range, and writes the counts as JSON to the file
// that PANDO_EMULATOR_COUNTS names.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "emulator/internal.hpp"

namespace emulator {

const bool is_counting = std::getenv("PANDO_EMULATOR_COUNTS") != nullptr;

namespace {

constexpr size_t lanes = 32;

struct Ledger {
  std::map<std::string, Counts> by_range;
  std::vector<std::string> open_ranges{"none"};

  ~Ledger() {
    if (!is_counting) return;
    std::ofstream file(std::getenv("PANDO_EMULATOR_COUNTS"));
    for (char separator = '{'; const auto& [range, counts] : by_range) {
      file << separator << '"' << range << R"(": {"launches": )" << counts.launches
           << R"(, "waits": )" << counts.waits << R"(, "allocations": )" << counts.allocations
           << R"(, "bytes_copied": )" << counts.bytes_copied << R"(, "shared_atomics": )"
           << counts.shared_atomics << R"(, "bank_conflicts": )" << counts.bank_conflicts << '}';
      separator = ',';
    }
    file << "}\n";
  }
} ledger;

// The shared words that each thread of the running block has updated atomically, in order.
std::array<std::vector<uint32_t>, 1024> touched;

// Lanes that update the same bank take turns, even at the same address.
int64_t extra_turns(std::span<const std::vector<uint32_t>> warp, size_t step) {
  std::array<int64_t, lanes> by_bank{};
  for (const std::vector<uint32_t>& words : warp) {
    if (step < words.size()) ++by_bank[words[step] % lanes];
  }
  return std::ranges::max(by_bank) - 1;
}

}  // namespace

Counts& counts() { return ledger.by_range[ledger.open_ranges.back()]; }

void note_atomic(const void* place) {
  if (on_device(place, 1)) return;
  touched[threadIdx.x].push_back(reinterpret_cast<uintptr_t>(place) / sizeof(int));
}

// The nth atomic of each of a warp's lanes is taken to be one instruction.
void count_atomics_of_block(Counts& counts) {
  for (size_t first = 0; first < blockDim.x; first += lanes) {
    const auto warp = std::span(touched).subspan(first, lanes);
    size_t steps = 0;
    for (const std::vector<uint32_t>& words : warp) {
      steps = std::max(steps, words.size());
      counts.shared_atomics += std::ssize(words);
    }
    for (size_t step = 0; step < steps; ++step) counts.bank_conflicts += extra_turns(warp, step);
    for (std::vector<uint32_t>& words : warp) words.clear();
  }
}

}  // namespace emulator

// NOLINTBEGIN(readability-identifier-naming)
int nvtxRangePushA(const char* name) {
  emulator::ledger.open_ranges.emplace_back(name);
  return 0;
}

int nvtxRangePop() {
  if (emulator::ledger.open_ranges.size() == 1) emulator::die("no NVTX range is open");
  emulator::ledger.open_ranges.pop_back();
  return 0;
}
// NOLINTEND(readability-identifier-naming)
