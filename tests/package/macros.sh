#!/usr/bin/env bash
# The operand macros take every kind of operand, read each argument once, and nest cheaply.
# shellcheck source=tests/package/common.bash
. "${srcdir:?}/tests/package/common.bash"

# Every function that takes an lm_expr gets a call with a matrix in its place, and each argument
# must come out of the preprocessor once.
prototypes | grep -E '\(.*\blm_expr \w' >takers
(($(wc -l <takers) > 50)) || fail "too few prototypes were found"
awk -F '[(),]' '
    BEGIN { print "#include <lazymat/cluster.h>\n#include <lazymat/cnn.h>" }
    {
        printf "void call%d(void) {\n", NR
        arguments = ""
        for (f = 2; f < NF; f++) {
            type = $f
            sub(/[A-Za-z_0-9]+$/, "", type)
            if (type !~ /\*/) sub(/lm_expr/, "lm_mat", type)
            printf "extern %s declared_%d_%d;\n", type, NR, f
            printf "#define ARGUMENT_%d_%d declared_%d_%d\n", NR, f, NR, f
            arguments = arguments (f > 2 ? ", " : "") "ARGUMENT_" NR "_" f
        }
        printf "(void)%s(%s);\n}\n", $1, arguments
    }' takers >calls.c

# nested DEPTH: a statement whose calls nest that deep, through each kind of macro.
nested() {
    local forms=('lm_add(@, A)' 'lm_transpose(@)' 'lm_mul(2, @)' 'lm_where(A, 0.5f, @)'
        'lm_matmul(A, @, A)') text=A level
    for ((level = 0; level < $1; level++)); do
        text=${forms[level % 5]/@/$text}
    done
    printf '#include <lazymat.h>\nvoid nest(lm_mat A) { lm_assign(A, %s); }\n' "$text"
}

# The limit on memory turns text that grows exponentially into a quick failure.
expanded_size() { nested "$2" | (ulimit -v 2000000 && compile "$1" -E -P -) | wc -c; }

while read -r compiler; do
    compile "$compiler" -Wno-unused-result -fsyntax-only calls.c || fail "$compiler: a function takes no matrix"
    # Once where it is declared, and once in the call.
    compile "$compiler" -E -P calls.c | grep -oE 'declared_[0-9_]+' | sort | uniq -c |
        awk '$1 != 2 { print; bad = 1 } END { exit bad }' || fail "$compiler repeats an argument"

    none=$(expanded_size "$compiler" 0)
    half=$(expanded_size "$compiler" 20)
    full=$(expanded_size "$compiler" 40)
    ((10 * (full - none) <= 21 * (half - none))) ||
        fail "$compiler: 0, 20 and 40 calls take $none, $half and $full bytes"
    nested 40 | compile "$compiler" -Wall -Wextra -Wpedantic -Wshadow -Werror -c -o nested.o -

    compile "$compiler" -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -c \
        "$srcdir/tests/package/operands.c"
    link_program "$CXX" operands operands.o
    ./operands || fail "$compiler: operands.c"
done < <(compilers)
