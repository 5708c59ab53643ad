# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_mcpsel_global_optspecs
    string join \n config= h/help V/version
end

function __fish_mcpsel_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_mcpsel_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_mcpsel_using_subcommand
    set -l cmd (__fish_mcpsel_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c mcpsel -n "__fish_mcpsel_needs_command" -l config -d 'The master file, or any client\'s config' -r -F
complete -c mcpsel -n "__fish_mcpsel_needs_command" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -s V -l version -d 'Print version'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "run" -d 'Launch an agent with a selection, as a script must'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "list" -d 'List servers, skills, plugins and groups, or show one in full'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "ls" -d 'List servers, skills, plugins and groups, or show one in full'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "init" -d 'Print the shell code that makes `claude +NAME` and TAB work'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "use" -d 'Show or save what a plain launch loads in this project'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "add" -d 'Add a server for every agent; --sandbox keeps it from your files'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "search" -d 'Find servers in the MCP registry'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "edit" -d 'Open the master file, your own list of servers and settings'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "rename" -d 'Rename a server or group; groups, defaults and logins follow'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "remove" -d 'Remove servers or groups from the master file'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "rm" -d 'Remove servers or groups from the master file'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "group" -d 'Give several servers, skills or plugins one name'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "import" -d 'Copy other clients\' servers into the master file'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "export" -d 'Print servers in another client\'s config format'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "trust" -d 'Review and approve this project\'s servers'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "optimize" -d 'Make launches faster and sessions smaller, in one step'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "pin" -d 'Install npx and uvx servers once, to start sooner and offline'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "setup" -d 'Let editors, SDKs and Gemini CLI take a selection'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "doctor" -d 'Check the config and the shell set-up; starts no server'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "test" -d 'Start servers, and report what each offers and costs'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "tools" -d 'List a server\'s tools, with their cost'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "call" -d 'Call one tool'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "login" -d 'Log in to a remote server with OAuth'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "serve" -d 'Serve many servers as one, started on demand'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "hub" -d 'Use servers on machines that accept no connection'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "ps" -d 'List the running sessions and their servers'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "top" -d 'Watch and control the running servers, live'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "start" -d 'Start a session\'s server now, and load it if it is on demand'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "stop" -d 'Stop a session\'s server until its next call'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "restart" -d 'Restart a session\'s server, with its config as it is now'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "log" -d 'Show the calls and stderr of servers that mcpsel runs'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "console" -d 'Open a web page to watch servers and try their tools'
complete -c mcpsel -n "__fish_mcpsel_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand run" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand list" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand list" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand ls" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand ls" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand init" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand use" -l here -d 'For this folder and those below it, not the whole project'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand use" -l global -d 'For every project that has no default of its own'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand use" -l project -d 'For the whole team, in .mcpsel.json'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand use" -l clear -d 'Forget the default'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand use" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s e -l env -d 'A variable for the server; \'${VAR}\', \'${file:PATH}\' or \'${cmd:COMMAND}\' keeps a secret out' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s H -l header -d 'A header for a remote server' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s t -l transport -d 'The remote server\'s protocol, if its URL does not tell' -r -f -a "http\t''
sse\t''
ws\t''"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s d -l description -d 'What the server is for' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l share -d 'Run one process for all sessions in a work tree, or with `--share user` for all of yours' -r -f -a "project\t''
user\t''"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l from -d 'Take the definition from the MCP registry; `search` finds its name' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l via -d 'How to run the server, if the registry lists several ways' -r -f -a "npm\t''
pypi\t''
oci\t''
remote\t''"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l lazy -d 'Start the server at its first use'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l sandbox -d 'Keep the server from your files, variables and processes'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -l project -d 'Write it to the project\'s .mcpsel.json, for the whole team'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s f -l force -d 'Replace a server of the same name'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s y -l yes -d 'Agree to the registry\'s definition without being asked'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand add" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand search" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand search" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand edit" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand rename" -l force -d 'Rename it even if an agent\'s rule or hook would no longer apply to it'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand rename" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand remove" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand rm" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand group" -l project -d 'Write it to the project\'s .mcpsel.json, for the whole team'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand group" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand import" -s f -l force -d 'Update the copies whose originals have changed; with no source, do only that'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand import" -l dry-run -d 'Show what would be imported, and change nothing'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand import" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand export" -l serve -d 'Print one entry that runs `mcpsel serve` with these selectors'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand export" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand trust" -s y -l yes -d 'Approve without asking, for scripts'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand trust" -l revoke -d 'Forget every approval given in this project'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand trust" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand optimize" -l share -d 'Run one process of this server for several sessions; it must keep no state for its client' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand optimize" -l timeout -d 'How long to wait for each server to start and list [default: its startTimeout, else 30]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand optimize" -s y -l yes -d 'Go ahead without asking, for scripts'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand optimize" -l undo -d 'Take back what it has done, and keep your own settings'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand optimize" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand pin" -l update -d 'Install the newest version that the entry allows'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand pin" -l undo -d 'Remove the pins, so that npx or uvx starts the servers again'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand pin" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand setup" -s y -l yes -d 'Go ahead without asking, for scripts'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand setup" -l undo -d 'Restore what was there before'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand setup" -l json -d 'Print the paths of the editors\' programs as JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand setup" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand doctor" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand doctor" -l fix -d 'First move the master file\'s plain-text credentials into private files'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand test" -l agent -d 'The agent to estimate tokens for [default: your default agent]' -r -f -a "claude\t''
codex\t''
copilot\t''
opencode\t''
gemini\t''
qwen\t''
kilo\t''
pi\t''"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand test" -l timeout -d 'How long to wait for each server to start and list [default: its startTimeout, else 30]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand test" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand test" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand tools" -l agent -d 'The agent to estimate tokens for [default: your default agent]' -r -f -a "claude\t''
codex\t''
copilot\t''
opencode\t''
gemini\t''
qwen\t''
kilo\t''
pi\t''"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand tools" -l timeout -d 'How long to wait for each server to start and list [default: its startTimeout, else 30]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand tools" -l json -d 'Print the tools\' whole definitions as JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand tools" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand call" -l timeout -d 'How long to wait for each server to start and list [default: its startTimeout, else 30]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand call" -l json -d 'Print the whole result as JSON, even if it is only text'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand call" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand login" -l issuer -d 'Accept this issuer name from the login provider, though it differs from the provider\'s address' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand login" -l forget -d 'Delete the stored login instead'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand login" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l listen -d 'Serve over HTTP at /mcp and /mcp/NAME, instead of stdio: a port, for this machine only, or HOST:PORT' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l allow-host -d 'A name besides localhost by which clients reach this machine' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l record-days -d 'Delete recorded calls after this many days' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l record-size -d 'Delete the oldest recorded calls to stay within this many MiB' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l flat -d 'Offer every server\'s own tools from the start, instead of one tool for each server'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l stateless -d 'Also serve clients of MCP 2026-07-28, which send no `initialize`'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -l record -d 'Keep each call\'s arguments and result, masked, for `log --recorded` and the console'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand serve" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "start" -d 'Serve over HTTP, and let machines join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "invite" -d 'Print the secret line that lets one machine join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "join" -d 'Offer this machine\'s servers to a hub'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "list" -d 'List the invited machines and their servers'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "revoke" -d 'Cut a machine off, and end its invite'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and not __fish_seen_subcommand_from start invite join list revoke help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l listen -d 'Where clients connect over HTTP: a port, for this machine only, or HOST:PORT' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l tunnel -d 'Where machines join: HOST:PORT, such as 0.0.0.0:8809, or a port, for this machine only' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l allow-host -d 'A name besides localhost by which clients reach this machine' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l record-days -d 'Delete recorded calls after this many days' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l record-size -d 'Delete the oldest recorded calls to stay within this many MiB' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l flat -d 'Offer every server\'s own tools from the start, instead of one tool for each server'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -l record -d 'Keep each call\'s arguments and result, masked, for `log --recorded` and the console'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from start" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from invite" -l at -d 'Where the machine reaches the tunnel; behind a reverse proxy it may be an https URL' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from invite" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from join" -l invite -d 'The file with the invite, or `-` to paste it or pipe it in [default: the one that worked last]' -r -F
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from join" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from revoke" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "start" -d 'Serve over HTTP, and let machines join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "invite" -d 'Print the secret line that lets one machine join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "join" -d 'Offer this machine\'s servers to a hub'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the invited machines and their servers'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "revoke" -d 'Cut a machine off, and end its invite'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand hub; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand ps" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand ps" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand top" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand start" -l session -d 'The session\'s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand start" -l all -d 'In every session that has it'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand start" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand stop" -l session -d 'The session\'s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand stop" -l all -d 'In every session that has it'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand stop" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand restart" -l session -d 'The session\'s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand restart" -l all -d 'In every session that has it'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand restart" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -s n -l last -d 'Only the latest records [default: 50 on a terminal, else all]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -l stderr -d 'Show what servers wrote to stderr, masked, in place of their calls'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -l recorded -d 'Show the calls that --record has kept, with their arguments and results'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -s f -l follow -d 'Keep printing new records; with --json, one object on each line'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -l json -d 'Print JSON'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand log" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -l listen -d 'A port, or a loopback HOST:PORT [default: 8807, or a free port if that is taken]' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -l record-days -d 'Delete recorded calls after this many days' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -l record-size -d 'Delete the oldest recorded calls to stay within this many MiB' -r
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -l no-open -d 'Only print the address, and open no browser'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -l record -d 'Keep each call\'s arguments and result, masked, for `log --recorded` and the console'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand console" -s h -l help -d 'Print help'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "run" -d 'Launch an agent with a selection, as a script must'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "list" -d 'List servers, skills, plugins and groups, or show one in full'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "init" -d 'Print the shell code that makes `claude +NAME` and TAB work'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "use" -d 'Show or save what a plain launch loads in this project'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "add" -d 'Add a server for every agent; --sandbox keeps it from your files'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "search" -d 'Find servers in the MCP registry'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "edit" -d 'Open the master file, your own list of servers and settings'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "rename" -d 'Rename a server or group; groups, defaults and logins follow'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "remove" -d 'Remove servers or groups from the master file'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "group" -d 'Give several servers, skills or plugins one name'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "import" -d 'Copy other clients\' servers into the master file'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "export" -d 'Print servers in another client\'s config format'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "trust" -d 'Review and approve this project\'s servers'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "optimize" -d 'Make launches faster and sessions smaller, in one step'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "pin" -d 'Install npx and uvx servers once, to start sooner and offline'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "setup" -d 'Let editors, SDKs and Gemini CLI take a selection'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "doctor" -d 'Check the config and the shell set-up; starts no server'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "test" -d 'Start servers, and report what each offers and costs'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "tools" -d 'List a server\'s tools, with their cost'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "call" -d 'Call one tool'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "login" -d 'Log in to a remote server with OAuth'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "serve" -d 'Serve many servers as one, started on demand'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "hub" -d 'Use servers on machines that accept no connection'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "ps" -d 'List the running sessions and their servers'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "top" -d 'Watch and control the running servers, live'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "start" -d 'Start a session\'s server now, and load it if it is on demand'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "stop" -d 'Stop a session\'s server until its next call'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "restart" -d 'Restart a session\'s server, with its config as it is now'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "log" -d 'Show the calls and stderr of servers that mcpsel runs'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "console" -d 'Open a web page to watch servers and try their tools'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and not __fish_seen_subcommand_from run list init use add search edit rename remove group import export trust optimize pin setup doctor test tools call login serve hub ps top start stop restart log console help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and __fish_seen_subcommand_from hub" -f -a "start" -d 'Serve over HTTP, and let machines join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and __fish_seen_subcommand_from hub" -f -a "invite" -d 'Print the secret line that lets one machine join'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and __fish_seen_subcommand_from hub" -f -a "join" -d 'Offer this machine\'s servers to a hub'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and __fish_seen_subcommand_from hub" -f -a "list" -d 'List the invited machines and their servers'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand help; and __fish_seen_subcommand_from hub" -f -a "revoke" -d 'Cut a machine off, and end its invite'
complete -c mcpsel -n "__fish_mcpsel_using_subcommand run; and not __fish_seen_subcommand_from claude codex copilot opencode gemini qwen kilo pi" -f -a "claude codex copilot opencode gemini qwen kilo pi"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand init; and not __fish_seen_subcommand_from bash zsh fish nushell powershell" -f -a "bash zsh fish nushell powershell"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand export; and not __fish_seen_subcommand_from claude codex copilot opencode gemini qwen kilo pi claude-desktop cursor vscode windsurf cline roo zed kiro amazonq amp goose hermes openclaw mcp-switch master" -f -a "claude codex copilot opencode gemini qwen kilo pi claude-desktop cursor vscode windsurf cline roo zed kiro amazonq amp goose hermes openclaw mcp-switch master"
complete -c mcpsel -n "__fish_mcpsel_using_subcommand setup; and not __fish_seen_subcommand_from editors gemini" -f -a "editors gemini"
