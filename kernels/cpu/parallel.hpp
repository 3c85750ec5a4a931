// Running a loop's body on all threads, compiled for the chosen instruction set.
#pragma once

#include <omp.h>

#include <exception>

#include "cpu/backend.hpp"

namespace pando::cpu {

// Flattening inlines the body and all it calls, so that they are compiled for this target. FMA is
// left out: with it, g++ fuses some operations even under -ffp-contract=off.
#ifdef __x86_64__
#define PANDO_AVX2 gnu::target("avx2,bmi2,popcnt")
#else
#define PANDO_AVX2
#endif

template <class Body>
[[PANDO_AVX2, gnu::flatten, gnu::noinline]] void run_avx2(const Body& body) {
  body();
}

template <class Body>
[[gnu::flatten, gnu::noinline]] void run_baseline(const Body& body) {
  body();
}

template <class Body>
void vectorised(Simd simd, const Body& body) {
  simd == Simd::avx2 ? run_avx2(body) : run_baseline(body);
}

// Calls body(task) for each task, on whichever thread is free. The calling thread first runs
// `meanwhile`. An exception from either is thrown again here.
template <class Body, class Meanwhile>
void parallel_for(int threads, int64_t tasks, const Body& body, const Meanwhile& meanwhile) {
  std::exception_ptr failure;
  const auto guarded = [&failure](const auto& work) {
    try {
      work();
    } catch (...) {
#pragma omp critical(pando_failure)
      failure = std::current_exception();
    }
  };
#pragma omp parallel num_threads(threads) if (tasks > 1)
  {
    if (omp_get_thread_num() == 0) guarded(meanwhile);
#pragma omp for schedule(dynamic) nowait
    for (int64_t task = 0; task < tasks; ++task) guarded([&] { body(task); });
  }
  if (failure) std::rethrow_exception(failure);
}

template <class Body>
void parallel_for(int threads, int64_t tasks, const Body& body) {
  parallel_for(threads, tasks, body, [] {});
}

// Calls body(begin, end) for consecutive ranges of at most `step` rows.
template <class Body>
void parallel_ranges(int threads, int64_t rows, int64_t step, const Body& body) {
  parallel_for(threads, divide_up(rows, step),
               [&](int64_t task) { body(task * step, lesser(rows, (task + 1) * step)); });
}

}  // namespace pando::cpu
