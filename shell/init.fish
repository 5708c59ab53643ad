# mcpsel for fish. The lines that follow this file call __mcpsel_wrap for each agent.

# An alias or a function may give the agent a PATH that lacks mcpsel, so its folder is remembered.
set -g __mcpsel_bin (command -s mcpsel | string match -r '^/.*/')

# Makes the agent's name a function that launches through mcpsel. With --if-present, only when the shell
# already knows that name.
function __mcpsel_wrap --argument-names name condition
    if test "$condition" = --if-present; and not type -q $name
        return 0
    end
    if functions -q $name
        command "$__mcpsel_bin"mcpsel rewrap fish $name '' (functions --no-details $name | string collect) | source
    else
        echo "function $name; command \"\$__mcpsel_bin\"mcpsel run $name \$argv; end" | source
    end
    contains -- $name $__mcpsel_agents; and return 0
    set -ga __mcpsel_agents $name
    __mcpsel_take_over $name
end

# Calls the user's function $argv[2] for the agent $argv[1], with a link to mcpsel first on PATH. What
# the function does to PATH has to last, so PATH is not made local.
function __mcpsel_call --argument-names name own_function
    set -l words (command "$__mcpsel_bin"mcpsel before-call $name $argv[3..-1] | string collect); or return 2
    eval set words $words
    test -z "$words[1]"; or set PATH $words[1] $PATH
    set -g __mcpsel_calling $name
    $own_function $words[3..-1]
    set -l result $status
    __mcpsel_tidy
    __mcpsel_wrap $name
    if test -n "$words[2]"; and not command "$__mcpsel_bin"mcpsel after-call $name $words[2]; and test $result = 0
        return 2
    end
    return $result
end

# Also runs at each prompt: Ctrl-C may have cut a call short, and a lazy loader that was called under
# another name, such as node, may have removed the wrapper.
function __mcpsel_tidy --on-event fish_prompt
    set -g __mcpsel_calling
    if string match -q -- '*/mcpsel/links/*' $PATH
        set PATH (string match -v -- '*/mcpsel/links/*' $PATH)
    end
    for name in $__mcpsel_agents
        functions -q $name; or __mcpsel_wrap $name
    end
end

# For `AGENT WORD… --mcpsel-args ARG…`, where the first word came from a variable. mcpsel can run only a
# program, so a function or a builtin is called as the user wrote it.
function __mcpsel_via
    if test "$argv[2]" != --mcpsel-args; and command -q -- $argv[2]; and not functions -q -- $argv[2]
        command "$__mcpsel_bin"mcpsel via $argv
        return
    end
    set -e argv[(contains -i -- --mcpsel-args $argv)]
    $argv[2..-1]
end

# Runs a command of the user's function that is not the agent, with the selectors as they were typed.
function __mcpsel_as_typed
    set -l words
    for word in $argv
        if string match -q -- '--selector-missed-mcpsel=*' $word
            set word (string replace -r -- '^[^:]*:' '' $word)
        end
        set -a words $word
    end
    $words
end

# For a function that removes itself and then calls its own name, as lazy loaders do.
function __mcpsel_again
    __mcpsel_wrap $argv[1]
    $argv
end

# Completions add up in fish, so the command's own stay as they are.
function __mcpsel_take_over --argument-names name
    complete -c $name -n __mcpsel_at_selector -f -k -a '(__mcpsel_complete)'
    if test $name = mcpsel
        complete -c mcpsel -n 'not __mcpsel_at_selector; and __mcpsel_complete | string length -q' -f -k -a '(__mcpsel_complete)'
    end
end

function __mcpsel_at_selector
    string match -q -- '+*' (commandline -ct); and not contains -- -- (commandline -opc)
end

function __mcpsel_complete
    command mcpsel complete (commandline -opc) (commandline -ct | string replace -a \\ '') 2>/dev/null
end

# Only the shell knows whether a later alias or function has taken a wrapper's place, so it tells doctor.
function mcpsel
    if not contains -- doctor $argv
        command mcpsel $argv
        return
    end
    set -l state fish
    for name in $__mcpsel_agents
        set -l definition (functions --no-details $name | string collect)
        set state "$state"\x1e"$name"\x1f\x1f"$definition"
    end
    MCPSEL_SHELL=$state command mcpsel $argv
end
