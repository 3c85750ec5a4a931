// A typed array in a back end's memory.
#pragma once

#include <vector>

#include "pando/backend.hpp"

namespace pando {

template <class T>
class Buffer {
 public:
  Buffer() = default;

  Buffer(Backend& backend, size_t count, Memory memory = Memory::device)
      : memory_(count > 0 ? backend.allocate(count * sizeof(T), memory) : nullptr), count_(count) {}

  Buffer(Backend& backend, const std::vector<T>& values) : Buffer(backend, values.size()) {
    backend.upload(std::as_bytes(std::span(values)), data());
  }

  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  // Null if the buffer is empty.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] size_t size() const { return count_; }

  [[nodiscard]] std::vector<T> download(Backend& backend, size_t count) const {
    std::vector<T> values(count);
    backend.download(data(), std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  std::shared_ptr<void> memory_;
  size_t count_ = 0;
};

}  // namespace pando
