#include "run/classes.hpp"

#include "core/text.hpp"
#include "data/name_forms.hpp"

namespace pando {
namespace {

// Numbers in their order, and text in that of its bytes.
Names in_order(const Survey& found) {
  Names names;
  for (const float label : found.whole_labels) names.push_back(number_name(label));
  for (const auto& [name, rows] : found.text_labels) names.push_back(name);
  const auto number = [](const std::string& name) {
    return whole_text_as<double>(name).value_or(NAN);
  };
  if (std::ranges::none_of(
          names, [](double value) { return std::isnan(value); }, number))
    std::ranges::stable_sort(names, {}, number);
  return names;
}

class ClassChooser {
 public:
  ClassChooser(Log& log, const TrainParams& params, const RowSource& source, const Survey& found)
      : log_(log),
        params_(params),
        source_(source),
        found_(found),
        text_(!found.text_labels.empty()),
        names_(in_order(found)) {}

  Classes two_classes() {
    const bool chosen = !params_.positive_class.empty();
    if (names_.size() != 2 || found_.fractional_labels) {
      if (!source_.label_traits().text && !chosen) return {};
      refuse("{} needs 2 classes, but the labels of {} are {}{}",
             chosen ? "`positive`" : params_.objective->name, source_.name(),
             found_.fractional_labels ? "not whole numbers" : quoted_list(names_),
             names_.size() > 2 ? "; for more, use `objective` multi:softprob" : "");
    }
    if (chosen) {
      std::string positive = params_.positive_class;
      if (!source_.label_traits().text && whole_text_as<double>(positive))
        positive = as_plain_number(positive);
      if (positive == names_[0]) std::swap(names_[0], names_[1]);
      if (positive != names_[1])
        refuse("`positive` is '{:.60}', but the classes are {}", positive, quoted_list(names_));
    }
    log_.info("classes: '{:.60}' is positive and '{:.60}' negative{}", names_[1], names_[0],
              chosen ? "" : "; `positive` chooses");
    return {!text_ && names_ == Names{"0", "1"} ? Names() : names_};
  }

  Classes many_classes() {
    const int64_t given = params_.classes;
    if (!text_ && are_class_numbers(given)) return numbered(given);
    if (names_.size() < 2) refuse_one_class();
    if (names_.size() > most_classes) {
      refuse("{}: there are over {} different labels, which is the limit for classes",
             source_.name(), with_commas(most_classes));
    }
    if (given != 0 && given != std::ssize(names_)) {
      refuse("`num-class` is {}, but the labels of {} are {}", given, source_.name(),
             quoted_list(names_));
    }
    log_.info("classes: {}, in the order {}", names_.size(), quoted_list(names_, 30));
    return {names_, static_cast<int32_t>(names_.size())};
  }

 private:
  [[nodiscard]] bool are_class_numbers(int64_t given) const {
    const std::set<float>& labels = found_.whole_labels;
    if (found_.fractional_labels || labels.empty()) return true;
    const double end = *labels.rbegin() + 1.0;
    const bool in_range =
        *labels.begin() >= 0 && end <= (given != 0 ? static_cast<double>(given) : most_classes);
    if (given != 0) return in_range || std::ssize(labels) != given;
    return in_range && ((source_.label_traits().numbered && !params_.wants_classes) ||
                        end == static_cast<double>(labels.size()));
  }

  [[nodiscard]] Classes numbered(int64_t given) const {
    const std::set<float>& labels = found_.whole_labels;
    if (given == 0 && !found_.fractional_labels && labels == std::set{0.0F}) refuse_one_class();
    const auto end = clamped<float>(labels.empty() ? 0 : *labels.rbegin() + 1, 2, most_classes);
    const auto count = given != 0 ? static_cast<int32_t>(given) : static_cast<int32_t>(end);
    log_.info("classes: {}", count);
    if (given == 0 && labels.size() > 1 && std::ssize(labels) < count &&
        !found_.fractional_labels) {
      log_.warn(
          "the labels count as class numbers from 0 to {}, of which only {} occur; "
          "`num-class` {} makes a class of just those",
          count - 1, labels.size(), labels.size());
    }
    return {{}, count};
  }

  [[noreturn]] void refuse_one_class() const {
    refuse("{}: every label is {:.60}; there must be 2 classes or more", source_.name(), names_[0]);
  }

  Log& log_;
  const TrainParams& params_;
  const RowSource& source_;
  const Survey& found_;
  bool text_;
  Names names_;
};

constexpr size_t most_hinted_values = 20;

// Two whole numbers are classes, and any others are a quantity. Returns whether they are classes.
bool infer_from_numbers(Log& log, TrainParams& params, const RowSource& source,
                        const Survey& found) {
  const size_t values = found.fractional_labels ? SIZE_MAX : in_order(found).size();
  // Large whole labels go by name, since float32 may have made them equal.
  if (values == 1 || (found.fractional_labels && found.lowest_label == found.highest_label)) {
    refuse("{}: every label is {:.60}, so there is nothing to learn", source.name(),
           values == 1 ? in_order(found).front()
                       : fmt::to_string(static_cast<float>(found.lowest_label)));
  }
  if (values == 2) {
    params = params.with_objective("binary:logistic");
  } else if (params.class_weighting) {
    params = params.with_objective("multi:softprob");
  } else if (values > 0 && values <= most_hinted_values) {
    log.warn(
        "the label has only {} whole numbers, which are taken as a quantity; if they are classes, "
        "give `objective` multi:softprob",
        values);
  }
  return !params.given_objective.empty();
}

// Takes numbers for classes, as text is taken.
void choose_among_numbers(TrainParams& params, const RowSource& source, const Survey& found) {
  if (found.fractional_labels)
    refuse("the labels of {} are continuous, but a classifier needs classes", source.name());
  const Names names = in_order(found);
  if (names.empty()) refuse("every row of {} has a weight of zero, or no label", source.name());
  if (names.size() == 1 && params.classes == 0) {
    refuse("the labels of {} have only one class, {}, and a classifier needs 2 or more",
           source.name(), quoted_list(names));
  }
  params = params.with_objective(names.size() > 2 || params.classes > 0 ? "multi:softprob"
                                                                        : "binary:logistic");
}

// A fold's fit cannot learn a class whose only rows it holds out.
void warn_of_rare_classes(Log& log, const Survey& found) {
  constexpr int64_t least_rows = 5;
  Names rare;
  for (const auto& [name, rows] : found.text_labels) {
    if (rows < least_rows) rare.push_back(name);
  }
  if (rare.empty()) return;
  log.warn("some classes have fewer than {} rows, too few to learn or to judge well: {}",
           least_rows, quoted_list(rare));
}

}  // namespace

bool may_have_classes(const TrainParams& params, const RowSource& source) {
  const Objective& objective = *params.objective;
  if (source.label_traits().columns > 1) return false;
  if (objective.has_two_classes() || objective.is_multiclass()) return true;
  const bool may_choose = params.given_objective.empty();
  if (!source.label_traits().text)
    return may_choose &&
           (!params.positive_class.empty() || params.is_automatic || params.wants_classes);
  if (may_choose) return true;
  refuse_on_all(
      "the labels of {} are text, but {} needs numbers; leave out `objective` to classify",
      source.name(), params.given_objective);
}

bool needs_label_names(const TrainParams& params, const Survey& found) {
  const bool is_quantity = params.given_objective.empty() && params.positive_class.empty() &&
                           !params.class_weighting && !params.wants_classes &&
                           found.whole_labels.size() > most_hinted_values;
  return found.has_large_labels() && !is_quantity;
}

void choose_objective(TrainParams& params, const RowSource& source, size_t classes) {
  if (!params.positive_class.empty()) params = params.with_objective("binary:logistic");
  if (!source.label_traits().text) return;
  const bool many = classes > 2 || params.classes > 0;
  params = params.with_objective(many ? "multi:softprob" : "binary:logistic");
}

Classes choose_classes(Log& log, TrainParams& params, const RowSource& source,
                       const Survey& found) {
  if (source.label_traits().text && found.text_labels.empty())
    refuse("{}: no row has both a label and some weight", source.name());
  choose_objective(params, source, found.text_labels.size());
  if (params.wants_classes && !source.label_traits().text)
    choose_among_numbers(params, source, found);
  if (params.given_objective.empty() && !infer_from_numbers(log, params, source, found)) return {};
  if (params.is_automatic) warn_of_rare_classes(log, found);
  if (source.label_traits().respelt) {
    log.warn(
        "the labels of {} were converted to numbers, so a class such as 007 is named 7; to keep "
        "the text, name the label to `categorical` in pando convert",
        source.name());
  }
  ClassChooser chooser(log, params, source, found);
  return params.objective->is_multiclass() ? chooser.many_classes() : chooser.two_classes();
}

}  // namespace pando
