#!/usr/bin/env bash
# Packs executables with their libraries and Debian's Open MPI 4, to run on one host that has a
# Linux at least as new as this one, but no MPI or HDF5.
#
#   bundle.sh OUT_DIR EXECUTABLE...
#   source OUT_DIR/env.sh && mpirun -np 2 PROGRAM      (there; OUT_DIR may be moved)
#
# Libraries are found through $ORIGIN and not LD_LIBRARY_PATH, so the host's own programs are
# unaffected. mpirun needs the loopback interface to be up.
set -euo pipefail

die() {
  echo "bundle.sh: $*" >&2
  exit 1
}

# Left to the host: glibc, the NVIDIA driver, NCCL, and the C++ runtime, since the host's NCCL may
# need a newer one than ours.
host_libraries='^(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|stdc\+\+|gcc_s|cuda|nvidia-.*|nccl))\.so'
# Open MPI's plug-ins for network hardware, ssh and OpenSHMEM are large or slow to start.
unused_plugins='ucx|ofi|psm|openib|pml_cm|plm_rsh|mca_(atomic|memheap|scoll|spml|sshmem)_'
system=/usr/lib/$(uname -m)-linux-gnu

(($# >= 2)) || die "usage: bundle.sh OUT_DIR EXECUTABLE..."
[[ -x /usr/bin/orted ]] || die "packing needs Debian's or Ubuntu's Open MPI 4"
out=$1
shift
[[ ! -e $out ]] || die "$out exists"

copy() {
  install -D "$1" "$out/$2"
  patchelf --set-rpath "\$ORIGIN/../lib" "$out/$2"
}

# pack FILE FOLDER: copies FILE to OUT_DIR/FOLDER, and the libraries that it needs to OUT_DIR/lib.
pack() {
  local name path
  copy "$1" "$2/${1##*/}"
  while read -r name _ path _; do
    [[ $name =~ $host_libraries || -e $out/lib/$name ]] && continue
    [[ -e $path ]] || die "$1 needs $name, which was not found"
    copy "$path" "lib/$name"
  done < <(ldd "$1" | grep -F '=>')
}

for file in "$@" /usr/bin/{mpirun,orted}; do pack "$file" bin; done
for file in "$system"/openmpi/lib/openmpi3/mca_*.so; do
  [[ ${file##*/} =~ $unused_plugins ]] || pack "$file" openmpi
done
for file in "$system"/pmix2/lib/pmix/*.so; do pack "$file" pmix; done
install -D -m 644 -t "$out/share/openmpi" /usr/share/openmpi/help-*.txt
install -D -m 644 -t "$out/share/pmix" "$system"/pmix2/share/pmix/help-*.txt

cat >"$out/env.sh" <<'ENV'
OPAL_PREFIX=$(cd "$(dirname "${BASH_SOURCE[0]}")" >/dev/null && pwd)
export OPAL_PREFIX PATH="$OPAL_PREFIX/bin:$PATH"
export OPAL_SYSCONFDIR="$OPAL_PREFIX/etc" OPAL_PKGDATADIR="$OPAL_PREFIX/share/openmpi"
export OMPI_MCA_mca_base_component_path="$OPAL_PREFIX/openmpi"
export PMIX_PREFIX="$OPAL_PREFIX" PMIX_PKGDATADIR="$OPAL_PREFIX/share/pmix"
export PMIX_PKGLIBDIR="$OPAL_PREFIX/pmix"
export HWLOC_PLUGINS_PATH="$OPAL_PREFIX/none"
# One host, perhaps a container with no network and only root.
export OMPI_MCA_plm=isolated OMPI_MCA_ess_singleton_isolated=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
export OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1
ENV
