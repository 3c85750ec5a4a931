# shellcheck shell=bash
# Installs what pando needs and builds it. The quick start, the tests and CI source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PANDO_BUILD:-$root/build}
export PANDO_BUILD=$build

# shellcheck source=modules/dependencies.sh
source "$root/modules/dependencies.sh"
test_packages=(ccache libgtest-dev libboost-context-dev python3-dev)

# Installs requirements files into the build folder's own Python, and puts that first on the PATH.
install_python() {
  local file
  [[ -x $build/venv/bin/pip ]] || python3 -m venv "$build/venv"
  export PATH=$build/venv/bin:$PATH
  for file; do
    cmp -s "$root/$file" "$build/venv/${file//\//-}" && continue
    say "installing the Python packages of $file in $build/venv"
    pip install --quiet --disable-pip-version-check --requirement "$root/$file"
    cp "$root/$file" "$build/venv/${file//\//-}"
  done
}

# compile TARGET [CMAKE_OPTION...]
compile() {
  provide_arrow
  provide_cuda
  say "building in $build"
  cmake -S "$root" -B "$build" --log-level=NOTICE "${cmake_options[@]}" "${@:2}"
  cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# build_pando TARGET [CMAKE_OPTION...]
build_pando() {
  provide_libraries
  compile "$@"
}

# build_tests TARGET [CMAKE_OPTION...]
build_tests() {
  provide_libraries "${test_packages[@]}"
  install_python tests/requirements.txt
  compile "$1" -DPANDO_TESTS=ON "-DPython_EXECUTABLE=$build/venv/bin/python" "${@:2}"
}

# Lets mpirun start as root, and with more ranks than cores: Open MPI 4's names, then 5's.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
