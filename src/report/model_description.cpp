#include "report/model_description.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "data/cells.hpp"
#include "io/model/model_file.hpp"
#include "io/results/named_output.hpp"

namespace pando {
namespace {

std::string describe_importance(const Model& model) {
  const std::vector<Importance> features = feature_importance(model);
  double all_gain = 0;
  for (const Importance& use : features) all_gain += use.total_gain;
  std::string text = fmt::format("\n{:<16}{:>8}{:>14}{:>14}{:>14}{:>10}\n", "feature", "share",
                                 "total gain", "mean gain", "mean cover", "splits");
  for (const Importance& use : features) {
    const auto splits = static_cast<double>(use.splits);
    text += fmt::format("{:<16}{:>7.1f}%{:>14.6g}{:>14.6g}{:>14.6g}{:>10}\n",
                        printable(model.schema.feature_name(use.feature)),
                        all_gain > 0 ? 100 * use.total_gain / all_gain : 0, use.total_gain,
                        use.total_gain / splits, use.total_cover / splits, use.splits);
  }
  return text;
}

// A line for each column that is not given to the trees as it is, and one for the missing markers.
std::string describe_reading(const Schema& schema) {
  std::string text;
  for (const auto& [column, shift] : schema.shifted) {
    std::vector<std::string_view> parts;
    for (const ExtraFeature& feature : schema.extras) {
      if (feature.column == column) parts.push_back(feature.name());
    }
    std::string made = "its value less " + number_name(shift.origin);
    if (!parts.empty()) made += ", and its low digits";
    if (shift.is_time) {
      const std::optional<int64_t> origin =
          as_instant(static_cast<int64_t>(std::clamp(shift.origin, -1e18, 1e18)), 1);
      made = fmt::format("the seconds since {}, and its {}",
                         origin ? time_name(*origin) : number_name(shift.origin),
                         fmt::join(parts, ", "));
    }
    text += fmt::format("derived from {}: {}\n", printable(schema.feature_name(column)), made);
  }
  std::map<int32_t, std::vector<std::string_view>> statistics;
  for (const ExtraFeature& feature : schema.statistics())
    statistics[feature.column].push_back(feature.name());
  for (const auto& [column, names] : statistics) {
    text += printable(fmt::format("derived from {}: the statistics {}", schema.feature_name(column),
                                  fmt::join(names, ", "))) +
            '\n';
  }
  if (!schema.missing.empty())
    text += fmt::format("read as missing: {}\n", printable(quoted_list(schema.missing, 30)));
  return text;
}

}  // namespace

std::string importance_csv(const Model& model) {
  std::vector<Importance> columns = feature_importance(model);
  std::vector<bool> is_used(model.columns());
  double all_gain = 0;
  for (const Importance& use : columns) {
    is_used[use.feature] = true;
    all_gain += use.total_gain;
  }
  for (int32_t column = 0; column < model.columns(); ++column) {
    if (!is_used[column]) columns.push_back({column});
  }
  std::string text = "feature,share,total_gain,mean_gain,total_cover,mean_cover,splits\n";
  for (const Importance& use : columns) {
    const auto splits = static_cast<double>(std::max<int64_t>(use.splits, 1));
    text +=
        fmt::format("{},{},{},{},{},{},{}\n", csv_cell(model.schema.feature_name(use.feature)),
                    all_gain > 0 ? use.total_gain / all_gain : 0, use.total_gain,
                    use.total_gain / splits, use.total_cover, use.total_cover / splits, use.splits);
  }
  return text;
}

std::string describe_model(const std::string& path) {
  if (char first = 0; std::filesystem::is_regular_file(path) && std::ifstream(path) >> first &&
                      first != '{' && first != '[' && first != '\xEF') {
    refuse(
        "{} is neither HDF5 nor a JSON model; pando convert reads CSV, LibSVM and Parquet, and "
        "says what they hold",
        path);
  }
  const Model model = read_model(Communicator(), path);
  int64_t leaves = 0;
  int32_t deepest = 0;
  for (const Tree& tree : model.trees) {
    if (tree.repeats_splits) continue;
    for_each_node(tree, [&](const Node& node, int32_t depth) {
      leaves += node.is_leaf() ? 1 : 0;
      deepest = std::max(deepest, depth);
    });
  }
  std::string text = fmt::format("{}: model\nobjective: {}\nfeatures: {}", printable(path),
                                 model.objective->name, model.features);
  text += model.columns() == model.features
              ? "\n"
              : fmt::format(", from {}\n", counted(model.columns(), "column"));
  text += model.objective->is_multiclass()
              ? fmt::format("classes: {}\n", model.outputs())
              : fmt::format("base score: {}\n", model.base_scores.front());
  if (model.outputs() > 1 && !model.objective->is_multiclass())
    text += fmt::format("outputs: {}\n", model.outputs());
  const Names& classes = model.schema.classes;
  if (!classes.empty()) {
    text += fmt::format("labels: {}{}\n", printable(quoted_list(classes, 30)),
                        model.objective->is_multiclass() ? "" : "; the last is positive");
  }
  for (const auto& [feature, names] : model.schema.categories) {
    text += printable(fmt::format("categories of {}: {}", model.schema.feature_name(feature),
                                  quoted_list(names, 4))) +
            '\n';
  }
  text += describe_reading(model.schema);
  text +=
      fmt::format("trees: {}, with {} and a depth of up to {}\n",
                  with_commas(model.distinct_trees()), counted(leaves, "leaf", "leaves"), deepest);
  if (model.has_vector_leaves())
    text += fmt::format("leaves: vectors of {} values\n", model.outputs());
  for (const auto& [name, value] : model.attributes) {
    text += printable(fmt::format("{}: {:.200}", name, value)) + '\n';
  }
  return text + describe_importance(model);
}

}  // namespace pando
