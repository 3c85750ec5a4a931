// Reads Parquet and Arrow IPC, as batches of columns.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/arrow/arrow_abi.hpp"

namespace pando {

// One thread uses a reader at a time.
class BatchReader {
 public:
  // Gets a batch as a struct whose fields are the columns.
  using Visitor = std::function<void(const ArrowSchema&, const ArrowArray&)>;

  virtual ~BatchReader() = default;

  virtual void export_schema(ArrowSchema* schema) const = 0;

  // The parts that can be read apart: Parquet's row groups, or the batches of an IPC file. Each is
  // given by its rows. An IPC stream is one part, whose rows are given as 0 for not being known.
  [[nodiscard]] virtual std::vector<int64_t> parts() const = 0;

  // Reads some fields of a part, which are listed in rising order, in batches of at most `rows`.
  // With several `threads`, the fields are decoded in parallel.
  virtual void read(int part, std::span<const int> fields, int64_t rows, int threads,
                    const Visitor& visit) = 0;
};

enum class ArrowFormat : uint8_t { parquet, ipc_file, ipc_stream };

// Each front end defines this in its own way. `name` is what messages call the file.
std::unique_ptr<BatchReader> open_batch_reader(const std::string& path, ArrowFormat format,
                                               const std::string& name);

// The program's module exports this. The caller owns the result.
extern "C" BatchReader* pando_open_batches(const char* path, ArrowFormat format);

}  // namespace pando
