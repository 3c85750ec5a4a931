#include "data/reweighting.hpp"

#include "data/source_adapter.hpp"
#include "data/targets.hpp"

namespace pando {
namespace {

void read_weights_or_ones(RowSource& source, RowRange rows, float* weights) {
  if (source.has_weights()) return source.read_weights(rows, weights);
  std::fill_n(weights, rows.size(), 1.0F);
}

class ClassWeightedSource final : public SourceAdapter {
 public:
  ClassWeightedSource(std::unique_ptr<RowSource> source, std::vector<float> weights)
      : SourceAdapter(std::move(source)), class_weights_(std::move(weights)) {}

  [[nodiscard]] bool has_weights() const override { return true; }

  // A bad label or weight is left as it is, for read_targets to refuse.
  void read_weights(RowRange rows, float* weights) override {
    read_weights_or_ones(inner(), rows, weights);
    std::vector<float> labels(rows.size());
    inner().read_labels(rows, labels.data());
    const auto classes = static_cast<float>(class_weights_.size());
    for (int64_t row = 0; row < rows.size(); ++row) {
      const float label = labels[row];
      if (weights[row] > 0 && label >= 0 && label < classes && label == std::trunc(label))
        weights[row] *= class_weights_[static_cast<size_t>(label)];
    }
  }

 private:
  std::vector<float> class_weights_;
};

// Text is read by name, since it has no codes until the classes have been found.
std::vector<bool> find_unlabelled(RowSource& source, RowRange rows, bool are_bounds) {
  const LabelTraits traits = source.label_traits();
  std::vector<bool> unlabelled(rows.size());
  if (traits.text) {
    source.read_names(rows, {&label_column, 1}, [&](size_t, RowRange piece, const Cells& cells) {
      for (int64_t row = 0; row < piece.size(); ++row)
        unlabelled[piece.begin - rows.begin + row] = cells.name(row).empty();
    });
    return unlabelled;
  }
  std::vector<float> labels(rows.size() * traits.columns);
  source.read_labels(rows, labels.data());
  for (int64_t row = 0; row < rows.size(); ++row) {
    int32_t missing = 0;
    for (int64_t column = 0; column < traits.columns; ++column)
      missing += std::isnan(labels[column * rows.size() + row]) ? 1 : 0;
    unlabelled[row] = missing >= (are_bounds ? traits.columns : 1);
  }
  return unlabelled;
}

class LabelledSource final : public SourceAdapter {
 public:
  LabelledSource(std::unique_ptr<RowSource> source, bool are_bounds)
      : SourceAdapter(std::move(source)), are_bounds_(are_bounds) {}

  [[nodiscard]] bool has_weights() const override { return true; }

  // A missing bound means no bound, so those stay.
  void read_labels(RowRange rows, float* labels) override {
    inner().read_labels(rows, labels);
    if (are_bounds_) return;
    std::replace_if(
        labels, labels + rows.size() * label_traits().columns,
        [](float label) { return std::isnan(label); }, 0.0F);
  }

  void read_weights(RowRange rows, float* weights) override {
    read_weights_or_ones(inner(), rows, weights);
    const std::vector<bool> unlabelled = find_unlabelled(inner(), rows, are_bounds_);
    for (int64_t row = 0; row < rows.size(); ++row) {
      if (unlabelled[row]) weights[row] = 0;
    }
  }

 private:
  bool are_bounds_;
};

class HeldOutSource final : public SourceAdapter {
 public:
  // The pointer to the source does not own it.
  HeldOutSource(RowSource& source, Holdout holdout)
      : SourceAdapter(std::shared_ptr<RowSource>(std::shared_ptr<void>(), &source)),
        holdout_(std::move(holdout)) {}

  [[nodiscard]] bool has_weights() const override { return true; }

  void read_weights(RowRange rows, float* weights) override {
    read_weights_or_ones(inner(), rows, weights);
    for (const Part part : holdout_.parts_of(inner(), rows)) {
      if (part != Part::validation) *weights = 0;
      ++weights;
    }
  }

 private:
  Holdout holdout_;
};

}  // namespace

std::unique_ptr<RowSource> only_held_out(RowSource& source, const Holdout& holdout) {
  return std::make_unique<HeldOutSource>(source, holdout);
}

std::unique_ptr<RowSource> with_class_weights(std::unique_ptr<RowSource> source,
                                              std::vector<float> weights) {
  return std::make_unique<ClassWeightedSource>(std::move(source), std::move(weights));
}

int64_t drop_unlabelled(const Communicator& ranks, std::unique_ptr<RowSource>& source,
                        bool are_bounds) {
  const RowRange shard = source->share(ranks.rank(), ranks.size());
  const int64_t step = label_block_rows(*source);
  int64_t count = 0;
  ranks.together([&] {
    for (int64_t index = 0; index < shard.blocks(step); ++index) {
      const std::vector<bool> flags =
          find_unlabelled(*source, shard.block(index, step), are_bounds);
      count += std::count(flags.begin(), flags.end(), true);
    }
  });
  count = ranks.summed(count);
  if (count == 0) return 0;
  if (count == source->rows()) refuse_on_all("{}: no row has a label", source->name());
  if (source->has_queries()) {
    refuse_on_all(
        "{}: `drop-unlabelled` cannot take rows out of a query, which has one weight; remove the "
        "rows that have no label from the table",
        source->name());
  }
  source = std::make_unique<LabelledSource>(std::move(source), are_bounds);
  return count;
}

}  // namespace pando
