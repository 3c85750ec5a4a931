#include "io/hdf5/column_selection.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "core/text.hpp"
#include "data/name_forms.hpp"

namespace pando::hdf5 {
namespace {

constexpr const char* default_features = "/X";

std::string parent_of(const std::string& path) {
  return normal_path(path.substr(0, path.rfind('/')));
}

// The table's column that has this name or path.
const Column* column_named(const Table& table, const std::string& name) {
  const std::string path = normal_path(name);
  const auto has_name = [&](const Column& column) { return column.name == name; };
  const auto has_path = [&](const Column& column) {
    const Store& store = *column.store;
    const bool alone = store.members().size() == 1 && store.members().front().count == 1;
    return (alone && store.object().path == path && path != table.path) ||
           (!column.name.empty() && child_path(table.path, column.name) == path);
  };
  for (const bool by_name : {true, false}) {
    for (const std::vector<Column>* columns : {&table.columns, &table.extras}) {
      if (!table.named && columns == &table.columns) continue;
      for (const Column& column : *columns) {
        if (by_name ? has_name(column) : has_path(column)) return &column;
      }
    }
  }
  return nullptr;
}

// Those of the tables that have all these columns.
Names tables_with(const InputFile& file, Names tables, bool transposed, const Names& names) {
  std::erase_if(tables, [&](const std::string& path) {
    try {
      const Table table = open_table(file, path, transposed);
      return std::ranges::any_of(
          names, [&](const std::string& name) { return column_named(table, name) == nullptr; });
    } catch (const Error&) {
      return true;  // It cannot be the table that is meant.
    }
  });
  return tables;
}

// /X, or the only table, or the only one that has the wanted columns and, if need be, the label.
std::string choose_table(const InputFile& file, const DataLayout& layout, const Names& wanted) {
  if (layout.features && !file.has(*layout.features))
    file.refuse_absent(*layout.features, "`features`");
  if (layout.features) return *layout.features;
  if (file.has(default_features)) return default_features;
  const Names tables = find_tables(file);
  if (tables.empty()) file.refuse_absent(default_features, "`features`");
  if (tables.size() == 1) return tables.front();
  Names fitting = wanted.empty() ? tables : tables_with(file, tables, layout.transposed, wanted);
  if (fitting.size() > 1) fitting = tables_with(file, fitting, layout.transposed, {layout.label});
  // A group that holds a matrix may be the table, or only hold it beside its labels.
  const auto within = [&](const std::string& path) {
    return path != fitting.front() && parent_of(path) == fitting.front();
  };
  if (fitting.size() == 1 && std::ranges::none_of(tables, within)) return fitting.front();
  refuse("{} has several tables, {}; choose one with `features`, as pando inspect shows",
         file.path(), quoted_list(fitting.size() > 1 ? fitting : tables));
}

class Selector {
 public:
  Selector(const InputFile& file, const DataLayout& layout, const Names& wanted, bool leads)
      : file_(file),
        layout_(layout),
        leads_(leads),
        table_(open_table(file, choose_table(file, layout, wanted), layout.transposed)),
        by_name_(table_.named && !wanted.empty()),
        where_(fmt::format("{} in {}", table_.path, file.path())),
        taken_(table_.columns.size()),
        categorical_(table_.columns.size()) {}

  Selection select(const Names& wanted, const std::string& wanted_by) {
    Selection selection;
    take_targets(selection);
    take_others(selection);
    for (const std::string& name : layout_.keep) {
      selection.kept.push_back(column_for(name, "`keep`"));
      require_exact(selection.kept.back(), "`keep`");
    }
    require_reachable(wanted);
    const std::vector<size_t> categorical = places_of(layout_.categorical, "`categorical`");
    for (const size_t place : places_of(layout_.drop, "`drop`")) taken_[place] = true;
    for (const size_t place : categorical) {
      require_exact(table_.columns[place], "`categorical`");
      categorical_[place] = true;
    }
    std::vector<Column> features;
    const std::vector<size_t> places = by_name_ ? places_wanted(wanted, wanted_by) : places_left();
    // A million columns take too long to copy, so those that keep their order are moved up in
    // place.
    const bool in_place = std::ranges::is_sorted(places);
    features.reserve(in_place ? 0 : places.size());
    for (const size_t place : places) {
      require_usable(table_.columns[place], "; leave it out with `drop`");
      selection.categorical.push_back(categorical_[place] || table_.columns[place].is_text());
      if (!in_place) {
        features.push_back(std::move(table_.columns[place]));
      } else if (const size_t feature = selection.categorical.size() - 1; feature < place) {
        table_.columns[feature] = std::move(table_.columns[place]);
      }
    }
    if (places.empty()) refuse("{} has no columns to use as features", where_);
    if (!in_place) table_.columns = std::move(features);
    table_.columns.resize(places.size());
    table_.extras.clear();
    selection.table = std::move(table_);
    return selection;
  }

 private:
  void take_targets(Selection& selection) {
    const bool stored_weights = file_.has(layout_.weight) && !place_of(layout_.weight);
    for (const std::string& name : listed(layout_.label)) {
      if (layout_.reads_labels) add_columns(name, "`label`", selection.labels);
      if (place_of(name)) table_.bare = false;
      if (layout_.reads_labels || layout_.label_given) take(name);
    }
    if (layout_.upper_label) {
      if (layout_.reads_labels)
        add_columns(*layout_.upper_label, "`label-upper-bound`", selection.labels);
      take(*layout_.upper_label);
    }
    if (selection.labels.size() > 1)
      require_numbers(selection.labels, "a label of several columns");
    if (layout_.reads_labels && (layout_.weight_given || stored_weights)) {
      selection.weight = column_for(layout_.weight, "`weight`");
      if (selection.weight->is_text())
        refuse("{} in {} holds text, but weights are numbers", layout_.weight, file_.path());
    }
    if (layout_.weight_given) take(layout_.weight);
  }

  void take_others(Selection& selection) {
    if (layout_.query && layout_.reads_labels) {
      if (!find(*layout_.query) && *layout_.query == "/qid") {
        refuse("{} has no /qid, and ranking needs each row's query; name its column with `qid`",
               file_.path());
      }
      selection.query = column_for(*layout_.query, "`qid`");
      require_exact(*selection.query, "`qid`");
    }
    if (layout_.query) take(*layout_.query);
    if (layout_.group && layout_.reads_groups) {
      selection.group = column_for(*layout_.group, "`fold-group`");
      require_exact(*selection.group, "`fold-group`");
    }
    if (layout_.group) take(*layout_.group);
    if (layout_.order) selection.order = column_for(*layout_.order, "the split's column");
    for (const std::string& name : layout_.offset ? listed(*layout_.offset) : Names()) {
      add_columns(name, "`base-margin`", selection.offsets);
      take(name);
    }
    require_numbers(selection.offsets, "`base-margin`");
  }

  void take(const std::string& name) {
    if (const auto place = place_of(name)) taken_[*place] = true;
  }

  // A name with commas is a list, unless a column has that very name.
  [[nodiscard]] Names listed(const std::string& text) const {
    Names names{text};
    if (text.find(',') == std::string::npos || find(text)) return names;
    boost::split(names, text, boost::is_any_of(","));
    for (std::string& name : names) boost::trim(name);
    if (std::ranges::count(names, "") > 0) refuse("the list '{:.80}' has an empty name", text);
    return names;
  }

  // One column, or those of a matrix that has the table's rows.
  void add_columns(const std::string& name, std::string_view option, std::vector<Column>& columns) {
    std::vector<hsize_t> shape;
    if (const std::string path = normal_path(name); !place_of(name) && file_.has(path)) {
      if (const Object object = file_.open(path); object.is_dataset() && path != table_.path)
        shape = shape_of(object.id());
    }
    if (layout_.transposed) std::ranges::reverse(shape);
    if (shape.size() == 2 && shape[0] == static_cast<hsize_t>(table_.rows) && shape[1] > 1) {
      for (const Column& column : open_table(file_, name, layout_.transposed).columns)
        require_usable(columns.emplace_back(column), "");
    } else {
      columns.push_back(column_for(name, option));
    }
    if (columns.size() <= most_classes) return;
    refuse("{} has over {} columns in {}, which is the limit", option, with_commas(most_classes),
           file_.path());
  }

  void require_numbers(const std::vector<Column>& columns, std::string_view use) const {
    const auto text = std::ranges::find_if(columns, &Column::is_text);
    if (text == columns.end()) return;
    refuse("the column '{:.60}' of {} holds text, but {} needs numbers", text->name, file_.path(),
           use);
  }

  // Among the table's columns. A dataset whose name is a number comes before that index.
  [[nodiscard]] std::optional<size_t> place_of(const std::string& name) const {
    if (const Column* column = column_named(table_, name)) {
      const auto is_it = [&](const Column& other) { return &other == column; };
      const auto found = std::ranges::find_if(table_.columns, is_it);
      if (found == table_.columns.end()) return {};
      return found - table_.columns.begin();
    }
    const std::optional<size_t> index = whole_text_as<size_t>(name);
    return index && *index < table_.columns.size() && !file_.has(name) ? index : std::nullopt;
  }

  // Counts the columns that no other option has taken, such as the label.
  [[nodiscard]] size_t place_of_feature(size_t feature, std::string_view option) const {
    size_t features = 0;
    for (size_t place = 0; place < taken_.size(); ++place) {
      if (is_feature(place) && features++ == feature) return place;
    }
    refuse("{}: {} has no feature {}; it has {}, counted from 0", option, where_, feature,
           features);
  }

  void require_reachable(const Names& wanted) const {
    for (const std::string& name : table_.unreachable) {
      if (by_name_ ? std::ranges::count(wanted, name) == 0
                   : std::ranges::count(layout_.drop, name) > 0)
        continue;
      refuse(
          "the column '{:.60}' of {} leads nowhere, as a link to a file that is not there does; "
          "put that file back{}",
          name, where_, by_name_ ? "" : ", or leave the column out with `drop`");
    }
  }

  [[nodiscard]] std::vector<size_t> places_of(const Names& names, std::string_view option) const {
    std::vector<size_t> places;
    for (const std::string& name : names) {
      const bool no_feature = column_named(table_, name) != nullptr ||
                              std::ranges::count(table_.left_out, name) > 0 ||
                              std::ranges::count(table_.unreachable, name) > 0;
      if (const auto place = place_of(name)) {
        places.push_back(*place);
      } else if (const std::optional<size_t> feature = feature_place(name)) {
        if (!by_name_) places.push_back(place_of_feature(*feature, option));
      } else if (leads_ && !no_feature) {
        refuse_absent(name, option);
      }
    }
    return places;
  }

  // A column of the table, a dataset, or a member of another table.
  [[nodiscard]] std::optional<Column> find(const std::string& name) const {
    if (const Column* column = column_named(table_, name)) return *column;
    if (const auto place = place_of(name)) return table_.columns[*place];
    const std::string path = normal_path(name);
    if (file_.has(path)) {
      if (std::optional<Column> column = open_column(file_, path)) return column;
      const Object object = file_.open(path);
      if (!object.is_dataset()) refuse("{} is a group, not a column", object.name);
      refuse("{} is {} of {}; it needs one value for each row", object.name,
             fmt::join(shape_of(object.id()), " x "),
             type_name(Handle(H5Dget_type(object.id())).id()));
    }
    const std::string parent = parent_of(path);
    if (parent == "/" || !file_.has(parent)) return {};
    const Table other = open_table(file_, parent, layout_.transposed);
    if (const Column* column = column_named(other, path)) return *column;
    const auto index = whole_text_as<size_t>(path.substr(parent.size() + 1));
    if (!index || *index >= other.columns.size()) return {};
    if (parent == table_.path) refuse("name the column {} by its index alone", name);
    return other.columns[*index];
  }

  Column column_for(const std::string& name, std::string_view option) {
    const std::optional<Column> column = find(name);
    if (!column) refuse_absent(name, option);
    require_usable(*column, "");
    const int64_t rows = column->store->rows();
    if (rows == table_.rows) return *column;
    const char* remedy = layout_.transposed ? "; leave out `transposed`"
                                            : "; the features look transposed, so add `transposed`";
    refuse("{} has {} in {}, but {} in {}{}", file_.path(), counted(table_.rows, "row"),
           table_.path, with_commas(rows), name, rows == std::ssize(table_.columns) ? remedy : "");
  }

  // A frame's index is no feature, unless `categorical` or a model names one of its levels.
  [[nodiscard]] bool is_feature(size_t place) const {
    return !taken_[place] && (!table_.columns[place].is_index_level || categorical_[place] ||
                              by_name_ || layout_.index_levels_are_features);
  }

  [[nodiscard]] std::vector<size_t> places_left() const {
    std::vector<size_t> places;
    std::set<std::string_view> seen;
    for (size_t place = 0; place < taken_.size(); ++place) {
      if (!is_feature(place)) continue;
      places.push_back(place);
      if (!table_.named) continue;
      const std::string& name = table_.columns[place].name;
      if (!is_utf8(name)) refuse("the name of column {} of {} is not UTF-8", place, where_);
      if (!seen.insert(name).second)
        refuse("{} has two columns named '{:.60}'; rename one, or `drop` {}", where_, name, place);
    }
    return places;
  }

  [[nodiscard]] std::vector<size_t> places_wanted(const Names& wanted,
                                                  const std::string& wanted_by) const {
    std::map<std::string_view, size_t> named;
    for (const size_t place : places_left()) named[table_.columns[place].name] = place;
    std::vector<size_t> places;
    Names lacking;
    for (const std::string& name : wanted) {
      if (const auto found = named.extract(name)) {
        places.push_back(found.mapped());
      } else {
        lacking.push_back(name);
      }
    }
    if (lacking.empty()) return places;
    Names spare;
    for (const auto& [name, place] : named) spare.emplace_back(name);
    refuse("{} lacks {} that {}: {}{}{}", where_, counted(std::ssize(lacking), "column"), wanted_by,
           quoted_list(lacking), spare.empty() ? "" : "; its other columns are ",
           quoted_list(spare));
  }

  void require_usable(const Column& column, std::string_view remedy) {
    if (!column.flaw.empty()) {
      if (column.name.empty()) refuse("{} {}", column.store->object().name, column.flaw);
      refuse("the column '{:.60}' of {} {}{}", column.name, where_, column.flaw, remedy);
    }
    for (const std::shared_ptr<Store>& store : {column.store, column.mask}) {
      if (store && readable_.insert(store).second) store->require_readable();
    }
  }

  void require_exact(const Column& column, std::string_view option) const {
    if (!column.rounded) return;
    refuse(
        "the column '{:.60}' of {} had whole numbers that float32 rounds; give {} to pando "
        "convert too, which then stores them exactly",
        column.name, where_, option);
  }

  [[noreturn]] void refuse_absent(const std::string& name, std::string_view option) const {
    if (!table_.named && whole_text_as<size_t>(name)) {
      refuse("{} {}: {} has {}, counted from 0", option, name, where_,
             counted(std::ssize(table_.columns), "column"));
    }
    if (!table_.named) file_.refuse_absent(name, option);
    Names names;
    for (const Column& column : table_.columns) names.push_back(column.name);
    if (option == "`label`" && !layout_.label_given)
      refuse("name the label with `label`; the columns of {} are {}", where_, quoted_list(names));
    const std::vector<std::string_view> words(names.begin(), names.end());
    const std::string_view nearest = nearest_word(name.substr(0, 80), words);
    refuse("{}: {} has no column '{:.60}'; {}", option, where_, name,
           nearest.empty() ? "it has " + quoted_list(names)
                           : fmt::format("did you mean '{}'?", nearest));
  }

  const InputFile& file_;
  const DataLayout& layout_;
  bool leads_;
  Table table_;
  bool by_name_;  // Whether the features are those that a model or another file names.
  std::string where_;
  std::vector<bool> taken_;  // By the table's column: whether it is no feature.
  std::vector<bool> categorical_;
  std::set<std::shared_ptr<Store>> readable_;
};

}  // namespace

Selection select_columns(const InputFile& file, const DataLayout& layout, const Names& wanted,
                         const std::string& wanted_by) {
  return Selector(file, layout, wanted, wanted_by.empty()).select(wanted, wanted_by);
}

}  // namespace pando::hdf5
