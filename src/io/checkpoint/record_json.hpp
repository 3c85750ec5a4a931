// Stores a FitRecord as the JSON of a checkpoint's head, in which arrays of numbers are bytes.
#pragma once

#include <nlohmann/json.hpp>

#include "train/fit_state.hpp"

namespace pando {

template <class Json = nlohmann::json, class T>
Json packed_json(const std::vector<T>& values) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  return Json::binary({bytes, bytes + values.size() * sizeof(T)});
}

template <class T, class Json>
std::vector<T> unpacked_json(const Json& json) {
  const std::vector<uint8_t>& bytes = json.get_binary();
  std::vector<T> values(bytes.size() / sizeof(T));
  std::copy_n(bytes.data(), values.size() * sizeof(T), reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

nlohmann::json record_json(const FitRecord& record);
FitRecord record_in(const nlohmann::json& head);

// The same, as CBOR.
std::vector<uint8_t> record_bytes(const FitRecord& record);
FitRecord record_from(const std::vector<uint8_t>& bytes);

}  // namespace pando
