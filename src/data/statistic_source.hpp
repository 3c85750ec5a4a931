// Adds the statistics of a schema's categories to the rows of a table.
#pragma once

#include "data/category_statistics.hpp"

namespace pando {

// Returns a source that gives all the schema's features, from one that gives those before its
// statistics. A training set is given its `out_of_fold` statistics in place of the schema's.
std::unique_ptr<RowSource> with_statistics(std::unique_ptr<RowSource> source, const Schema& schema,
                                           std::optional<OutOfFoldStatistics> out_of_fold = {});

Schema without_statistics(Schema schema);

// Returns the codes of some features of categories, row by row, and how many rows to read at once.
std::vector<float> read_codes(RowSource& source, RowRange rows, std::span<const int32_t> features);
int64_t code_block_rows(const RowSource& source);

}  // namespace pando
