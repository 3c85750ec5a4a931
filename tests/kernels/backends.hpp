// The fixture that runs each kernel test on every back end, and seeded data for it.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "data/binned_matrix.hpp"

namespace pando {

// Raw values, their edges, and the bins that a plain search gives.
struct Table {
  int64_t rows;
  int32_t features;
  std::vector<float> values;
  std::vector<float> edges;
  std::vector<int32_t> bin_counts;
  std::vector<uint8_t> bins;

  [[nodiscard]] uint8_t bin(int64_t row, int32_t feature) const {
    return bins[row * features + feature];
  }
};

// The parameter names the back end.
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  Backend& backend() { return *backend_; }
  static bool streams() { return GetParam().ends_with("streamed"); }
  std::mt19937& random() { return random_; }
  int64_t draw(int64_t count) { return static_cast<int64_t>(random_() % count); }
  std::vector<float> normals(size_t count, float spread = 1);

  // Columns have from 1 to 255 bins. Some have missing values, infinities and values on an edge.
  Table make_table(int64_t rows, int32_t features);

  // Bins the table through the back end, in uneven blocks.
  BinnedMatrix load(const Table& table);

  Buffer<float> staged(std::span<const float> values);
  PagePlan plan_pages(int64_t rows);

 private:
  std::unique_ptr<Backend> backend_;
  std::mt19937 random_{20240607};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

#define PANDO_ON_EVERY_BACKEND(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(, suite,                                                            \
                           testing::Values("cpu_baseline", "cpu_best", "cpu_streamed", "cuda", \
                                           "cuda_paged", "cuda_streamed"),                     \
                           [](const auto& test) { return test.param; })

}  // namespace pando
