#include "data/survey.hpp"

#include <utility>

#include "core/text.hpp"
#include "data/fingerprint.hpp"

namespace pando {
namespace {

// Counts by code while the cells' names stay the same, and only then by name.
class Tally {
 public:
  void add(const Cells& cells, const uint8_t* counted) {
    if (cells.names != names_) {
      settle();
      names_ = cells.names;
      by_code_.assign(names_->size(), 0);
    }
    for (size_t row = 0; row < cells.codes.size(); ++row) {
      if (cells.codes[row] >= 0) by_code_[cells.codes[row]] += counted[row];
    }
  }

  [[nodiscard]] size_t names_so_far() const { return by_name_.size(); }

  NameMap<int64_t> finish() {
    settle();
    return std::move(by_name_);
  }

 private:
  void settle() {
    for (size_t code = 0; code < by_code_.size(); ++code) {
      if (by_code_[code] > 0 && !(*names_)[code].empty())
        by_name_[(*names_)[code]] += by_code_[code];
    }
  }

  std::shared_ptr<const Names> names_;
  std::vector<int64_t> by_code_;
  NameMap<int64_t> by_name_;
};

void append_count(std::string& packed, const std::string& name, int64_t count) {
  const std::array<int64_t, 2> head{count, std::ssize(name)};
  packed.append(reinterpret_cast<const char*>(head.data()), sizeof head).append(name);
}

void add_counts(std::string_view packed, NameCounts& counts) {
  while (!packed.empty()) {
    std::array<int64_t, 2> head{};
    std::memcpy(head.data(), packed.data(), sizeof head);
    counts[std::string(packed.substr(sizeof head, head[1]))] += head[0];
    packed.remove_prefix(sizeof head + head[1]);
  }
}

class Surveyor {
 public:
  Surveyor(const Context& context, RowSource& source, const SurveyRequest& request)
      : context_(context), ranks_(context.ranks), source_(source), request_(request) {
    for (const auto& [feature, names] : source.schema().categories) columns_.push_back(feature);
    if (request.labels && names_labels()) columns_.push_back(label_column);
    tallies_.resize(columns_.size());
  }

  Survey run() {
    const RowRange shard = source_.share(ranks_.rank(), ranks_.size());
    ranks_.together([&] {
      Progress progress(context_.log, "surveying", shard.size(), "rows");
      for (int64_t index = 0; index < shard.blocks(request_.block_rows); ++index) {
        const RowRange block = shard.block(index, request_.block_rows);
        add_block(block);
        progress.update(block.end - shard.begin);
      }
    });
    for (size_t place = 0; place < columns_.size(); ++place) {
      const int32_t column = columns_[place];
      (column == label_column ? found_.text_labels : found_.categories[column]) = merged(place);
    }
    found_.fractional_labels = ranks_.largest(found_.fractional_labels ? 1 : 0) > 0;
    std::vector<double> bounds{-found_.lowest_label, found_.highest_label};
    ranks_.maximum(bounds);
    found_.lowest_label = -bounds[0];
    found_.highest_label = bounds[1];
    const std::vector<float> own(found_.whole_labels.begin(), found_.whole_labels.end());
    for (const std::vector<float>& labels : ranks_.gather_all(own))
      found_.whole_labels.insert(labels.begin(), labels.end());
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool names_labels() const {
    return request_.labels_by_name || source_.label_traits().text;
  }

  void add_block(RowRange block) {
    std::vector<float> values(block.size(), 1);
    if (source_.has_weights()) source_.read_weights(block, values.data());
    std::vector<uint8_t> weighs(block.size());
    std::ranges::transform(values, weighs.begin(), [](float weight) { return weight > 0; });
    if (request_.labels && !names_labels()) {
      source_.read_labels(block, values.data());
      add_labels(values, weighs);
    }
    if (columns_.empty()) return;
    std::vector<uint8_t> trains = weighs;
    if (request_.holdout) {
      for (int64_t row = 0; const Part part : request_.holdout->parts_of(source_, block))
        trains[row++] &= part == Part::training ? 1 : 0;
    }
    source_.read_names(block, columns_, [&](size_t place, RowRange rows, const Cells& cells) {
      const std::vector<uint8_t>& counted = columns_[place] == label_column ? weighs : trains;
      tallies_[place].add(cells, &counted[rows.begin - block.begin]);
      require_few(place, tallies_[place].names_so_far());
    });
  }

  void add_labels(std::span<const float> labels, std::span<const uint8_t> weighs) {
    std::array<bool, bin_codes> small_seen{};  // Spares most labels the search of the set.
    for (size_t row = 0; row < labels.size(); ++row) {
      const float label = labels[row];
      if (weighs[row] == 0 || !std::isfinite(label)) continue;
      const auto small = static_cast<uint8_t>(clamped<float>(label, 0, bin_codes - 1));
      if (static_cast<float>(small) == label && std::exchange(small_seen[small], true)) continue;
      found_.lowest_label = std::min<double>(found_.lowest_label, label);
      found_.highest_label = std::max<double>(found_.highest_label, label);
      if (label != std::trunc(label)) {
        found_.fractional_labels = true;
      } else if (found_.whole_labels.size() <= most_classes) {
        found_.whole_labels.insert(label + 0.0F);
      }
    }
  }

  [[nodiscard]] std::string describe(size_t place) const {
    if (columns_[place] == label_column) return "the label";
    return fmt::format("the column '{:.60}'", source_.schema().feature_name(columns_[place]));
  }

  void require_few(size_t place, size_t names) const {
    const bool of_label = columns_[place] == label_column;
    const size_t most = of_label ? most_classes : most_categories;
    if (names <= most) return;
    refuse("{}: {} has over {} different values, which is the limit{}", source_.name(),
           describe(place), with_commas(static_cast<int64_t>(most)),
           of_label ? " for classes" : " for categories; leave it out with `drop`");
  }

  // Each name is summed on the rank that its hash picks, so none gets every rank's copy of all.
  NameCounts merged(size_t place) {
    std::vector<std::string> parts(ranks_.size());
    for (const auto& [name, count] : tallies_[place].finish()) {
      append_count(parts[hash_bytes(std::as_bytes(std::span(name))) % parts.size()], name, count);
    }
    std::string packed;
    std::vector<size_t> sizes;
    for (const std::string& part : parts) {
      packed += part;
      sizes.push_back(part.size());
    }
    NameCounts counts;
    for (const std::vector<char>& part : ranks_.exchange(packed, sizes))
      add_counts({part.data(), part.size()}, counts);
    const int64_t names = ranks_.summed(int64_t{std::ssize(counts)});
    ranks_.together([&] { require_few(place, names); });
    packed.clear();
    for (const auto& [name, count] : std::exchange(counts, {})) append_count(packed, name, count);
    for (const std::string& share : ranks_.gather_all(packed)) add_counts(share, counts);
    for (const auto& [name, count] : counts) {
      if (is_utf8(name)) continue;
      refuse_on_all("{}: {} has text that is not UTF-8; store it so", source_.name(),
                    describe(place));
    }
    return counts;
  }

  const Context& context_;
  const Communicator& ranks_;
  RowSource& source_;
  const SurveyRequest& request_;
  std::vector<int32_t> columns_;
  std::vector<Tally> tallies_;
  Survey found_;
};

}  // namespace

Survey survey(const Context& context, RowSource& source, const SurveyRequest& request) {
  return Surveyor(context, source, request).run();
}

std::map<std::string, int64_t> report_unseen(const Communicator& ranks, Log& log,
                                             RowSource& source) {
  std::map<std::string, int64_t> counts;
  auto column = source.schema().categories.begin();
  for (const Unseen& own : source.take_unseen()) {
    const std::string name = source.schema().feature_name(column++->first);
    const int64_t cells = ranks.summed(own.cells);
    if (cells == 0) continue;
    const Names examples = ranks.gather_all(own.example);
    log.warn(
        "{}: {} of '{:.60}' had a category not seen in training, such as '{:.60}', and "
        "counted as missing",
        source.name(), counted(cells, "value"), name,
        *std::ranges::find_if_not(examples, &std::string::empty));
    counts[name] = cells;
  }
  return counts;
}

}  // namespace pando
