# Runs $env:DSH_RPC_COMMAND, and exits as a POSIX shell would.
trap [System.Management.Automation.CommandNotFoundException] { Write-Output "$_"; exit 127 }
$global:succeeded = $true
& ([scriptblock]::Create($env:DSH_RPC_COMMAND + "`n" + '$global:succeeded = $?'))
if ($LASTEXITCODE) { exit $LASTEXITCODE }
if (-not $global:succeeded) { exit 1 }
exit 0
