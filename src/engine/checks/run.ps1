# Runs $env:DSH_RPC_COMMAND, and exits as a POSIX shell would.
trap [System.Management.Automation.CommandNotFoundException] { Write-Output "$_"; exit 127 }
$global:succeeded = $true
$parsed = [scriptblock]::Create($env:DSH_RPC_COMMAND).Ast
$statements = @($env:DSH_RPC_COMMAND)
# A script of several lines fails at its first failure, and not only with its last line.
if ($env:DSH_RPC_COMMAND.Contains("`n") -and -not $parsed.ParamBlock) { $statements = $parsed.EndBlock.Statements.Extent.Text }
$afterEach = "`n" + '$global:succeeded = $?; if (-not $global:succeeded) { return }' + "`n"
& ([scriptblock]::Create(($statements -join $afterEach) + $afterEach))
if ($LASTEXITCODE) { exit $LASTEXITCODE }
if (-not $global:succeeded) { exit 1 }
exit 0
