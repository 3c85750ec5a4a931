# shellcheck shell=bash
# Installs what pando needs and builds it. The quick start, the tests and CI source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PANDO_BUILD:-$root/build}
export PANDO_BUILD=$build

build_packages=(g++ make cmake openmpi-bin libopenmpi-dev libhdf5-openmpi-dev
  libboost-program-options-dev libfmt-dev nlohmann-json3-dev)
test_packages=(libgtest-dev libboost-context-dev python3-venv)

say() { echo "== $*" >&2; }

# Installs whichever of these Debian packages are missing. Where it cannot, it names them and goes
# on, since modules or another package manager may supply the same things.
install_packages() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if command -v apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null; then
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  else
    say "cannot install packages here; the build needs these, or modules like them: ${missing[*]}"
  fi
}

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

# build_pando TARGET [CMAKE_OPTION...]
build_pando() {
  local target=$1
  shift
  install_packages "${build_packages[@]}"
  # NVIDIA's installers do not put nvcc on the PATH.
  command -v nvcc >/dev/null || export PATH=$PATH:/usr/local/cuda/bin
  say "building in $build"
  cmake -S "$root" -B "$build" --log-level=NOTICE "$@"
  cmake --build "$build" --target "$target" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# build_tests [CMAKE_OPTION...]
build_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  install_python tests/requirements.txt
  build_pando all -DPANDO_TESTS=ON "$@"
}

# Lets mpirun start as root, and with more ranks than cores: Open MPI 4's names, then 5's.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
