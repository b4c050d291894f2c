# Shared by the tests of the command, which run in a scratch folder.
set -euo pipefail
: "${srcdir:?}" "${builddir:?}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
lazymat=$builddir/cli/lazymat

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    tail -n 20 out err >&2
    exit 1
}

# exits STATUS ARGUMENT...: leaves stdout in "out" and stderr in "err".
exits() {
    local status=0
    "$lazymat" "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "lazymat ${*:2} exited with $status, not $1"
}

has() { grep -qE -- "$2" "$1" || fail "$1 lacks '$2'"; }
result() { sed -n "s/^$1: //p" out; }
holds() { awk "BEGIN { exit !($1) }" || fail "not true: $1"; }
near() { holds "($1) / ($2) > 0.9999 && ($1) / ($2) < 1.0001"; }

# refuses STATUS MESSAGE ARGUMENT...: it says why, before any training and with no results.
refuses() {
    exits "$1" "${@:3}"
    has err "$2"
    if [[ -s out ]] || grep -qE 'loss|nll' err; then fail "lazymat ${*:3} started work"; fi
}
