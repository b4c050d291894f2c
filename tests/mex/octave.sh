#!/usr/bin/env bash
# The MEX function under Octave, and the sample in its manual.
set -euo pipefail
: "${srcdir:?}" "${builddir:?}"

if [[ -z ${OCTAVE:-} ]]; then
    echo "skipped: configure was run without --with-octave"
    exit 77
fi

exported=$(nm --dynamic --defined-only --format=posix "$builddir/gp/mex/GP.mex" | cut -d ' ' -f 1)
if [[ $exported != mexFunction ]]; then
    echo "FAILED: GP.mex exports $exported" >&2
    exit 1
fi

devices=cpu
if LAZYMAT_DEVICE=gpu "$builddir/cli/lazymat" info >/dev/null 2>&1; then
    devices+=' gpu'
fi

octave() { "$OCTAVE" --norc --no-history --quiet --path "$builddir/gp/mex" "$@"; }
octave --path "$srcdir/tests/mex" --eval "test_gp('$srcdir/tests/gp/gpml_cases.json', '$devices')"

sample=$(awk '/^```/ { inside = /matlab/; next } inside' "$srcdir/docs/gaussian-processes.md")
octave --eval "${sample:?}"
