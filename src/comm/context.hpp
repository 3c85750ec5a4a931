// What a rank works with: its peers, its back end and the log.
#pragma once

#include "comm/summer.hpp"
#include "core/log.hpp"
#include "pando/backend.hpp"

namespace pando {

struct Context {
  const Communicator& ranks;
  Backend& backend;
  Log& log;
  Summer& summer;
};

}  // namespace pando
