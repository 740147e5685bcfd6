
# Offers a file's key names where a command takes one.
_eyaml_with_keys() {
    local line=${COMP_LINE:0:COMP_POINT} names name
    if ! names=$("$1" completions bash --keys-for="$line" 2>/dev/null); then
        _eyaml "$@"
        return
    fi
    # Bash starts a new word after a colon, so `db::` is not part of what it replaces.
    local word=${line##* }
    local kept=${word%"$2"}
    COMPREPLY=()
    while IFS= read -r name; do
        if [[ -n $name ]]; then
            printf -v name %q "$name"
            COMPREPLY+=("${name#"$kept"}")
        fi
    done <<<"$names"
}
complete -F _eyaml_with_keys -o bashdefault -o default eyaml
