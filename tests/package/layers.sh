#!/usr/bin/env bash
# Layers above the core see only public headers, and a build without CUDA reads none of its files.
# shellcheck source=tests/package/common.bash
. "${srcdir:?}/tests/package/common.bash"

cd "$srcdir"
checked=0
while IFS=: read -r file line; do
    header=${line#*[<\"]}
    header=${header%[>\"]*}
    checked=$((checked + 1))
    case /$header in
    */../* | /matrix/* | /memmgr/* | /tests/* | /config.h | /cuda* | /cublas* | /cusolver* | \
        /nvrtc* | /cblas* | /lapack*)
        fail "$file includes $header"
        ;;
    esac
    # A layer may have private headers, for its own files.
    [[ ! -f $header || $header == "${file%%/*}"/* ]] || fail "$file includes $header"
done < <(grep -rE --include='*.[ch]' '^\s*#\s*include' io nn gp cli examples)
((checked > 20)) || fail "too few includes were found"

cd "$builddir"
if ! grep -q '^#define HAVE_CUDA' config.h; then
    # The compiler lists each header that it reads in these files.
    mapfile -t lists < <(find memmgr matrix io nn gp cli bench examples tests -path '*/.deps/*.P*o')
    ((${#lists[@]} > 0)) || exit 77
    grep -q 'include/lazymat\.h' "${lists[@]}" || fail "the lists of headers are empty"
    ! grep -E '/include/(cuda|cublas|cusolver|nvrtc)[^/ ]*\.h' "${lists[@]}" ||
        fail "the build read a CUDA header"
    ! grep -E -- '^[A-Za-z_]+ = .*-l(cuda|cublas|cusolver|nvrtc)' Makefile |
        grep -vE '^(bench|tests)_' || fail "the build links a CUDA library"
fi
