<#
.SYNOPSIS
Installs or upgrades dsh-rpc-agent in DSH Desktop or DeepSeek Harness, without Node, npm or pnpm.

.DESCRIPTION
Copies the plugin folder beside this script to a lasting place, and has the app link it.
Exits with 0 when the plugin is installed, 1 on a failure, and 2 when you must finish in the app.

.PARAMETER DshPath
The app's .exe file, or its folder. By default, the app under %LOCALAPPDATA%\Programs.

.PARAMETER DshHome
The folder in which the app keeps its profiles. By default, the app's usual one.

.PARAMETER InstallDirectory
Where the plugin is kept, in a folder named plugin. By default, %LOCALAPPDATA%\dsh-rpc-agent.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\install.ps1 -DshPath 'D:\Apps\DSH Desktop'
#>

# Keep this file ASCII: Windows PowerShell 5.1 reads it in the system's code page.
#Requires -Version 5.1
[CmdletBinding(PositionalBinding = $false)]
param([string]$DshPath, [string]$DshHome, [string]$InstallDirectory)

Set-StrictMode -Version 2
$ErrorActionPreference = 'Stop'

$AppNames = 'DSH Desktop', 'DeepSeek Harness'

function Join-Parts { [IO.Path]::Combine([string[]]$args) }

function Get-FullPath([string]$Path) {
    # Windows reads the end of "C:\My Apps\" as an escaped quote, and passes the quote on.
    [IO.Path]::GetFullPath($ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path.TrimEnd('"')))
}

# A folder's package.json, or nothing.
function Read-Manifest([string]$Folder) {
    $file = Join-Parts $Folder 'package.json'
    if (-not [IO.File]::Exists($file)) { return $null }
    try { [IO.File]::ReadAllText($file) | ConvertFrom-Json }
    catch { throw "$file cannot be read. Repair it, then run this again. $($_.Exception.Message)" }
}

function Get-Field($Object, [string]$Name) {
    if ($null -ne $Object -and $Object.PSObject.Properties[$Name]) { $Object.$Name }
}

# Gives a program's output, and throws if it fails. $Variables reach that program alone.
# Not the & operator: that does not wait for a windowed program, and 5.1 takes a line on stderr for a failure.
function Invoke-Program([string]$Purpose, [string]$Program, [string[]]$Arguments, [hashtable]$Variables) {
    $start = New-Object Diagnostics.ProcessStartInfo
    $start.FileName = $Program
    $start.Arguments = ($Arguments | ForEach-Object { '"' + $_ + '"' }) -join ' '
    $start.UseShellExecute = $false
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    $start.StandardOutputEncoding = $start.StandardErrorEncoding = [Text.Encoding]::UTF8
    foreach ($name in $Variables.Keys) { $start.EnvironmentVariables[$name] = $Variables[$name] }

    try { $process = [Diagnostics.Process]::Start($start) }
    catch { throw "Could not $Purpose, because $Program does not start. Reinstall the app. $($_.Exception.Message)" }
    $process.StandardInput.Close()
    $errors = $process.StandardError.ReadToEndAsync()
    $output = $process.StandardOutput.ReadToEnd()
    $process.WaitForExit()
    if ($process.ExitCode -ne 0) {
        throw "Could not ${Purpose}: $Program exited with code $($process.ExitCode).`n$output$($errors.Result)"
    }
    $output.Trim()
}

function Find-Executable {
    if ($DshPath) {
        $path = Get-FullPath $DshPath
        $candidates = $AppNames | ForEach-Object {
            if ([IO.Path]::GetFileName($path) -eq "$_.exe") { $path } else { Join-Parts $path "$_.exe" }
        }
    } else {
        $path = Join-Parts $env:LOCALAPPDATA 'Programs'
        $candidates = $AppNames | ForEach-Object { Join-Parts $path $_ "$_.exe" }
    }
    $found = @($candidates | Where-Object { [IO.File]::Exists($_) })
    if ($found.Count -eq 0) {
        throw "Found neither DSH Desktop.exe nor DeepSeek Harness.exe at $path. Give the app's folder with -DshPath."
    }
    if ($found.Count -gt 1) { throw "Found both $($found -join ' and '). Choose one with -DshPath." }
    $found[0]
}

# How to reach an app. Command is its dsh command, and is empty where it has none.
function Get-App([string]$Executable) {
    $resources = Join-Parts ([IO.Path]::GetDirectoryName($Executable)) 'resources'
    $app = @{ Name = [IO.Path]::GetFileNameWithoutExtension($Executable); Profile = 'desktop'; Command = @() }

    if ($app.Name -eq 'DeepSeek Harness') {
        $app.Home = if ("$env:DSH_HOME".Trim()) { $env:DSH_HOME.Trim() } else { Join-Parts $env:USERPROFILE '.dsh' }
        $app.Variables = @{}
        $app.Command = @(Join-Parts $resources 'runtime' 'cli' 'bin' 'dsh.cmd')
        $app.VersionCommand = $app.Command + '--version'
    } else {
        $app.Home = Join-Parts $env:APPDATA 'dsh-desktop' 'harness'
        $app.Variables = @{ ELECTRON_RUN_AS_NODE = '1' }
        # app.asar is an archive, which only the app can look into.
        $modules = Join-Parts $resources 'app.asar' 'node_modules'
        $dsh = Join-Parts $modules '@deepseek-ai' 'dsh'
        $app.VersionCommand = $Executable, '-p', 'require(process.argv[1]).version', (Join-Parts $dsh 'package.json')
        # Newer builds leave a stale web profile behind, so only this file tells which profile is in use.
        $bootstrap = Join-Parts $resources 'harness-node-entry.mjs'
        if ([IO.File]::Exists($bootstrap)) {
            $app.Profile = 'web'
            $app.Command = $Executable, '--expose-internals', $bootstrap, (Join-Parts $dsh 'lib' 'bin.js')
            $app.Variables.DSH_DESKTOP_PNPM_ENTRY = Join-Parts $modules 'pnpm' 'bin' 'pnpm.cjs'
            $app.Variables.DSH_DESKTOP_PNPM_RUNNER = Join-Parts $modules 'dsh-desktop-market-installer' 'pnpm-runner.mjs'
        }
    }
    if ($DshHome) { $app.Home = $DshHome }
    $app.Home = $app.Variables.DSH_HOME = Get-FullPath $app.Home
    $app.ProfileFolder = Join-Parts $app.Home 'profiles' $app.Profile
    $app
}

function Invoke-App($App, [string]$Purpose, [string[]]$Command) {
    Invoke-Program $Purpose $Command[0] $Command[1..($Command.Count - 1)] $App.Variables
}

function Assert-Closed($App) {
    $running = @(Get-Process | Where-Object { ($_.ProcessName -replace '\.exe$') -eq $App.Name })
    if ($running.Count -gt 0) {
        $ids = ($running | ForEach-Object { $_.Id }) -join ', '
        throw ("$($App.Name) is running (process $ids). Quit it, from its tray icon too if it has one, " +
            'and close the MCP clients that use it. Then run this again.')
    }
}

# Text that sorts as the version does, with a prerelease before its release.
function Get-SortKey([string]$Version) {
    $key = $Version -replace '\+.*' -replace '(?<=^|[.-])\d+(?=$|[.-])', '0000000000$0' -replace '\d+(\d{10})', '$1'
    if ($key.Contains('-')) { $key } else { "$key~" }
}

function Assert-Supported($App, $Plugin) {
    $answer = Invoke-App $App "read the version of $($App.Name)" $App.VersionCommand
    $version = [regex]::Match($answer, '(?m)^\d+\.\d+\.\d+\S*').Value
    if (-not $version) { throw "$($App.Name) gave '$answer' as its version. Install from the app's Plugins page instead." }
    $oldest = $Plugin.engines.dsh -replace '^>='
    if ([string]::CompareOrdinal((Get-SortKey $version), (Get-SortKey $oldest)) -lt 0) {
        throw "$($App.Name) has DSH $version, but this plugin needs $oldest or later. Update the app."
    }
}

function Assert-Replaceable([string]$Target, [string]$Source, $Plugin) {
    if ($Target.StartsWith($Source + [IO.Path]::DirectorySeparatorChar, [StringComparison]::OrdinalIgnoreCase)) {
        throw "$Source cannot be copied into itself. Choose another -InstallDirectory."
    }
    # The path passes through cmd.exe, which reads %NAME% as a variable even inside quotes.
    if ($Target.Contains('%')) { throw "DSH cannot link $Target, which has a % in it. Choose another -InstallDirectory." }
    if (-not (Test-Path -LiteralPath $Target)) { return }
    if ((Get-Field (Read-Manifest $Target) 'name') -ne $Plugin.name) {
        throw "$Target exists, and is not this plugin. Move it, or choose another -InstallDirectory."
    }
    # Windows locks a binary that any process has loaded, whatever that process is called.
    foreach ($binary in [IO.Directory]::GetFiles($Target, '*.node')) {
        try { [IO.File]::Open($binary, 'Open', 'ReadWrite', 'None').Close() }
        catch { throw "$binary is in use or read-only. Close every DSH, dsh-rpc and MCP client, then run this again." }
    }
}

# Not Remove-Item, which in 5.1 follows links.
function Remove-Folder([string]$Path) {
    if ([IO.Directory]::Exists($Path)) { [IO.Directory]::Delete($Path, $true) }
}

function Copy-Folder([string]$From, [string]$To) {
    $null = [IO.Directory]::CreateDirectory($To)
    foreach ($entry in Get-ChildItem -LiteralPath $From -Force) {
        $copy = Join-Parts $To $entry.Name
        if ($entry.PSIsContainer) { Copy-Folder $entry.FullName $copy } else { $entry.CopyTo($copy).IsReadOnly = $false }
    }
}

# Replaces $Target with a copy of $Source and runs $Link. If either fails, the earlier version is put back.
function Install-Folder([string]$Source, [string]$Target, [scriptblock]$Link) {
    $incoming, $previous = "$Target.dsh-rpc-new", "$Target.dsh-rpc-old"
    Remove-Folder $incoming
    Copy-Folder $Source $incoming
    if ([IO.Directory]::Exists($Target)) {
        Remove-Folder $previous
        [IO.Directory]::Move($Target, $previous)
    }
    try {
        [IO.Directory]::Move($incoming, $Target)
        & $Link
    } catch {
        if ([IO.Directory]::Exists($previous)) {
            Remove-Folder $Target
            [IO.Directory]::Move($previous, $Target)
        }
        throw
    }
    Remove-Folder $previous
}

# Whether the profile takes the plugin from $Target.
function Test-Linked($App, $Plugin, [string]$Target) {
    $spec = Get-Field (Get-Field (Read-Manifest $App.ProfileFolder) 'dependencies') $Plugin.name
    "$spec".StartsWith('link:') -and (Get-FullPath (Join-Parts $App.ProfileFolder $spec.Substring(5))) -eq $Target
}

try {
    $source = Join-Parts $PSScriptRoot 'plugin'
    $plugin = Read-Manifest $source
    if (-not $plugin -or [IO.Directory]::GetFiles($source, '*.node').Count -eq 0) {
        throw "$source is missing or incomplete. Extract the whole zip file, and run the install.ps1 in it."
    }
    if (-not $InstallDirectory) { $InstallDirectory = Join-Parts $env:LOCALAPPDATA 'dsh-rpc-agent' }
    $target = Join-Parts (Get-FullPath $InstallDirectory) 'plugin'
    $app = Get-App (Find-Executable)

    Assert-Closed $app
    if (-not (Read-Manifest $app.ProfileFolder)) {
        throw ("There is no profile at $($app.ProfileFolder). Start $($app.Name) once and quit it, " +
            'or give its home with -DshHome.')
    }
    Assert-Replaceable $target $source $plugin
    Assert-Supported $app $plugin

    Install-Folder $source $target {
        if ($app.Command.Count -gt 0) {
            $null = Invoke-App $app 'link the plugin' ($app.Command + 'plugin', '--profile', $app.Profile, 'add', $target)
        }
    }
    $isLinked = Test-Linked $app $plugin $target
} catch {
    [Console]::Error.WriteLine("install.ps1: $($_.Exception.Message)")
    exit 1
}

if ($isLinked) {
    Write-Host "Installed $($plugin.name) $($plugin.version) in $target."
    Write-Host "Start $($app.Name). Settings > RPC bridge connects Claude Code, Codex and your other programs."
    exit 0
}
Write-Host "Copied $($plugin.name) $($plugin.version), but $($app.Name) has not linked it. Finish in the app:"
Write-Host "  1. Start $($app.Name), and open Plugins."
Write-Host "  2. Install from this folder: $target"
Write-Host '  3. Enable the plugin, which is a separate click.'
exit 2
