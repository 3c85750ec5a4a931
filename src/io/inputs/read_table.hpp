// Reads users' own files: CSV, LibSVM, Parquet and Arrow IPC, folders of them, and Delta tables.
#pragma once

#include "io/parsed/parsed_table.hpp"

namespace pando {

// Collective. Each rank parses an equal share of the bytes, once, on all its threads. It logs how
// the inputs were understood, and warns of what looks like a mistake.
parsed::ParsedTable read_table(const Communicator& ranks, Log& log, const Names& paths,
                               const parsed::ReadRequest& request);

// Collective. The same, as a source in which each rank has an equal share of the rows.
std::unique_ptr<RowSource> open_parsed_source(const Communicator& ranks, Log& log,
                                              const Names& paths,
                                              const parsed::ReadRequest& request);

// An opener of such files or of HDF5, or an empty one if there are no paths.
TableOpener file_opener(Names paths);

}  // namespace pando
