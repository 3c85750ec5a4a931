#include <boost/algorithm/string.hpp>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/json_text.hpp"
#include "io/model/derived_attribute.hpp"
#include "io/model/model_file.hpp"
#include "io/model/ubjson.hpp"
#include "model/loss_parameters.hpp"

namespace pando {
namespace {

// Numbers are parsed straight to float32: going through float64 could round twice.
using ModelJson =
    nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

constexpr size_t largest_model = size_t{16} << 30;

// Both are thrown without the file's name, which parse_model adds.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

int32_t index_from(const ModelJson& number) {
  require(number.is_number_integer() && number >= 0 && number <= INT32_MAX,
          "an index is out of range");
  return number;
}

// XGBoost stores its parameters as strings. They are read without the process's locale.
template <class T>
T number_in(const std::string& text) {
  if (const std::optional<T> number = whole_text_as<T>(text)) return *number;
  throw std::runtime_error(fmt::format("'{:.40}' stands where a number should", text));
}

template <class T>
T parameter(const ModelJson& block, const char* name, const char* fallback) {
  return number_in<T>(block.value(name, fallback));
}

// Every node that the root leads to must be reached once, or a walk might never end.
void require_tree_shape(const Tree& tree, const ModelJson& rights, int32_t features) {
  std::vector<bool> reached(tree.nodes.size());
  for_each_node(tree, [&](const Node& node, int32_t /*depth*/) {
    const auto index = static_cast<size_t>(&node - tree.nodes.data());
    require(!reached[index], "a tree's node has two parents");
    reached[index] = true;
    if (node.is_leaf()) return;
    require(node.left < std::ssize(tree.nodes) - 1, "a child is out of range");
    require(node.feature < features, "a split's feature is out of range");
    if (rights.at(index) != node.left + 1) throw Unsupported("children that are not neighbours");
  });
}

void read_categories(const ModelJson& json, Tree& tree) {
  size_t listed = 0;
  for (size_t place = 0;
       const ModelJson& number : json.value("categories_nodes", ModelJson::array())) {
    const ModelJson& all = json.at("categories");
    const size_t start = index_from(json.at("categories_segments").at(place));
    std::vector<int32_t> own;
    for (size_t i = index_from(json.at("categories_sizes").at(place++)); i > 0; --i)
      own.push_back(index_from(all.at(start + i - 1)));
    listed += own.size();
    require(!own.empty() && listed <= all.size(), "a split's categories are out of range");
    std::ranges::sort(own);
    Node& node = tree.nodes.at(index_from(number));
    if (node.is_leaf()) continue;
    node.value = 0;
    tree.set_categories(node, own);
  }
  for (size_t index = 0; const ModelJson& type : json.value("split_type", ModelJson::array())) {
    const Node& node = tree.nodes.at(index++);
    require(node.is_leaf() || index_from(type) == (node.list < 0 ? 0 : 1),
            "a split's type does not match its categories");
  }
}

int32_t leaf_size(const ModelJson& json) {
  return std::max(1, parameter<int32_t>(json.at("tree_param"), "size_leaf_vector", "1"));
}

// A tree with vector leaves had no gains or covers before XGBoost 3.2, so there they are 0.
std::vector<float> node_statistics(const ModelJson& json, const char* name) {
  if (leaf_size(json) == 1 || json.contains(name)) return json.at(name);
  return std::vector<float>(json.at("left_children").size());
}

// If the leaves are vectors, this leaves their values to `split_by_output`.
Tree read_tree(const ModelJson& json, int32_t features) {
  const ModelJson& lefts = json.at("left_children");
  const ModelJson& indices = json.at("split_indices");
  const ModelJson& conditions = json.at("split_conditions");
  const ModelJson& defaults = json.at("default_left");
  const std::vector<float> gains = node_statistics(json, "loss_changes");
  const std::vector<float> covers = node_statistics(json, "sum_hessian");
  const ModelJson weights = json.value("base_weights", ModelJson::array());
  require(!lefts.empty(), "a tree has no nodes");
  Tree tree;
  for (size_t index = 0; index < lefts.size(); ++index) {
    Node& node = tree.nodes.emplace_back();
    node.value = conditions.at(index);
    node.cover = covers.at(index);
    if (index < weights.size()) node.weight = weights[index];
    if (lefts.at(index) == -1) continue;
    node.left = index_from(lefts.at(index));
    require(node.left != 0, "a tree's root is its own child");
    node.feature = index_from(indices.at(index));
    node.missing_left = defaults.at(index) == 1 || defaults.at(index) == true;
    node.gain = gains.at(index);
  }
  require_tree_shape(tree, json.at("right_children"), features);
  read_categories(json, tree);
  return tree;
}

// Turns a tree whose leaves are vectors into a tree for each output. From XGBoost 3.2 on, a leaf's
// right child is the place of its vector in leaf_weights. Before that, base_weights held it.
std::vector<Tree> split_by_output(const Tree& tree, const ModelJson& json, int32_t outputs) {
  require(leaf_size(json) == outputs, "size_leaf_vector is not the number of outputs");
  const bool is_listed = json.contains("leaf_weights");
  const ModelJson& values = json.at(is_listed ? "leaf_weights" : "base_weights");
  const ModelJson& weights = json.at("base_weights");
  // These also keep a small file from asking for a great deal of memory.
  require(values.size() >= (tree.nodes.size() + 1) / 2 * outputs, "some leaves are missing");
  require(tree.lists.size() * outputs <= size_t{1} << 28, "a tree lists too many categories");
  // A tree that was grown on a reduced gradient has weights for fewer outputs, which are no use.
  const bool has_weights = weights.size() >= tree.nodes.size() * outputs;
  std::vector<Tree> trees(outputs, tree);
  for (int32_t output = 0; Tree & own : trees) {
    for (size_t index = 0; index < own.nodes.size(); ++index) {
      Node& node = own.nodes[index];
      node.weight = has_weights ? weights[index * outputs + output].get<float>() : 0;
      if (!node.is_leaf()) continue;
      const size_t leaf = is_listed ? index_from(json.at("right_children").at(index)) : index;
      node.value = values.at(leaf * outputs + output);
    }
    own.repeats_splits = output > 0;
    own.output = output++;
  }
  return trees;
}

// One number, or a list in brackets.
std::vector<float> numbers_in(std::string text) {
  boost::trim_if(text, boost::is_any_of("[]()"));
  std::vector<float> numbers;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');)
    numbers.push_back(number_in<float>(boost::trim_copy(item)));
  return numbers;
}

template <class T>
void read_setting(const LossParameter& parameter, const std::string& text, T& setting) {
  if constexpr (std::is_enum_v<T>) {
    const auto choice = std::ranges::find(parameter.choices, text);
    if (choice == parameter.choices.end())
      throw std::runtime_error(fmt::format("{} is unknown", parameter.name));
    setting = static_cast<T>(choice - parameter.choices.begin());
  } else if constexpr (std::is_same_v<T, bool>) {
    setting = number_in<int>(text) != 0;
  } else if constexpr (std::is_arithmetic_v<T>) {
    setting = number_in<T>(text);
  } else {
    setting = numbers_in(text);
  }
}

LossSettings read_settings(const ModelJson& objective) {
  std::map<std::string, std::string> values;
  for (const ModelJson& block : objective) {
    if (block.is_object()) values.merge(block.get<decltype(values)>());
  }
  // XGBoost writes its default number of pairs as 2^32 - 1, and its other method counts other
  // pairs.
  const auto pairs = values.find("lambdarank_num_pair_per_sample");
  if (pairs != values.end() && (values["lambdarank_pair_method"] != "topk" ||
                                whole_text_as<int32_t>(pairs->second).value_or(0) <= 0))
    values.erase(pairs);

  LossSettings settings;
  if (values.contains("max_delta_step"))
    settings.poisson_step = number_in<float>(values["max_delta_step"]);
  for (const LossParameter& parameter : loss_parameters()) {
    const auto stored = values.find(std::string(parameter.name));
    if (stored == values.end()) continue;
    visit_setting(parameter, settings,
                  [&](auto& setting) { read_setting(parameter, stored->second, setting); });
  }
  return settings;
}

int32_t read_outputs(const ModelJson& shape, const Model& model) {
  const int32_t classes = std::max(1, parameter<int32_t>(shape, "num_class", "0"));
  const int32_t targets = std::max(1, parameter<int32_t>(shape, "num_target", "1"));
  const bool multiclass = model.objective->is_multiclass();
  require(classes <= (multiclass ? most_classes : 1), "num_class is out of range");
  require(targets <= (multiclass ? 1 : most_classes), "num_target is out of range");
  require(
      model.objective->loss != Loss::quantile || std::ssize(model.settings.quantiles) == targets,
      "quantile_alpha has the wrong length");
  return classes * targets;
}

// One number for all outputs or, from XGBoost 3.1 on, a list.
std::vector<float> read_base_scores(const std::string& text, int32_t outputs, Link link) {
  std::vector<float> scores = numbers_in(text);
  for (float& score : scores) {
    const bool needs_positive = link == Link::logistic || link == Link::exponential;
    require(std::isfinite(score) && (!needs_positive || score >= 0) &&
                (link != Link::logistic || score <= 1),
            "base_score is out of range");
    // XGBoost writes 0 or 1 if every label was that. It then clamps a probability as is done here,
    // and gives a count a margin of minus infinity.
    if (link == Link::logistic && (score == 0 || score == 1))
      score = std::clamp(score, 1e-6F, 1 - 1e-6F);
    if (link == Link::exponential && score == 0) score = least_normal_float;
  }
  if (scores.size() == 1) scores.assign(outputs, float{scores.front()});
  require(std::ssize(scores) == outputs, "base_score has the wrong length");
  return scores;
}

const ModelJson& tree_ensemble(const ModelJson& booster) {
  const std::string name = booster.at("name");
  if (name == "dart") return booster.at("gbtree").at("model");
  if (name != "gbtree") throw Unsupported(fmt::format("the {} booster", name));
  return booster.at("model");
}

// DART gives each tree a weight. XGBoost lists them in the booster or, from 3.4 on, beside the
// trees. They are multiplied into the leaves, so the rest of pando sees plain trees.
void read_trees(const ModelJson& booster, Model& model) {
  const ModelJson& ensemble = tree_ensemble(booster);
  const ModelJson& trees = ensemble.at("trees");
  const ModelJson& outputs = ensemble.at("tree_info");
  const std::vector<float> weights = (booster.contains("weight_drop") ? booster : ensemble)
                                         .value("weight_drop", std::vector<float>());
  require(trees.size() == outputs.size(), "some trees are missing");
  require(weights.empty() || weights.size() == trees.size(), "weight_drop has the wrong length");
  for (size_t index = 0; index < trees.size(); ++index) {
    const ModelJson& json = trees.at(index);
    Tree tree = read_tree(json, model.features);
    tree.output = index_from(outputs.at(index));
    require(tree.output < model.outputs(), "a tree's class is out of range");
    const size_t first = model.trees.size();
    if (leaf_size(json) > 1) {
      std::ranges::move(split_by_output(tree, json, model.outputs()),
                        std::back_inserter(model.trees));
    } else {
      model.trees.push_back(std::move(tree));
    }
    if (weights.empty()) continue;
    for (Tree& added : std::span(model.trees).subspan(first)) weigh_leaves(added, weights[index]);
  }
}

// XGBoost 3.1 and later record a data frame's categories: numbers, or text with its offsets.
// Empty if they cannot be trusted.
Names recorded_names(const ModelJson& record) {
  Names names;
  const ModelJson& values = record.at("values");
  if (!record.contains("offsets")) {
    for (const ModelJson& value : values) names.push_back(value.dump());
    return names;
  }
  const ModelJson& offsets = record.at("offsets");
  for (size_t name = 0; name + 1 < offsets.size(); ++name) {
    names.emplace_back();
    require(offsets[name] <= offsets[name + 1], "the categories' offsets are out of order");
    for (int32_t at = index_from(offsets[name]); at < index_from(offsets[name + 1]); ++at)
      names.back() += values.at(at).get<char>();
    // Its offsets may count letters rather than bytes, and then cut other text in the wrong places.
    if (std::ranges::any_of(names.back(), [](unsigned char byte) { return byte > 127; })) return {};
  }
  return names;
}

void read_schema(const ModelJson& learner, const ModelJson& ensemble, Model& model) {
  Schema& schema = model.schema;
  schema.features = learner.value("feature_names", Names());
  require(schema.features.empty() || std::ssize(schema.features) == model.features,
          "feature_names has the wrong length");
  schema.times_in_seconds = model.attributes.erase("pando_time_unit") > 0;
  if (const auto missing = model.attributes.extract("pando_missing"))
    schema.missing = ModelJson::parse(missing.mapped());
  if (const auto derived = model.attributes.extract("pando_derived"))
    read_derived_features(derived.mapped(), model.features, schema);
  if (const auto classes = model.attributes.extract("pando_classes")) {
    schema.classes = ModelJson::parse(classes.mapped());
    require(std::ssize(schema.classes) == std::max(model.outputs(), 2),
            "pando_classes has the wrong length");
  }
  if (const auto categories = model.attributes.extract("pando_categories")) {
    for (int32_t feature = 0; const ModelJson& names : ModelJson::parse(categories.mapped())) {
      if (!names.is_null()) schema.categories[feature] = names;
      ++feature;
    }
  } else if (ensemble.contains("cats")) {
    for (int32_t feature = 0; const ModelJson& record : ensemble.at("cats").at("enc")) {
      if (Names names = recorded_names(record); !names.empty())
        schema.categories[feature] = std::move(names);
      ++feature;
    }
  }
  for (int32_t feature = 0; const std::string& type : learner.value("feature_types", Names())) {
    if (type == "c" && !schema.categories.contains(feature))
      schema.unnamed_categories.insert(feature);
    ++feature;
  }
  require(schema.categories.empty() || schema.categories.rbegin()->first < model.features,
          "there are categories for more features than the model has");
  if (const auto statistics = model.attributes.extract("pando_statistics"))
    read_statistics(statistics.mapped(), model.features, schema);
}

Model read_learner(const ModelJson& learner) {
  Model model;
  model.attributes = learner.value("attributes", model.attributes);
  const auto format = model.attributes.extract("pando_format");
  if (format && number_in<int>(format.mapped()) > model_format) {
    throw Unsupported(fmt::format("format {}, from a newer pando", format.mapped()));
  }
  model.schema.classes_may_be_rounded = format && number_in<int>(format.mapped()) < 3;
  const ModelJson& ensemble = tree_ensemble(learner.at("gradient_booster"));
  const std::string objective = learner.at("objective").at("name");
  model.objective = find_objective(objective);
  if (model.objective == nullptr) throw Unsupported("the objective " + objective);

  const ModelJson& shape = learner.at("learner_model_param");
  model.features = parameter<int32_t>(shape, "num_feature", "0");
  require(model.features > 0 && model.features <= most_features, "num_feature is out of range");
  model.settings = read_settings(learner.at("objective"));
  if (format) {  // Each tree of XGBoost's own forests counts as a round.
    model.parallel_trees =
        parameter<int32_t>(ensemble.at("gbtree_model_param"), "num_parallel_tree", "1");
    require(model.parallel_trees > 0, "num_parallel_tree is out of range");
  }
  const int32_t outputs = read_outputs(shape, model);
  model.base_scores = read_base_scores(shape.at("base_score"), outputs, model.objective->link);
  read_schema(learner, ensemble, model);
  read_trees(learner.at("gradient_booster"), model);
  return model;
}

}  // namespace

std::string read_model_text(const std::string& path) {
  require_readable(path);
  std::string bytes;
  try {
    bytes = read_text(path, largest_model, starts_as_ubjson);
  } catch (const Error& error) {
    refuse(
        "{}, so it is not a JSON model, nor is it UBJSON; in XGBoost, save to a name that ends in "
        ".json or .ubj",
        error.what());
  }
  if (starts_as_ubjson(bytes)) return json_from_ubjson(bytes, path);
  return bytes;
}

Model parse_model(const std::string& text, const std::string& path) {
  try {
    // With finite stand-ins, the rest of the model can be read, and judged by name.
    const ModelJson json = ModelJson::parse(without_bare_words(text, "0.0", "3.4028235e38"));
    require(json.contains("learner"),
            "it has no \"learner\"; in XGBoost, use save_model and not dump_model");
    return read_learner(json.at("learner"));
  } catch (const Unsupported& feature) {
    refuse("{} uses {}, which pando cannot score", path, feature.what());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse("{} is not a valid XGBoost JSON model: {:.200}", path, error.what());
  }
}

Model read_model(const Communicator& ranks, const std::string& path) {
  std::string text;
  ranks.on_first([&] { text = read_model_text(path); });
  ranks.broadcast(text);
  Model model;
  ranks.together([&] { model = parse_model(text, path); });
  return model;
}

}  // namespace pando
