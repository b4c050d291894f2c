#!/usr/bin/env bash
# A real signal stops each kind of model, and for a network --resume reaches the unbroken run's very bytes.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"

# stop SIGNAL LINE ARGUMENT...: sends the signal when the log reaches a line that starts so. The log
# is a pipe, which the run fills and waits at if it gets too far ahead: 64 KiB of it must be to come.
stop() {
    local status=0 line arguments
    last_wins "${@:3}"
    "$lazymat" "${arguments[@]}" --log pipe -o model >out 2>err &
    {
        while read -r line && [[ $line != "$2"* ]]; do :; done
        kill -s "$1" $!
        cat >/dev/null
    } <pipe
    wait $! || status=$?
    ((status == 128 + $(kill -l "$1"))) || fail "lazymat ${*:3} exited with $status"
    has err 'saved model.checkpoint'
    [[ ! -e model && ! -s out ]] || fail "a stopped run gave results"
}

# resumes ARGUMENT...: to the model, the log and the results of an unbroken run.
resumes() {
    exits 0 "$@" --log unbroken.csv -o unbroken
    grep -v ^seconds out >unbroken.out
    exits 0 "$@" --log resumed.csv -o model --resume
    cmp model unbroken || fail "lazymat $* resumed to another model"
    cmp resumed.csv unbroken.csv || fail "lazymat $* resumed to another log"
    grep -v ^seconds out | cmp - unbroken.out || fail "lazymat $* printed other results"
    [[ ! -e model.checkpoint ]] || fail "the checkpoint was left"
    rm model
}

# An RBM with persistent chains.
an_rbm() {
    rbm=(--hidden 6 --batch 16 --epochs 1300 --persistent --sparsity soft --quiet)
    refuses 1 'no checkpoint' train rbm bars.idx "${rbm[@]}" -o model --resume
    stop INT 0,rbm,1,3, train rbm bars.idx "${rbm[@]}"
    exits 0 predict model.checkpoint bars.idx
    refuses 1 'hidden 6.*hidden 7' train rbm bars.idx "${rbm[@]}" -o model --resume --hidden 7
    refuses 1 'seed' train rbm bars.idx "${rbm[@]}" -o model --resume --seed 1
    refuses 1 'data' train rbm other.idx "${rbm[@]}" -o model --resume
    refuses 1 "kind|rbm" train autoencoder bars.idx -o model --resume
    resumes train rbm bars.idx "${rbm[@]}"
    refuses 1 'not a checkpoint' train rbm bars.idx "${rbm[@]}" --checkpoint unbroken --resume
}

# A deep belief net, in its second layer and again in fine-tuning.
a_dbn() {
    dbn=(train dbn flows.csv --test flows.csv --hidden '6,5' --epochs 700 --classifier-epochs 2200 --quiet)
    stop INT 0,rbm,2,1, "${dbn[@]}"
    stop TERM 0,finetune,3,1, "${dbn[@]}" --resume
    resumes "${dbn[@]}"
}

# Cross-validation, in its second fold.
folds() {
    flows 25 0 | awk '{ print "host" NR "," $0 }' >hosts.csv
    dbn=(train dbn hosts.csv --text-columns 1 --hidden 6 --epochs 300 --classifier regenerate --folds 5 --quiet)
    stop INT 2,rbm,1,1, "${dbn[@]}"
    known=$(grep -aoE 'host([2-9]|[12][0-9])\b' model.checkpoint | sort -u | wc -l)
    ((known == 20)) || fail "a fold's coding knows $known hosts, not the 20 that it trains on"
    refuses 1 'other inputs of column 1' "${dbn[@]}" -o model --resume --ignore 1 --text-columns 2
    resumes "${dbn[@]}"
}

# A codebook, in its RBM and again in its classifier.
a_codebook() {
    codebook=(train codebook bars.idx --labels rows.idx --hidden 6 --patch 3 --stride 1 --epochs 700
        --classifier-epochs 2200 --quiet)
    stop INT 0,rbm,1,3, "${codebook[@]}"
    refuses 1 'patch 3x3.*patch 2x2' "${codebook[@]}" -o model --resume --patch 2
    stop INT 0,logistic,2,1, "${codebook[@]}" --resume
    resumes "${codebook[@]}"
}

# An autoencoder, layer by layer and then whole.
an_autoencoder() {
    autoencoder=(train autoencoder bars.idx --hidden '6,3' --layerwise --epochs 100
        --finetune-epochs 2200 --quiet)
    stop INT 0,autoencoder,1,101, "${autoencoder[@]}"
    resumes "${autoencoder[@]}"
    autoencoder+=(--epochs 2000 --finetune-epochs 10)
    stop INT 0,autoencoder,2,1, "${autoencoder[@]}"
    resumes "${autoencoder[@]}"
}

# A convolutional net, whose distortions and dropout draw random numbers.
a_cnn() {
    cnn=(train cnn bars.idx --labels rows.idx --net 'conv 2 3, dropout 0.1' --epochs 2600 --shift 1 --quiet)
    echo 1,0,0,1 >diagonal.csv
    echo 0,1,1,0 >other.csv
    cnn+=(--filters diagonal.csv)
    stop INT 0,cnn,1,3, "${cnn[@]}"
    refuses 1 'shift 1.*shift 2' "${cnn[@]}" -o model --resume --shift 2
    refuses 1 'diagonal.csv.*other.csv' "${cnn[@]}" -o model --resume --filters other.csv
    resumes "${cnn[@]}"
}

# A Gaussian process has no log. Its progress is a pipe that is already full, so it waits at the first
# line until the signal has come. It resumes to the same optimum, by another path.
a_gp() {
    local status=0
    export LAZYMAT_DEVICE=cpu
    first_nll() { awk '/iteration 1 / { print $NF; exit }' err; }
    awk 'BEGIN { for (k = 0; k < 40; k++) print k / 8 "," sin(k / 8) + sin(k * k) / 10 }' >wave.csv
    gp=(train gp wave.csv --target 2 --cov seiso --restarts 1 -o model)
    exec 3<>pipe
    head -c 65536 /dev/zero >&3
    "$lazymat" "${gp[@]}" >out 2>pipe 3>&- &
    until grep -qE '^SigCgt:.*[4-7c-f]...$' "/proc/$!/status" || ! kill -0 $!; do sleep 0.05; done # SIGTERM
    kill -s TERM $!
    exec 4<pipe 3>&-
    tr -d '\0' <&4 >err
    wait $! || status=$?
    ((status == 128 + $(kill -l TERM))) || fail "a stopped fit exited with $status"
    has err 'saved model.checkpoint'
    [[ ! -e model && ! -s out ]] || fail "a stopped fit gave results"
    exits 0 predict model.checkpoint wave.csv
    refuses 1 'seiso.*rqiso' "${gp[@]}" --resume --cov rqiso
    refuses 1 'other data' "${gp[@]}" --resume --target 1
    exits 0 "${gp[@]}" --resume
    [[ ! -e model.checkpoint ]] || fail "the checkpoint was left"
    resumed=$(result nll) first=$(first_nll)
    exits 0 "${gp[@]}"
    agree 1e-5 "$resumed" "$(result nll)"
    holds "$first < $(first_nll)"
}

a_scene() {
    has_gdal || return 0
    fields 0 >scene.tif
    field_labels 0 >labels.tif
    scene=(train scene scene.tif --labels labels.tif --levels 1 --window 3 --hidden 4 --epochs 3000 -q)
    stop INT 0,net,1,3, "${scene[@]}"
    refuses 1 'window 3.*window 5' "${scene[@]}" -o model --resume --window 5
    resumes "${scene[@]}"
}

# without_room HANDLING STATUS SIGNAL ARGUMENT...: a limit of 1 KiB on files stands in for a full disk
# if SIGXFSZ is ignored (''), and else (-) for a kill in the middle of writing. SIGNAL is sent once
# the run is under way; 0 lets it end.
without_room() {
    local status=0 line
    (
        # shellcheck disable=SC2064 # the handling is the argument
        trap "$1" XFSZ
        ulimit -c 0 -f 1
        # A build that measures coverage writes its counts at the end.
        GCOV_PREFIX=$PWD exec "$lazymat" "${@:4}" --log pipe -o model >out 2>err
    ) &
    {
        read -r line && read -r line
        kill -s "$3" $!
        cat >/dev/null
    } <pipe
    wait $! || status=$?
    ((status == $2)) || fail "without room, lazymat ${*:4} exited with $status, not $2"
    cmp model.checkpoint saved || fail "the checkpoint was harmed"
    [[ $(<model) == whole ]] || fail "the old model was harmed"
}

a_full_disk() {
    export LAZYMAT_DEVICE=cpu # the limit would also meet a GPU's cache of kernels
    rbm=(train rbm bars.idx --hidden 16 --batch 16 --epochs 1300 --quiet)
    stop INT 0,rbm,1,3, "${rbm[@]}"
    cp model.checkpoint saved
    echo whole >model
    without_room '' 130 INT "${rbm[@]}" --resume
    has err 'model.checkpoint: cannot write: File too large'
    without_room '' 1 0 "${rbm[@]}" --resume
    has err 'model: cannot write: File too large'
    [[ -z $(find . -name '*.tmp') ]] || fail "a half-written file was left"
    without_room - $((128 + $(kill -l XFSZ))) INT "${rbm[@]}" --resume
    without_room - $((128 + $(kill -l XFSZ))) 0 "${rbm[@]}" --resume
    resumes "${rbm[@]}"
}

check_kind() {
    mkfifo pipe
    bars 24 0 >bars.idx
    bars 24 1 >other.idx
    { idx 8 24 && for ((k = 0; k < 24; k++)); do bytes $((k % 4)); done; } >rows.idx
    flows 24 0 >flows.csv
    "$1"
}

side_by_side check_kind a_scene an_rbm a_dbn folds a_codebook an_autoencoder a_cnn a_gp a_full_disk
