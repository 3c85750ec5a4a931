// A pass over a training set that finds its categories and its classes.
#pragma once

#include <set>

#include "data/dataset.hpp"

namespace pando {

// Names in byte order, with their rows.
using NameCounts = std::map<std::string, int64_t>;

// Only rows of some weight count, and for categories only those that are not held out.
struct Survey {
  std::map<int32_t, NameCounts> categories;
  NameCounts text_labels;
  // Of finite labels that are numbers. If there are over `most_classes`, only some whole ones.
  std::set<float> whole_labels;
  bool fractional_labels = false;
  double lowest_label = HUGE_VAL;  // These two are of all the finite labels that are numbers.
  double highest_label = -HUGE_VAL;

  // Whether the labels are whole numbers that float32 may have rounded, and so must go by name.
  [[nodiscard]] bool has_large_labels() const {
    return !fractional_labels && !whole_labels.empty() && whole_labels.size() <= most_classes &&
           std::max(-*whole_labels.begin(), *whole_labels.rbegin()) >= 0x1p24F;
  }
};

struct SurveyRequest {
  bool labels;
  std::optional<Holdout> holdout;
  int64_t block_rows;
  bool labels_by_name = false;  // Whether to count labels that are numbers as if they were text.
};

// Collective. Refuses a column with more names than a model may have.
Survey survey(const Context& context, RowSource& source, const SurveyRequest& request);

// Collective. Warns of the categories that the source has met and its schema lacks, and returns
// their cells by column.
std::map<std::string, int64_t> report_unseen(const Communicator& ranks, Log& log,
                                             RowSource& source);

}  // namespace pando
