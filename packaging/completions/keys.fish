
# Offers a file's key names where a command takes one.
function __fish_eyaml_keys
    eyaml completions fish --keys-for=(commandline --current-process --cut-at-cursor | string collect) 2>/dev/null
end
complete -c eyaml -n '__fish_eyaml_keys >/dev/null' -f -a '(__fish_eyaml_keys)'
