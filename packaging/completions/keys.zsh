# Offers a file's key names where a command takes one.
_eyaml() {
    local names
    if names=$(${words[1]} completions zsh --keys-for="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null); then
        compadd -- ${(f)names}
    else
        _eyaml_commands_and_flags "$@"
    fi
}

