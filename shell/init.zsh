# mcpsel for zsh. The lines that follow this file call __mcpsel_wrap for each agent.

typeset -gaU __mcpsel_agents

# Makes the agent's name a function that launches through mcpsel. With --if-present, only when the shell
# already knows that name.
function __mcpsel_wrap {
    emulate -L zsh
    local name=$1
    if [[ ${2-} == --if-present ]] && ! whence -- $name >/dev/null; then
        return 0
    fi
    if (( $+aliases[$name] || $+functions[$name] )); then
        eval "$(command mcpsel rewrap zsh $name "$(alias -L $name)" "$(functions $name)")"
    else
        eval "function $name { command mcpsel run $name \"\$@\"; }"
    fi
    __mcpsel_agents+=($name)
}

# For a function that removes itself and then calls its own name, as lazy loaders do.
function __mcpsel_again {
    __mcpsel_wrap "$1"
    "$@"
}

# A pattern completer runs before the command's own, which gets every word that this one leaves.
function __mcpsel_complete {
    [[ ( $PREFIX == +* || ${words[1]:t} == mcpsel ) && ${words[(i)--]} -ge CURRENT ]] || return 1
    local line
    local -a described
    for line in ${(f)"$(command mcpsel complete "${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
        described+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
    done
    [[ $PREFIX == +* ]] || (( $#described )) || return 1
    _compskip=all
    _describe -V -t selectors selector described
}

# compinit may come later in the rc file, so this tries again at each prompt until it has run.
function __mcpsel_register {
    emulate -L zsh
    if (( $+functions[compdef] )); then
        compdef _mcpsel mcpsel
        compdef __mcpsel_complete -p mcpsel $__mcpsel_agents
        precmd_functions=(${precmd_functions:#__mcpsel_register})
    else
        precmd_functions=(${precmd_functions:#__mcpsel_register} __mcpsel_register)
    fi
}

# Only the shell knows whether a later alias or function has taken a wrapper's place, so it tells doctor.
function mcpsel {
    emulate -L zsh
    if (( ! ${argv[(Ie)doctor]} )); then
        command mcpsel "$@"
        return
    fi
    local name state=zsh
    for name in $__mcpsel_agents; do
        state+=$'\x1e'$name$'\x1f'"$(alias -L $name)"$'\x1f'"$(functions $name)"
    done
    MCPSEL_SHELL=$state command mcpsel "$@"
}
