# Defines pando_cuda and pando_nccl, as the real things or as stand-ins that say what is missing.

set(pando_row_kernels area bin compact cox explain fine_histogram gradient histogram metric
  partition predict ranking residuals route sparse_histogram)
set(pando_cuda_sources ${pando_row_kernels} advance ahead_builder backend metric_queue sort
  sparse_split split stream survey tree_builder vector_split)
foreach(list pando_row_kernels pando_cuda_sources)
  list(TRANSFORM ${list} REPLACE ".+" "${PROJECT_SOURCE_DIR}/kernels/cuda/\\0.cu")
endforeach()

set(pando_has_cuda ${PANDO_CUDA})
if(PANDO_CUDA STREQUAL "AUTO" AND PANDO_CUDA_UNSUITABLE) # The set-up found no toolkit for the GPU.
  set(pando_has_cuda OFF)
elseif(PANDO_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE) # Look again: a module may have been loaded since.
  endif()
  check_language(CUDA)
  set(pando_has_cuda OFF)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
    if(nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(pando_has_cuda ON)
    endif()
  endif()
endif()

if(pando_has_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(CMAKE_VERSION VERSION_LESS 3.23) # It does not know all-major.
      set(CMAKE_CUDA_ARCHITECTURES OFF)
      set(nvcc_architectures -arch=all-major)
    else()
      set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "GPUs to build for")
    endif()
  endif()
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
    message(FATAL_ERROR "pando needs nvcc 12 or later, not ${CMAKE_CUDA_COMPILER_VERSION}")
  endif()
  # Headers and the runtime come from nvcc's own folders. FindCUDAToolkit can take another toolkit's.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

  # nvcc reads the headers once for each architecture, so the kernels are compiled as two units. CUB's
  # sort is slow to compile and seldom changes, so it is a third.
  set(other_sources ${pando_cuda_sources})
  list(REMOVE_ITEM other_sources ${pando_row_kernels} ${PROJECT_SOURCE_DIR}/kernels/cuda/sort.cu)
  foreach(unit pando_row_kernels other_sources)
    list(TRANSFORM ${unit} REPLACE ".+" "#include \"\\0\"" OUTPUT_VARIABLE includes)
    list(JOIN includes "\n" includes)
    file(CONFIGURE OUTPUT cuda/${unit}.cu CONTENT "${includes}\n")
  endforeach()
  set(row_unit ${PROJECT_BINARY_DIR}/cuda/pando_row_kernels.cu)
  add_library(pando_cuda STATIC
    ${row_unit} ${PROJECT_BINARY_DIR}/cuda/other_sources.cu kernels/cuda/sort.cu)
  set_target_properties(pando_cuda PROPERTIES UNITY_BUILD OFF)
  find_library(pando_cuda_runtime cudart_static REQUIRED NO_CACHE NO_DEFAULT_PATH
    PATHS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  list(APPEND pando_cuda_runtime rt)
  target_link_libraries(pando_cuda PUBLIC pando_core ${CMAKE_DL_LIBS})
  # clang-tidy cannot read nvcc's commands; it checks these files through the emulator's.
  set_target_properties(pando_cuda PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(pando_cuda PRIVATE
    --expt-relaxed-constexpr -Wno-deprecated-gpu-targets ${nvcc_architectures}
    -fmad=false -ftz=false -prec-div=true -prec-sqrt=true -Xcompiler=-ffp-contract=off
    $<$<BOOL:${PANDO_STRICT}>:-Werror=all-warnings>)
  if(PANDO_STRICT)
    # Most GPUs run float64 at 1/32 or 1/64 of their rate.
    set_property(SOURCE ${row_unit} PROPERTY COMPILE_OPTIONS
      -Xptxas=-warn-spills,-warn-lmem-usage,-warn-double-usage,-Werror)
  endif()

  list(TRANSFORM CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES APPEND /.. OUTPUT_VARIABLE toolkit_roots)
  set(nccl_hints ${NCCL_ROOT} $ENV{NCCL_ROOT} $ENV{NCCL_HOME} ${toolkit_roots})
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_hints} ENV CPATH PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY libnccl.so.2 HINTS ${nccl_hints} PATH_SUFFIXES lib lib64)
else()
  message(NOTICE "pando: building for the CPU only; the CUDA back end needs nvcc 12 or later")
  pando_layer(cuda FILES kernels/cuda/absent.cpp USES pando_core)
endif()

if(pando_has_cuda AND NCCL_INCLUDE_DIR)
  pando_layer(nccl FILES src/comm/nccl_group.cpp USES pando_comm ${CMAKE_DL_LIBS})
  target_include_directories(pando_nccl SYSTEM PRIVATE
    ${NCCL_INCLUDE_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_definitions(pando_nccl PRIVATE PANDO_NCCL_LIBRARY="libnccl.so.2")
  if(NCCL_LIBRARY)
    get_filename_component(pando_nccl_folder ${NCCL_LIBRARY} DIRECTORY)
  endif()
else()
  if(pando_has_cuda)
    message(WARNING "pando: nccl.h was not found, so a job can train on only one GPU. Set NCCL_ROOT.")
  endif()
  pando_layer(nccl FILES src/comm/nccl_absent.cpp USES pando_comm)
endif()
