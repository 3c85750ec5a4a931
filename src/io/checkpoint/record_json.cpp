#include "io/checkpoint/record_json.hpp"

namespace pando {
namespace {

struct StoredNode {
  int32_t left;
  int32_t feature;
  int32_t missing_left;
  float value;
  float weight;
  float gain;
  float cover;
};

}  // namespace

nlohmann::json record_json(const FitRecord& record) {
  nlohmann::json head{{"base_score", record.intercept.base_score},
                      {"class_offsets", packed_json(record.intercept.class_offsets)}};
  for (const std::vector<double>& curve : record.curves)
    head["curves"].push_back(packed_json(curve));
  if (!record.start_values.empty()) head["start_values"] = packed_json(record.start_values);
  for (const Tree& tree : record.trees) {
    std::vector<StoredNode> nodes;
    std::vector<int32_t> starts;
    for (const Node& node : tree.nodes) {
      nodes.push_back({node.left, node.feature, node.missing_left ? 1 : 0, node.value, node.weight,
                       node.gain, node.cover});
      starts.push_back(node.list);
    }
    if (!tree.lists.empty()) {
      head["tree_lists"][std::to_string(head["trees"].size())] = {packed_json(starts),
                                                                  packed_json(tree.lists)};
    }
    if (tree.repeats_splits) head["repeating_trees"].push_back(head["trees"].size());
    head["trees"].push_back(packed_json(nodes));
    head["tree_outputs"].push_back(tree.output);
  }
  return head;
}

FitRecord record_in(const nlohmann::json& head) {
  FitRecord record{{head.at("base_score"), unpacked_json<float>(head.at("class_offsets"))}, {}, {}};
  for (const nlohmann::json& curve : head.at("curves"))
    record.curves.push_back(unpacked_json<double>(curve));
  if (head.contains("start_values"))
    record.start_values = unpacked_json<double>(head.at("start_values"));
  for (const nlohmann::json& nodes : head.at("trees")) {
    Tree tree{{}, head.at("tree_outputs").at(record.trees.size())};
    for (const StoredNode& node : unpacked_json<StoredNode>(nodes)) {
      tree.nodes.push_back({node.left, node.feature, node.value, node.missing_left != 0,
                            node.weight, node.gain, node.cover});
    }
    record.trees.push_back(std::move(tree));
  }
  for (const size_t index : head.value("repeating_trees", std::vector<size_t>()))
    record.trees.at(index).repeats_splits = true;
  for (const nlohmann::json lists = head.value("tree_lists", nlohmann::json::object());
       const auto& item : lists.items()) {
    Tree& tree = record.trees.at(std::stoul(item.key()));
    const std::vector<int32_t> starts = unpacked_json<int32_t>(item.value().at(0));
    for (size_t index = 0; Node & node : tree.nodes) node.list = starts.at(index++);
    tree.lists = unpacked_json<int32_t>(item.value().at(1));
  }
  return record;
}

std::vector<uint8_t> record_bytes(const FitRecord& record) {
  return nlohmann::json::to_cbor(record_json(record));
}

FitRecord record_from(const std::vector<uint8_t>& bytes) {
  return record_in(nlohmann::json::from_cbor(bytes));
}

}  // namespace pando
