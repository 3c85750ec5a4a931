// Tables in memory: their forms, their names, and what is refused.
#include "library/rows.hpp"

namespace pando {
namespace {

using Texts = std::vector<std::string>;

static_assert(std::is_constructible_v<Numbers, std::vector<float>&>);
static_assert(!std::is_constructible_v<Numbers, std::vector<float>>, "it would dangle");

Booster fit_table(const Table& table, const Params& params = logistic_params()) {
  return train(cpu_session(), params, table);
}

TEST(MemoryTable, TypeOrderAndMissingMarkerDoNotChangeTheModel) {
  const TestRows rows({0, 9000});
  std::vector<double> by_columns(rows.values.size());
  for (int64_t cell = 0; const float value : rows.values) {
    by_columns[cell % 6 * rows.count + cell / 6] = std::isnan(value) ? -999 : value;
    ++cell;
  }
  const std::vector<uint8_t> labels(rows.labels.begin(), rows.labels.end());
  const Table other =
      Table::dense(by_columns.data(), rows.count, 6, Order::column_major).with_label(labels);
  std::string expected = fit_table(rows.table()).to_json();
  expected.insert(expected.find('}'), R"(,"pando_missing":"[\"-999\"]")");
  EXPECT_EQ(fit_table(other, logistic_params().set("missing", -999)).to_json(), expected);
}

// 300 columns, of which a row has 6. The first is one of categories.
struct SparseTestRows {
  static constexpr int64_t columns = 300;

  SparseTestRows() {
    const TestRows six({0, rows});
    for (int64_t cell = 0; cell < rows * 6; ++cell) {
      const int64_t column = (5 - cell % 6) * 50 + (cell % 6 == 5 ? 0 : cell / 6 % (1 + cell % 6));
      indices.push_back(static_cast<int32_t>(column));
      values.push_back(column == 0 ? static_cast<float>(cell / 6 % 3) : six.values[cell]);
      dense[cell / 6 * columns + column] = static_cast<float>(values.back());
      if (cell % 6 == 5) starts.push_back(cell + 1);
    }
    labels = six.labels;
  }

  [[nodiscard]] Table completed(const Table& features) const {
    return features.with_label(labels).with_categories(0, {"c", "a", "b"});
  }

  int64_t rows = 2000;
  std::vector<double> values;
  std::vector<int32_t> indices;
  std::vector<int64_t> starts{0};
  std::vector<float> dense = std::vector<float>(rows * columns);
  std::vector<float> labels;
};

TEST(MemoryTable, CompressedRowsGiveTheModelAndPredictionsOfTheDenseTable) {
  const SparseTestRows made;
  const Table sparse =
      made.completed(Table::csr(made.values, made.indices, made.starts, made.rows, 300));
  const Table dense = made.completed(Table::dense(made.dense, made.rows, 300));
  for (const Params& params : {logistic_params(), logistic_params().set("missing", 0)}) {
    const Booster model = fit_table(sparse, params);
    EXPECT_EQ(model.to_json(), fit_table(dense, params).to_json());
    for (const Output output : {Output::value, Output::shap}) {
      EXPECT_EQ(model.predict(cpu_session(), sparse, output).values,
                model.predict(cpu_session(), dense, output).values);
    }
  }
}

TEST(MemoryTable, CompressedRowsKeepLargeCategoriesApart) {
  const std::vector<int64_t> ids{16'777'216, 16'777'217, 16'777'216, 16'777'217};
  const std::vector<int32_t> indices(4);
  const std::vector<int32_t> starts{0, 1, 2, 3, 4};
  const std::vector<float> labels{0, 1, 0, 1};
  const Params params{{"categorical", "0"}, {"rounds", 1}};
  EXPECT_EQ(fit_table(Table::csr(ids, indices, starts, 4, 1).with_label(labels), params).to_json(),
            fit_table(Table::dense(ids, 4, 1).with_label(labels), params).to_json());
}

TEST(MemoryTable, CompressedRowsThatDoNotAgreeAreRefused) {
  using Places = std::vector<int32_t>;
  const std::vector<float> values{1, 2, 3};
  const auto csr = [&](const auto& indices, const Places& starts) {
    return [&values, indices, starts] { return Table::csr(values, indices, starts, 2, 5); };
  };
  EXPECT_TRUE(refuses("as many indices and 3 starts", csr(Places{0, 1}, {0, 1, 3})));
  EXPECT_TRUE(refuses("as many indices and 3 starts", csr(Places{0, 1, 2}, {0, 3})));
  EXPECT_TRUE(refuses("5 at index 2 of", csr(Places{0, 1, 5}, {0, 1, 3})));
  EXPECT_TRUE(refuses("-1 at index 0 of", csr(Places{-1, 1, 2}, {0, 1, 3})));
  EXPECT_TRUE(refuses("from 2 to 3", csr(Places{0, 1, 2}, {0, 2, 1})));
  EXPECT_TRUE(refuses("from 1 to 3", csr(Places{0, 1, 2}, {0, 1, 4})));
  EXPECT_TRUE(refuses("to be integers", csr(values, {0, 1, 3})));
}

TEST(MemoryTable, FeaturesCategoriesAndClassesAreMatchedByName) {
  std::vector<int32_t> cells;
  std::vector<int32_t> labels;
  for (int32_t row = 0; row < 300; ++row) {
    cells.insert(cells.end(), {row % 3, row % 7});
    labels.push_back(row % 3 == 1 ? 0 : 1);
  }
  const Booster model = fit_table(Table::dense(cells, 300, 2)
                                      .with_feature_names({"colour", "noise"})
                                      .with_categories(0, {"red", "green", "blue"})
                                      .with_classes(labels, {"yes", "no"}),
                                  {{"rounds", 5}});
  EXPECT_EQ(model.classes(), (Texts{"no", "yes"}));
  EXPECT_EQ(model.importance().at(0).feature, "colour");

  const std::vector<int32_t> others{9, 5, 0, 9, 5, 1, 9, 5, 2};
  const Table unnamed = Table::dense(others, 3, 3).with_categories(2, {"green", "red", "pink"});
  Session session = cpu_session();
  Texts warnings;
  session.log = [&](LogLevel level, std::string_view line) {
    if (level == LogLevel::warning) warnings.emplace_back(line);
  };
  const Predictions classes = model.predict(
      session, unnamed.with_feature_names({"id", "noise", "colour"}), Output::best_class);
  EXPECT_EQ(classes.names.at(static_cast<size_t>(classes.at(0))), "yes");
  EXPECT_EQ(classes.names.at(static_cast<size_t>(classes.at(1))), "no");
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_NE(warnings[0].find("'pink'"), std::string::npos);
  EXPECT_TRUE(refuses("has 3 columns", [&] { return model.predict(session, unnamed); }));
  EXPECT_TRUE(refuses("lacks the column 'noise'", [&] {
    return model.predict(session, unnamed.with_feature_names({"a", "b", "colour"}));
  }));
}

TEST(MemoryTable, CodesWithoutTheirNamesAreRefused) {
  const std::vector<float> codes{0, 1, 2, 0, 1, 2};
  const Table bare = Table::dense(codes, 6, 1).with_label(codes);
  const Table named = bare.with_categories(0, {"red", "green", "blue"});
  const Booster model = fit_table(named, {});
  EXPECT_TRUE(refuses("with_categories", [&] { return model.predict(cpu_session(), bare); }));
  EXPECT_TRUE(refuses("with_categories",
                      [&] { return train(cpu_session(), {}, named, {.valid = &bare}); }));
  const Predictions by_value = fit_table(bare, {{"categorical", 0}}).predict(cpu_session(), bare);
  EXPECT_EQ(by_value.values.size(), 6);
  EXPECT_NEAR(by_value.at(2), 2, 0.01);
  EXPECT_THROW(std::ignore = by_value.at(0, 1), std::out_of_range);
}

TEST(MemoryTable, LargeWholeLabelsStayApart) {
  const std::vector<float> cells{0, 0, 1, 1, 2, 2};
  const std::vector<int64_t> labels{16777216, 16777216, 16777217, 16777217, 5, 5};
  EXPECT_EQ(
      fit_table(Table::dense(cells, 6, 1).with_label(labels), {{"objective", "multi:softprob"}})
          .classes(),
      (Texts{"5", "16777216", "16777217"}));
}

TEST(MemoryTable, BaseMarginsTakeThePlaceOfTheBaseScore) {
  const TestRows rows({0, 500});
  const std::vector<float> zeros(500, 0);
  const std::vector<float> twos(500, 2);
  const Booster model = fit_table(rows.table().with_base_margin(zeros));
  const auto margin = [&](const std::vector<float>& offsets) {
    return model.predict(cpu_session(), rows.table().with_base_margin(offsets), Output::margin)
        .at(7);
  };
  EXPECT_NEAR(margin(twos) - margin(zeros), 2, 1e-5);
  const Table bare = rows.table();
  EXPECT_TRUE(refuses("the validation table needs base margins", [&] {
    return train(cpu_session(), {}, bare.with_base_margin(zeros), {.valid = &bare});
  }));
}

TEST(MemoryTable, MistakesAreNamed) {
  const std::vector<float> six{0, 1, 2, 3, 4, 5};
  const std::vector<float> three{0, 1, NAN};
  const Table table = Table::dense(six, 3, 2);
  const Table labelled = table.with_label(std::span(six).first(3));
  EXPECT_TRUE(refuses("needs 8 values, but was given 6", [&] { return Table::dense(six, 4, 2); }));
  EXPECT_TRUE(refuses("not -1 and 2", [&] { return Table::dense(six.data(), -1, 2); }));
  EXPECT_TRUE(refuses("with_weight was given 6 values", [&] { return table.with_weight(six); }));
  EXPECT_TRUE(refuses("'a' twice", [&] { return table.with_feature_names({"a", "a"}); }));
  EXPECT_TRUE(refuses("not UTF-8", [&] { return table.with_feature_names({"a", "\xff"}); }));
  EXPECT_TRUE(refuses("given column 2", [&] { return table.with_categories(2, {"a"}); }));
  EXPECT_TRUE(refuses("needs labels", [&] { return fit_table(table, {}); }));
  EXPECT_TRUE(
      refuses("the training table, row 2", [&] { return fit_table(table.with_label(three), {}); }));
  EXPECT_TRUE(refuses("column 1 has 3, which is no place among its 2 names", [&] {
    return fit_table(labelled.with_categories(1, {"a", "b"}), {});
  }));
  EXPECT_TRUE(refuses("needs query ids", [&] {
    return fit_table(labelled, {{"objective", "rank:ndcg"}});
  }));
  EXPECT_TRUE(refuses("no rows", [&] { return fit_table(TestRows({0, 0}).table(), {}); }));
}

}  // namespace
}  // namespace pando
