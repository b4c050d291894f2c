# shellcheck shell=bash
# Sourced by the benchmarks' tests: run a command, then look at what it printed.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAIL: $*"
    tail -n 100 out err
    exit 1
}

# run STATUS COMMAND...: keeps its output in the files out and err.
run() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "exit status $status, not $1: ${*:2}"
}

# has FILE PATTERN
has() {
    grep -qE -- "$2" "$1" || fail "no line of $1 matches: $2"
}

# lines FILE COUNT
lines() {
    (($(wc -l <"$1") == $2)) || fail "$1 does not have $2 lines"
}

# The workloads of bench/outside/, at tiny sizes.
# shellcheck disable=SC2034
outside=({atax,bicg,syr2k,covariance,softmax,layernorm,gram}_19x23 mlp_30x20x10 sqdist_21_d9
    {gesummv,gemver,k2mm,go_fast,floyd_warshall,lu,trisolv,matvec,matvec_of_map,trace_ab}_17
    {kmeans_assign,kernel_matvec,read_a_sum,cholesky,qr,eigh,svd,solve_one}_17
    {jacobi_1d,jacobi_2d,heat_3d,mandelbrot,nbody,cg}_12_t5 fdtd_2d_9x11_t4 hdiff_9_l3
    cavity_flow_11_t3_s4 cd_step_12x7_b5)
