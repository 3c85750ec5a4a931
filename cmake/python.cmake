# The extension module of the Python package.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# pando_python_package(FOLDER library...) defines the target pando_FOLDER, with the libraries that
# give it GPUs. It lays out the whole package in that folder of the build.
function(pando_python_package folder)
  set(target pando_${folder})
  set(package ${PROJECT_BINARY_DIR}/${folder}/pandoboost)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
  nanobind_add_module(${target} NB_SUPPRESS_WARNINGS ${sources})
  set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  # The layers call the back end without depending on it, so it must come after them all.
  target_link_libraries(${target} PRIVATE pando_charts pando_text pando_api pando_tune pando_run
    pando_params ${ARGN})
  target_compile_definitions(${target} PRIVATE PANDO_VERSION="${PROJECT_VERSION}")
  # Its calls stay within it, whatever versions of fmt or CUDA other modules have.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${package}
    BUILD_RPATH "${pando_nccl_folder}" INSTALL_RPATH "${pando_nccl_folder}")

  file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/pandoboost/*.py)
  file(MAKE_DIRECTORY ${package})
  foreach(script ${scripts} ${PROJECT_SOURCE_DIR}/src/io/arrow/delta_table.py)
    get_filename_component(name ${script} NAME)
    file(CREATE_LINK ${script} ${package}/${name} SYMBOLIC)
  endforeach()
endfunction()
