#!/usr/bin/env bash
# Under mpirun, lazymat train prints and writes once, and what one process would.
# shellcheck source=tests/cluster/launch.bash
. "${srcdir:?}/tests/cluster/launch.bash"
# shellcheck source=tests/cli/common.bash
. "$srcdir/tests/cli/common.bash"

export LAZYMAT_DEVICE=cpu
bars 25 0 >bars.idx
{ idx 8 25 && for ((k = 0; k < 25; k++)); do bytes $((k % 4)); done; } >rows.idx
flows 25 0 >flows.csv

figures() { grep -v ^seconds "$1" | sed -E 's/(\.[0-9]{5})[0-9]+/\1/g'; }

# agrees COUNT ARGUMENT...
agrees() {
    exits 0 train "${@:2}" --precision f64 --log alone.csv -o alone
    mv out alone.out
    rm -f model
    launch "$1" "$lazymat" train "${@:2}" --precision f64 --log shared.csv -o model >out 2>err ||
        fail "train ${*:2} failed"
    diff <(figures alone.out) <(figures out) || fail "train ${*:2} gives other results"
    diff <(figures alone.csv) <(figures shared.csv) || fail "train ${*:2} gives another log"
    [[ -s model ]] || fail "train ${*:2} saved nothing"
}

short=(--epochs 3 --batch 8)
agrees 2 autoencoder bars.idx --hidden 6,3 --layerwise "${short[@]}" --pictures pictures
[[ -s pictures/reconstructions.png && $(grep -c 'layer 1/2  epoch 3/3' err) == 1 ]] ||
    fail "progress and pictures should come once"
exits 0 train autoencoder bars.idx --hidden 6,3 --layerwise "${short[@]}" --precision f64 --pictures its_own
diff -r pictures its_own || fail "one process draws other pictures"
agrees 3 cnn bars.idx --labels rows.idx --net 'conv 2 3, dropout 0.1' --shift 1 "${short[@]}"
agrees 3 rbm bars.idx --hidden 6 --persistent "${short[@]}"
agrees 2 dbn flows.csv --hidden 6,5 --folds 2 --classifier logistic --classifier-epochs 3 "${short[@]}"
agrees 2 codebook bars.idx --labels rows.idx --hidden 6 --patch 3 --classifier-epochs 3 "${short[@]}"
if has_gdal; then
    fields 0 >scene.tif
    field_labels 0 >labels.tif
    agrees 2 scene scene.tif --labels labels.tif --window 3 --hidden 4 --epochs 3
    launch 2 "$lazymat" predict model scene.tif -o shared.tif >out 2>err || fail "predict failed"
    [[ $(grep -c ^device out) == 1 ]] || fail "the map's figures should come once"
    exits 0 predict alone scene.tif -o alone.tif
    cmp shared.tif alone.tif || fail "one process makes another map"
fi

# A signal to one member stops all, and another number of members goes on.
long=(train rbm bars.idx --hidden 6 --batch 8 --persistent --epochs 1500 --precision f64 --quiet)
mkfifo pipe
# shellcheck disable=SC2016 # each member expands it
launch 2 bash -c 'echo $$ >>members && exec "$@"' - "$lazymat" "${long[@]}" --log pipe -o stopped >out 2>err &
{
    read -r _ && read -r _
    kill -s TERM "$(tail -n 1 members)"
    cat >/dev/null
} <pipe
! wait $! || fail "a stopped run claims success"
has err 'saved stopped.checkpoint'
launch 3 "$lazymat" "${long[@]}" -o stopped --resume >resumed.out 2>err || fail "it did not resume"
exits 0 "${long[@]}"
diff <(figures out) <(figures resumed.out) || fail "the resumed run gives other results"

# most_memory ARGUMENT...: the peak, in MiB, of one of two members that train on 64 MiB of samples.
most_memory() {
    # shellcheck disable=SC2016 # each member expands it
    launch 2 bash -c 'echo $$ >>members && exec "$@"' - "$lazymat" train rbm large.idx --hidden 1 --batch 256 \
        --epochs 100000 --log pipe "$@" >out 2>err &
    {
        read -r _ && read -r _
        awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(tail -n 1 members)/status"
        kill -s TERM "$(tail -n 1 members)"
        cat >/dev/null
    } <pipe
    wait $! || rm lazymat.checkpoint
}
if [[ ${CFLAGS:-} != *-fsanitize* ]]; then # which holds on to freed memory
    { idx 8 4096 64 64 && head -c $((4096 * 4096)) /dev/zero | tr '\0' A; } >large.idx
    holds "$(most_memory) + 64 < $(most_memory --all-samples)"
fi

# One member's failure is told once, with its cause.
! launch 1 "$lazymat" train rbm bars.idx : -n 1 "$lazymat" train rbm missing.idx >out 2>err ||
    fail "a member's failure went unseen"
[[ $(grep -c 'member 1 .*missing.idx' err) == 1 ]] || fail "the cause is not named once"

# If member 0 goes silent, another says so.
# shellcheck disable=SC2016 # the member expands it
LAZYMAT_CLUSTER_PATIENCE=1 launch 1 bash -c 'echo $$ >first && exec "$@"' - "$lazymat" "${long[@]}" --log pipe \
    : -n 1 "$lazymat" "${long[@]}" --log pipe >out 2>err &
{
    read -r _ && read -r _
    kill -s STOP "$(<first)"
    cat >/dev/null
} <pipe
! wait $! || fail "a run without member 0 claims success"
has err 'lazymat: member 0 has given no sign of life'
