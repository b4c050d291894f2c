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
