// What a rank works with: its peers, its back end and the log.
#pragma once

#include "comm/communicator.hpp"
#include "comm/nccl_group.hpp"
#include "core/log.hpp"
#include "pando/backend.hpp"

namespace pando {

struct Context {
  const Communicator& ranks;
  Backend& backend;
  Log& log;
  NcclGroup* gpus = nullptr;  // Set if the back end is a GPU and there are several ranks.

  // Sums histograms in the back end's memory over the ranks, in place.
  void sum(std::span<GradientSum> bins) const {
    const std::span<int64_t> values(&bins.data()->g, 2 * bins.size());
    gpus != nullptr ? gpus->sum(values) : ranks.sum(values);
  }
};

}  // namespace pando
