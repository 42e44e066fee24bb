#compdef tunefork
# Completion for tunefork. It reads the command's own help, so it knows every command and flag.
local program=$words[1] line flag value help action
local -a entries match mbegin mend
local MATCH MBEGIN MEND

if ((CURRENT == 2)); then
    entries=(${(f)"$($program --help | sed -n 's/^  \([a-z]*\)  */\1:/p')"})
    _describe command entries
    return
fi

for line in ${(f)"$($program $words[2] --help 2>/dev/null)"}; do
    [[ $line =~ '^  (--[a-z-]+) ([^ ]*) +(.*)' ]] || continue
    flag=$match[1] value=$match[2] help=$match[3] action=_files
    # Choices are shown as the value, "warm|cold", or as all of the help, "cuda, opencl or c".
    if [[ $value == *'|'* ]]; then
        action="(${value//|/ })"
    elif [[ ${${help% \(default*}/ or /, } =~ '^[a-z0-9]+(, [a-z0-9]+)+$' ]]; then
        action="(${MATCH//,/})"
    fi
    entries+=("*$flag${value:+=}[${help//\]/\\]}]${value:+:${value//:/\\:}:$action}")
done
shift words
((CURRENT--))
_arguments $entries '*:file:_files'
