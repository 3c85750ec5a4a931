find_package(GTest REQUIRED)
add_subdirectory(emulator)

add_library(pando_test_main INTERFACE)
target_include_directories(pando_test_main INTERFACE .)
target_link_libraries(pando_test_main INTERFACE GTest::gtest_main)

# in_process_tests(FOLDER library...) makes FOLDER-tests from the folder's files. Its GPUs are the
# emulator's, so that no change waits for nvcc.
function(in_process_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}-tests ${sources})
  target_include_directories(${folder}-tests PRIVATE .)
  target_link_libraries(${folder}-tests PRIVATE ${ARGN} pando_emulated_nccl pando_emulated_ranks)
  target_compile_options(${folder}-tests PRIVATE -O0)
  set_target_properties(${folder}-tests PROPERTIES ENABLE_EXPORTS ON)
endfunction()

# tests/run.sh --quick builds this target, and runs the tests that have its name as a label.
add_custom_target(quick)
in_process_tests(unit pando_cli pando_test_main)
in_process_tests(engine pando_api pando_test_main)
in_process_tests(library pando_api pando_test_main)
foreach(folder unit engine library)
  add_dependencies(quick ${folder}-tests)
  add_test(NAME ${folder} COMMAND ${folder}-tests)
  set_tests_properties(${folder} PROPERTIES LABELS quick)
endforeach()

add_executable(thread-pool-tsan unit/thread_pool_test.cpp ../src/core/cgroup.cpp
  ../src/core/thread_pool.cpp)
target_include_directories(thread-pool-tsan PRIVATE ../src ../include)
target_link_libraries(thread-pool-tsan PRIVATE pando_test_main fmt::fmt OpenMP::OpenMP_CXX)
target_compile_options(thread-pool-tsan PRIVATE -fsanitize=thread -O1)
target_link_options(thread-pool-tsan PRIVATE -fsanitize=thread)
add_test(NAME thread-pool-tsan COMMAND thread-pool-tsan)

add_library(cached-sizes SHARED shims/cached_sizes.cpp)
target_link_libraries(cached-sizes PRIVATE ${CMAKE_DL_LIBS})
add_library(no-locks SHARED shims/no_locks.cpp)
add_library(nvidia-ml SHARED shims/nvml.cpp)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1)
set_target_properties(cached-sizes no-locks nvidia-ml PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shims)

in_process_tests(mpi pando_api pando_mpi GTest::gtest)
foreach(ranks 1 3)
  add_test(NAME mpi-${ranks}-ranks
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:mpi-tests>)
endforeach()

# One set of kernel tests, linked to each build of the CUDA back end.
add_library(kernel_cases OBJECT kernels/ahead_test.cpp kernels/backends.cpp kernels/cox_test.cpp
  kernels/metric_test.cpp kernels/model_test.cpp kernels/row_test.cpp kernels/tree_test.cpp
  kernels/fine_test.cpp kernels/sparse_test.cpp kernels/vector_test.cpp)
target_link_libraries(kernel_cases PUBLIC pando_cpu pando_tree pando_test_main)
target_compile_options(kernel_cases PRIVATE -O1)
foreach(variant "" -asan -tsan)
  add_executable(kernel-tests-emulated${variant})
  target_link_libraries(kernel-tests-emulated${variant} PRIVATE kernel_cases pando_emulated${variant})
endforeach()
add_executable(kernel-tests)
target_link_libraries(kernel-tests PRIVATE kernel_cases pando_cuda)

add_test(NAME kernels COMMAND kernel-tests)
add_test(NAME kernels-emulated COMMAND kernel-tests-emulated --gtest_filter=*cuda*)
add_test(NAME kernels-emulated-48k-eager COMMAND kernel-tests-emulated --gtest_filter=*cuda*)
add_test(NAME kernels-asan-ubsan COMMAND kernel-tests-emulated-asan --gtest_filter=*cuda*)
add_test(NAME kernels-tsan COMMAND kernel-tests-emulated-tsan --gtest_filter=*cuda*:-*Overflow*)
set_tests_properties(kernels-emulated-48k-eager PROPERTIES ENVIRONMENT
  "PANDO_EMULATOR_SHARED_KB=48;PANDO_EMULATOR_EAGER=1;PANDO_EMULATOR_PROCESSORS=3;PANDO_EMULATOR_SEED=2")
set_tests_properties(kernels-emulated kernels-emulated-48k-eager kernels-asan-ubsan kernels-tsan
  PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED")

# The Python package, as a folder to put on PYTHONPATH, and once more with the emulator's GPUs.
include(${PROJECT_SOURCE_DIR}/cmake/python.cmake)
pando_python_package(python pando_cuda pando_nccl)
pando_python_package(python-emulated pando_emulated_nccl pando_emulated_ranks)
