#!/usr/bin/env bash
# When a member goes wrong, the others are told why, and nothing hangs.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"

export LAZYMAT_DEVICE=cpu

# expect CASE TEXT: members 0 and 2 both print it.
expect() {
    local said
    said=$(launch 3 "$builddir/tests/cluster/faults" "$1" 2>&1) || true
    [[ $(grep -c "^[02]: .*$2" <<<"$said") == 2 ]] || fail "$1 gave: $said"
}

expect shape "member 1 sums a 3 x 2 f32 matrix, but member 0 sums a 2 x 3 f32 matrix"
expect shares "member 1 shares a 2 x 3 f32 matrix from member 0, but member 0 sums"
expect argument "member 1 failed: .*there is no member 9 in a cluster of 3"
expect leaves "member 1 has left the cluster after an error: the disk is full"
expect index "from 0 to 8"
LAZYMAT_TEST_BACKEND=fake expect replay "member 1 failed: .*positive definite"
LAZYMAT_CLUSTER_PATIENCE=1 expect slow "done"
LAZYMAT_CLUSTER_PATIENCE=1 expect dead "member 1 has given no sign of life for 1 s"

! LD_DEBUG=files "$builddir/tests/cluster/faults" 2>&1 | grep libmpi || fail "a lone process loads MPI"
