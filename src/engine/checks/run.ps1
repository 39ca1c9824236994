# Has cmd.exe run $env:DSH_RPC_COMMAND. This must work in Windows PowerShell 5.1, and in ConstrainedLanguage.
$LASTEXITCODE = $null
# After --%, PowerShell fills in the variable and changes nothing else, so cmd.exe gets the line as it is.
& $env:ComSpec --% /d /s /c "%DSH_RPC_COMMAND%"
if ($null -eq $LASTEXITCODE) { exit 126 }
exit $LASTEXITCODE
