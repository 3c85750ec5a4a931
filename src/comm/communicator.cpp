#include "comm/communicator.hpp"

#include <array>
#include <cstdlib>
#include <limits>

namespace pando {
namespace {

template <class T, class Send>
void in_pieces(std::span<T> values, Send send) {
  while (!values.empty()) {
    const size_t count = std::min(values.size(), largest_message / sizeof(T));
    send(values.data(), static_cast<int>(count));
    values = values.subspan(count);
  }
}

template <class T>
void reduce(const Communicator& ranks, std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  if (ranks.size() == 1) return;
  in_pieces(values, [&](T* first, int count) {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, first, count, type, operation, ranks.handle()),
              "combine the ranks' results");
  });
}

// One more offset than sizes: the last is the total.
std::vector<int> offsets_of(const std::vector<int>& sizes) {
  std::vector<int> offsets{0};
  for (const int size : sizes) offsets.push_back(as_count(size_t{0} + offsets.back() + size));
  return offsets;
}

bool was_launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

}  // namespace

// Each setting yields to one that the user has made.
MpiSession::MpiSession() {
  if (!was_launched()) {
    // Alone, Open MPI would start a daemon, which needs ssh, and probe for networks.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    // Lone processes would share one session folder, and remove it from under each other.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  }
  // pando uses no shared file pointers, but Open MPI insists on a component for them. The others
  // put lock files beside the inputs, or take a node-wide semaphore named after each.
  setenv("OMPI_MCA_sharedfp", "individual", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

MpiSession::~MpiSession() { MPI_Finalize(); }

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(whole.substr(0, whole.find_first_of(",\n")));
}

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

int as_count(size_t count) {
  if (count > std::numeric_limits<int>::max()) fail("a message of {} bytes is too large", count);
  return static_cast<int>(count);
}

void check_mpi(int code, std::string_view action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(code, reason.data(), &length);
  fail("cannot {}: {}", action, reason.data());
}

Communicator::Communicator(MPI_Comm handle, bool owned) : handle_(handle), owned_(owned) {
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Communicator::~Communicator() {
  if (owned_) MPI_Comm_free(&handle_);
}

Communicator Communicator::on_this_node() const {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
            "group the ranks by node");
  return Communicator(node, true);
}

void Communicator::together(const std::function<void()>& work) const {
  std::string report;  // The status, as one byte, then the message.
  try {
    work();
  } catch (...) {
    const Error error = current_error();
    report = static_cast<char>(error.status());
    // Bad input names its own place; anything else may be peculiar to this rank's host.
    if (error.status() != Status::bad_input && size_ > 1) {
      report += fmt::format("rank {} on {}: ", rank_, host_name());
    }
    report += error.what();
  }
  const int64_t first_failure = -largest(report.empty() ? -size_ : -rank_);
  if (first_failure == size_) return;
  report = gather_all(rank_ == first_failure ? report : std::string())[first_failure];
  throw SharedError(static_cast<Status>(report.front()), report.substr(1));
}

void Communicator::barrier() const { check_mpi(MPI_Barrier(handle_), "wait for the other ranks"); }

void Communicator::abort(Status status) const {
  if (size_ > 1) MPI_Abort(handle_, static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

void Communicator::sum(std::span<int64_t> values) const {
  reduce(*this, values, MPI_INT64_T, MPI_SUM);
}

void Communicator::maximum(std::span<uint32_t> values) const {
  reduce(*this, values, MPI_UINT32_T, MPI_MAX);
}

void Communicator::maximum(std::span<double> values) const {
  reduce(*this, values, MPI_DOUBLE, MPI_MAX);
}

void Communicator::reduce_records(void* records, size_t count, size_t size,
                                  MPI_User_function* combine) const {
  if (size_ == 1) return;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  MPI_Type_contiguous(as_count(size), MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(combine, /*commute=*/1, &operation);
  const int code = MPI_Allreduce(MPI_IN_PLACE, records, as_count(count), type, operation, handle_);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
  check_mpi(code, "combine the ranks' results");
}

int64_t Communicator::largest(int64_t value) const {
  reduce(*this, std::span(&value, 1), MPI_INT64_T, MPI_MAX);
  return value;
}

int64_t Communicator::sum_over_lower_ranks(int64_t value) const {
  int64_t through = 0;
  check_mpi(MPI_Scan(&value, &through, 1, MPI_INT64_T, MPI_SUM, handle_), "count across ranks");
  return through - value;
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes) const {
  in_pieces(bytes, [&](std::byte* first, int count) {
    check_mpi(MPI_Bcast(first, count, MPI_BYTE, 0, handle_), "send to the other ranks");
  });
}

Communicator::Parcels Communicator::gather_bytes(std::span<const std::byte> own) const {
  Parcels parcels{{}, std::vector<int>(size_)};
  const int size = as_count(own.size());
  check_mpi(MPI_Allgather(&size, 1, MPI_INT, parcels.sizes.data(), 1, MPI_INT, handle_),
            "gather from the ranks");
  const std::vector<int> offsets = offsets_of(parcels.sizes);
  parcels.bytes.resize(offsets.back());
  check_mpi(MPI_Allgatherv(own.data(), size, MPI_BYTE, parcels.bytes.data(), parcels.sizes.data(),
                           offsets.data(), MPI_BYTE, handle_),
            "gather from the ranks");
  return parcels;
}

Communicator::Parcels Communicator::exchange_bytes(std::span<const std::byte> bytes,
                                                   std::span<const size_t> sizes) const {
  std::vector<int> sent;
  for (const size_t size : sizes) sent.push_back(as_count(size));
  Parcels parcels{{}, std::vector<int>(size_)};
  check_mpi(MPI_Alltoall(sent.data(), 1, MPI_INT, parcels.sizes.data(), 1, MPI_INT, handle_),
            "exchange between ranks");
  const std::vector<int> offsets = offsets_of(parcels.sizes);
  parcels.bytes.resize(offsets.back());
  check_mpi(
      MPI_Alltoallv(bytes.data(), sent.data(), offsets_of(sent).data(), MPI_BYTE,
                    parcels.bytes.data(), parcels.sizes.data(), offsets.data(), MPI_BYTE, handle_),
      "exchange between ranks");
  return parcels;
}

}  // namespace pando
