# mcpsel for PowerShell. The line that follows this file calls __mcpsel_start with the agents' names.
#
# A function would lose `--` and split `a,b`, which a program's arguments keep. So there is no wrapper function:
# when PowerShell looks up an agent's name, it is handed a link to mcpsel of that name.

# What to run in the place of the program that the agent's name stands for. Anything else stays as it is.
function global:__mcpsel_via([string] $Agent, $Command, [switch] $WhateverItsName) {
    $found = if ($Command -is [string]) { $ExecutionContext.InvokeCommand.GetCommand($Command, 'All') } else { $Command }
    if ($found -isnot [Management.Automation.ApplicationInfo] -or -not ($WhateverItsName -or $found.Name -ceq $Agent)) {
        return , $Command
    }
    $program = $found.Path
    {
        $words = @('via', $Agent, $program, '--mcpsel-args') + @($args | ForEach-Object { $_ -join ',' })
        if ($MyInvocation.ExpectingInput) { $input | mcpsel @words } else { mcpsel @words }
    }.GetNewClosure()
}

# The user's function, with __mcpsel_via around each program that it names by a path or with `&`.
function global:__mcpsel_rewrap([string] $Agent, [scriptblock] $Function) {
    # A copy of a module's function would not see the module's private names.
    if ($Function.Module) { return $Function }
    $text = $Function.ToString()
    $isCommand = { $args[0] -is [Management.Automation.Language.CommandAst] }
    $commands = [scriptblock]::Create($text).Ast.FindAll($isCommand, $true)
    foreach ($command in $commands | Sort-Object { $_.Extent.StartOffset } -Descending) {
        $first = $command.CommandElements[0].Extent
        $isCall = $command.InvocationOperator -eq 'Ampersand'
        if ($first.Text -match '[&\n{]' -or -not ($isCall -or $first.Text.EndsWith("/$Agent"))) { continue }
        if ($command.InvocationOperator -eq 'Dot') { continue }
        $via = "$(if (-not $isCall) { '& ' })(__mcpsel_via $Agent $($first.Text))"
        $text = $text.Substring(0, $first.StartOffset) + $via + $text.Substring($first.EndOffset)
    }
    # A copy has no $PSScriptRoot, so one is made only where it is needed and harmless.
    if ($text -eq $Function.ToString() -or $text -match 'PSScriptRoot|PSCommandPath') { $Function } else { [scriptblock]::Create($text) }
}

# Calls the user's function with the link first on PATH. Each selector travels as a flag that no agent knows, so
# one that gets past mcpsel stops the agent, and never becomes its prompt.
function global:__mcpsel_call([string] $Agent, [scriptblock] $Function) {
    $body = __mcpsel_rewrap $Agent $Function
    $keepsPlusWords = "$Function" -match '[''"]\^?\\?\+'
    # Get-Command would find the link beside the program, and the function expects one answer.
    $folder = if ("$Function" -notmatch 'Get-Command|gcm') { $global:__mcpsel.Folders[$Agent] }
    {
        $number = $null
        for ($at = 0; $at -lt $args.Count -and '--' -ne $args[$at] -and -not $keepsPlusWords; $at++) {
            $word = $args[$at] -join ','
            if ($word -notmatch '^\+\S*(\s+\+\S*)*\s*$') { continue }
            if (-not $number) { $number = mcpsel mark-call }
            $args[$at] = "--selector-missed-mcpsel=${number}:$word"
        }
        if ($folder) { $env:PATH = "${folder}:$env:PATH" }
        try {
            if ($MyInvocation.ExpectingInput) { $input | & $body @args } else { & $body @args }
        } finally {
            if ($folder) { $env:PATH = $env:PATH.Replace("${folder}:", '') }
        }
        if ($number) {
            $status = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
            mcpsel after-call $Agent $number
            if ($status) { $global:LASTEXITCODE = $status }
        }
    }.GetNewClosure()
}

function global:__mcpsel_look_up([string] $Agent, $Lookup) {
    $commands = $ExecutionContext.InvokeCommand
    $link = $commands.GetCommand("$($global:__mcpsel.Folders[$Agent])/$Agent", 'Application')
    $found = $commands.GetCommand($Agent, 'All')
    if ($found -is [Management.Automation.AliasInfo]) {
        $found = $found.ResolvedCommand
        if ($found -is [Management.Automation.ApplicationInfo]) {
            $Lookup.CommandScriptBlock = __mcpsel_via $Agent $found -WhateverItsName
            return
        }
    }
    if ($found -is [Management.Automation.FunctionInfo]) {
        $Lookup.CommandScriptBlock = __mcpsel_call $Agent $found.ScriptBlock
    } elseif ($found -is [Management.Automation.ExternalScriptInfo]) {
        $call = "& '$([Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($found.Path))' @args"
        $function = [scriptblock]::Create("if (`$MyInvocation.ExpectingInput) { `$input | $call } else { $call }")
        $Lookup.CommandScriptBlock = __mcpsel_call $Agent $function
    } elseif ($link -and ($found -is [Management.Automation.ApplicationInfo] -or (-not $found -and $global:__mcpsel.Always))) {
        $Lookup.Command = $link
        $Lookup.StopSearch = $true
    } elseif ($found -is [Management.Automation.ApplicationInfo]) {
        $Lookup.CommandScriptBlock = __mcpsel_via $Agent $found
    }
}

# The completions for the word before the cursor, if that is a selector or one of mcpsel's own words.
function global:__mcpsel_complete([string] $Line, [int] $Cursor) {
    $before = $Line.Substring(0, $Cursor)
    $isCommand = { $args[0] -is [Management.Automation.Language.CommandAst] }
    $parsed = [Management.Automation.Language.Parser]::ParseInput($before, [ref] $null, [ref] $null)
    $command = $parsed.FindAll($isCommand, $true) |
        Where-Object { $_.Extent.EndOffset -ge $before.TrimEnd().Length } | Select-Object -Last 1
    if (-not $command) { return }
    $words = @($command.CommandElements.Extent.Text) + @(if ($command.Extent.EndOffset -lt $Cursor) { '' })
    $typed = $words[-1]
    $isOurs = $words[0] -ceq 'mcpsel' -or ($global:__mcpsel.Folders.ContainsKey($words[0]) -and $typed.StartsWith('+'))
    if ($words.Count -lt 2 -or -not $isOurs -or $words[0..($words.Count - 2)] -contains '--') { return }
    $results = [Collections.ObjectModel.Collection[Management.Automation.CompletionResult]]::new()
    $lines = @(mcpsel complete @words) + @(if ($words[0] -ceq 'mcpsel') { mcpsel complete-verbs ($words | Select-Object -Skip 1) })
    foreach ($found in $lines) {
        $word, $about = $found -split "`t", 2
        $quoted = "'$([Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($word))'"
        $text = if ($word -match '^[\w+@:./-]+$') { $word } else { $quoted }
        $results.Add([Management.Automation.CompletionResult]::new($text, $word, 'ParameterValue', "$about "))
    }
    if ($results.Count) { [Management.Automation.CommandCompletion]::new($results, -1, $Cursor - $typed.Length, $typed.Length) }
}

function global:__mcpsel_start([string[]] $Agents, [switch] $Always) {
    if (-not (Test-Path variable:global:__mcpsel)) {
        $global:__mcpsel = @{
            Folders = [Collections.Generic.Dictionary[string, string]]::new()
            OtherLookup = $ExecutionContext.InvokeCommand.PreCommandLookupAction
            OtherCompleter = $function:TabExpansion2
        }
        $ExecutionContext.InvokeCommand.PreCommandLookupAction = {
            if ($global:__mcpsel.Folders.ContainsKey($args[0])) { __mcpsel_look_up $args[0] $args[1] }
            if ($global:__mcpsel.OtherLookup) { $global:__mcpsel.OtherLookup.Invoke($args[0], $args[1]) }
        }
        function global:TabExpansion2 {
            $ours = if ($args.Count -gt 1 -and $args[0] -is [string] -and $args[1] -is [int]) { __mcpsel_complete $args[0] $args[1] }
            if ($ours) { $ours } else { & $global:__mcpsel.OtherCompleter @args }
        }
    }
    $global:__mcpsel.Always = [bool] $Always
    foreach ($folder in mcpsel links @Agents) { $global:__mcpsel.Folders[[IO.Path]::GetFileName($folder)] = $folder }
}
