// Writes and reads one checkpoint file. docs/checkpoints.md describes the format.
#pragma once

#include <fstream>
#include <map>

#include "data/cuts.hpp"
#include "data/fingerprint.hpp"
#include "train/fit_state.hpp"

namespace pando {

constexpr uint64_t checkpoint_format = 2;

// A checkpoint is written in a temporary folder whose name starts with this.
constexpr std::string_view partial_checkpoint_stem = ".partial-checkpoint-";

// Returns that prefix, followed by the name of this host.
inline std::string own_partial_stem() {
  return fmt::format("{}{}@", partial_checkpoint_stem, host_name());
}

// The setting that holds the version of the rules by which tables are read. A run that used the
// first version has no such setting.
constexpr const char* reading_setting = "reading";

// The setting that a run has if the hash of its features is hash_cells, and not hash_rows.
constexpr const char* cell_hash_setting = "feature-hash";

// Everything that decides a run's model, apart from the number of rounds.
struct RunIdentity {
  std::map<std::string, std::string> settings;
  DataFingerprint training;
  DataFingerprint validation;

  [[nodiscard]] bool has_earlier_reading() const { return !settings.contains(reading_setting); }
  [[nodiscard]] bool hashes_cells() const { return settings.contains(cell_hash_setting); }
};

// This is collective. Each rank writes its own margins.
void write_checkpoint(const Context& context, const std::string& path, const RunIdentity& identity,
                      const Cuts& cuts, const FitState& state);

// Thrown for a checkpoint whose contents are not what was written.
class DamagedCheckpoint : public SharedError {
 public:
  explicit DamagedCheckpoint(const std::string& message) : SharedError(Status::fault, message) {}
};

// The constructor and `take_state` are collective.
class CheckpointFile {
 public:
  // Verifies the whole file. It stays open, so that another file cannot replace it between this
  // check and `take_state`.
  CheckpointFile(const Communicator& ranks, std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const RunIdentity& identity() const { return identity_; }
  [[nodiscard]] const FeatureEdges& edges() const { return edges_; }
  [[nodiscard]] int32_t rounds() const { return rounds_; }

  // Reads the margins for the shards that `margins` names, which need not be those that wrote the
  // file. The record is moved into the result, so call this only once.
  FitState take_state(Backend& backend, FitMargins margins);

 private:
  void read(int64_t offset, std::span<std::byte> bytes);
  // Reads the margins at `positions`, and returns their hash. `take` receives each block, and the
  // block's offset from the first of the positions.
  uint64_t read_margins(RowRange positions,
                        const std::function<void(std::span<const float>, int64_t)>& take);
  void require_margin_sum(uint64_t own) const;

  const Communicator& ranks_;
  std::string path_;
  std::ifstream file_;
  int64_t margins_offset_ = 0;
  uint64_t margin_sum_ = 0;
  RunIdentity identity_;
  FeatureEdges edges_;
  FitRecord record_;
  int32_t rounds_ = 0;
};

}  // namespace pando
