cmake_minimum_required(VERSION 3.22)
project(pando VERSION 0.1.0 LANGUAGES C CXX)

set(PANDO_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO to use nvcc if found")
option(PANDO_TESTS "Build the tests and the CUDA emulator" OFF)
option(PANDO_STRICT "Treat warnings, and float64 or spills in per-row kernels, as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # The program and the shared libraries use the same objects.

find_program(PANDO_CCACHE ccache)
foreach(language CXX CUDA)
  if(PANDO_CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER ${PANDO_CCACHE})
  endif()
endforeach()

# Most of the compiler's time goes on the libraries' headers, so files are compiled several at a
# time. Names that are local to a file must therefore differ within a target.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "How many, or 0 for all those of a target")

find_package(Threads REQUIRED)
if(SKBUILD) # pip is building the Python package, and nothing else.
  include(cmake/wheel_headers.cmake)
else()
  set(MPI_CXX_SKIP_MPICXX ON)
  set(HDF5_PREFER_PARALLEL ON)
  find_package(MPI REQUIRED COMPONENTS C CXX)
  find_package(HDF5 1.10 REQUIRED COMPONENTS C)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
  find_package(ZLIB REQUIRED)
  find_package(LibArchive REQUIRED)
  find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
  find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
  find_package(fmt 8 REQUIRED)
  find_package(nlohmann_json 3.9 REQUIRED)
  set(pando_core_libraries Boost::headers fmt::fmt OpenMP::OpenMP_CXX)
  set(pando_json_library nlohmann_json::nlohmann_json)
endif()

# The same bits everywhere need IEEE arithmetic, never contracted. That nothing traps or sets errno
# changes no value, and lets loops with conditions vectorise.
add_library(pando_math INTERFACE)
target_include_directories(pando_math INTERFACE include src kernels)
target_compile_options(pando_math INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-fast-math;-fno-trapping-math;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;$<$<BOOL:${PANDO_STRICT}>:-Werror>>")
# pando's functions are never replaced at run time, so they may be inlined as in a program.
target_compile_options(pando_math INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
if(PANDO_TESTS OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  target_compile_definitions(pando_math INTERFACE PANDO_CHECKS) # Turns PANDO_EXPECT on.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # It sees overlapping copies in std::string that are not there: GCC bug 105329.
  target_compile_options(pando_math INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()

include(cmake/layers.cmake)
include(cmake/cuda.cmake)

if(SKBUILD)
  include(cmake/python.cmake)
  pando_python_package(python pando_cuda pando_nccl)
  install(TARGETS pando_python DESTINATION pandoboost)
  install(FILES src/io/arrow/delta_table.py DESTINATION pandoboost)
  return()
endif()

# The program is the command line with one CUDA back end and one NCCL: real, absent or emulated.
add_executable(pando src/cli/main.cpp)
target_link_libraries(pando PRIVATE pando_cli pando_cuda pando_nccl)
set_target_properties(pando PROPERTIES BUILD_RPATH "${pando_nccl_folder}"
                                       INSTALL_RPATH "${pando_nccl_folder}")
include(cmake/arrow.cmake)
include(cmake/library.cmake)
include(cmake/install.cmake)

if(PANDO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
