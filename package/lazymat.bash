# Bash completion for lazymat. It reads the commands, options and choices from --help as it goes.

_lazymat_help() { ARGP_HELP_FMT=rmargin=10000 "$@" --help 2>/dev/null; }

# A menu's entries come before its options, as "  name   what it does".
_lazymat_commands() { sed -nE '/^ +-/q; s/^  ([a-z][a-z0-9-]*)  .*/\1/p' <<<"$1"; }

_lazymat() {
    local command=("${1/#\~\//$HOME/}") typed=$2 option=$3 help word words
    help=$(_lazymat_help "${command[@]}")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        _lazymat_commands "$help" | grep -qxF -- "$word" || break
        command+=("$word")
        help=$(_lazymat_help "${command[@]}")
    done

    # Bash splits --option=value into three words.
    [[ $typed != = ]] || typed=
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}

    if [[ $option =~ ^--[a-z0-9-]+$ && $help =~ \ $option=([^[:space:],]+) ]]; then
        # In simard|lenet5|SPEC, the choices are those with no capital.
        words=$(tr '|' '\n' <<<"${BASH_REMATCH[1]}" | grep -xE '[[:lower:]][[:lower:][:digit:]_-]*')
    elif [[ $typed == -* ]]; then
        # The last option is --version; examples follow it.
        words=$(sed -nE 's/^ {2,6}(-[^ ]+( -[^ ]+)*).*/\1/p; /--version/q' <<<"$help" |
            grep -oE -- '--[a-z0-9-]+')
    else
        words=$(_lazymat_commands "$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}

# Where that offers nothing, bash offers the names of files.
complete -o default -F _lazymat lazymat
