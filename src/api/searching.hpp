// What the library's two searches, `cv` and `train_auto`, have in common.
#pragma once

#include <nlohmann/json.hpp>

#include "comm/communicator.hpp"

namespace pando {

// Collective. Only the first rank has a search's summary, so it sends that to the others.
inline nlohmann::ordered_json summary_on_all(const Communicator& ranks,
                                             const nlohmann::ordered_json& summary) {
  std::vector<uint8_t> packed = nlohmann::ordered_json::to_cbor(summary);
  ranks.broadcast(packed);
  return nlohmann::ordered_json::from_cbor(packed);
}

// Collective. Calls `work` with the search, and closes its groups in good order after a failure.
template <class Search, class Work>
void run_search(const Communicator& ranks, std::unique_ptr<Search> search, Work work) {
  try {
    ranks.sharing_failures([&] { work(*search); });
  } catch (...) {
    if (ranks.has_failed()) search->abort();
    search.reset();  // Its streams free their GPU memory only when no exception is in flight.
    throw;
  }
}

}  // namespace pando
