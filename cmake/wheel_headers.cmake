# The libraries that a wheel is built with. They are all headers, which pip fetches as pyproject.toml
# asks, so the machine needs only a compiler and the wheel links nothing but the C++ runtime.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
  OUTPUT_VARIABLE python_path COMMAND_ERROR_IS_FATAL ANY)

# Sets VARIABLE to the folder that has HEADER, among the installed Python packages.
function(find_packaged_header variable header folder)
  find_path(found ${header} PATHS ${python_path} PATH_SUFFIXES ${folder} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

find_packaged_header(boost_headers boost/version.hpp libboost_headers/include)
find_packaged_header(fmt_headers fmt/format.h cmeel.prefix/include)
find_packaged_header(json_headers nlohmann/json.hpp nlohmann_json/include)
find_packaged_header(XXHASH_INCLUDE_DIR xxhash.h pyarrow/include/arrow/vendored/xxhash)

add_library(pando_headers INTERFACE)
target_include_directories(pando_headers SYSTEM INTERFACE ${boost_headers} ${fmt_headers} ${json_headers})
target_compile_definitions(pando_headers INTERFACE FMT_HEADER_ONLY PANDO_WITHOUT_FAST_FLOAT)
target_compile_options(pando_headers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)
set(pando_core_libraries pando_headers)
