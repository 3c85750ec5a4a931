find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

# g++ compiles the unchanged .cu files.
set_source_files_properties(${pando_cuda_sources} planted_faults.cu PROPERTIES LANGUAGE CXX)

# Defines pando_emulated<suffix>: the emulator and the CUDA back end on it, with more flags.
function(emulated_backend suffix)
  set(target pando_emulated${suffix})
  add_library(${target}_grid OBJECT grid.cpp)
  add_library(${target} STATIC counts.cpp device.cpp memory.cpp stream.cpp ${pando_cuda_sources}
    $<TARGET_OBJECTS:${target}_grid>)
  foreach(part ${target} ${target}_grid)
    target_include_directories(${part} BEFORE PUBLIC include ..)
    target_link_libraries(${part} PUBLIC pando_core Boost::context)
    target_compile_options(${part} PUBLIC -Wno-unknown-pragmas ${ARGN})
    # Kernels read bytes as words, as CUDA code may.
    target_compile_options(${part} PRIVATE -fno-strict-aliasing)
  endforeach()
  target_link_options(${target} PUBLIC ${ARGN})
  add_executable(planted-faults${suffix} planted_faults.cu)
  target_link_libraries(planted-faults${suffix} PRIVATE ${target})
  if(suffix)
    set_target_properties(${target} ${target}_grid planted-faults${suffix}
      PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

emulated_backend("")
emulated_backend(-asan -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
emulated_backend(-tsan -O1 -g1 -fsanitize=thread)
target_compile_options(pando_emulated-tsan_grid PRIVATE -fno-sanitize=all)
target_compile_definitions(pando_emulated-tsan_grid PRIVATE PANDO_EMULATOR_TSAN)

# The whole program. It finds NCCL's functions in itself, and is never installed.
add_executable(pando-emulated nccl.cpp ${PROJECT_SOURCE_DIR}/src/app/main.cpp
  ${PROJECT_SOURCE_DIR}/src/comm/nccl_group.cpp)
target_link_libraries(pando-emulated PRIVATE pando_app pando_emulated ${CMAKE_DL_LIBS})
target_compile_definitions(pando-emulated PRIVATE PANDO_NCCL_LIBRARY=nullptr)
set_target_properties(pando-emulated PROPERTIES ENABLE_EXPORTS ON)
