#include "score/dependence.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.hpp"
#include "model/predictor.hpp"

namespace pando {
namespace {

constexpr size_t most_columns_shown = 6;
constexpr size_t most_values_shown = 10;
constexpr int32_t most_outputs_shown = 6;
constexpr int64_t most_sampled_rows = 512;
constexpr int64_t most_averaged_rows = 128;

// Returns the features of some evenly spaced rows, row-major.
std::vector<float> sample_features(const Communicator& ranks, RowSource& source) {
  const int64_t wanted = std::min(
      {most_sampled_rows, source.rows(), rows_per_block(int64_t{32} << 20, source.features())});
  const RowRange shard = source.share(ranks.rank(), ranks.size());
  std::vector<float> own;
  ranks.together([&] {
    for (int64_t index = 0; index < wanted; ++index) {
      const int64_t row = (2 * index + 1) * source.rows() / (2 * wanted);
      if (row < shard.begin || row >= shard.end) continue;
      own.resize(own.size() + source.features());
      source.read_features({row, row + 1}, &own[own.size() - source.features()]);
    }
  });
  return joined(ranks.gather_all(own));
}

// Returns rows of the sample whose values of the column are to be shown: those of its commonest
// categories, or those at evenly spaced quantiles of its numbers.
std::vector<size_t> choose_donors(std::span<const float> sample, const Model& model,
                                  int32_t column) {
  std::map<float, std::pair<size_t, size_t>> seen;  // The first row of each value, and its count.
  size_t present = 0;
  for (size_t row = 0; row < sample.size() / model.features; ++row) {
    const float value = sample[row * model.features + column];
    if (!std::isfinite(value)) continue;
    ++seen.try_emplace(value, row, 0).first->second.second;
    ++present;
  }
  std::vector<std::pair<size_t, size_t>> values;
  values.reserve(seen.size());
  for (const auto& [value, use] : seen) values.push_back(use);
  const bool has_categories = model.schema.categories.contains(column);
  if (has_categories)
    std::ranges::stable_sort(values, std::greater{}, &std::pair<size_t, size_t>::second);
  const bool takes_first = has_categories || values.size() <= most_values_shown;
  std::vector<size_t> donors;
  for (size_t passed = 0, quantile = 0; const auto& [row, count] : values) {
    passed += count;
    const size_t before = quantile;
    while ((2 * quantile + 1) * present < 2 * most_values_shown * passed) ++quantile;
    if ((takes_first || quantile > before) && donors.size() < most_values_shown)
      donors.push_back(row);
  }
  return donors;
}

// Gives every row the donor's value of the column, and the features that follow from that value.
void set_column(std::span<float> rows, const Model& model, int32_t column, const float* donor) {
  for (size_t first = 0; first < rows.size(); first += model.features) {
    rows[first + column] = donor[column];
    for (size_t feature = model.columns(); const ExtraFeature& extra : model.schema.extras) {
      if (extra.column == column)
        rows[first + feature] =
            extra.statistic ? extra.statistic->of(donor[column]) : donor[feature];
      ++feature;
    }
  }
}

void add_value(const Schema& schema, int32_t column, float value, nlohmann::ordered_json& entry) {
  if (const auto names = schema.categories.find(column); names != schema.categories.end())
    return entry["categories"].push_back(names->second.at(static_cast<size_t>(value)));
  const auto shift = schema.shifted.find(column);
  const bool is_shifted = shift != schema.shifted.end();
  entry["values"].push_back(value + (is_shifted ? shift->second.origin : 0));
  if (is_shifted && shift->second.is_time) entry["is_time"] = true;
}

// Appends the mean of each output's answers, which are row by row, to the list of that output.
void add_means(const Model& model, std::span<const float> answers, nlohmann::ordered_json& means) {
  const Names outputs = output_names(*model.objective, model.settings, model.schema);
  const size_t rows = answers.size() / model.outputs();
  for (int32_t output = 0; output < std::min(model.outputs(), most_outputs_shown); ++output) {
    double sum = 0;
    for (size_t row = 0; row < rows; ++row) sum += answers[row * model.outputs() + output];
    const std::string name = outputs.empty() ? std::to_string(output) : outputs[output];
    means[model.outputs() > 1 ? name : "prediction"].push_back(sum / static_cast<double>(rows));
  }
}

}  // namespace

nlohmann::ordered_json dependence_json(const Context& context, RowSource& source,
                                       const Model& model) {
  const std::vector<float> sample = sample_features(context.ranks, source);
  nlohmann::ordered_json all = nlohmann::ordered_json::array();
  context.ranks.on_first([&] {
    const int64_t sampled = std::ssize(sample) / model.features;
    const int64_t rows = std::min(sampled, most_averaged_rows);
    Predictor predictor(context.backend, model, rows);
    const Buffer<float> block(context.backend, rows * model.features, Memory::staging);
    std::vector<Importance> leading = feature_importance(model);
    leading.resize(std::min(leading.size(), most_columns_shown));
    for (const Importance& use : leading) {
      nlohmann::ordered_json entry{{"feature", model.schema.feature_name(use.feature)}};
      for (const size_t donor : choose_donors(sample, model, use.feature)) {
        for (int64_t row = 0; row < rows; ++row) {
          std::copy_n(&sample[row * sampled / rows * model.features], model.features,
                      block.data() + row * model.features);
        }
        const float* values = &sample[donor * model.features];
        set_column({block.data(), block.size()}, model, use.feature, values);
        const std::vector<float> answers = predictor.answers(
            predictor.margins({block.data(), rows, model.features}, {}, [] {}), Answer::value);
        add_value(model.schema, use.feature, values[use.feature], entry);
        add_means(model, answers, entry["means"]);
      }
      if (entry.contains("means")) all.push_back(std::move(entry));
    }
  });
  return all;
}

}  // namespace pando
