#include "io/parsed/table_plan.hpp"

#include <boost/algorithm/string.hpp>
#include <utility>

#include "core/text.hpp"
#include "data/name_forms.hpp"

namespace pando::parsed {
namespace {

Names sorted_names(Names names) {
  std::ranges::sort(names);
  return names;
}

// Gives a feature the type that it had in training.
void follow_schema(const Schema& schema, int32_t feature, bool converting, StoredColumn& column) {
  if (const auto listed = schema.categories.find(feature); listed != schema.categories.end()) {
    column.required = ColumnType::text;
    column.known = sorted_names(listed->second);
    return;
  }
  const auto shift = schema.shifted.find(feature);
  if (shift != schema.shifted.end() && shift->second.is_time) {
    column.required = ColumnType::time;
    if (column.order == DayOrder::unknown) column.order = shift->second.order;
  } else if (column.guess == ColumnType::text && schema.times_in_seconds) {
    column.required = ColumnType::time;
  } else if (column.guess != ColumnType::time &&
             !(converting && schema.unnamed_categories.contains(feature))) {
    column.required = ColumnType::number;
  }
}

class TablePlanner {
 public:
  TablePlanner(const std::string& file, const InputColumns& input, const ReadRequest& request)
      : file_(file),
        input_(input),
        request_(request),
        layout_(request.layout),
        columns_(name_columns(file, input, layout_.text.names)),
        follows_(request.expected && !request.converting),
        taken_by_(columns_.names.size()),
        categorical_(columns_.names.size()) {
    for (size_t place = 0; const std::string& name : columns_.names)
      places_[name].push_back(place++);
  }

  TablePlan plan(Log& log) {
    take_targets();
    take_others();
    // `feature:N` counts the features before any is dropped.
    const std::vector<size_t> undropped = places_left();
    for (const size_t place : places_of(layout_.categorical, "`categorical`", undropped))
      categorical_[place] = true;
    for (const size_t place : places_of(layout_.drop, "`drop`", undropped)) take(place, "`drop`");
    if (columns_.has_row_names && taken_by_.front().empty())
      log.info("{}: the first column has no name, so it is taken for row names and left out",
               file_);

    const std::vector<size_t> left = places_left();
    require_distinct(left);
    const bool by_name =
        columns_.named && request_.expected && !request_.expected->schema.features.empty();
    TablePlan plan{
        .columns = features_among(by_name && follows_ ? places_wanted(left) : left, by_name),
        .named = columns_.named,
        .first_file = file_,
        .input_names = by_name && follows_ ? Names() : sorted_names(columns_.names)};
    plan.features = plan.size();
    for (const auto& [place, role] : others_) plan.columns.push_back(other_column(place, role));
    if (request_.converting) add_seconds(plan);
    return plan;
  }

 private:
  [[nodiscard]] std::optional<size_t> find(const std::string& name) const {
    if (const auto named = places_.find(name); named != places_.end()) return named->second.front();
    // The defaults are paths in HDF5, as /y is.
    if (name.starts_with('/')) return find(name.substr(1));
    const std::optional<size_t> index = whole_text_as<size_t>(name);
    return index && *index < columns_.names.size() ? index : std::nullopt;
  }

  [[nodiscard]] size_t place_for(const std::string& name, std::string_view option) const {
    if (const std::optional<size_t> place = find(name)) return *place;
    if (option == "`label`" && !layout_.label_given) {
      refuse("name the label with `label`; {}",
             columns_.named
                 ? fmt::format("the columns of {} are {}", file_, quoted_list(columns_.names))
                 : fmt::format("{} has no header, so give its index from 0", file_));
    }
    if (name == "/qid")
      refuse("ranking needs each row's query; name its column in {} with `qid`", file_);
    if (!columns_.named) {
      refuse("{} {:.60}: {} has no header, and {}; give an index from 0, or name them with `names`",
             option, name, file_, counted(std::ssize(columns_.names), "column"));
    }
    const std::vector<std::string_view> words(columns_.names.begin(), columns_.names.end());
    const std::string_view nearest = nearest_word(name.substr(0, 80), words);
    refuse("{}: {} has no column '{:.60}'; {}", option, file_, name,
           nearest.empty() ? "it has " + quoted_list(columns_.names)
                           : fmt::format("did you mean '{}'?", nearest));
  }

  // A table that follows a model need not have the columns that training left out.
  [[nodiscard]] std::vector<size_t> places_of(const Names& names, std::string_view option,
                                              const std::vector<size_t>& features) const {
    std::vector<size_t> places;
    for (const std::string& name : names) {
      if (const size_t feature = feature_place(name).value_or(SIZE_MAX);
          feature < features.size()) {
        if (!follows_ || !columns_.named) places.push_back(features[feature]);
      } else if (!follows_ || find(name)) {
        places.push_back(place_for(name, option));
      }
    }
    return places;
  }

  void take(size_t place, std::string_view option) {
    const std::string_view earlier = std::exchange(taken_by_[place], option);
    if (request_.converting && !earlier.empty() && earlier != option)
      refuse("{} and {} both name the column '{:.60}'", earlier, option, columns_.names[place]);
  }

  // The column is no feature, and is stored only if it is `needed`.
  void set_aside(const std::string& name, std::string_view option, Role role, bool needed) {
    if (!needed && !find(name)) return;
    const size_t place = place_for(name, option);
    take(place, option);
    if (needed) others_.emplace_back(place, role);
  }

  // A name with commas is a list, unless a column has that very name.
  [[nodiscard]] Names listed(const std::string& text) const {
    Names names{text};
    if (!request_.converting && !find(text)) boost::split(names, text, boost::is_any_of(","));
    if (names.size() > 1) {
      for (std::string& name : names) boost::trim(name);
    }
    return names;
  }

  void take_targets() {
    const bool reads = layout_.reads_labels;
    if (layout_.label_given || (reads && !request_.converting)) {
      for (const std::string& name : listed(layout_.label))
        set_aside(name, "`label`", Role::label, reads);
    }
    if (layout_.upper_label)
      set_aside(*layout_.upper_label, "`label-upper-bound`", Role::label, reads);
    labels_ = others_.size();
    if (layout_.weight_given) set_aside(layout_.weight, "`weight`", Role::weight, reads);
    if (layout_.query) set_aside(*layout_.query, "`qid`", Role::query, reads);
  }

  void take_others() {
    if (layout_.group) set_aside(*layout_.group, "`fold-group`", Role::group, layout_.reads_groups);
    for (const std::string& name : layout_.offset ? listed(*layout_.offset) : Names())
      set_aside(name, "`base-margin`", Role::offset, true);
    if (layout_.order)
      others_.emplace_back(place_for(*layout_.order, "the split's column"), Role::order);
    for (const std::string& name : layout_.keep) {
      const std::pair kept(place_for(name, "`keep`"), Role::kept);
      if (request_.converting) take(kept.first, "`keep`");
      if (!request_.converting || std::ranges::count(others_, kept) == 0) others_.push_back(kept);
    }
    if (request_.converting) std::ranges::sort(others_);
  }

  [[nodiscard]] std::vector<size_t> places_left() const {
    std::vector<size_t> places;
    for (size_t place = 0; place < taken_by_.size(); ++place) {
      if (taken_by_[place].empty() && !columns_.is_left_out(place)) places.push_back(place);
    }
    return places;
  }

  void require_distinct(std::vector<size_t> places) const {
    for (const auto& [place, role] : others_) places.push_back(place);
    std::ranges::sort(places);
    NameMap<size_t> seen;
    for (const size_t place : places) {
      const std::string& name = columns_.names[place];
      if (!is_utf8(name)) refuse("the name of column {} of {} is not UTF-8", place, file_);
      if (seen.try_emplace(name, place).first->second == place) continue;
      refuse("{} has two columns named '{:.60}'; rename them with `names`, or give `drop` {}",
             file_, name, place);
    }
  }

  [[nodiscard]] std::vector<size_t> places_wanted(const std::vector<size_t>& left) const {
    std::map<std::string_view, size_t> unused;
    for (const size_t place : left) unused[columns_.names[place]] = place;
    std::vector<size_t> places;
    Names lacking;
    const ExpectedFeatures& expected = request_.expected.value();
    for (const std::string& name : expected.schema.features) {
      const auto found = unused.extract(name);
      found ? places.push_back(found.mapped()) : lacking.push_back(name);
    }
    if (lacking.empty()) return places;
    Names spare;
    for (const auto& [name, place] : unused) spare.emplace_back(name);
    refuse("{} lacks {} that {}: {}{}{}", file_, counted(std::ssize(lacking), "column"),
           expected.by, quoted_list(lacking), spare.empty() ? "" : "; its other columns are ",
           quoted_list(spare));
  }

  [[nodiscard]] StoredColumn column_at(size_t place, Role role) const {
    const std::vector<size_t>& same_name = places_.at(columns_.names[place]);
    return {
        .name = columns_.names[place],
        .role = role,
        .guess = input_.types[place],
        .order = layout_.day_order,
        .format = place < input_.formats.size() ? input_.formats[place] : "",
        .namesakes = static_cast<int32_t>(std::ranges::find(same_name, place) - same_name.begin())};
  }

  [[nodiscard]] std::vector<StoredColumn> features_among(const std::vector<size_t>& places,
                                                         bool by_name) const {
    if (places.empty()) {
      refuse("{} has no column left to be a feature{}", file_,
             columns_.names.size() == 1 ? "; if it has several, give `separator`" : "");
    }
    const std::optional<ExpectedFeatures>& expected = request_.expected;
    if (follows_ && std::ssize(places) != expected->features) {
      refuse("{} has {}, but {} {}{}", file_, counted(std::ssize(places), "column"), expected->by,
             expected->features,
             std::ssize(places) > expected->features ? "; leave out others with `label` or `drop`"
                                                     : "");
    }
    NameMap<int32_t> in_model;
    for (int32_t feature = 0; by_name && feature < expected->features; ++feature)
      in_model.emplace(expected->schema.features[feature], feature);
    std::vector<StoredColumn> features;
    for (const size_t place : places) {
      StoredColumn column = column_at(place, Role::feature);
      if (categorical_[place] && !follows_) column.required = ColumnType::text;
      if (expected && (!by_name || in_model.contains(column.name)) &&
          (follows_ || !categorical_[place])) {
        follow_schema(expected->schema,
                      by_name ? in_model[column.name] : static_cast<int32_t>(features.size()),
                      request_.converting, column);
      }
      features.push_back(std::move(column));
    }
    return features;
  }

  [[nodiscard]] StoredColumn other_column(size_t place, Role role) const {
    StoredColumn column = column_at(place, role);
    const std::optional<ExpectedFeatures>& expected = request_.expected;
    if (column.is_id()) {
      column.required = ColumnType::text;
    } else if (role != Role::order && (role != Role::label || labels_ > 1)) {
      column.required = ColumnType::number;
    } else if (role == Role::label) {
      if (expected && (expected->text_labels || !expected->schema.classes.empty()))
        column.known = sorted_names(expected->schema.classes);
      if (column.known || categorical_[place] || column.guess == ColumnType::time) {
        column.required = ColumnType::text;
      } else if (expected && column.guess == ColumnType::truth) {
        column.required = ColumnType::number;  // Training had them as 1 and 0.
      }
    }
    return column;
  }

  static void add_seconds(TablePlan& plan) {
    for (int32_t index = 0, end = plan.size(); index < end; ++index) {
      StoredColumn column = plan.columns[index];
      if (!column.is_duration() || !column.is_plain() || column.role > Role::label) continue;
      column.role = Role::seconds;
      plan.columns.push_back(std::move(column));
    }
  }

  const std::string& file_;
  const InputColumns& input_;
  const ReadRequest& request_;
  const DataLayout& layout_;
  NamedColumns columns_;
  bool follows_;  // Whether a model, or the training set, says which columns are the features.
  NameMap<std::vector<size_t>> places_;
  std::vector<std::string_view> taken_by_;  // The option that makes each column no feature.
  std::vector<bool> categorical_;
  std::vector<std::pair<size_t, Role>> others_;
  size_t labels_ = 0;
};

}  // namespace

TablePlan plan_table(Log& log, const std::string& file, const InputColumns& input,
                     const ReadRequest& request) {
  return TablePlanner(file, input, request).plan(log);
}

}  // namespace pando::parsed
