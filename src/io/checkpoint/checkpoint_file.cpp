#include "io/checkpoint/checkpoint_file.hpp"

#include <bit>
#include <nlohmann/json.hpp>
#include <utility>

#include "comm/shared_file.hpp"
#include "core/text.hpp"
#include "io/checkpoint/identity_json.hpp"
#include "io/checkpoint/record_json.hpp"
#include "io/file/output_file.hpp"

namespace pando {

namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr int64_t block_values = int64_t{1} << 17;
constexpr int64_t value_bytes = sizeof(float);

// Every version of the format starts with this, so that a reader can tell a later version from a
// damaged file. The head (settings, cuts, trees and metrics, as CBOR) follows, and then the
// margins.
struct Preamble {
  std::array<char, 8> magic{'P', 'A', 'N', 'D', 'O', 'C', 'K', 'P'};
  uint64_t format = checkpoint_format;
  int64_t head_bytes = 0;
  uint64_t head_hash = 0;
  int64_t margin_count = 0;
  uint64_t margin_sum = 0;
  uint64_t own_hash = 0;

  [[nodiscard]] uint64_t hash() const {
    return hash_bytes(std::as_bytes(std::span(this, 1)).first(offsetof(Preamble, own_hash)));
  }
  [[nodiscard]] int64_t margins_offset() const { return int64_t{sizeof(Preamble)} + head_bytes; }
  [[nodiscard]] int64_t file_bytes() const { return margins_offset() + value_bytes * margin_count; }
};

std::vector<uint8_t> make_head(const RunIdentity& identity, const Cuts& cuts,
                               const FitRecord& record) {
  Json head = record_json(record);
  head.update({{"settings", identity.settings},
               {"training", identity.training},
               {"validation", identity.validation},
               {"edges", packed_json(cuts.edges.all())}});
  return Json::to_cbor(head);
}

// Format 1 pads each feature's edges to 256, and lists those of fine features apart.
FeatureEdges edges_in(const Json& head, uint64_t format) {
  const std::vector<float> stored = unpacked_json<float>(head.at("edges"));
  FeatureEdges edges;
  if (format > 1) {
    edges.add_features(stored);
    return edges;
  }
  std::map<int32_t, std::vector<float>> fine;
  for (const Json& item : head.value("fine_edges", Json::array()))
    fine[item.at(0)] = unpacked_json<float>(item.at(1));
  for (const int32_t bins : unpacked_json<int32_t>(head.at("bins"))) {
    const int32_t feature = edges.features();
    edges.add_features(fine.contains(feature)
                           ? fine[feature]
                           : std::span(stored).subspan(size_t{bin_codes} * feature, bins));
  }
  return edges;
}

// Calls visit(positions, values) for each contiguous range of the file's margins that this rank
// holds. There is one for each data set and output.
template <class Visit>
void for_each_stretch(const FitMargins& margins, int64_t outputs, Visit visit) {
  int64_t start = 0;
  for (const ShardMargins& set : margins) {
    for (int64_t output = 0; output < outputs; ++output, start += set.all_rows) {
      visit(RowRange{start + set.shard.begin, start + set.shard.end},
            set.values.data() + output * set.shard.size());
    }
  }
}

}  // namespace

void write_checkpoint(const Context& context, const std::string& path, const RunIdentity& identity,
                      const Cuts& cuts, const FitState& state) {
  const Communicator& ranks = context.ranks;
  const int64_t outputs = std::ssize(state.record.intercept.class_offsets);
  std::vector<uint8_t> head;
  ranks.on_first([&] { head = make_head(identity, cuts, state.record); });
  Preamble preamble{
      .head_bytes = ranks.largest(std::ssize(head)),
      .head_hash = hash_bytes(std::as_bytes(std::span(head))),
      .margin_count = outputs * (state.margins[0].all_rows + state.margins[1].all_rows)};

  OutputFile output(ranks, path, own_partial_stem());
  output.reserve(preamble.file_bytes());
  SharedFile file(ranks, output.temporary(), path, preamble.file_bytes());
  ranks.together([&] {
    std::vector<float> values;
    for_each_stretch(state.margins, outputs, [&](RowRange positions, const float* own) {
      for (int64_t index = 0; index < positions.blocks(block_values); ++index) {
        const RowRange block = positions.block(index, block_values);
        values.resize(block.size());
        const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
        context.backend.download(own + (block.begin - positions.begin), bytes);
        preamble.margin_sum += hash_values(values, block.begin);
        file.write_at(preamble.margins_offset() + value_bytes * block.begin, bytes);
      }
    });
  });
  preamble.margin_sum = ranks.summed_hash(preamble.margin_sum);
  preamble.own_hash = preamble.hash();
  ranks.on_first([&] {
    file.write_at(0, std::as_bytes(std::span(&preamble, 1)));
    file.write_at(sizeof(Preamble), std::as_bytes(std::span(head)));
  });
  file.close();
  output.commit();
}

CheckpointFile::CheckpointFile(const Communicator& ranks, std::string path)
    : ranks_(ranks), path_(std::move(path)) {
  Preamble preamble;
  std::vector<uint8_t> head;
  std::string damage;
  ranks.together([&] {
    file_.open(path_, std::ios::binary | std::ios::ate);
    if (!file_) refuse("cannot read {}: {}", path_, system_reason());
    const int64_t size = file_.tellg();
    if (size >= int64_t{sizeof(Preamble)}) read(0, std::as_writable_bytes(std::span(&preamble, 1)));
    if (preamble.own_hash != preamble.hash()) {
      damage = "its start is not a checkpoint's";
    } else if (preamble.format > checkpoint_format) {
      refuse("{} has format {}, from a newer pando; resume with that one", path_, preamble.format);
    } else if (size != preamble.file_bytes()) {
      damage = fmt::format("it has {} bytes of {}", with_commas(size),
                           with_commas(preamble.file_bytes()));
    } else if (ranks.is_first()) {
      head.resize(preamble.head_bytes);
      read(sizeof(Preamble), std::as_writable_bytes(std::span(head)));
      if (hash_bytes(std::as_bytes(std::span(head))) != preamble.head_hash) {
        damage = "its trees or settings fail their checksum";
      }
    }
  });
  for (const std::string& found : ranks.gather_all(damage)) {
    if (!found.empty()) throw DamagedCheckpoint(fmt::format("{} is damaged: {}", path_, found));
  }
  margins_offset_ = preamble.margins_offset();
  margin_sum_ = preamble.margin_sum;
  ranks.broadcast(head);
  uint64_t sum = 0;
  ranks.together([&] {
    const Json json = Json::from_cbor(std::exchange(head, {}));
    identity_ = {json.at("settings"), json.at("training"), json.at("validation")};
    edges_ = edges_in(json, preamble.format);
    record_ = record_in(json);
    rounds_ = record_.rounds();
    sum = read_margins(equal_share(preamble.margin_count, ranks.rank(), ranks.size()),
                       [](std::span<const float>, int64_t) {});
  });
  require_margin_sum(sum);
}

FitState CheckpointFile::take_state(Backend& backend, FitMargins margins) {
  uint64_t sum = 0;
  ranks_.together([&] {
    for_each_stretch(
        margins, std::ssize(record_.intercept.class_offsets), [&](RowRange positions, float* own) {
          sum += read_margins(positions, [&](std::span<const float> block, int64_t at) {
            backend.upload(std::as_bytes(block), own + at);
          });
        });
  });
  require_margin_sum(sum);
  return {std::move(record_), std::move(margins)};
}

void CheckpointFile::read(int64_t offset, std::span<std::byte> bytes) {
  errno = EIO;
  if (!file_.seekg(offset).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    fail("cannot read {}: {}", path_, system_reason());
  }
}

uint64_t CheckpointFile::read_margins(
    RowRange positions, const std::function<void(std::span<const float>, int64_t)>& take) {
  uint64_t sum = 0;
  std::vector<float> values;
  for (int64_t index = 0; index < positions.blocks(block_values); ++index) {
    const RowRange block = positions.block(index, block_values);
    values.resize(block.size());
    read(margins_offset_ + value_bytes * block.begin, std::as_writable_bytes(std::span(values)));
    sum += hash_values(values, block.begin);
    take(values, block.begin - positions.begin);
  }
  return sum;
}

void CheckpointFile::require_margin_sum(uint64_t own) const {
  if (ranks_.summed_hash(own) == margin_sum_) return;
  throw DamagedCheckpoint(path_ + " is damaged: its margins fail their checksum");
}

}  // namespace pando
