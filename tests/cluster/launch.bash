# For scripts that start several processes. It skips the script where that cannot be done.
set -euo pipefail
: "${srcdir:?}" "${builddir:?}"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

mpirun=${MPIRUN:-mpirun}
if ! grep -q '^#define HAVE_MPI' "$builddir/config.h" || ! command -v "$mpirun" >/dev/null; then
    echo "lazymat was built without MPI, or there is no $mpirun"
    exit 77
fi

# The processes stay on this machine and may outnumber its cores. MPI itself leaks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1
export OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_odls_base_sigkill_timeout=0 OMP_NUM_THREADS=1
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

# launch COUNT COMMAND...
launch() { timeout 200 "$mpirun" -n "$@"; }
