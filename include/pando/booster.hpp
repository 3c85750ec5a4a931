// A model: saving it, loading it, and scoring rows with it.
#pragma once

#include <stdexcept>

#include "pando/params.hpp"
#include "pando/session.hpp"
#include "pando/table.hpp"

namespace pando {

struct BoosterState;

enum class Output : uint8_t {
  value,       // The prediction, such as a probability.
  margin,      // The sum of the trees, before the link function.
  best_class,  // The most likely class, as a place among the model's classes.
  leaf,        // The node that each tree ends in.
  shap,        // For each output, each feature's contribution to the margin, and then the bias.
  // For each output, a square matrix, row by row, that divides those among pairs of features.
  interactions,
  features,  // The values that the trees test, with those that pando derives from the columns.
};

// Under MPI these are of the rank's own rows, or of its share of the files.
struct Predictions {
  std::vector<float> values;  // Row by row.
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t first_row = 0;           // Within the whole table.
  std::vector<std::string> names;  // Of the columns or the classes. Empty where numbers serve.

  [[nodiscard]] float at(int64_t row, int64_t column = 0) const {
    if (column < 0 || column >= columns) throw std::out_of_range("there is no such column");
    return values.at(static_cast<size_t>(row * columns + column));
  }
};

struct MetricValue {
  std::string set;  // "train" or "valid". It is empty in the result of `evaluate`.
  std::string metric;
  double value = 0;
};

struct LearningCurve {
  std::string set;  // "train" or "valid".
  std::string metric;
  std::vector<double> values;  // One for each round.
};

struct FeatureImportance {
  std::string feature;
  int64_t splits = 0;
  double total_gain = 0;
  double total_cover = 0;
};

// A booster never changes. Copies share the model, and several threads may use one at once.
class Booster {
 public:
  // XGBoost's JSON, which pando or XGBoost wrote. `load` also reads UBJSON, and `save` writes it
  // if the name ends in .ubj. None of these four is collective.
  static Booster load(const std::string& path);
  static Booster from_json(std::string text);
  void save(const std::string& path) const;  // The file appears whole, or not at all.
  [[nodiscard]] std::string to_json() const;

  // `params` are those of pando predict and pando evaluate, such as `missing` and `eval_metric`.
  [[nodiscard]] Predictions predict(const Session& session, const Table& table,
                                    Output output = Output::value, const Params& params = {}) const;
  [[nodiscard]] std::vector<MetricValue> evaluate(const Session& session, const Table& table,
                                                  const Params& params = {}) const;

  [[nodiscard]] std::string objective() const;
  // The columns that a table must have. Here and throughout, a column of dates is one feature,
  // although the trees also test its month, its weekday and so on.
  [[nodiscard]] int features() const;
  [[nodiscard]] int outputs() const;
  [[nodiscard]] int rounds() const;

  // Each is empty if the model goes by position, or uses its labels as they are.
  [[nodiscard]] const std::vector<std::string>& feature_names() const;
  [[nodiscard]] const std::vector<std::string>& classes() const;

  // The features that some split uses, by falling total gain.
  [[nodiscard]] std::vector<FeatureImportance> importance() const;

  // Every round that `train` ran, even past the best. A model file does not keep it.
  [[nodiscard]] const std::vector<LearningCurve>& history() const;

  // These two are for pando's own use.
  explicit Booster(BoosterState state);
  [[nodiscard]] const BoosterState& state() const { return *state_; }

 private:
  std::shared_ptr<const BoosterState> state_;
};

}  // namespace pando
