// Seeded tables, written in every dialect, read back as they were.
#include <gtest/gtest.h>

#include <boost/algorithm/string.hpp>
#include <random>
#include <span>

#include "io/text/short_decimal.hpp"
#include "unit/text_reading.hpp"

namespace pando::text {
namespace {

class Text : public testing::Test {
 protected:
  size_t draw(size_t count) { return random_() % count; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return std::data(choices)[draw(choices.size())];
  }

  std::string awkward_word() {
    std::string word = "w";
    for (size_t letters = draw(6); letters > 0; --letters)
      word += one_of({"a", ",", ";", "\t", "\"", "\n", " ", "|", "\u00E9", "'", "#"});
    return word + 'z';
  }

  double any_number() {
    const double size = std::pow(10.0, static_cast<double>(draw(12)) - 6);
    return (static_cast<double>(draw(2'000'001)) - 1e6) / 7 * size;
  }

  std::string written(const std::string& cell, char separator) {
    const bool needs_quotes =
        cell.find_first_of(std::string("\"\n") + separator) != std::string::npos;
    const std::string pad = separator != '\t' && draw(4) == 0 ? " " : "";
    if (!needs_quotes && draw(3) > 0) return pad + cell + pad;
    return pad + '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
  }

  // Its first column has words, and the others numbers. Fills in what they should be read as.
  std::string write_table(bool header, Names& words, std::vector<float>& numbers) {
    const char separator = one_of({',', ';', '\t', '|'});
    const std::string end = one_of({"\n", "\r\n", "\r"});
    const std::string mark = separator != ',' && draw(2) == 0 ? "," : ".";
    const size_t columns = 3 + draw(5);
    std::string text = one_of({"", "\xEF\xBB\xBF"});
    if (draw(3) == 0) text += "A title" + end + end;
    for (size_t column = 0; column < columns && header; ++column)
      text += written(fmt::format("name {}", column), separator) +
              (column + 1 < columns ? std::string(1, separator) : end);
    for (size_t row = 0, rows = 8 + draw(30); row < rows; ++row) {
      text += written(words.emplace_back(awkward_word()), separator);
      for (size_t column = 1; column < columns; ++column) {
        const double value = column > 1 && draw(8) == 0 ? NAN : any_number();
        numbers.push_back(static_cast<float>(value));
        const std::string cell = std::isnan(value)
                                     ? one_of({"", "NA", "?", "null", "-"})
                                     : boost::replace_all_copy(fmt::format("{}", value), ".", mark);
        text += separator + written(cell, separator);
      }
      if (row + 1 < rows || draw(2) == 0) text += draw(9) == 0 ? end + end : end;
    }
    return text;
  }

 private:
  std::mt19937 random_{20261225};
};

std::vector<std::string> shown(std::span<const float> values) {
  std::vector<std::string> texts;
  for (const float value : values) texts.push_back(number_name(value));
  return texts;
}

constexpr size_t whole_text = 1 << 16;

DataLayout labelled(const char* label) { return {.label = label, .label_given = true}; }

TEST_F(Text, AnyDialectGivesTheSameTable) {
  for (int trial = 0; trial < 400; ++trial) {
    Names words;
    std::vector<float> numbers;
    const bool header = draw(2) == 0;
    const std::string text = write_table(header, words, numbers);
    SCOPED_TRACE(text);
    const parsed::ParsedTable table = parse_text(text, whole_text, 1 + draw(300), labelled("0"));
    EXPECT_EQ(table.plan.named, header);
    std::vector<float> values(table.summary.rows * table.features());
    table.read_features(table.held, table.features(), values.data());
    EXPECT_EQ(shown(values), shown(numbers));
    Names labels;
    table.read_names(table.held, table.features(), [&](RowRange rows, const Cells& cells) {
      for (int64_t row = 0; row < rows.size(); ++row) labels.emplace_back(cells.name(row));
    });
    ASSERT_EQ(labels, words);
  }
}

// A blank after each comma sends a row the long way.
TEST_F(Text, RowsOfPlainNumbersReadAsAnyOthers) {
  for (int trial = 0; trial < 200; ++trial) {
    std::string text = "y,a,b\n1,2,3\n4,5,6\n";
    for (int row = 0; row < 20; ++row) {
      for (int column = 0; column < 3; ++column) {
        text += one_of({"", "7", "-0.5", "1e-50", "1e39", "1e999", "+2", ".5", "inf", "nan", "NA",
                        "16777217", "8.692932128906250000e-01", "\"3\"", "007"});
        text += column < 2 ? "," : one_of({"\n", "\r\n"});
      }
    }
    SCOPED_TRACE(text);
    const Names plain = rows_or_error(text, 64, 50, labelled("y"));
    EXPECT_GT(plain.size(), 15);
    ASSERT_EQ(plain,
              rows_or_error(boost::replace_all_copy(text, ",", ", "), 64, 50, labelled("y")));
  }
}

// The quoted cell looks like rows of the table, so pieces that start within it guess wrong.
TEST_F(Text, RowsWithinQuotesAreNotTakenForRows) {
  std::string text = "x,note\n";
  Names expected;
  for (int row = 0, line = 2; row < 40; ++row) {
    std::string note = "a";
    for (size_t lines = draw(12); lines > 0; --lines) note += "\n5,b";
    text += fmt::format("{},\"{}\nc\"\n", row, note);
    expected.push_back(fmt::format("text, line {}|{}|{}\nc", line, row, note));
    line += 2 + static_cast<int>(std::ranges::count(note, '\n'));
  }
  for (size_t piece = 1; piece < 90; ++piece)
    ASSERT_EQ(rows_or_error(text, piece % 2 == 0 ? whole_text : 200, piece), expected) << piece;
}

TEST_F(Text, ARecordIsWholeOrWaitsForMore) {
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (size_t letters = 1 + draw(14); letters > 0; --letters)
      text += one_of({'a', ',', '"', '\n', '\r', ' '});
    const char separator = one_of({',', ' '});
    Record whole;
    const bool complete = split_record(text, true, separator, whole);
    for (size_t cut = 0; cut <= text.size(); ++cut) {
      Record part;
      if (!split_record(std::string_view(text).substr(0, cut), false, separator, part)) continue;
      ASSERT_TRUE(complete) << text;
      ASSERT_EQ(std::tie(part.cells, part.bytes, part.lines),
                std::tie(whole.cells, whole.bytes, whole.lines))
          << text;
    }
  }
}

TEST_F(Text, LibsvmRowsComeBackThroughAnyWindow) {
  constexpr int32_t width = 40;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<float> made;
    std::vector<float> labels;
    std::string text;
    const std::string end = one_of({"\n", "\r\n", "\r", " # a comment\n", "\n\n"});
    for (size_t rows = 1 + draw(20); rows > 0; --rows) {
      text += fmt::format("{:+} qid:{}", labels.emplace_back(draw(2) == 0 ? -1 : 1), rows / 3);
      made.resize(made.size() + width);
      for (int32_t index = 0; index < width; index += 1 + static_cast<int32_t>(draw(9))) {
        const double value = any_number();
        text += fmt::format("{}{}:{}", one_of({" ", "\t", "  "}), index, value);
        std::span(made).last(width)[index] = static_cast<float>(value);
      }
      text += end;
    }
    const parsed::ParsedTable table = parse_text(text, 1 + draw(60), 1 + draw(200));
    std::vector<float> values(table.summary.rows * width);
    for (const parsed::Chunk& chunk : table.chunks)
      table.read_sparse(chunk).write_dense(width, 0, &values[chunk.rows.begin * width]);
    ASSERT_EQ(values, made) << text;
    values.resize(table.summary.rows);
    table.read_floats(table.held, 0, values.data());
    ASSERT_EQ(values, labels) << text;
  }
}

TEST_F(Text, DamagedTextGivesOneResultHoweverItIsCut) {
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Names words;
    std::vector<float> numbers;
    std::string text = write_table(draw(2) == 0, words, numbers);
    for (size_t changes = 1 + draw(3); changes > 0; --changes)
      text[draw(text.size())] = one_of({'"', ',', '\n', 'x', '\0', '\xFF', ':', '.'});
    const Names whole = rows_or_error(text, whole_text, whole_text);
    ASSERT_EQ(rows_or_error(text, whole_text, 20 + draw(400)), whole) << text;
    refused += whole.size() == 1 ? 1 : 0;
  }
  EXPECT_GT(refused, 300);
  EXPECT_LT(refused, 1000);
}

// A third of the numbers lie at or just beside the middle between two floats.
TEST_F(Text, AShortDecimalIsTheNarrowedFloat64) {
  int taken = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    double number = any_number() / 1000;
    const auto near = static_cast<float>(number);
    if (trial % 3 == 0) number = (double{near} + std::nextafter(near, 0.0F)) / 2;
    const std::string cell = fmt::format("{:.{}f}", number, draw(24));
    const std::string text =
        cell + one_of({",", "\n", "\xFF", "/", ":"}) + std::string(short_decimal_bytes, '7');
    float value = 0;
    const char* end = parse_short_decimal(text.data(), '.', value);
    if (end == nullptr) continue;
    ++taken;
    ASSERT_EQ(end, text.data() + cell.size()) << cell;
    ASSERT_EQ(std::bit_cast<uint32_t>(value),
              std::bit_cast<uint32_t>(static_cast<float>(std::stod(cell))))
        << cell;
  }
  EXPECT_GT(taken, 100'000);
}

TEST(CellRules, ReadsNumbersAsPeopleWriteThem) {
  const CellRules point{'.', true};
  const CellRules comma{',', true};
  EXPECT_EQ(point.number("+1.5e3"), 1500);
  EXPECT_EQ(point.number("-1,234,567.5"), -1234567.5);
  EXPECT_EQ(point.number("\u22122"), -2);
  EXPECT_EQ(point.number("1e999"), INFINITY);
  EXPECT_EQ(point.number("1e-999"), 0);
  EXPECT_EQ(comma.number("1.234,5"), 1234.5);
  EXPECT_EQ(comma.number("1\u00A0234,5"), 1234.5);
  for (const char* word : {"1,23", "0,123", "1,2345", "1..2", "+-1", "0x10", "1 2", "e5", ",123"})
    EXPECT_EQ(point.number(word), std::nullopt) << word;
  EXPECT_EQ(comma.number("1.5"), std::nullopt);
  EXPECT_EQ(CellRules{}.number("1,234"), std::nullopt);
}

}  // namespace
}  // namespace pando::text
