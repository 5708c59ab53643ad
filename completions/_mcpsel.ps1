
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'mcpsel' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'mcpsel'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'mcpsel' {
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'The master file, or any client''s config')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Launch an agent with a selection, as a script must')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List servers, skills, plugins and groups, or show one in full')
            [CompletionResult]::new('ls', 'ls', [CompletionResultType]::ParameterValue, 'List servers, skills, plugins and groups, or show one in full')
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Print the shell code that makes `claude +NAME` and TAB work')
            [CompletionResult]::new('use', 'use', [CompletionResultType]::ParameterValue, 'Show or save what a plain launch loads in this project')
            [CompletionResult]::new('add', 'add', [CompletionResultType]::ParameterValue, 'Add a server for every agent; --sandbox keeps it from your files')
            [CompletionResult]::new('search', 'search', [CompletionResultType]::ParameterValue, 'Find servers in the MCP registry')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Open the master file, your own list of servers and settings')
            [CompletionResult]::new('rename', 'rename', [CompletionResultType]::ParameterValue, 'Rename a server or group; groups, defaults and logins follow')
            [CompletionResult]::new('remove', 'remove', [CompletionResultType]::ParameterValue, 'Remove servers or groups from the master file')
            [CompletionResult]::new('rm', 'rm', [CompletionResultType]::ParameterValue, 'Remove servers or groups from the master file')
            [CompletionResult]::new('group', 'group', [CompletionResultType]::ParameterValue, 'Give several servers, skills or plugins one name')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Copy other clients'' servers into the master file')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Print servers in another client''s config format')
            [CompletionResult]::new('trust', 'trust', [CompletionResultType]::ParameterValue, 'Review and approve this project''s servers')
            [CompletionResult]::new('optimize', 'optimize', [CompletionResultType]::ParameterValue, 'Make launches faster and sessions smaller, in one step')
            [CompletionResult]::new('pin', 'pin', [CompletionResultType]::ParameterValue, 'Install npx and uvx servers once, to start sooner and offline')
            [CompletionResult]::new('setup', 'setup', [CompletionResultType]::ParameterValue, 'Let editors, SDKs and Gemini CLI take a selection')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the config and the shell set-up; starts no server')
            [CompletionResult]::new('test', 'test', [CompletionResultType]::ParameterValue, 'Start servers, and report what each offers and costs')
            [CompletionResult]::new('tools', 'tools', [CompletionResultType]::ParameterValue, 'List a server''s tools, with their cost')
            [CompletionResult]::new('call', 'call', [CompletionResultType]::ParameterValue, 'Call one tool')
            [CompletionResult]::new('login', 'login', [CompletionResultType]::ParameterValue, 'Log in to a remote server with OAuth')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Serve many servers as one, started on demand')
            [CompletionResult]::new('hub', 'hub', [CompletionResultType]::ParameterValue, 'Use servers on machines that accept no connection')
            [CompletionResult]::new('ps', 'ps', [CompletionResultType]::ParameterValue, 'List the running sessions and their servers')
            [CompletionResult]::new('top', 'top', [CompletionResultType]::ParameterValue, 'Watch and control the running servers, live')
            [CompletionResult]::new('start', 'start', [CompletionResultType]::ParameterValue, 'Start a session''s server now, and load it if it is on demand')
            [CompletionResult]::new('stop', 'stop', [CompletionResultType]::ParameterValue, 'Stop a session''s server until its next call')
            [CompletionResult]::new('restart', 'restart', [CompletionResultType]::ParameterValue, 'Restart a session''s server, with its config as it is now')
            [CompletionResult]::new('log', 'log', [CompletionResultType]::ParameterValue, 'Show the calls and stderr of servers that mcpsel runs')
            [CompletionResult]::new('console', 'console', [CompletionResultType]::ParameterValue, 'Open a web page to watch servers and try their tools')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpsel;run' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;list' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;ls' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;init' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;use' {
            [CompletionResult]::new('--here', '--here', [CompletionResultType]::ParameterName, 'For this folder and those below it, not the whole project')
            [CompletionResult]::new('--global', '--global', [CompletionResultType]::ParameterName, 'For every project that has no default of its own')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'For the whole team, in .mcpsel.json')
            [CompletionResult]::new('--clear', '--clear', [CompletionResultType]::ParameterName, 'Forget the default')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;add' {
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'A variable for the server; ''${VAR}'', ''${file:PATH}'' or ''${cmd:COMMAND}'' keeps a secret out')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'A variable for the server; ''${VAR}'', ''${file:PATH}'' or ''${cmd:COMMAND}'' keeps a secret out')
            [CompletionResult]::new('-H', '-H ', [CompletionResultType]::ParameterName, 'A header for a remote server')
            [CompletionResult]::new('--header', '--header', [CompletionResultType]::ParameterName, 'A header for a remote server')
            [CompletionResult]::new('-t', '-t', [CompletionResultType]::ParameterName, 'The remote server''s protocol, if its URL does not tell')
            [CompletionResult]::new('--transport', '--transport', [CompletionResultType]::ParameterName, 'The remote server''s protocol, if its URL does not tell')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'What the server is for')
            [CompletionResult]::new('--description', '--description', [CompletionResultType]::ParameterName, 'What the server is for')
            [CompletionResult]::new('--share', '--share', [CompletionResultType]::ParameterName, 'Run one process for all sessions in a work tree, or with `--share user` for all of yours')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Take the definition from the MCP registry; `search` finds its name')
            [CompletionResult]::new('--via', '--via', [CompletionResultType]::ParameterName, 'How to run the server, if the registry lists several ways')
            [CompletionResult]::new('--lazy', '--lazy', [CompletionResultType]::ParameterName, 'Start the server at its first use')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Keep the server from your files, variables and processes')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Write it to the project''s .mcpsel.json, for the whole team')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Replace a server of the same name')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Replace a server of the same name')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Agree to the registry''s definition without being asked')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Agree to the registry''s definition without being asked')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;search' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;edit' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;rename' {
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Rename it even if an agent''s rule or hook would no longer apply to it')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;remove' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;rm' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;group' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Write it to the project''s .mcpsel.json, for the whole team')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;import' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Update the copies whose originals have changed; with no source, do only that')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Update the copies whose originals have changed; with no source, do only that')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show what would be imported, and change nothing')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;export' {
            [CompletionResult]::new('--serve', '--serve', [CompletionResultType]::ParameterName, 'Print one entry that runs `mcpsel serve` with these selectors')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;trust' {
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Approve without asking, for scripts')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Approve without asking, for scripts')
            [CompletionResult]::new('--revoke', '--revoke', [CompletionResultType]::ParameterName, 'Forget every approval given in this project')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;optimize' {
            [CompletionResult]::new('--share', '--share', [CompletionResultType]::ParameterName, 'Run one process of this server for several sessions; it must keep no state for its client')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'How long to wait for each server to start and list [default: its startTimeout, else 30]')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Go ahead without asking, for scripts')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Go ahead without asking, for scripts')
            [CompletionResult]::new('--undo', '--undo', [CompletionResultType]::ParameterName, 'Take back what it has done, and keep your own settings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;pin' {
            [CompletionResult]::new('--update', '--update', [CompletionResultType]::ParameterName, 'Install the newest version that the entry allows')
            [CompletionResult]::new('--undo', '--undo', [CompletionResultType]::ParameterName, 'Remove the pins, so that npx or uvx starts the servers again')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;setup' {
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Go ahead without asking, for scripts')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Go ahead without asking, for scripts')
            [CompletionResult]::new('--undo', '--undo', [CompletionResultType]::ParameterName, 'Restore what was there before')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print the paths of the editors'' programs as JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'mcpsel;doctor' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--fix', '--fix', [CompletionResultType]::ParameterName, 'First move the master file''s plain-text credentials into private files')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;test' {
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'The agent to estimate tokens for [default: your default agent]')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'How long to wait for each server to start and list [default: its startTimeout, else 30]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;tools' {
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'The agent to estimate tokens for [default: your default agent]')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'How long to wait for each server to start and list [default: its startTimeout, else 30]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print the tools'' whole definitions as JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;call' {
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'How long to wait for each server to start and list [default: its startTimeout, else 30]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print the whole result as JSON, even if it is only text')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;login' {
            [CompletionResult]::new('--issuer', '--issuer', [CompletionResultType]::ParameterName, 'Accept this issuer name from the login provider, though it differs from the provider''s address')
            [CompletionResult]::new('--forget', '--forget', [CompletionResultType]::ParameterName, 'Delete the stored login instead')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;serve' {
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'Serve over HTTP at /mcp and /mcp/NAME, instead of stdio: a port, for this machine only, or HOST:PORT')
            [CompletionResult]::new('--allow-host', '--allow-host', [CompletionResultType]::ParameterName, 'A name besides localhost by which clients reach this machine')
            [CompletionResult]::new('--record-days', '--record-days', [CompletionResultType]::ParameterName, 'Delete recorded calls after this many days')
            [CompletionResult]::new('--record-size', '--record-size', [CompletionResultType]::ParameterName, 'Delete the oldest recorded calls to stay within this many MiB')
            [CompletionResult]::new('--flat', '--flat', [CompletionResultType]::ParameterName, 'Offer every server''s own tools from the start, instead of one tool for each server')
            [CompletionResult]::new('--stateless', '--stateless', [CompletionResultType]::ParameterName, 'Also serve clients of MCP 2026-07-28, which send no `initialize`')
            [CompletionResult]::new('--record', '--record', [CompletionResultType]::ParameterName, 'Keep each call''s arguments and result, masked, for `log --recorded` and the console')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('start', 'start', [CompletionResultType]::ParameterValue, 'Serve over HTTP, and let machines join')
            [CompletionResult]::new('invite', 'invite', [CompletionResultType]::ParameterValue, 'Print the secret line that lets one machine join')
            [CompletionResult]::new('join', 'join', [CompletionResultType]::ParameterValue, 'Offer this machine''s servers to a hub')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the invited machines and their servers')
            [CompletionResult]::new('revoke', 'revoke', [CompletionResultType]::ParameterValue, 'Cut a machine off, and end its invite')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpsel;hub;start' {
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'Where clients connect over HTTP: a port, for this machine only, or HOST:PORT')
            [CompletionResult]::new('--tunnel', '--tunnel', [CompletionResultType]::ParameterName, 'Where machines join: HOST:PORT, such as 0.0.0.0:8809, or a port, for this machine only')
            [CompletionResult]::new('--allow-host', '--allow-host', [CompletionResultType]::ParameterName, 'A name besides localhost by which clients reach this machine')
            [CompletionResult]::new('--record-days', '--record-days', [CompletionResultType]::ParameterName, 'Delete recorded calls after this many days')
            [CompletionResult]::new('--record-size', '--record-size', [CompletionResultType]::ParameterName, 'Delete the oldest recorded calls to stay within this many MiB')
            [CompletionResult]::new('--flat', '--flat', [CompletionResultType]::ParameterName, 'Offer every server''s own tools from the start, instead of one tool for each server')
            [CompletionResult]::new('--record', '--record', [CompletionResultType]::ParameterName, 'Keep each call''s arguments and result, masked, for `log --recorded` and the console')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub;invite' {
            [CompletionResult]::new('--at', '--at', [CompletionResultType]::ParameterName, 'Where the machine reaches the tunnel; behind a reverse proxy it may be an https URL')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub;join' {
            [CompletionResult]::new('--invite', '--invite', [CompletionResultType]::ParameterName, 'The file with the invite, or `-` to paste it or pipe it in [default: the one that worked last]')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub;list' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub;revoke' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;hub;help' {
            [CompletionResult]::new('start', 'start', [CompletionResultType]::ParameterValue, 'Serve over HTTP, and let machines join')
            [CompletionResult]::new('invite', 'invite', [CompletionResultType]::ParameterValue, 'Print the secret line that lets one machine join')
            [CompletionResult]::new('join', 'join', [CompletionResultType]::ParameterValue, 'Offer this machine''s servers to a hub')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the invited machines and their servers')
            [CompletionResult]::new('revoke', 'revoke', [CompletionResultType]::ParameterValue, 'Cut a machine off, and end its invite')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpsel;hub;help;start' {
            break
        }
        'mcpsel;hub;help;invite' {
            break
        }
        'mcpsel;hub;help;join' {
            break
        }
        'mcpsel;hub;help;list' {
            break
        }
        'mcpsel;hub;help;revoke' {
            break
        }
        'mcpsel;hub;help;help' {
            break
        }
        'mcpsel;ps' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;top' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;start' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The session''s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'In every session that has it')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;stop' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The session''s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'In every session that has it')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;restart' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The session''s id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'In every session that has it')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;log' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only the latest records [default: 50 on a terminal, else all]')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'Only the latest records [default: 50 on a terminal, else all]')
            [CompletionResult]::new('--stderr', '--stderr', [CompletionResultType]::ParameterName, 'Show what servers wrote to stderr, masked, in place of their calls')
            [CompletionResult]::new('--recorded', '--recorded', [CompletionResultType]::ParameterName, 'Show the calls that --record has kept, with their arguments and results')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Keep printing new records; with --json, one object on each line')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Keep printing new records; with --json, one object on each line')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;console' {
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'A port, or a loopback HOST:PORT [default: 8807, or a free port if that is taken]')
            [CompletionResult]::new('--record-days', '--record-days', [CompletionResultType]::ParameterName, 'Delete recorded calls after this many days')
            [CompletionResult]::new('--record-size', '--record-size', [CompletionResultType]::ParameterName, 'Delete the oldest recorded calls to stay within this many MiB')
            [CompletionResult]::new('--no-open', '--no-open', [CompletionResultType]::ParameterName, 'Only print the address, and open no browser')
            [CompletionResult]::new('--record', '--record', [CompletionResultType]::ParameterName, 'Keep each call''s arguments and result, masked, for `log --recorded` and the console')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpsel;help' {
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Launch an agent with a selection, as a script must')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List servers, skills, plugins and groups, or show one in full')
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Print the shell code that makes `claude +NAME` and TAB work')
            [CompletionResult]::new('use', 'use', [CompletionResultType]::ParameterValue, 'Show or save what a plain launch loads in this project')
            [CompletionResult]::new('add', 'add', [CompletionResultType]::ParameterValue, 'Add a server for every agent; --sandbox keeps it from your files')
            [CompletionResult]::new('search', 'search', [CompletionResultType]::ParameterValue, 'Find servers in the MCP registry')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Open the master file, your own list of servers and settings')
            [CompletionResult]::new('rename', 'rename', [CompletionResultType]::ParameterValue, 'Rename a server or group; groups, defaults and logins follow')
            [CompletionResult]::new('remove', 'remove', [CompletionResultType]::ParameterValue, 'Remove servers or groups from the master file')
            [CompletionResult]::new('group', 'group', [CompletionResultType]::ParameterValue, 'Give several servers, skills or plugins one name')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Copy other clients'' servers into the master file')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Print servers in another client''s config format')
            [CompletionResult]::new('trust', 'trust', [CompletionResultType]::ParameterValue, 'Review and approve this project''s servers')
            [CompletionResult]::new('optimize', 'optimize', [CompletionResultType]::ParameterValue, 'Make launches faster and sessions smaller, in one step')
            [CompletionResult]::new('pin', 'pin', [CompletionResultType]::ParameterValue, 'Install npx and uvx servers once, to start sooner and offline')
            [CompletionResult]::new('setup', 'setup', [CompletionResultType]::ParameterValue, 'Let editors, SDKs and Gemini CLI take a selection')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the config and the shell set-up; starts no server')
            [CompletionResult]::new('test', 'test', [CompletionResultType]::ParameterValue, 'Start servers, and report what each offers and costs')
            [CompletionResult]::new('tools', 'tools', [CompletionResultType]::ParameterValue, 'List a server''s tools, with their cost')
            [CompletionResult]::new('call', 'call', [CompletionResultType]::ParameterValue, 'Call one tool')
            [CompletionResult]::new('login', 'login', [CompletionResultType]::ParameterValue, 'Log in to a remote server with OAuth')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Serve many servers as one, started on demand')
            [CompletionResult]::new('hub', 'hub', [CompletionResultType]::ParameterValue, 'Use servers on machines that accept no connection')
            [CompletionResult]::new('ps', 'ps', [CompletionResultType]::ParameterValue, 'List the running sessions and their servers')
            [CompletionResult]::new('top', 'top', [CompletionResultType]::ParameterValue, 'Watch and control the running servers, live')
            [CompletionResult]::new('start', 'start', [CompletionResultType]::ParameterValue, 'Start a session''s server now, and load it if it is on demand')
            [CompletionResult]::new('stop', 'stop', [CompletionResultType]::ParameterValue, 'Stop a session''s server until its next call')
            [CompletionResult]::new('restart', 'restart', [CompletionResultType]::ParameterValue, 'Restart a session''s server, with its config as it is now')
            [CompletionResult]::new('log', 'log', [CompletionResultType]::ParameterValue, 'Show the calls and stderr of servers that mcpsel runs')
            [CompletionResult]::new('console', 'console', [CompletionResultType]::ParameterValue, 'Open a web page to watch servers and try their tools')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpsel;help;run' {
            break
        }
        'mcpsel;help;list' {
            break
        }
        'mcpsel;help;init' {
            break
        }
        'mcpsel;help;use' {
            break
        }
        'mcpsel;help;add' {
            break
        }
        'mcpsel;help;search' {
            break
        }
        'mcpsel;help;edit' {
            break
        }
        'mcpsel;help;rename' {
            break
        }
        'mcpsel;help;remove' {
            break
        }
        'mcpsel;help;group' {
            break
        }
        'mcpsel;help;import' {
            break
        }
        'mcpsel;help;export' {
            break
        }
        'mcpsel;help;trust' {
            break
        }
        'mcpsel;help;optimize' {
            break
        }
        'mcpsel;help;pin' {
            break
        }
        'mcpsel;help;setup' {
            break
        }
        'mcpsel;help;doctor' {
            break
        }
        'mcpsel;help;test' {
            break
        }
        'mcpsel;help;tools' {
            break
        }
        'mcpsel;help;call' {
            break
        }
        'mcpsel;help;login' {
            break
        }
        'mcpsel;help;serve' {
            break
        }
        'mcpsel;help;hub' {
            [CompletionResult]::new('start', 'start', [CompletionResultType]::ParameterValue, 'Serve over HTTP, and let machines join')
            [CompletionResult]::new('invite', 'invite', [CompletionResultType]::ParameterValue, 'Print the secret line that lets one machine join')
            [CompletionResult]::new('join', 'join', [CompletionResultType]::ParameterValue, 'Offer this machine''s servers to a hub')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the invited machines and their servers')
            [CompletionResult]::new('revoke', 'revoke', [CompletionResultType]::ParameterValue, 'Cut a machine off, and end its invite')
            break
        }
        'mcpsel;help;hub;start' {
            break
        }
        'mcpsel;help;hub;invite' {
            break
        }
        'mcpsel;help;hub;join' {
            break
        }
        'mcpsel;help;hub;list' {
            break
        }
        'mcpsel;help;hub;revoke' {
            break
        }
        'mcpsel;help;ps' {
            break
        }
        'mcpsel;help;top' {
            break
        }
        'mcpsel;help;start' {
            break
        }
        'mcpsel;help;stop' {
            break
        }
        'mcpsel;help;restart' {
            break
        }
        'mcpsel;help;log' {
            break
        }
        'mcpsel;help;console' {
            break
        }
        'mcpsel;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
