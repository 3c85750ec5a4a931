# A static library for each layer, from the lowest up. tests/app/test_layers.py checks what
# each may use.

# pando_layer(NAME FOLDERS folder... [EXCEPT regex] USES library...) takes every .cpp file of the
# folders. With COLD, the layer does no work for each row, and so is optimised less to build sooner.
function(pando_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "EXCEPT" "FOLDERS;FILES;USES")
  list(TRANSFORM layer_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${layer_FOLDERS} ${layer_FILES})
  if(layer_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/(${layer_EXCEPT})\\.cpp$")
  endif()
  add_library(pando_${name} STATIC ${sources})
  target_link_libraries(pando_${name} PUBLIC ${layer_USES})
  if(layer_COLD)
    target_compile_options(pando_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# These need neither MPI nor HDF5, and make up pando::pando.
pando_layer(core FOLDERS src/core
  USES pando_math Threads::Threads ${pando_core_libraries})
pando_layer(cpu FOLDERS kernels/cpu USES pando_core)
# What the compiler inlines in a kernel must not depend on the files beside it.
if(NOT CMAKE_UNITY_BUILD_BATCH_SIZE EQUAL 0) # Whole targets as units are for the linter.
  set_target_properties(pando_cpu PROPERTIES UNITY_BUILD OFF)
endif()
pando_layer(comm FOLDERS src/comm EXCEPT "nccl_.*" USES pando_core)
pando_layer(model FOLDERS src/model USES pando_core ${CMAKE_DL_LIBS})
pando_layer(data FOLDERS src/data USES pando_model pando_comm)
target_include_directories(pando_data SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
pando_layer(metric FOLDERS src/metric USES pando_data)
pando_layer(tree FOLDERS src/tree USES pando_metric)
pando_layer(train FOLDERS src/plan src/train USES pando_tree)
pando_layer(io FOLDERS src/io/file src/io/model src/io/checkpoint src/io/table
  USES pando_train ${pando_json_library})
pando_layer(params COLD FOLDERS src/device src/params USES pando_io pando_cpu)
pando_layer(run COLD FOLDERS src/score src/run USES pando_params)
pando_layer(tune COLD FOLDERS src/tune USES pando_run)
pando_layer(cells FILES src/io/text/cell_rules.cpp src/io/text/csv_record.cpp src/io/text/spelling.cpp
  USES pando_data)
pando_layer(parsed FOLDERS src/io/parsed src/io/frame
  FILES src/io/arrow/arrow_cells.cpp src/io/arrow/arrow_columns.cpp USES pando_io pando_cells)
pando_layer(api COLD FOLDERS src/api USES pando_tune pando_parsed)
set(pando_library_layers
  core cpu comm model data metric tree train io params run tune cells parsed api cuda nccl)

# The program and the Python package have these too. Each supplies its own way to decompress text,
# to read Parquet, and to find the helper for Delta tables.
pando_layer(text FOLDERS src/io/text src/io/inputs FILES src/io/arrow/delta_helper.cpp
  EXCEPT "cell_rules|csv_record|spelling|decompress|file_opener" USES pando_parsed)
target_include_directories(pando_text SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
pando_layer(charts COLD FILES src/report/charts.cpp src/report/model_card.cpp USES pando_api)
if(SKBUILD)
  return()
endif()

pando_layer(mpi FOLDERS src/comm/mpi src/api/mpi USES pando_comm MPI::MPI_CXX)
pando_layer(hdf5 FOLDERS src/io/hdf5 USES pando_io pando_cells pando_mpi HDF5::HDF5)

# Only the program has these. Its readers are linked as objects, since a lower layer calls them.
pando_layer(nvml FILES kernels/cuda/nvml.cpp USES pando_math ${CMAKE_DL_LIBS})
add_library(pando_readers OBJECT
  src/io/arrow/arrow_module.cpp src/io/arrow/program_readers.cpp src/io/text/decompress.cpp)
target_link_libraries(pando_readers PUBLIC pando_text ZLIB::ZLIB LibArchive::LibArchive ${CMAKE_DL_LIBS})
set(PANDO_PYTHON python3 CACHE STRING "The Python whose deltalake reads the logs of Delta tables")
target_compile_definitions(pando_readers PRIVATE PANDO_BUILD_PYTHON="${PANDO_PYTHON}")
configure_file(src/io/arrow/delta_table.py libexec/pando/delta_table.py COPYONLY)
pando_layer(inputs FILES src/io/inputs/file_opener.cpp USES pando_readers pando_hdf5)
target_link_libraries(pando_inputs INTERFACE $<TARGET_OBJECTS:pando_readers>)
pando_layer(outputs FOLDERS src/io/convert src/io/results USES pando_inputs)
pando_layer(cli COLD FOLDERS src/report src/cli src/cli/commands EXCEPT "main|charts|model_card"
  USES pando_charts pando_outputs pando_nvml Boost::program_options)
target_compile_definitions(pando_cli PRIVATE PANDO_VERSION="${PROJECT_VERSION}")
