# shellcheck shell=bash
# Completion for tunefork. It reads the command's own help, so it knows every command and flag.
_tunefork() {
    local program=$1 current=$2 previous=$3 words=
    # Bash splits --flag=value at the sign.
    [[ $current == = ]] && current=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    elif [[ $current == -* ]]; then
        words="$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o '^  --[a-z-]*') --help"
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        # Choices are shown as the value, "warm|cold", or as all of the help, "cuda, opencl or c".
        words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE \
            -e "/^  $previous /!d" -e 's/ \(default.*//' -e 's/^ *[^ ]+ ([^ ]*\|[^ ]*) .*/\1/p' \
            -e 's/ or /, /' -e 's/^ *[^ ]+ [^ ]+ +([a-z0-9]+(, [a-z0-9]+)+)$/\1/p' | tr '|,' '  ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _tunefork tunefork
