# The shared libraries, which are the layers' objects linked again, and their CMake package.

# pando_library(NAME FILE LAYERS layer... SOURCES file...) defines pando::NAME, as libFILE.so.
function(pando_library name file)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "" "LAYERS;SOURCES")
  set(target pando_shared_${name})
  list(TRANSFORM library_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:pando_\\0>")
  add_library(${target} SHARED ${library_LAYERS} ${library_SOURCES})
  add_library(pando::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE pando_math fmt::fmt)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Its calls stay within it, whatever versions of fmt or CUDA the caller has.
  target_link_options(${target} PRIVATE LINKER:--no-undefined,-Bsymbolic-functions,--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${name}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE CXX
    BUILD_RPATH "${pando_nccl_folder}" INSTALL_RPATH "$ORIGIN;${pando_nccl_folder}")
  install(TARGETS ${target} EXPORT pando_${name} DESTINATION lib)
  install(EXPORT pando_${name} NAMESPACE pando:: DESTINATION lib/cmake/pando)
  add_dependencies(pando ${target}) # Whoever builds the program can then install everything.
endfunction()

pando_library(pando pando LAYERS ${pando_library_layers})
target_link_libraries(pando_shared_pando
  PRIVATE Threads::Threads OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} ${pando_cuda_runtime})

pando_library(mpi pando_mpi LAYERS mpi)
target_link_libraries(pando_shared_mpi PUBLIC pando::pando MPI::MPI_CXX)

pando_library(hdf5 pando_hdf5 LAYERS hdf5 SOURCES src/api/hdf5/hdf5_table.cpp)
target_link_libraries(pando_shared_hdf5 PUBLIC pando::pando PRIVATE pando::mpi HDF5::HDF5)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(pandoConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/pandoConfig.cmake ${PROJECT_BINARY_DIR}/pandoConfigVersion.cmake
  DESTINATION lib/cmake/pando)
foreach(header booster custom error mpi numbers pando params session table train)
  install(FILES include/pando/${header}.hpp DESTINATION include/pando)
endforeach()
