// install.ps1 in PowerShell 7, as a user with no Node, npm or pnpm runs it.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { platform } from '../../lib/addon.mjs';
import { binaryName } from '../../scripts/build/napi.mjs';
import { packFolder, packMain } from '../../scripts/build/pack.mjs';
import { stageDir } from '../../scripts/build/stage.mjs';
import { findProgram, hostVersion, installPowerShell, root } from '../../scripts/build/tools.mjs';
import { DESKTOP_MODULES, layOutDesktop, layOutHarness, writeFiles } from '../support/desktop-apps.mjs';
import { launch, until } from '../support/host.mjs';
import { assertAskWorks, emptyHost, inProfile, makeScratch, plugin } from '../support/installing.mjs';

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const { name, version } = readJson(root, 'package.json');
const scratch = makeScratch();
const USER = '用户 目录';
const DESKTOP_HOME = 'AppData/Roaming/dsh-desktop/harness';

let pwsh;
let download;

before(() => {
  pwsh = installPowerShell();
  download = packFolder(packMain(scratch), platform, stageDir('debug'), join(scratch, '下载 [1]'));
});
after(() => rmSync(scratch, { recursive: true, force: true }));

/** A Windows user's folders, with a stopped host whose home is `home` among them. */
async function newUser(t, home) {
  const host = await emptyHost({ home: join(USER, home) });
  t.after(() => host.dispose());
  const dir = host.dir(USER);
  const local = join(dir, 'AppData', 'Local');
  const env = {
    PATH: host.dir('no programs'),
    HOME: scratch,
    USERPROFILE: dir,
    APPDATA: join(dir, 'AppData', 'Roaming'),
    LOCALAPPDATA: local,
    DSH_TELEMETRY_DISABLED: '1',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
    POWERSHELL_UPDATECHECK: 'Off',
    npm_config_update_notifier: 'false',
  };
  const runScript = (...args) => launch(pwsh, ['-NoProfile', '-File', ...args], { env, cwd: dir }).done;
  return {
    host,
    dir,
    env,
    runScript,
    install: (...args) => runScript(join(download, 'install.ps1'), ...args),
    programs: join(local, 'Programs'),
    target: join(local, 'dsh-rpc-agent', 'plugin'),
  };
}

function assertEnds({ code, stdout, stderr }, expectedCode, ...phrases) {
  const output = stdout + stderr;
  assert.equal(code, expectedCode, output);
  for (const phrase of phrases) assert.ok(output.includes(phrase), `"${phrase}" is not in: ${output}`);
}

/** Asks through the app's own runtime, with the download out of reach. */
async function assertAppAsks(t, { host, env }, executable) {
  renameSync(download, `${download} gone`);
  t.after(() => renameSync(`${download} gone`, download));
  await host.start();
  const cli = inProfile(host, 'node_modules', name, 'bin', 'dsh-rpc.mjs');
  const options = { env: { ...env, DSH_HOME: host.home, ELECTRON_RUN_AS_NODE: '1' } };
  await assertAskWorks(host, (args) => launch(executable, [cli, ...args], options).done);
}

test('DSH Desktop: it installs with no arguments, upgrades, and keeps the old version if linking fails', async (t) => {
  const user = await newUser(t, DESKTOP_HOME);
  const app = join(user.programs, 'DSH Desktop');
  const layOut = () => layOutDesktop(app, { version: hostVersion(), hasCommand: true });
  layOut();
  await plugin(user.host, 'root');
  assertEnds(await user.install(), 0, `Installed ${name} ${version} in ${user.target}`);

  const older = JSON.stringify({ ...readJson(user.target, 'package.json'), version: '0.0.1' });
  writeFiles(user.target, { 'package.json': older, 'dropped.mjs': '' });
  writeFiles(app, { 'resources/harness-node-entry.mjs': 'console.error("磁盘已满"); process.exit(7);' });
  assertEnds(await user.install(), 1, 'Could not link the plugin', 'exited with code 7', '磁盘已满');
  assert.equal(readJson(user.target, 'package.json').version, '0.0.1');

  const executable = layOut();
  assertEnds(await user.install(), 0);
  assert.equal(readJson(user.target, 'package.json').version, version);
  assert.ok(!existsSync(join(user.target, 'dropped.mjs')));
  assert.deepEqual(readdirSync(dirname(user.target)), ['plugin']);
  await assertAppAsks(t, user, executable);
});

test("the official app: it takes all three paths, and leaves the caller's environment as it was", async (t) => {
  const user = await newUser(t, '别处 的 home');
  const executable = layOutHarness(join(user.dir, "我的 应用 (x64) & it's"));
  await plugin(user.host, 'root');
  symlinkSync('web', join(user.host.home, 'profiles', 'desktop'));
  writeFiles(user.dir, {
    'caller.ps1': `
      $script, $app, $dshHome, $directory = $args
      $env:DSH_HOME = 'their own'
      function Get-State { @(Get-ChildItem env: | ForEach-Object { "$($_.Name)=$($_.Value)" }) + "$PWD" }
      $before = Get-State
      & $script -DshPath $app -DshHome $dshHome -InstallDirectory $directory
      "Differences: $(@(Compare-Object $before (Get-State)).Count)"
      exit $LASTEXITCODE`,
  });
  const result = await user.runScript(
    'caller.ps1',
    join(download, 'install.ps1'),
    executable,
    user.host.home,
    '插件 [a]',
  );
  const target = join(user.dir, '插件 [a]', 'plugin');
  assertEnds(result, 0, `in ${target}`, 'Differences: 0');
  assert.equal(realpathSync(inProfile(user.host, 'node_modules', name)), target);
});

test('a DSH Desktop with no command: it says what to click, and later upgrades need no click', async (t) => {
  const user = await newUser(t, DESKTOP_HOME);
  layOutDesktop(join(user.programs, 'DSH Desktop'), { version: '0.2.10-rc.5', hasCommand: false });
  const profiles = join(user.host.home, 'profiles');
  writeFiles(profiles, { 'desktop/package.json': '{}' });
  assertEnds(await user.install(), 2, 'open Plugins', `Install from this folder: ${user.target}`, 'Enable');

  // What the clicks do.
  await plugin(user.host, 'add', user.target);
  rmSync(join(profiles, 'desktop'), { recursive: true });
  renameSync(join(profiles, 'web'), join(profiles, 'desktop'));
  assertEnds(await user.install(), 0, 'Installed');
});

test('it accepts every later DSH, prereleases included', async (t) => {
  const user = await newUser(t, DESKTOP_HOME);
  writeFiles(user.host.home, { 'profiles/desktop/package.json': '{}' });
  for (const version of ['0.3.0-rc.5', '0.4.0-rc.2', '1.0.0']) {
    layOutDesktop(join(user.programs, 'DSH Desktop'), { version, hasCommand: false });
    assertEnds(await user.install(), 2, `Copied ${name}`);
  }
});

test('it refuses with a cause and a next step, and changes nothing', async (t) => {
  const user = await newUser(t, DESKTOP_HOME);
  const app = join(user.programs, 'DSH Desktop');
  const refuses = async (args, ...phrases) => {
    const files = () => readdirSync(user.dir, { recursive: true });
    const earlier = files();
    assertEnds(await user.install(...args), 1, ...phrases);
    assert.deepEqual(files(), earlier);
  };
  const hold = async (program, ...args) => {
    const { child, out, done } = launch(program, args, { input: null });
    t.after(() => child.stdin.end());
    child.stdin.write('ready');
    await until(() => out.stdout === 'ready');
    return { pid: child.pid, release: () => child.stdin.end() && done };
  };

  await refuses([], 'Found neither', '-DshPath');
  layOutDesktop(app, { version: '0.2.1-rc.1', hasCommand: true });
  layOutHarness(join(user.programs, 'DeepSeek Harness'));
  await refuses([], 'Found both', '-DshPath');

  const chosen = ['-DshPath', app];
  await refuses(chosen, `no profile at ${inProfile(user.host)}`, 'Start DSH Desktop once');
  writeFiles(inProfile(user.host), { 'package.json': '{}' });
  await refuses(chosen, 'has DSH 0.2.1-rc.1', 'Update the app');
  writeFiles(app, { [`${DESKTOP_MODULES}/@deepseek-ai/dsh/package.json`]: '{"version":"0.2.1-rc.2"}' });

  symlinkSync(findProgram('cat'), join(user.host.root, 'DSH Desktop.exe'));
  const running = await hold(join(user.host.root, 'DSH Desktop.exe'));
  await refuses(chosen, `DSH Desktop is running (process ${running.pid})`, 'Quit it');
  assert.equal((await running.release()).code, 0);

  await refuses([...chosen, '-InstallDirectory', '%TEMP%'], 'has a % in it');
  await refuses([...chosen, '-InstallDirectory', join(download, 'plugin')], 'cannot be copied into itself');
  writeFiles(user.target, { '我的 笔记.txt': '' });
  await refuses(chosen, 'is not this plugin', '-InstallDirectory');

  // PowerShell on Linux sees a flock as it sees a loaded binary on Windows.
  writeFiles(user.target, { 'package.json': JSON.stringify({ name }), [binaryName(platform)]: '' });
  await hold('flock', join(user.target, binaryName(platform)), 'cat');
  await refuses(chosen, 'is in use', 'Close every DSH');

  assertEnds(await user.runScript(join(root, 'windows', 'install.ps1')), 1, 'Extract the whole zip file');
});

test('the script is ASCII, since PowerShell 5.1 would read anything else in the code page of the system', () => {
  assert.doesNotMatch(readFileSync(join(download, 'install.ps1'), 'latin1'), /[^\n -~]/);
});
