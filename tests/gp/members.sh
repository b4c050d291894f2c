#!/usr/bin/env bash
# Runs test_members.c on 2 and 3 processes, on each back end, and then the command.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"
# shellcheck source=tests/cli/common.bash
. "$srcdir/tests/cli/common.bash"

program=$builddir/tests/gp/test_members
LAZYMAT_TEST_BACKEND=cpu launch 2 "$program"
LAZYMAT_TEST_BACKEND=cpu launch 3 "$program"
LAZYMAT_TEST_BACKEND=fake launch 2 "$program"
LAZYMAT_TEST_BACKEND=fake LAZYMAT_TEST_LINKS=1 launch 3 "$program"

if LAZYMAT_TEST_BACKEND=gpu LAZYMAT_TEST_FILTER='each_member*' "$program" >/dev/null; then
    LAZYMAT_TEST_BACKEND=gpu launch 2 "$program"
fi

export LAZYMAT_DEVICE=cpu
exits 0 train --help
has out 'exact or sparse'
awk 'BEGIN { for (k = 0; k < 300; k++) print sin(k) "," sin(3 * sin(k)) + sin(k * k) / 10 }' >wave.csv
figures() { echo "$(result nll) $(result gradient) $(result test_rmse) $(result test_nlpd)"; }
for kind in --seed=1 --inducing=5; do
    train=(train gp wave.csv --test wave.csv --iterations 3 --restarts 0 "$kind")
    exits 0 "${train[@]}"
    alone=$(figures)
    rm -f model fit.svg
    launch 2 "$lazymat" "${train[@]}" --plot fit.svg -o model >out 2>err || fail "${train[*]} failed"
    agree 1e-7 "$(figures)" "$alone"
    has fit.svg '95% band'
done
exits 0 train gp wave.csv --iterations 0 -o model
exits 0 predict model wave.csv
alone=$(column 2)
launch 2 "$lazymat" predict model wave.csv >out 2>err || fail "predict failed"
agree 1e-9 "$(column 2)" "$alone"

# A signal to one member stops all.
slow=(train gp wave.csv --cov seiso --restarts 1000 -o resumed)
# shellcheck disable=SC2016 # each member expands it
launch 2 bash -c 'echo $$ >>members && exec "$@"' - "$lazymat" "${slow[@]}" >out 2>err &
until grep -q 'start 1/' err || ! kill -0 $!; do sleep 0.05; done
kill -s TERM "$(tail -n 1 members)"
! wait $! || fail "a stopped fit claims success"
has err 'saved resumed.checkpoint'
[[ ! -e resumed && ! -s out ]] || fail "a stopped fit gave results"
