# mcpsel for zsh. The lines that follow this file call __mcpsel_wrap for each agent.

typeset -gaU __mcpsel_agents

# An alias or a function may give the agent a PATH that lacks mcpsel, so its folder is remembered.
typeset -g __mcpsel_bin="$(whence -p mcpsel || :)"
[[ $__mcpsel_bin == /* ]] && __mcpsel_bin="${__mcpsel_bin%mcpsel}" || __mcpsel_bin=

# Makes the agent's name a function that launches through mcpsel. With --if-present, only when the shell
# already knows that name.
function __mcpsel_wrap {
    emulate -L zsh
    local name=$1
    if [[ ${2-} == --if-present ]] && ! whence -- $name >/dev/null; then
        return 0
    fi
    if (( $+aliases[$name] || $+functions[$name] )); then
        # A function's listing has its aliases expanded already.
        (( $+aliases[$name] )) || setopt no_aliases
        eval "$(command "${__mcpsel_bin-}"mcpsel rewrap zsh $name "${aliases[$name]-}" "$(functions $name)")"
        precmd_functions=(${precmd_functions:#__mcpsel_tidy} __mcpsel_tidy)
    else
        eval "function $name { command \"\${__mcpsel_bin-}\"mcpsel run $name \"\$@\"; }"
    fi
    __mcpsel_agents+=($name)
}

# Calls the user's function $2 for the agent $1, with a link to mcpsel first on PATH. That function runs
# under the user's options, and what it does to PATH has to last, so neither is made local.
function __mcpsel_call {
    local __mcpsel_calling="$1" __mcpsel_function="$2" __mcpsel_words __mcpsel_number __mcpsel_status=0
    shift 2
    __mcpsel_words="$(command "${__mcpsel_bin-}"mcpsel before-call "$__mcpsel_calling" "$@")" || return
    eval "set -- $__mcpsel_words"
    if [[ -n $1 ]]; then
        typeset -g __mcpsel_links="${1%/*}"
        PATH="$1:$PATH"
    fi
    __mcpsel_number="$2"
    shift 2
    "$__mcpsel_function" "$@" || __mcpsel_status=$?
    __mcpsel_tidy
    __mcpsel_wrap "$__mcpsel_calling"
    [[ -z $__mcpsel_number ]] || command "${__mcpsel_bin-}"mcpsel after-call "$__mcpsel_calling" "$__mcpsel_number" ||
        return $((__mcpsel_status ? __mcpsel_status : 2))
    return $__mcpsel_status
}

# Also runs at each prompt: Ctrl-C may have cut a call short, and a lazy loader that was called under
# another name, such as node, may have removed the wrapper.
function __mcpsel_tidy {
    emulate -L zsh
    local name folder
    for name in $__mcpsel_agents; do
        folder=${__mcpsel_links-/mcpsel/links}/$name:
        [[ $PATH != *$folder* ]] || PATH=${PATH//$folder/}
        (( $+functions[$name] )) || __mcpsel_wrap $name
    done
}

# For `AGENT WORD… --mcpsel-args ARG…`, where the first word came from a variable. mcpsel can run only a
# program, so a function or a builtin is called as the user wrote it.
function __mcpsel_via {
    if [[ $(whence -w -- "$2") == *": command" || $(whence -w -- "$2") == *": hashed" ]]; then
        command "${__mcpsel_bin-}"mcpsel via "$@"
        return
    fi
    local __mcpsel_word
    shift
    for __mcpsel_word in "$@"; do
        shift
        [[ $__mcpsel_word == --mcpsel-args ]] || set -- "$@" "$__mcpsel_word"
    done
    "$@"
}

# Runs a command of the user's function that is not the agent, with the selectors as they were typed.
function __mcpsel_as_typed {
    local __mcpsel_word
    for __mcpsel_word in "$@"; do
        shift
        set -- "$@" "${__mcpsel_word#--selector-missed-mcpsel=*:}"
    done
    "$@"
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
    _describe -V -t mcpsel-selectors selector described
}

# Otherwise servers with the same description share a line, and the columns no longer line up.
zstyle ':completion:*:mcpsel-selectors' list-grouped false

# The same for zsh's older completion, which is all there is without compinit, as in a new account on macOS.
function __mcpsel_complete_plainly {
    emulate -L zsh
    local -a words
    local at
    read -cA words
    read -cn at
    reply=()
    [[ ( $1 == +* || ${words[1]:t} == mcpsel ) && ${words[(i)--]} -ge at ]] || return 0
    words=("${(@Q)words[1,at-1]}" "$1")
    reply=(${(f)"$(command mcpsel complete "$words[@]" 2>/dev/null)"})
    [[ ${words[1]:t} != mcpsel ]] || reply+=(${(f)"$(command mcpsel complete-verbs "${(@)words[2,-1]}" 2>/dev/null)"})
    reply=(${reply%%$'\t'*})
}

# compinit may come later in the rc file, so this tries again at each prompt until it has run.
function __mcpsel_register {
    emulate -L zsh
    if (( $+functions[compdef] )); then
        compdef _mcpsel mcpsel
        compdef __mcpsel_complete -p mcpsel $__mcpsel_agents
        precmd_functions=(${precmd_functions:#__mcpsel_register})
    elif (( ${precmd_functions[(Ie)__mcpsel_register]} )); then
        compctl -K __mcpsel_complete_plainly + -f mcpsel $__mcpsel_agents
    else
        precmd_functions+=(__mcpsel_register)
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
        state+=$'\x1e'$name$'\x1f'${aliases[$name]-}$'\x1f'"$(functions $name)"
    done
    MCPSEL_SHELL=$state command mcpsel "$@"
}
