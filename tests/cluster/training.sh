#!/usr/bin/env bash
# Runs training.c on 2 and 3 processes.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"

program=$builddir/tests/cluster/training
LAZYMAT_TEST_BACKEND=cpu launch 2 "$program"
LAZYMAT_TEST_BACKEND=cpu launch 3 "$program"
LAZYMAT_TEST_BACKEND=fake launch 2 "$program"
LAZYMAT_TEST_BACKEND=fake LAZYMAT_TEST_LINKS=1 launch 3 "$program"

if LAZYMAT_TEST_BACKEND=gpu LAZYMAT_TEST_FILTER='the_members_leave*' "$program" >/dev/null; then
    LAZYMAT_TEST_BACKEND=gpu launch 2 "$program"
fi
