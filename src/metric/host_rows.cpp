#include "metric/host_rows.hpp"

namespace pando {
namespace {

// A null array gives an empty copy.
template <class T>
std::vector<T> copy_on_host(Backend& backend, const T* values, int64_t count) {
  std::vector<T> copy(values != nullptr ? count : 0);
  if (!copy.empty()) backend.download(values, std::as_writable_bytes(std::span(copy)));
  return copy;
}

}  // namespace

HostRows::HostRows(Backend& backend, const ScoredRows& rows, bool only_their_part)
    : backend_(backend),
      rows_(rows),
      parts_(copy_on_host(backend, rows.weights.parts, only_their_part ? rows.margins.rows : 0)),
      labels_(by_rows(rows.labels, rows.label_columns)),
      weights_(by_rows(rows.weights.weights, 1)) {}

std::vector<float> HostRows::by_rows(const float* columns, int32_t count) const {
  const int64_t rows = rows_.margins.rows;
  const std::vector<float> cells = copy_on_host(backend_, columns, rows * count);
  std::vector<float> taken;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t cell = row; takes(row) && cell < std::ssize(cells); cell += rows)
      taken.push_back(cells[cell]);
  }
  return taken;
}

std::vector<float> HostRows::scores(Answer answer) const {
  const int32_t outputs = rows_.margins.outputs;
  std::vector<float> values = by_rows(rows_.margins.values, outputs);
  for (size_t first = 0; answer == Answer::value && first < values.size(); first += outputs) {
    // One row's margins lie together in either layout, and each is read before it is replaced.
    write_answer({&values[first], 1, outputs, rows_.margins.link}, 0, answer, &values[first]);
  }
  return values;
}

}  // namespace pando
