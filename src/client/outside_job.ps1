# Has WMI start the program that stdin describes. It is then a child of the WMI service, and in no job of ours.
$ErrorActionPreference = 'Stop'
$request = [IO.StreamReader]::new([Console]::OpenStandardInput(), [Text.Encoding]::UTF8).ReadToEnd() | ConvertFrom-Json
$unicodeEnvironment = [uint32]0x400
$settings = @{ ShowWindow = [uint16]0; CreateFlags = $unicodeEnvironment; EnvironmentVariables = [string[]]$request.variables }
$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property $settings
$arguments = @{ CommandLine = $request.commandLine; ProcessStartupInformation = $startup }
exit (Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments $arguments).ReturnValue
