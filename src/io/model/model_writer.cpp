#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.hpp"
#include "data/name_forms.hpp"
#include "io/file/output_file.hpp"
#include "io/model/derived_attribute.hpp"
#include "io/model/model_file.hpp"
#include "io/model/ubjson.hpp"
#include "model/loss_parameters.hpp"

namespace pando {
namespace {

constexpr int32_t no_parent = 2147483647;

// XGBoost needs a point or an exponent in every float, and misreads over 9 digits. The shortest
// scientific form satisfies both, and reads back exactly.
void append(std::string& text, float value) {
  std::array<char, 24> digits{};
  text.append(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific).ptr);
}

void append(std::string& text, int64_t value) { text += fmt::format_int(value).c_str(); }

std::string float_text(float value) {
  std::string text;
  append(text, value);
  return text;
}

// Appends `"name":[value_at(0),...],`.
template <class ValueAt>
void append_array(std::string& text, std::string_view name, int64_t count, ValueAt value_at) {
  text += fmt::format("\"{}\":[", name);
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0) text += ',';
    append(text, value_at(index));
  }
  text += "],";
}

void append_categories(std::string& text, const Tree& tree) {
  std::vector<int64_t> categories;
  std::vector<int64_t> nodes;
  std::vector<int64_t> starts;
  std::vector<int64_t> sizes;
  for (int64_t index = 0; index < std::ssize(tree.nodes); ++index) {
    const std::span<const int32_t> own = tree.categories_of(tree.nodes[index]);
    if (own.empty()) continue;
    nodes.push_back(index);
    starts.push_back(std::ssize(categories));
    sizes.push_back(std::ssize(own));
    categories.insert(categories.end(), own.begin(), own.end());
  }
  text += fmt::format(R"("categories":[{}],"categories_nodes":[{}],"categories_segments":[{}],)"
                      R"("categories_sizes":[{}],)",
                      fmt::join(categories, ","), fmt::join(nodes, ","), fmt::join(starts, ","),
                      fmt::join(sizes, ","));
}

// The arrays in which a tree with vector leaves differs from others, as XGBoost 3.2 has them. A
// leaf's right child is the place of its vector in leaf_weights. Earlier versions of XGBoost take
// the vector from base_weights, so it is there too.
void append_vectors(std::string& text, StoredTree trees) {
  const std::vector<Node>& nodes = trees.front().nodes;
  const int64_t outputs = std::ssize(trees);
  std::vector<int64_t> leaves;
  append_array(text, "right_children", std::ssize(nodes), [&](int64_t index) -> int64_t {
    if (!nodes[index].is_leaf()) return nodes[index].left + 1;
    leaves.push_back(index);
    return std::ssize(leaves) - 1;
  });
  append_array(text, "leaf_weights", std::ssize(leaves) * outputs, [&](int64_t place) {
    return trees[place % outputs].nodes[leaves[place / outputs]].value;
  });
  append_array(text, "base_weights", std::ssize(nodes) * outputs, [&](int64_t place) {
    const Node& node = trees[place % outputs].nodes[place / outputs];
    return node.is_leaf() ? node.value : node.weight;
  });
}

void append_tree(std::string& text, StoredTree trees, int64_t id, int32_t features) {
  const Tree& tree = trees.front();
  const bool has_vectors = trees.size() > 1;
  const std::vector<Node>& nodes = tree.nodes;
  const int64_t count = std::ssize(nodes);
  std::vector<int64_t> parents(count, has_vectors ? -1 : no_parent);
  for (int64_t index = 0; index < count; ++index) {
    if (!nodes[index].is_leaf())
      parents[nodes[index].left] = parents[nodes[index].left + 1] = index;
  }
  const auto floats = [&](std::string_view name, float Node::*member) {
    append_array(text, name, count, [&](int64_t index) { return nodes[index].*member; });
  };
  const auto integers = [&](std::string_view name, auto of_node) {
    append_array(text, name, count,
                 [&](int64_t index) -> int64_t { return of_node(nodes[index]); });
  };
  text += fmt::format(R"({{"id":{},)", id);
  integers("left_children", [](const Node& node) { return node.is_leaf() ? -1 : node.left; });
  if (has_vectors) {
    append_vectors(text, trees);
  } else {
    integers("right_children",
             [](const Node& node) { return node.is_leaf() ? -1 : node.left + 1; });
  }
  append_array(text, "parents", count, [&](int64_t index) { return parents[index]; });
  integers("split_indices", [](const Node& node) { return node.feature; });
  floats("split_conditions", &Node::value);
  integers("default_left", [](const Node& node) { return node.missing_left ? 1 : 0; });
  integers("split_type", [](const Node& node) { return node.list < 0 ? 0 : 1; });
  if (!has_vectors) floats("base_weights", &Node::weight);
  floats("loss_changes", &Node::gain);
  floats("sum_hessian", &Node::cover);
  append_categories(text, tree);
  text += fmt::format(R"("tree_param":{{"num_deleted":"0","num_feature":"{}","num_nodes":"{}",)"
                      R"("size_leaf_vector":"{}"}}}})",
                      features, count, trees.size());
}

// XGBoost stores its parameters as strings.
std::string stored_value(const LossParameter& parameter, const LossSettings& settings) {
  std::string text = parameter.shown(settings);
  visit_setting(parameter, settings, [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, float>) text = float_text(value);
    if constexpr (std::is_same_v<T, bool>) text = value ? "1" : "0";
    if constexpr (std::is_class_v<T>) text = '[' + text + ']';
  });
  return text;
}

std::string objective_block(const Model& model) {
  const LossSettings& settings = model.settings;
  const Loss loss = model.objective->loss;
  nlohmann::ordered_json block{{"name", model.objective->name}};
  // XGBoost also expects these general parameters among those of the objective.
  if (loss == Loss::softmax)
    block["softmax_multiclass_param"]["num_class"] = std::to_string(model.outputs());
  if (loss == Loss::poisson)
    block["poisson_regression_param"]["max_delta_step"] = float_text(settings.poisson_step);
  if (loss == Loss::squared_error || loss == Loss::logistic || loss == Loss::gamma)
    block["reg_loss_param"]["scale_pos_weight"] = float_text(settings.scale_pos_weight);
  // XGBoost 1.7 reads this block in place of the one that later versions have for ranking.
  if (loss == Loss::stored)
    block["lambda_rank_param"] = {{"fix_list_weight", "0"}, {"num_pairsample", "1"}};
  for (const LossParameter& parameter : loss_parameters()) {
    if (parameter.loss != loss) continue;
    block[std::string(parameter.block)][std::string(parameter.name)] =
        stored_value(parameter, settings);
  }
  return fmt::format(R"("objective":{},)", block.dump());
}

bool is_ascii(const std::string& name) {
  return std::ranges::all_of(name, [](unsigned char byte) { return byte < 128; });
}

// XGBoost 3.1 and 3.2 measure a data frame's categories in letters but cut them from bytes, and so
// match the wrong ones if any is not ASCII. Returns the first feature that has such a name.
std::optional<int32_t> feature_beyond_ascii(const Schema& schema) {
  for (const auto& [feature, names] : schema.categories) {
    if (!std::ranges::all_of(names, is_ascii)) return feature;
  }
  return {};
}

// The block by which XGBoost 3.1 and later match a data frame's categories by name. Each feature
// has its names' bytes with their offsets, and the order that sorts them.
std::string categories_block(const Model& model) {
  if (model.schema.categories.empty() || feature_beyond_ascii(model.schema)) return {};
  Names encodings(model.features, R"({"offsets":[],"values":[]})");
  std::vector<size_t> segments(model.features + 1);
  std::vector<size_t> sorted;
  for (const auto& [feature, list] : model.schema.categories) {
    const Names& names = list;
    if (names.empty()) continue;
    std::vector<size_t> offsets{0};
    std::vector<int> bytes;
    for (const std::string& name : names) {
      bytes.insert(bytes.end(), name.begin(), name.end());
      offsets.push_back(bytes.size());
    }
    encodings[feature] = fmt::format(R"({{"offsets":[{}],"values":[{}]}})", fmt::join(offsets, ","),
                                     fmt::join(bytes, ","));
    segments[feature + 1] = names.size();
    sorted.resize(sorted.size() + names.size());
    const std::span<size_t> order = std::span(sorted).last(names.size());
    std::iota(order.begin(), order.end(), size_t{0});
    std::ranges::stable_sort(order, [&](size_t a, size_t b) { return names[a] < names[b]; });
  }
  if (sorted.empty()) return {};
  std::partial_sum(segments.begin(), segments.end(), segments.begin());
  return fmt::format(R"("cats":{{"enc":[{}],"feature_segments":[{}],"sorted_idx":[{}]}},)",
                     fmt::join(encodings, ","), fmt::join(segments, ","), fmt::join(sorted, ","));
}

// XGBoost's parser refuses JSON's short escapes for a form feed and a backspace.
std::string with_long_escapes(std::string_view json) {
  std::string text;
  while (!json.empty()) {
    const std::string_view piece = json.substr(0, json.front() == '\\' ? 2 : 1);
    json.remove_prefix(piece.size());
    if (piece == "\\f" || piece == "\\b") {
      text += piece == "\\f" ? "\\u000c" : "\\u0008";
    } else {
      text += piece;
    }
  }
  return text;
}

// XGBoost keeps attributes only as strings, so lists of names are JSON within JSON.
std::string attributes_and_features(const Model& model) {
  using Json = nlohmann::ordered_json;
  const Schema& schema = model.schema;
  Json attributes(model.attributes);
  attributes["pando_format"] = schema.categories.empty() && schema.classes.empty() ? "1" : "2";
  const bool has_exact_large_classes =
      !schema.classes_may_be_rounded && std::ranges::any_of(schema.classes, is_large_number);
  if (schema.times_in_seconds || has_exact_large_classes) attributes["pando_format"] = "3";
  if (schema.times_in_seconds) attributes["pando_time_unit"] = "s";
  if (!schema.missing.empty()) attributes["pando_missing"] = Json(schema.missing).dump();
  if (!schema.shifted.empty()) {
    attributes["pando_format"] = "3";
    attributes["pando_derived"] = derived_features_text(schema);
  }
  if (!schema.statistics().empty()) {
    attributes["pando_format"] = "4";
    attributes["pando_statistics"] = statistics_text(schema);
  }
  if (!schema.classes.empty()) attributes["pando_classes"] = Json(schema.classes).dump();
  Names types(schema.categories.empty() ? 0 : model.features, "float");
  std::vector<Json> categories(types.size());
  for (const auto& [feature, names] : schema.categories) {
    types[feature] = "c";
    categories[feature] = names;
  }
  if (!types.empty()) attributes["pando_categories"] = Json(categories).dump();
  return fmt::format(R"("attributes":{},"feature_names":{},"feature_types":{},)", attributes.dump(),
                     Json(schema.features).dump(), Json(types).dump());
}

// All that comes before the first tree.
std::string head(const Model& model) {
  std::string text =
      R"({"version":[1,7,0],"learner":{)" + with_long_escapes(attributes_and_features(model));
  text += objective_block(model);
  text += fmt::format(R"("learner_model_param":{{"base_score":"{}","boost_from_average":"0",)"
                      R"("num_class":"{}","num_feature":"{}","num_target":"{}"}},)",
                      float_text(model.base_scores.front()),
                      model.objective->is_multiclass() ? model.outputs() : 0, model.features,
                      model.objective->is_multiclass() ? 1 : model.outputs());
  const std::vector<StoredTree> trees = stored_trees(model);
  text += fmt::format(R"("gradient_booster":{{"name":"gbtree","model":{{"gbtree_model_param":)"
                      R"({{"num_parallel_tree":"{}","num_trees":"{}"}},)",
                      model.parallel_trees, trees.size());
  text += categories_block(model);
  append_array(text, "iteration_indptr", model.rounds() + 1, [&](int64_t round) -> int64_t {
    const Tree* first = model.trees.data() + round * model.round_trees();
    return std::ranges::lower_bound(trees, first, {}, [](StoredTree tree) { return tree.data(); }) -
           trees.begin();
  });
  append_array(text, "tree_info", std::ssize(trees),
               [&](int64_t id) -> int64_t { return trees[id].front().output; });
  return text + R"("trees":[)";
}

// All that comes after the last tree.
constexpr const char* model_tail = "\n]}}}}\n";

}  // namespace

std::vector<std::string> xgboost_caveats(const Schema& schema) {
  const auto is_refused = [](unsigned char letter) {
    return letter == '[' || letter == ']' || letter == '<' ||
           (letter < ' ' && letter != '\t' && letter != '\n' && letter != '\r');
  };
  Names refused = schema.features;
  std::erase_if(refused,
                [&](const std::string& name) { return std::ranges::none_of(name, is_refused); });
  std::vector<std::string> caveats;
  if (!refused.empty()) {
    caveats.push_back(fmt::format(
        "XGBoost takes no data whose column names have [, ], < or control characters, as {} do; "
        "rename them, or in XGBoost set model.feature_names = None",
        quoted_list(refused, 3)));
  }
  if (const std::optional<int32_t> feature = feature_beyond_ascii(schema)) {
    caveats.push_back(fmt::format(
        "'{:.60}' has categories that are not ASCII, which XGBoost cannot match by name; to score "
        "in XGBoost, give every column the model's own list, from its attribute pando_categories",
        schema.feature_name(*feature)));
  }
  return caveats;
}

std::string model_text(const Model& model, int index, int count) {
  std::string text = index == 0 ? head(model) : "";
  const std::vector<StoredTree> trees = stored_trees(model);
  const RowRange share = equal_share(std::ssize(trees), index, count);
  for (int64_t id = share.begin; id < share.end; ++id) {
    text += id == 0 ? "\n" : ",\n";
    append_tree(text, trees[id], id, model.features);
  }
  if (index + 1 == count) text += model_tail;
  return text;
}

std::string text_without_trees(const Model& model) { return head(model) + model_tail; }

std::string tree_text(StoredTree tree, int64_t id, int32_t features) {
  std::string text;
  append_tree(text, tree, id, features);
  return text;
}

nlohmann::ordered_json importance_json(const Model& model) {
  nlohmann::ordered_json features = nlohmann::ordered_json::array();
  for (const Importance& use : feature_importance(model)) {
    features.push_back({{"feature", model.schema.feature_name(use.feature)},
                        {"total_gain", use.total_gain},
                        {"splits", use.splits}});
  }
  return features;
}

void require_same_model(const Communicator& ranks, const Model& model) {
  const auto hash = static_cast<int64_t>(fingerprint(model) >> 1);
  if (ranks.largest(hash) != -ranks.largest(-hash)) {
    throw SharedError(Status::fault,
                      "the ranks hold different models, so none was saved; check that all run "
                      "the same build of pando, on sound hardware");
  }
}

void write_model(const Communicator& ranks, const std::string& path, const Model& model) {
  require_same_model(ranks, model);
  const auto part_of = has_ubjson_name(path) ? model_ubjson : model_text;
  write_text(ranks, path, part_of(model, ranks.rank(), ranks.size()));
}

}  // namespace pando
