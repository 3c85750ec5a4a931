#include "model/explainer.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "pando/backend/precondition.hpp"

namespace pando {
namespace {

// Appends the points of the Gauss-Legendre rule on [0, 1], which is exact for polynomials up to
// degree 2 * count - 1. Newton's method finds the roots, so the result does not depend on how the
// maths library rounds the first guess.
void append_rule(int32_t count, std::vector<QuadraturePoint>& points) {
  for (int32_t index = 0; index < count; ++index) {
    double x = std::cos(std::numbers::pi * (index + 0.75) / (count + 0.5));
    double slope = 0;
    for (int step = 0; step < 8; ++step) {
      double lower = 1;
      double legendre = x;
      for (int32_t n = 2; n <= count; ++n) {
        lower = std::exchange(legendre, ((2 * n - 1) * x * legendre - (n - 1) * lower) / n);
      }
      slope = count * (x * legendre - lower) / (x * x - 1);
      x -= legendre / slope;
    }
    points.push_back(
        {static_cast<float>((1 + x) / 2), static_cast<float>(1 / ((1 - x * x) * slope * slope))});
  }
}

struct TreeEdges {
  std::vector<ShapEdge> edges;
  int32_t depth = 0;
  int32_t most_features = 0;  // The most distinct features on the way to any one leaf.
  double mean = 0;
};

// Finds the nearest edge above this one that tests the same feature, if any, and records its level
// and the product of that feature's shares of cover down to there.
void link_to_earlier(ShapEdge& edge, std::span<const ShapEdge> edges) {
  for (int32_t index = edge.above; index >= 0; index = edges[index].above) {
    const ShapEdge& earlier = edges[index];
    if (earlier.test.probe / 2 != edge.test.probe / 2) continue;
    edge.earlier_level = earlier.level;
    edge.earlier_share = earlier.earlier_share * earlier.share;
    return;
  }
}

TreeEdges edges_of(const Tree& tree) {
  struct Step {
    int32_t parent;
    int32_t child;
    int32_t above;
    int32_t features;
    double reach;
  };
  TreeEdges all;
  std::vector<Step> waiting;
  const auto arrive = [&](int32_t index, int32_t features, double reach) {
    const Node& node = tree.nodes[index];
    all.most_features = std::max(all.most_features, features);
    if (node.is_leaf()) all.mean += reach * node.value;
    for (int32_t side = 1; side >= 0 && !node.is_leaf(); --side) {
      waiting.push_back(
          {index, node.left + side, static_cast<int32_t>(all.edges.size()) - 1, features, reach});
    }
  };
  for (arrive(0, 0, 1); !waiting.empty();) {
    const Step step = waiting.back();
    waiting.pop_back();
    const Node& parent = tree.nodes[step.parent];
    const Node& child = tree.nodes[step.child];
    const float cover = tree.nodes[parent.left].cover + tree.nodes[parent.left + 1].cover;
    if (!(cover > 0) || child.cover < 0) {
      refuse(
          "`output` shap needs every node's sum_hessian, as does interactions, and the model has a "
          "split with none");
    }
    ShapEdge edge{.test = parent.flat(step.parent),
                  .child = static_cast<uint32_t>(step.child),
                  .level = step.above < 0 ? 1 : all.edges[step.above].level + 1,
                  .earlier_level = 0,
                  .above = step.above,
                  .next_level = 1,
                  .share = child.cover / cover,
                  .earlier_share = 1,
                  .value = child.is_leaf() ? child.value : 0};
    link_to_earlier(edge, all.edges);
    if (!all.edges.empty()) all.edges.back().next_level = edge.level;
    all.edges.push_back(edge);
    all.depth = std::max(all.depth, edge.level);
    arrive(step.child, step.features + (edge.earlier_level == 0 ? 1 : 0), step.reach * edge.share);
  }
  return all;
}

}  // namespace

Explainer::Explainer(Backend& backend, const Model& model, int64_t block_rows, bool with_pairs)
    : backend_(backend), means_(model.outputs()), extras_(model.schema.extras) {
  for (const float score : model.base_scores)
    base_margins_.push_back(base_margin(*model.objective, score));
  std::vector<ShapEdge> edges;
  std::vector<ShapTree> trees;
  std::vector<int32_t> lists;
  std::vector<QuadraturePoint> points;
  // Maps a number of points to where that quadrature rule starts in `points`.
  std::map<int32_t, int32_t> rules;
  int64_t walk_floats = 1;
  for (const Tree& tree : model.trees) {
    const TreeEdges own = edges_of(tree);
    means_[tree.output] += own.mean;
    const int32_t count = divide_up(own.most_features, 2);
    if (rules.try_emplace(count, points.size()).second) append_rule(count, points);
    trees.push_back({std::ssize(edges), std::ssize(lists), static_cast<int32_t>(own.edges.size()),
                     tree.output, count, rules[count]});
    edges.insert(edges.end(), own.edges.begin(), own.edges.end());
    lists.insert(lists.end(), tree.lists.begin(), tree.lists.end());
    walk_floats = std::max(walk_floats, ShapForest::floats_for(own.depth, count));
  }
  edges_ = {backend, edges};
  trees_ = {backend, trees};
  lists_ = {backend, lists};
  points_ = {backend, points};
  forest_ = {edges_.data(),
             trees_.data(),
             lists_.data(),
             points_.data(),
             static_cast<int32_t>(trees.size()),
             model.outputs(),
             walk_floats,
             with_pairs};
  shares_ = Buffer<float>(backend, block_rows * forest_.results(model.features));
}

std::vector<float> Explainer::values(RowBlock block, std::span<const float> offsets) {
  return by_column(block, find_shares(block, /*with_pairs=*/false), offsets);
}

std::vector<float> Explainer::interactions(RowBlock block, std::span<const float> offsets) {
  PANDO_EXPECT(forest_.with_pairs);
  const std::vector<float> shares = find_shares(block, /*with_pairs=*/true);
  const std::vector<float> totals = by_column(block, shares, offsets);
  const int64_t side = block.features - std::ssize(extras_) + 1;
  std::vector<float> matrices(totals.size() * side);
  for (int64_t index = 0; index < block.rows * forest_.outputs; ++index) {
    const int64_t first_pair = forest_.first_pair(index % forest_.outputs, block.features);
    const std::span<float> matrix = std::span(matrices).subspan(index * side * side, side * side);
    add_pairs(block, shares.data() + first_pair * block.rows + index / forest_.outputs, matrix);
    for (int64_t column = 0; column < side; ++column) {
      const std::span<float> own = matrix.subspan(column * side, side);
      own[column] = static_cast<float>(totals[index * side + column] -
                                       std::accumulate(own.begin(), own.end(), 0.0));
    }
  }
  return matrices;
}

// Returns what the back end finds for the block, in the back end's layout.
std::vector<float> Explainer::find_shares(RowBlock block, bool with_pairs) {
  ShapForest forest = forest_;
  forest.with_pairs = with_pairs;
  backend_.explain(forest, block, shares_.data());
  return shares_.download(backend_, block.rows * forest.results(block.features));
}

// Adds one row's joint effects, which lie a block's rows apart, to the cells of their columns. That
// of two features of one column belongs to the column's own cell, and so is left out.
void Explainer::add_pairs(RowBlock block, const float* pairs, std::span<float> matrix) const {
  const int64_t columns = block.features - std::ssize(extras_);
  const auto column_of = [&](int64_t feature) -> int64_t {
    return feature < columns ? feature : extras_[feature - columns].column;
  };
  for (int64_t feature = 0; feature < block.features; ++feature) {
    for (int64_t partner = 0; partner < feature; ++partner) {
      const int64_t first = column_of(feature);
      const int64_t second = column_of(partner);
      if (first == second) continue;
      const float half = pairs[pair_index(feature, partner) * block.rows] / 2;
      matrix[first * (columns + 1) + second] += half;
      matrix[second * (columns + 1) + first] += half;
    }
  }
}

std::vector<float> Explainer::by_column(RowBlock block, std::span<const float> shares,
                                        std::span<const float> offsets) const {
  const int64_t features = block.features;
  const int64_t columns = features - std::ssize(extras_);
  std::vector<float> values;
  values.reserve(block.rows * (columns + 1) * forest_.outputs);
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t output = 0; output < forest_.outputs; ++output) {
      const auto share_of = [&](int64_t feature) {
        return shares[(output * features + feature) * block.rows + row];
      };
      const size_t first = values.size();
      for (int64_t column = 0; column < columns; ++column) values.push_back(share_of(column));
      for (int64_t feature = columns; const ExtraFeature& derived : extras_)
        values[first + derived.column] += share_of(feature++);
      const double base =
          offsets.empty() ? base_margins_[output] : offsets[output * block.rows + row];
      values.push_back(static_cast<float>(base + means_[output]));
    }
  }
  return values;
}

}  // namespace pando
