#!/usr/bin/env bash
# Runs test_members.c on 2 and 3 processes, on each back end.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"

program=$builddir/tests/gp/test_members
LAZYMAT_TEST_BACKEND=cpu launch 2 "$program"
LAZYMAT_TEST_BACKEND=cpu launch 3 "$program"
LAZYMAT_TEST_BACKEND=fake launch 2 "$program"
LAZYMAT_TEST_BACKEND=fake LAZYMAT_TEST_LINKS=1 launch 3 "$program"

if LAZYMAT_TEST_BACKEND=gpu LAZYMAT_TEST_FILTER='each_member*' "$program" >/dev/null; then
    LAZYMAT_TEST_BACKEND=gpu launch 2 "$program"
fi
