#!/usr/bin/env bash
# Runs statements.c on 2 and 3 processes, on each back end and each way between GPUs.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"

program=$builddir/tests/cluster/statements
LAZYMAT_TEST_BACKEND=cpu launch 2 "$program"
LAZYMAT_TEST_BACKEND=cpu launch 3 "$program"
LAZYMAT_TEST_BACKEND=fake launch 3 "$program"
LAZYMAT_TEST_BACKEND=fake LAZYMAT_TEST_LINKS=1 launch 3 "$program"
LAZYMAT_DEVICE=cpu launch 2 "$builddir/tests/cluster/own_mpi"

if LAZYMAT_TEST_BACKEND=gpu LAZYMAT_TEST_FILTER='a_member_joins*' "$program" >/dev/null; then
    export LAZYMAT_TEST_BACKEND=gpu
    launch 2 "$program"
    # NCCL lets two members share a GPU if it takes them for two machines.
    # shellcheck disable=SC2016 # each member expands it
    NCCL_SOCKET_IFNAME=lo NCCL_NET=Socket NCCL_IB_DISABLE=1 launch 2 \
        bash -c 'NCCL_HOSTID=member$$ exec "$0"' "$program"
fi
