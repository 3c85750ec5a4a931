// pando has threads of its own, but follows the settings that clusters make for OpenMP. A wheel
// links no OpenMP runtime, so there only OMP_NUM_THREADS counts.
#pragma once

#include <vector>

#ifdef _OPENMP
#include <omp.h>
#else
#include "core/environment.hpp"
#include "core/thread_pool.hpp"
#endif

namespace pando {

#ifdef _OPENMP

inline int openmp_threads() { return omp_get_max_threads(); }

inline bool openmp_binds_threads() { return omp_get_proc_bind() != omp_proc_bind_false; }

// The CPUs of each place.
inline std::vector<std::vector<int>> openmp_places() {
  std::vector<std::vector<int>> places(omp_get_num_places());
  for (int index = 0; std::vector<int> & cpus : places) {
    cpus.resize(omp_get_place_num_procs(index));
    omp_get_place_proc_ids(index++, cpus.data());
  }
  return places;
}

#else

inline int openmp_threads() {
  const int64_t asked = environment_number("OMP_NUM_THREADS");
  return static_cast<int>(asked > 0 && asked <= 1024 ? asked : std::ssize(allowed_cpus()));
}

inline bool openmp_binds_threads() { return false; }

inline std::vector<std::vector<int>> openmp_places() { return {}; }

#endif

}  // namespace pando
