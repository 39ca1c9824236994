// The parts of the Windows support that PowerShell 7 on Linux can show.

import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { installPowerShell, root } from '../../scripts/build/tools.mjs';
import { launch, useHost } from '../support/host.mjs';

const host = useHost();

function powershell(script, { env, input } = {}) {
  const quiet = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off', HOME: host.dir(), ...env };
  const args = ['-NoProfile', '-NonInteractive', '-Command', script];
  return launch(installPowerShell(), args, { env: { ...host.env, ...quiet }, cwd: host.root, input }).done;
}

test("the manual's function passes on every line of a prompt, and a pipe", async () => {
  const HOME = host.dir();
  symlinkSync(host.home, join(HOME, '.dsh'));
  const manual = readFileSync(join(root, 'docs', 'install.md'), 'utf8');
  const [, definition] = manual.match(/```powershell\n(\$OutputEncoding.*?)dsh-rpc doctor\n```/s);
  const script = `${definition}dsh-rpc ask "第一行\`nsay:第二行"; "say:管道" | dsh-rpc ask -`;
  const { stdout, stderr } = await powershell(script, { env: { HOME } });
  assert.equal(stdout, '第二行\n管道\n', stderr);
});

test('the script that leaves a job gives WMI the command and its variables, and exits with its verdict', async () => {
  const wmi = `function New-CimInstance { param($ClassName, [switch]$ClientOnly, $Property) $Property }
    function Invoke-CimMethod { param($ClassName, $MethodName, $Arguments)
      [Console]::Out.Write(($Arguments | ConvertTo-Json)); @{ ReturnValue = 9 } }`;
  const script = readFileSync(join(root, 'src', 'client', 'outside_job.ps1'), 'utf8');
  const request = { commandLine: '"C:\\用户 1\\node.exe" "start"', variables: ['A=项目', 'B=$x'] };
  const { code, stdout, stderr } = await powershell(`${wmi}\n${script}`, { input: JSON.stringify(request) });
  assert.equal(code, 9, stderr);
  const { CommandLine, ProcessStartupInformation: startup } = JSON.parse(stdout);
  assert.deepEqual({ commandLine: CommandLine, variables: startup.EnvironmentVariables }, request);
});
