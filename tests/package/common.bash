# Shared by the package tests, which use lazymat as its users do: installed, through pkg-config.
# `make check` stages an install for them, and `make installcheck` names the real one.
set -euo pipefail
: "${srcdir:?}" "${builddir:?}" "${CC:?}" "${CXX:?}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

root=${install_root-$builddir/tests/package/stage}
pc_folder=${pkgconfigdir:-$(dirname "$(find "$root" -name lazymat.pc)")}

ask_pkg_config() {
    PKG_CONFIG_PATH=$pc_folder PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 \
        PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 pkg-config "$@" lazymat
}

read -ra package_cflags <<<"$(ask_pkg_config --cflags)"
read -ra package_libs <<<"$(ask_pkg_config --libs)"
read -ra build_flags <<<"${CFLAGS:-} ${LDFLAGS:-}"
includedir=${package_cflags[0]#-I}
libdir=${package_libs[0]#-L}
export includedir LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# One "COMPILER -x LANGUAGE -std=STANDARD" a line: the build's compilers, and clang if it is there.
compilers() {
    echo "$CC -x c -std=c11"
    echo "$CXX -x c++ -std=c++11"
    [[ $CC == *clang* ]] || ! command -v clang >/dev/null || echo "clang -x c -std=c11"
    [[ $CXX == *clang* ]] || ! command -v clang++ >/dev/null || echo "clang++ -x c++ -std=c++17"
}

# compile COMPILER ARGUMENT...: COMPILER is several words, as compilers gives it.
compile() {
    local command
    read -ra command <<<"$1"
    "${command[@]}" "${package_cflags[@]}" "${@:2}"
}

# link_program COMPILER PROGRAM INPUT...: with the build's own flags, which may name a sanitizer.
link_program() { compile "$1" "${build_flags[@]}" -o "${@:2}" "${package_libs[@]}"; }

# The installed headers' prototypes, one a line, such as "lm_add(lm_expr a, lm_expr b)".
prototypes() {
    (cd "$includedir" && printf '#include <%s>\n' lazymat.h lazymat/*.h) | grep -v operands.h |
        compile "$CC -x c" -E -P -DLM_NO_OPERAND_MACROS - | tr -s '\n ' '  ' | tr ';' '\n' |
        grep -F 'visibility("default")' | grep -oP '\blm_\w+(\((?:[^()]|(?1))*\))'
}
