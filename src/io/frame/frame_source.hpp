// Opens a frame as a table to train on or to score.
#pragma once

#include "io/frame/frame.hpp"
#include "io/table/memory_table.hpp"

namespace pando {

// `beside` has any labels, weights and the like that are not columns of the frame. Both must
// outlive the source. `name` is what messages call it.
TableOpener frame_opener(const Frame& frame, const MemoryTable& beside, std::string name,
                         Holding holding);

}  // namespace pando
