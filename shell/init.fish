# mcpsel for fish. The lines that follow this file call __mcpsel_wrap for each agent.

# Makes the agent's name a function that launches through mcpsel. With --if-present, only when the shell
# already knows that name.
function __mcpsel_wrap --argument-names name condition
    if test "$condition" = --if-present; and not type -q $name
        return 0
    end
    if functions -q $name
        command mcpsel rewrap fish $name '' (functions --no-details $name | string collect) | source
    else
        echo "function $name; command mcpsel run $name \$argv; end" | source
    end
    contains -- $name $__mcpsel_agents; and return 0
    set -ga __mcpsel_agents $name
    __mcpsel_take_over $name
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
