#include "comm/summer.hpp"

namespace pando {
namespace {

constexpr std::string_view action = "sum histograms";
// Below this, the blocking allreduce gains more by its better algorithms than overlap would.
constexpr size_t least_overlapped_bytes = size_t{1} << 20;

// Open MPI's nonblocking reduce-scatter gathers everything on one rank first, so parts go straight
// to their owners instead, which add them up.
class MpiSummer final : public Summer {
 public:
  explicit MpiSummer(const Communicator& ranks) : ranks_(ranks) {}

  void start(std::span<uint64_t> words, Delivery delivery) override {
    if (ranks_.size() == 1) return;
    if (delivery == Delivery::everywhere && words.size_bytes() < least_overlapped_bytes) {
      return ranks_.sum({reinterpret_cast<int64_t*>(words.data()), words.size()});
    }
    if (delivery == Delivery::everywhere) {
      check_mpi(MPI_Iallreduce(MPI_IN_PLACE, words.data(), as_count(words.size()), MPI_UINT64_T,
                               MPI_SUM, ranks_.handle(), &requests_.emplace_back()),
                action);
    } else {
      scatter(words);
    }
    int done = 0;  // MPI moves messages only during its calls.
    check_mpi(MPI_Testall(as_count(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
              action);
  }

  void finish() override {
    check_mpi(MPI_Waitall(as_count(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
              action);
    requests_.clear();
    for (size_t index = 0; index < own_parts_.size(); ++index) {
      add_arrivals(inboxes_[index].data(), own_parts_[index]);
    }
    own_parts_.clear();
  }

 private:
  void scatter(std::span<uint64_t> words) {
    const size_t size = words.size() / ranks_.size();
    if (inboxes_.size() == own_parts_.size()) inboxes_.emplace_back();
    std::vector<uint64_t>& inbox = inboxes_[own_parts_.size()];
    inbox.resize(std::max(inbox.size(), words.size() - size));
    own_parts_.push_back(words.subspan(ranks_.rank() * size, size));
    for (int step = 1; step < ranks_.size(); ++step) {
      const int from = (ranks_.rank() + ranks_.size() - step) % ranks_.size();
      const int to = (ranks_.rank() + step) % ranks_.size();
      check_mpi(MPI_Irecv(&inbox[(step - 1) * size], as_count(size), MPI_UINT64_T, from, 0,
                          ranks_.handle(), &requests_.emplace_back()),
                action);
      check_mpi(MPI_Isend(&words[to * size], as_count(size), MPI_UINT64_T, to, 0, ranks_.handle(),
                          &requests_.emplace_back()),
                action);
    }
  }

  void add_arrivals(const uint64_t* arrived, std::span<uint64_t> own) const {
    constexpr size_t step = 4096;
    const size_t size = own.size();
#pragma omp parallel for if (size > 16 * step)
    for (size_t first = 0; first < size; first += step) {
      const size_t end = std::min(size, first + step);
      for (int peer = 0; peer + 1 < ranks_.size(); ++peer) {
        for (size_t i = first; i < end; ++i) own[i] += arrived[peer * size + i];
      }
    }
  }

  const Communicator& ranks_;
  std::vector<MPI_Request> requests_;
  std::vector<std::span<uint64_t>> own_parts_;
  std::vector<std::vector<uint64_t>> inboxes_;  // One for each part; kept from batch to batch.
};

}  // namespace

std::unique_ptr<Summer> make_mpi_summer(const Communicator& ranks) {
  return std::make_unique<MpiSummer>(ranks);
}

}  // namespace pando
