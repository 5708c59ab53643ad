# shellcheck shell=bash
# mcpsel for bash 3.2 and later. The lines that follow this file call __mcpsel_wrap for each agent.

# An alias or a function may give the agent a PATH that lacks mcpsel, so its folder is remembered.
__mcpsel_bin=$(builtin type -P mcpsel || :)
[[ $__mcpsel_bin == /* ]] && __mcpsel_bin=${__mcpsel_bin%mcpsel} || __mcpsel_bin=

# Makes the agent's name a function that launches through mcpsel. With --if-present, only when the shell
# already knows that name.
function __mcpsel_wrap {
    local name=$1 kind body restore=:
    kind=$(builtin type -t "$name" || :)
    if [[ -z $kind && ${2-} == --if-present ]]; then
        return 0
    fi
    __mcpsel_read_alias "$name"
    if [[ -n $body ]] || declare -F "$name" >/dev/null; then
        # A function's listing has its aliases expanded already.
        if [[ -z $body ]] && shopt -q expand_aliases; then
            shopt -u expand_aliases
            restore='shopt -s expand_aliases'
        fi
        eval "$(command "${__mcpsel_bin-}"mcpsel rewrap bash "$name" "$body" "$(declare -f "$name" || :)")"
        eval "$restore"
        [[ ${PROMPT_COMMAND-} == *__mcpsel_tidy* ]] ||
            PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}'__mcpsel_tidy 2>/dev/null'
    else
        eval "function $name { command \"\${__mcpsel_bin-}\"mcpsel run $name \"\$@\"; }"
    fi
    [[ " ${__mcpsel_agents-} " == *" $name "* ]] || __mcpsel_agents="${__mcpsel_agents-} $name"
    __mcpsel_take_over "$name"
}

# Sets the caller's `body` to the alias's text, or to nothing.
function __mcpsel_read_alias {
    body=
    if alias "$1" >/dev/null 2>&1; then
        body=$(alias "$1")
        eval "body=${body#*=}"
    fi
}

# Calls the user's function $2 for the agent $1, with a link to mcpsel first on PATH. What the function
# does to PATH has to last, so PATH is not made local.
function __mcpsel_call {
    local __mcpsel_calling=$1 __mcpsel_function=$2 __mcpsel_words __mcpsel_number __mcpsel_status=0
    # Under another IFS, bash 3.2 would make one word of a slice of the arguments.
    shift 2
    __mcpsel_words=$(command "${__mcpsel_bin-}"mcpsel before-call "$__mcpsel_calling" "$@") || return
    eval "set -- $__mcpsel_words"
    if [[ -n $1 ]]; then
        __mcpsel_links=${1%/*}
        PATH=$1:$PATH
    fi
    __mcpsel_number=$2
    shift 2
    "$__mcpsel_function" "$@" || __mcpsel_status=$?
    __mcpsel_tidy || :
    __mcpsel_wrap "$__mcpsel_calling"
    [[ -z $__mcpsel_number ]] || command "${__mcpsel_bin-}"mcpsel after-call "$__mcpsel_calling" "$__mcpsel_number" ||
        return $((__mcpsel_status ? __mcpsel_status : 2))
    return $__mcpsel_status
}

# Also runs at each prompt: Ctrl-C may have cut a call short, and a lazy loader that was called under
# another name, such as node, may have removed the wrapper.
function __mcpsel_tidy {
    local status=$? IFS=' ' name folder
    for name in ${__mcpsel_agents-}; do
        folder=${__mcpsel_links-/mcpsel/links}/$name:
        [[ $PATH != *"$folder"* ]] || PATH=${PATH//"$folder"/}
        declare -F "$name" >/dev/null || __mcpsel_wrap "$name"
    done
    return $status
}

# For `AGENT WORD… --mcpsel-args ARG…`, where the first word came from a variable. mcpsel can run only a
# program, so a function or a builtin is called as the user wrote it.
function __mcpsel_via {
    if [[ $(builtin type -t -- "$2") == file ]]; then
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

# Becomes the command's completer, and remembers the one that it had.
function __mcpsel_take_over {
    local spec
    builtin type complete >/dev/null 2>&1 || return 0
    spec=$(complete -p "$1" 2>/dev/null || :)
    if [[ $spec != *__mcpsel_complete* ]]; then
        printf -v "__mcpsel_spec_${1//[^A-Za-z0-9]/_}" %s "$spec"
    fi
    complete -o bashdefault -o default -F __mcpsel_complete "$1"
}

function __mcpsel_complete {
    local line=${COMP_LINE:0:COMP_POINT} IFS=$' \t\n' word candidate kept words
    word=${line##*[[:space:]]}
    COMPREPLY=()
    read -r -a words <<<"${line%"$word"}"
    if [[ ($word != +* && ${1##*/} != mcpsel) || " ${words[*]} " == *" -- "* ]]; then
        __mcpsel_delegate "$@"
        return
    fi
    # Bash breaks words at : and @, and replaces only what follows the last break.
    kept=$((${#word} - ${#2}))
    while IFS=$'\t' read -r candidate _; do
        if [[ $candidate == *[^[:alnum:]+@:,./_-]* ]]; then
            printf -v candidate %q "$candidate"
        fi
        COMPREPLY[${#COMPREPLY[@]}]=${candidate:kept}
    done < <(command mcpsel complete "${words[@]}" "${word//\\/}" 2>/dev/null)
    if [[ $word == +* || ${#COMPREPLY[@]} -gt 0 ]]; then
        compopt +o default +o bashdefault 2>/dev/null || :
    else
        __mcpsel_delegate "$@"
    fi
}

# Hands any other word to the command's own completer.
function __mcpsel_delegate {
    local name=${1##*/} saved spec word
    saved=__mcpsel_spec_${name//[^A-Za-z0-9]/_}
    # bash-completion loads a completer at its first use.
    if [[ -z ${!saved-} ]] && { declare -F __load_completion || declare -F _comp_load; } >/dev/null; then
        _comp_load -- "$name" 2>/dev/null || __load_completion "$name" 2>/dev/null || :
        __mcpsel_take_over "$name"
        [[ -n ${!saved-} ]] || printf -v "$saved" %s "complete $name"
    fi
    eval "spec=(${!saved:-complete $name})"
    local at options=()
    for ((at = 1; at < ${#spec[@]} - 1; at++)); do
        case ${spec[at]} in
        -o) compopt -o "${spec[++at]}" 2>/dev/null || : ;;
        -F) "${spec[++at]}" "$@" || : ;;
        -C)
            while IFS= read -r word; do
                COMPREPLY[${#COMPREPLY[@]}]=$word
            done < <(export COMP_LINE COMP_POINT && eval "${spec[at + 1]}" '"$@"')
            at=$((at + 1))
            ;;
        *) options[${#options[@]}]=${spec[at]} ;;
        esac
    done
    if [[ ${#options[@]} -gt 0 ]]; then
        while IFS= read -r word; do
            COMPREPLY[${#COMPREPLY[@]}]=$word
        done < <(compgen "${options[@]}" -- "$2")
    fi
}

# Only the shell knows whether a later alias or function has taken a wrapper's place, so it tells doctor.
function mcpsel {
    local IFS=' '
    if [[ " $* " != *" doctor "* ]]; then
        command mcpsel "$@"
        return
    fi
    local name body state=bash
    for name in ${__mcpsel_agents-}; do
        __mcpsel_read_alias "$name"
        state+=$'\x1e'$name$'\x1f'$body$'\x1f'$(declare -f "$name" || :)
    done
    MCPSEL_SHELL=$state command mcpsel "$@"
}
