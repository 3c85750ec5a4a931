// The files that a run reads besides those that it is given by name.
#pragma once

#include <functional>
#include <string>

namespace pando {

using PathFilter = std::function<bool(const std::string&)>;

// Whether reading `data` also reads the existing file `path`: through HDF5's links, as a part of a
// folder, or as a file beside it. `data` may be - for standard input.
bool data_leads_to(const std::string& data, const std::string& path,
                   const PathFilter& is_read_in_folder);

// Whether `path` is one of the files that pando keeps in this folder of checkpoints.
bool is_checkpoint_file(const std::string& folder, const std::string& path);

}  // namespace pando
