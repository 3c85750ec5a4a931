// Only mpi4py's compiled methods are called here. Python runs signal handlers between the steps of
// Python code, so Ctrl-C cannot break into a collective and leave the other ranks waiting.
#include "python/mpi4py_transport.hpp"

#include <nanobind/stl/vector.h>

#include <list>

#include "comm/histogram_reducer.hpp"
#include "comm/mpi_path.hpp"

namespace pando::python {
namespace {

template <class Work>
auto calling_mpi(Work work) {
  return calling_python(Status::fault, "MPI failed", work);
}

nb::object from_mpi(const char* name) { return nb::module_::import_("mpi4py.MPI").attr(name); }

template <class Byte>
nb::tuple as_message(std::span<Byte> bytes, const char* type = "BYTE") {
  return nb::make_tuple(as_memoryview(bytes), from_mpi(type));
}

// A message that has a part for each rank.
template <class Byte>
nb::tuple as_parts(std::span<Byte> bytes, std::span<const int> sizes) {
  return nb::make_tuple(as_memoryview(bytes), std::vector(sizes.begin(), sizes.end()),
                        from_mpi("BYTE"));
}

// MPI's name for the items of a reduction that it has an operation for.
const char* mpi_type_of(Reduction::Builtin builtin) {
  using enum Reduction::Builtin;
  if (builtin == sum_uint64) return "UINT64_T";
  if (builtin == max_uint32) return "UINT32_T";
  return builtin == max_int64 ? "INT64_T" : "DOUBLE";
}

// Closing is collective, so it is never left to the destructor.
class Mpi4pyFile final : public RankFile {
 public:
  Mpi4pyFile(const Held& communicator, const std::string& path, const std::string& action)
      : path_(path), trouble_("cannot " + action) {
    calling_python(Status::fault, trouble_, [&] {
      file_ = hold(from_mpi("File").attr("Open")(*communicator, nb::bytes(path_.c_str()),
                                                 from_mpi("MODE_WRONLY")));
    });
  }

  bool write_at(int64_t offset, std::span<const std::byte> bytes) override {
    return calling_python(Status::fault, trouble_, [&] {
      const nb::object status = from_mpi("Status")();
      file_->attr("Write_at")(offset, as_message(bytes), status);
      return nb::cast<int64_t>(status.attr("Get_count")()) == std::ssize(bytes);
    });
  }

  void write_together(int64_t offset, std::span<const std::byte> bytes) override {
    calling_python(Status::fault, trouble_,
                   [&] { file_->attr("Write_at_all")(offset, as_message(bytes)); });
  }

  void sync() override {
    calling_python(Status::fault, trouble_, [&] { file_->attr("Sync")(); });
  }
  void close() override {
    calling_python(Status::fault, trouble_, [&] { file_->attr("Close")(); });
  }

 private:
  MpiPath path_;
  std::string trouble_;
  Held file_;
};

class Mpi4pyTransport final : public Transport {
 public:
  // It needs the GIL.
  Mpi4pyTransport(nb::object communicator, bool owns)
      : rank_(nb::cast<int>(communicator.attr("Get_rank")())),
        size_(nb::cast<int>(communicator.attr("Get_size")())),
        owns_(owns),
        communicator_(hold(std::move(communicator))) {}
  Mpi4pyTransport(const Mpi4pyTransport&) = delete;
  Mpi4pyTransport& operator=(const Mpi4pyTransport&) = delete;

  ~Mpi4pyTransport() override {
    if (!owns_) return;
    const nb::gil_scoped_acquire gil;
    Py_XDECREF(PyObject_CallMethod(communicator_->ptr(), "Free", nullptr));
    PyErr_Clear();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  // The library has no supervisor, and so nothing to do while it waits.
  void reduce(std::span<std::byte> items, const Reduction& reduction,
              const std::function<void()>& /*while_waiting*/) override {
    if (reduction.builtin == Reduction::Builtin::none) return reduce_by_own_rule(items, reduction);
    calling_mpi([&] {
      const bool sums = reduction.builtin == Reduction::Builtin::sum_uint64;
      communicator_->attr("Allreduce")(from_mpi("IN_PLACE"),
                                       as_message(items, mpi_type_of(reduction.builtin)),
                                       from_mpi(sums ? "SUM" : "MAX"));
    });
  }

  void broadcast_from_first(std::span<std::byte> bytes) override {
    calling_mpi([&] { communicator_->attr("Bcast")(as_message(bytes)); });
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all,
              std::span<const int> sizes) override {
    calling_mpi([&] { communicator_->attr("Allgatherv")(as_message(own), as_parts(all, sizes)); });
  }

  void exchange(std::span<const std::byte> sent, std::span<const int> sent_sizes,
                std::span<std::byte> received, std::span<const int> received_sizes) override {
    calling_mpi([&] {
      communicator_->attr("Alltoallv")(as_parts(sent, sent_sizes),
                                       as_parts(received, received_sizes));
    });
  }

  std::unique_ptr<Transport> group(int number) override {
    return calling_mpi([&] {
      return std::make_unique<Mpi4pyTransport>(communicator_->attr("Split")(number, rank_), true);
    });
  }

  std::unique_ptr<Transport> on_this_node() override {
    return calling_mpi([&] {
      return std::make_unique<Mpi4pyTransport>(
          communicator_->attr("Split_type")(from_mpi("COMM_TYPE_SHARED"), rank_), true);
    });
  }

  std::unique_ptr<RankFile> open_file(const std::string& path, const std::string& action) override {
    return std::make_unique<Mpi4pyFile>(communicator_, path, action);
  }

  void send(int rank, Channel channel, std::vector<uint8_t> bytes) override {
    Sending& message = sending_.emplace_back(Sending{std::move(bytes)});
    calling_mpi([&] {
      message.request = hold(communicator_->attr("Isend")(as_message(std::span(message.bytes)),
                                                          rank, static_cast<int>(channel)));
    });
  }

  std::optional<Message> receive(Channel channel) override {
    return calling_mpi([&]() -> std::optional<Message> {
      sending_.remove_if(
          [](const Sending& sent) { return nb::cast<bool>(sent.request->attr("Test")()); });
      const auto tag = static_cast<int>(channel);
      const nb::object status = from_mpi("Status")();
      const auto has_arrived = [&] {
        return nb::cast<bool>(communicator_->attr("Iprobe")(from_mpi("ANY_SOURCE"), tag, status));
      };
      // A probe that finds nothing may be the one that brings a message in.
      bool arrived = has_arrived();
      if (!arrived) arrived = has_arrived();
      if (!arrived) return {};
      Message message{nb::cast<int>(status.attr("Get_source")()),
                      std::vector<uint8_t>(nb::cast<size_t>(status.attr("Get_count")()))};
      communicator_->attr("Recv")(as_message(std::span(message.bytes)), message.sender, tag);
      return message;
    });
  }

  void finish_sending() override {
    calling_mpi([&] {
      for (; !sending_.empty(); sending_.pop_front()) sending_.front().request->attr("Wait")();
    });
  }

  std::unique_ptr<HistogramReducer> own_reducer(const Communicator& /*ranks*/) override {
    return nullptr;
  }

 private:
  struct Sending {
    std::vector<uint8_t> bytes;
    Held request = {};
  };

  // Each rank combines one share of the items from all ranks, and the shares are then gathered.
  void reduce_by_own_rule(std::span<std::byte> items, const Reduction& reduction) {
    const size_t count = items.size() / reduction.item_bytes;
    std::vector<int> shares(size_);
    for (size_t rank = 0; int& bytes : shares) {
      bytes = as_count((count * (rank + 1) / size_ - count * rank / size_) * reduction.item_bytes);
      ++rank;
    }
    const size_t own = shares[rank_];
    std::vector<std::byte> parts(own * size_);
    exchange(items, shares, parts, std::vector(size_, shares[rank_]));
    int own_count = as_count(own / reduction.item_bytes);
    for (size_t next = own; next < parts.size(); next += own)
      reduction.combine(&parts[next], parts.data(), &own_count, nullptr);
    gather(std::span(parts).first(own), items, shares);
  }

  int rank_;
  int size_;
  bool owns_;
  Held communicator_;
  std::list<Sending> sending_;
};

}  // namespace

std::unique_ptr<Transport> mpi4py_transport(nb::object communicator) {
  return std::make_unique<Mpi4pyTransport>(std::move(communicator), /*owns=*/false);
}

}  // namespace pando::python
