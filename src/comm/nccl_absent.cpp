// Stands in for NCCL in a build without its header.
#include "comm/nccl_group.hpp"

namespace pando {

std::unique_ptr<NcclGroup> load_nccl() {
  throw Error(Status::no_resources,
              "several GPUs need NCCL, and this build has none (set NCCL_ROOT and rebuild)");
}

}  // namespace pando
