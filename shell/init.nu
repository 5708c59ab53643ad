# mcpsel for Nushell. The line that follows this file calls __mcpsel_start with the agents' names.
#
# Nushell binds each call when it parses the code, so a wrapper would be missed by every command that was defined
# before it. Instead, a link to mcpsel under each agent's name is kept first on PATH.

# Puts the links first again if PATH has changed, as it does under a version manager.
def --env __mcpsel_link [] {
    let state = $env.__mcpsel
    if $env.PATH == $state.path { return }
    # Hooks such as direnv's and mise's may leave PATH as one string.
    $env.PATH = $env.PATH | split row (char esep) | where $it !~ '/mcpsel/links/[^/]+$'
    let names = $state.agents | where {|name| $state.always or (which --all $name | any { $in.type == external }) }
    let links = try { ^mcpsel links ...$names | lines } catch { [] }
    $env.PATH = $links ++ $env.PATH
    $env.__mcpsel.path = $env.PATH
}

# Makes each selector a flag that no agent knows. One that gets past mcpsel then stops the agent, and never
# becomes its prompt.
def __mcpsel_disguise [args: list]: nothing -> list {
    let end = $args | take until { $in == '--' } | length
    $args | enumerate | each {|arg|
        let is_selector = $arg.index < $end and ($arg.item | describe) == string and $arg.item =~ '^\+\S*(\s+\+\S*)*\s*$'
        if $is_selector { $'--selector-missed-mcpsel=0:($arg.item)' } else { $arg.item }
    }
}

# Code for the user's alias or command of this name, which may start the agent without looking on PATH.
def __mcpsel_rewrap [name: string]: nothing -> string {
    let alias = scope aliases | where name == $name | get 0?
    let text = $alias.expansion? | default '' | str replace --regex '^\^' ''
    if $text =~ mcpsel { return '' }
    if $alias != null and $alias.aliased_decl_id? == null {
        if ($text | split row ' ' | first) == $name { return '' }
        return $'alias ($name) = ^mcpsel via ($name) ($text) --mcpsel-args'
    }
    let id = $alias.aliased_decl_id?
    let command = scope commands | where {|it| if $id == null { $it.name == $name } else { $it.decl_id == $id } } | get 0?
    if $command.type? != custom { return '' }
    # Only a command that hands on whatever it is given can be wrapped without changing how its words are read.
    let source = try { view source $command.decl_id } catch { '' }
    let kinds = $command.signatures | values | first | get parameter_type
    let hands_on = 'rest' in $kinds and ($kinds | all { $in in [input rest output] })
    if not $hands_on or $source =~ r#'['"]\^?\\?\+'# { return '' }
    $"def --env --wrapped __mcpsel_call_($name) [...args] { ($name) ...\(__mcpsel_disguise $args\) }
    alias ($name) = __mcpsel_call_($name)"
}

def __mcpsel_complete [words: list<string>] {
    let program = $words.0 | str replace --regex '^\^' '' | path basename
    let is_selector = $program in $env.__mcpsel.agents and ($words | last | str starts-with '+')
    if not ($is_selector or $program == mcpsel) or '--' in ($words | drop) { return [] }
    let words = $words | each { if $in starts-with '~/' { $in | path expand } else { $in } }
    let names = ^mcpsel complete $program ...($words | skip) | complete | get stdout
    let verbs = if $program == mcpsel { ^mcpsel complete-verbs ...($words | skip) | complete | get stdout } else { '' }
    $names + $verbs | lines | split column "\t" value description | update value {
        if $in =~ '^[\w+@:./-]+$' { $in } else { $in | to json }
    }
}

def --env __mcpsel_start [agents: list<string>, --always] {
    let is_first = $env.__mcpsel? == null
    $env.__mcpsel = {agents: $agents, always: $always, path: []}
    __mcpsel_link
    # Only a hook's text can define an alias while the shell runs. This one runs once, before the first prompt.
    let wrappers = $agents | each {|name| __mcpsel_rewrap $name } | str join "\n"
    $env.__mcpsel.is_wrapped = false
    $env.config.hooks.pre_prompt = $env.config.hooks.pre_prompt | append {
        condition: { not $env.__mcpsel.is_wrapped }
        code: $"$env.__mcpsel.is_wrapped = true\n($wrappers)"
    }
    if not $is_first { return }
    $env.config.hooks.pre_execution = $env.config.hooks.pre_execution | append { __mcpsel_link }
    let other_completer = $env.config.completions.external.completer
    $env.config.completions.external.completer = {|words|
        let found = __mcpsel_complete $words
        if ($found | is-not-empty) { $found } else if $other_completer != null { do $other_completer $words }
    }
}
