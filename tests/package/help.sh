#!/usr/bin/env bash
# The installed man page and bash completion know every command and option of the sources.
# shellcheck source=tests/package/common.bash
. "${srcdir:?}/tests/package/common.bash"

PATH=$(dirname "$(find "$root" -type f -name lazymat)"):$PATH
page=$(find "$root" -name lazymat.1)
# shellcheck source=package/lazymat.bash
. "$(find "$root" -name lazymat.bash)"

# offers WORD...: what Tab offers for the last word, on one line.
offers() {
    set +e +o pipefail
    COMP_WORDS=(lazymat "$@") COMP_CWORD=$#
    _lazymat lazymat "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

expect() { [[ $(offers "${@:2}") == "$1" ]] || fail "'${*:2}' offers '$(offers "${@:2}")'"; }

expect "info train predict" ""
expect "codebook cnn" train c
expect "--test --test-labels" train cnn images.npy --te
expect "sgd adam" train cnn --optimizer ""
expect "sgd adam" train cnn --optimizer =
expect "point comma" predict --decimal-mark ""
expect "finetune logistic regenerate none" train dbn --classifier ""
expect "lenet5" train cnn --net = l
expect "" train cnn --test ""
expect "" predict model.safetensors ""

commands=(info predict)
while read -r kind; do
    commands+=("train $kind")
done < <(grep -oP '\{"\K\w+(?=", cli_train_)' "$srcdir/cli/main.c")
((${#commands[@]} > 5)) || fail "too few kinds of model were found"

for command in "${commands[@]}"; do
    read -ra words <<<"$command"
    # --usage lists the options in another form than the --help that both are made from.
    lazymat "${words[@]}" --usage | grep -oP '\[\K--[\w-]+' | sort >options
    offers "${words[@]}" -- | tr ' ' '\n' | sort | diff options - || fail "completing $command"
    sed -n "/^.SH \"LAZYMAT ${command^^}\"/,/^.SH/ s/\\\\-/-/gp" "$page" |
        sed '/^\\fB-/!d' | { grep -oE -- '--[a-z0-9-]+' || :; } | sort >described
    sed -E '/^--(help|usage|version)$/d' options | diff - described ||
        fail "the man page of $command"
done

if command -v groff >/dev/null; then
    ! groff -man -ww -z "$page" 2>&1 | grep . || fail "groff warns of the man page"
fi
