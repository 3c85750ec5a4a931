// pando inspect: what a data file or a model holds.
#include <algorithm>
#include <cmath>

#include "app/commands.hpp"
#include "core/text.hpp"
#include "io/hdf5_input.hpp"
#include "io/hdf5_source.hpp"
#include "io/input_file.hpp"
#include "io/model_file.hpp"

namespace pando {
namespace {

constexpr int64_t rows_looked_at = 1'000'000;
constexpr size_t most_classes_shown = 20;

std::string describe_labels(RowSource& source) {
  std::vector<float> labels(std::min(source.rows(), rows_looked_at));
  source.read_labels({0, std::ssize(labels)}, labels.data());
  std::string text = std::ssize(labels) < source.rows()
                         ? fmt::format("labels of the first {}: ", counted(rows_looked_at, "row"))
                         : "labels: ";
  const size_t unusable = std::erase_if(labels, [](float label) { return !std::isfinite(label); });
  if (unusable > 0)
    text += fmt::format("{} not finite; ", with_commas(static_cast<int64_t>(unusable)));
  if (labels.empty()) return text + "no others\n";
  std::map<float, int64_t> counts;
  for (size_t row = 0; row < labels.size() && counts.size() <= most_classes_shown; ++row)
    ++counts[labels[row]];
  if (counts.size() > most_classes_shown) {
    const auto [lowest, highest] = std::ranges::minmax(labels);
    return text + fmt::format("from {} to {}\n", lowest, highest);
  }
  for (const auto& [label, count] : counts) {
    text += fmt::format("{} ({}){}", label, counted(count, "row"),
                        label == counts.rbegin()->first ? "\n" : ", ");
  }
  return text;
}

std::string describe_data(const std::string& path) {
  const hdf5::InputFile file(path);
  const std::vector<hdf5::DatasetListing> datasets = file.list();
  std::string text =
      fmt::format("{}: HDF5, {}\n", printable(path), counted(std::ssize(datasets), "dataset"));
  size_t width = 0;
  for (const hdf5::DatasetListing& dataset : datasets) width = std::max(width, dataset.path.size());
  for (const hdf5::DatasetListing& dataset : datasets) {
    text += fmt::format("  {:<{}}  {:<16} {:<9} {}\n", printable(dataset.path), width,
                        dataset.shape, dataset.type, printable(dataset.storage));
  }
  try {
    DataLayout layout{"/X", {}, "/weight", false, {}};
    if (file.has("/y")) layout.labels = "/y";
    const std::unique_ptr<RowSource> source =
        open_hdf5_source(Communicator(MPI_COMM_SELF), {path}, layout);
    text += fmt::format("table: {} of {}{}\n", counted(source->rows(), "row"),
                        counted(source->features(), "feature"),
                        source->has_weights() ? ", weighted" : "");
    return text + (layout.labels ? describe_labels(*source) : "labels: none in /y\n");
  } catch (const Error& error) {
    if (error.status() != Status::bad_input) throw;
    return text + fmt::format("not in the default layout: {}\n", printable(error.what()));
  }
}

std::string describe_importance(const Model& model) {
  const std::vector<Importance> features = feature_importance(model);
  double all_gain = 0;
  for (const Importance& use : features) all_gain += use.total_gain;
  std::string text = fmt::format("\n{:<16}{:>8}{:>14}{:>14}{:>14}{:>10}\n", "feature", "share",
                                 "total gain", "mean gain", "mean cover", "splits");
  for (const Importance& use : features) {
    const auto splits = static_cast<double>(use.splits);
    text += fmt::format("{:<16}{:>7.1f}%{:>14.6g}{:>14.6g}{:>14.6g}{:>10}\n",
                        model.feature_names.empty() ? fmt::format("f{}", use.feature)
                                                    : printable(model.feature_names[use.feature]),
                        100 * use.total_gain / all_gain, use.total_gain, use.total_gain / splits,
                        use.total_cover / splits, use.splits);
  }
  return text;
}

std::string describe_model(const std::string& path) {
  const Model model = read_model(Communicator(MPI_COMM_SELF), path);
  int64_t leaves = 0;
  int32_t deepest = 0;
  for (const Tree& tree : model.trees) {
    for_each_node(tree, [&](const Node& node, int32_t depth) {
      leaves += node.is_leaf() ? 1 : 0;
      deepest = std::max(deepest, depth);
    });
  }
  std::string text = fmt::format("{}: model\nobjective: {}\nfeatures: {}\n", printable(path),
                                 model.objective->name, model.features);
  text += model.objective->is_multiclass()
              ? fmt::format("classes: {}\n", model.outputs())
              : fmt::format("base score: {}\n", model.base_scores.front());
  text +=
      fmt::format("trees: {}, with {} and a depth of up to {}\n",
                  with_commas(std::ssize(model.trees)), counted(leaves, "leaf", "leaves"), deepest);
  for (const auto& [name, value] : model.attributes) {
    text += printable(fmt::format("{}: {:.200}", name, value)) + '\n';
  }
  return text + describe_importance(model);
}

}  // namespace

void run_inspect(const Invocation& call) {
  call.ranks.on_first([&] {
    for (const char* gap = ""; const std::string& path : call.options.texts("file")) {
      require_readable(path);
      print_result(std::exchange(gap, "\n") +
                   (hdf5::is_hdf5(path) ? describe_data(path) : describe_model(path)));
    }
  });
}

}  // namespace pando
