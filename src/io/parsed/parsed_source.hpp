// A parsed table as a RowSource.
#pragma once

#include "io/parsed/parsed_table.hpp"

namespace pando::parsed {

// Collective. Deals the rows out evenly, so that each rank has a fixed shard.
std::unique_ptr<RowSource> as_source(const Communicator& ranks, Log& log, ParsedTable table,
                                     const ReadRequest& request);

// The same, with every row left on the rank that holds it. `marks` are the source's fixed shards.
std::unique_ptr<RowSource> as_source_in_place(Log& log, ParsedTable table,
                                              const ReadRequest& request,
                                              std::vector<int64_t> marks);

}  // namespace pando::parsed
