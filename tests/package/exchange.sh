#!/usr/bin/env bash
# Files pass both ways between lazymat and Python. $PYTHON names the interpreter, and insists on it.
# shellcheck source=tests/package/common.bash
. "${srcdir:?}/tests/package/common.bash"

if [[ -z ${PYTHON:-} ]] && ! python3 -c 'import numpy, safetensors' 2>/dev/null; then
    echo "This needs python3 with numpy and safetensors."
    exit 77
fi
link_program "$CC" copy "$srcdir/tests/package/copy.c"
"${PYTHON:-python3}" -B "$srcdir/tests/package/exchange.py" ./copy "$srcdir"/tests/*/models/*.safetensors
