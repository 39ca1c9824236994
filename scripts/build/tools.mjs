// What the other scripts share: running programs, and installing those that are missing.

import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';

export const root = dirname(dirname(import.meta.dirname));
/** Git-ignored: the real host, and builds of the package for it. */
export const hostDir = join(root, '.host');
export const HOST_PACKAGE = 'deepseek-harness-runtime-bin==0.2.1rc2';
const PYTHON_TOOLS = ['uv<1', 'setuptools>=80'];
const POWERSHELL_PACKAGE = 'powershell=7.6';
const ACTIONLINT_PACKAGE = 'actionlint=1.7';
/** With the project's own pnpm, which the host needs for installing plugins. */
export const PATH = [join(root, 'node_modules', '.bin'), process.env.PATH].join(delimiter);

const isWindows = process.platform === 'win32';

/** Runs a program in the checkout, and ends this script if it fails. Its output goes to stderr. */
export function run(program, args, { env, ...options } = {}) {
  // npm's and its packages' commands are batch files on Windows.
  const shell = isWindows && ['npm', 'tsc', 'biome'].includes(program);
  const defaults = { cwd: root, stdio: ['ignore', 2, 2], env: { ...process.env, PATH, ...env }, shell };
  const { status, error } = spawnSync(program, args, { ...defaults, ...options });
  if (status === 0) return;
  console.error(`\n${[program, ...args].join(' ')} failed${error ? `: ${error.message}` : ''}`);
  process.exit(status || 1);
}

export function findProgram(name) {
  const candidates = PATH.split(delimiter).map((dir) => join(dir, isWindows ? `${name}.exe` : name));
  return candidates.find((path) => existsSync(path));
}

/** Runs `install` unless `marker` shows that it has been done for this `version`. */
function once(marker, version, install) {
  if (existsSync(marker) && readFileSync(marker, 'utf8') === version) return;
  install();
  writeFileSync(marker, version);
}

export function installPackages(dir = root) {
  const lock = readFileSync(join(dir, 'package-lock.json'), 'utf8');
  const install = () =>
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: dir });
  once(join(dir, 'node_modules', '.installed'), lock, install);
}

export function installHost() {
  installPackages();
  if (process.env.DSH_BIN) return console.error(`Using DSH ${hostVersion()} at ${hostExecutable()}`);
  const target = join(hostDir, 'runtime');
  const pip = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--upgrade', '--target', target];
  once(join(target, '.installed'), HOST_PACKAGE, () => run(isWindows ? 'python' : 'python3', [...pip, HOST_PACKAGE]));
}

/** `DSH_BIN` is a path, or the name of a command. */
function chosenHost(choice) {
  // npm runs scripts in the checkout, wherever the path was typed.
  const path = choice === basename(choice) ? findProgram(choice) : resolve(process.env.INIT_CWD ?? '', choice);
  if (path && statSync(path, { throwIfNoEntry: false })?.isFile()) return path;
  console.error(`DSH_BIN is ${choice}, which is no program. Set it to the path of a dsh command, or unset it.`);
  process.exit(1);
}

/** The DSH that `DSH_BIN` names, or else the pinned one, without the wheel's Python launcher in front of it. */
export function hostExecutable() {
  if (process.env.DSH_BIN) return chosenHost(process.env.DSH_BIN);
  const dir = join(hostDir, 'runtime', 'deepseek_harness_runtime', 'runtime');
  return join(
    dir,
    readdirSync(dir).find((name) => /^deepseek-harness-sdk-runtime-\w+-\w+(\.exe)?$/.test(name)),
  );
}

export function hostVersion() {
  const env = { ...process.env, DSH_HOME: join(hostDir, 'unused-home'), DSH_TELEMETRY_DISABLED: '1' };
  return execFileSync(hostExecutable(), ['--version'], { env, encoding: 'utf8' }).trim();
}

/** Installs a package of conda-forge into `prefix`, once. `flags` can choose another platform. */
export function installFromCondaForge(spec, prefix, flags = []) {
  once(join(prefix, '.installed'), spec, () => {
    if (!findProgram('micromamba')) {
      console.error(`The tests need ${spec}. Put it on PATH, or micromamba to install it with, then run this again.`);
      process.exit(1);
    }
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...flags, ...channel, spec]);
  });
  return prefix;
}

/** The path of PowerShell 7: the machine's own, or else conda-forge's, which this installs. */
export function installPowerShell() {
  const own = findProgram('pwsh');
  return own ?? join(installFromCondaForge(POWERSHELL_PACKAGE, join(hostDir, 'powershell')), 'powershell', 'pwsh');
}

/** Lints the workflows, with the machine's own actionlint or else with conda-forge's. */
export function lintWorkflows() {
  const install = () =>
    join(installFromCondaForge(ACTIONLINT_PACKAGE, join(hostDir, 'actionlint')), 'bin', 'actionlint');
  const workflows = readdirSync(join(root, '.github', 'workflows')).map((name) => join('.github', 'workflows', name));
  run(findProgram('actionlint') ?? install(), workflows);
}

/** Installs uv, and a folder of wheels with which a Python project can be installed offline. */
export function installPythonTools() {
  const target = join(hostDir, 'python');
  const wheels = join(target, 'wheels');
  const pip = (...args) => run('python3', ['-m', 'pip', '--quiet', '--disable-pip-version-check', ...args]);
  once(join(target, '.installed'), PYTHON_TOOLS.join(), () => {
    pip('install', '--upgrade', '--target', target, PYTHON_TOOLS[0]);
    pip('download', '--dest', wheels, PYTHON_TOOLS[1]);
  });
  return { uv: join(target, 'bin', 'uv'), wheels };
}

/** Installs the Debian packages, given by the program that each provides, that Linux lacks. */
export function installSystemPrograms(packages) {
  const missing = Object.entries(packages).flatMap(([program, name]) => (findProgram(program) ? [] : [name]));
  if (process.platform !== 'linux' || missing.length === 0) return;
  if (!findProgram('apt-get')) {
    console.error(`Install ${missing.join(' and ')} with your package manager, then run this again.`);
    process.exit(1);
  }
  const [program, ...prefix] = process.getuid() === 0 ? ['apt-get'] : ['sudo', 'apt-get'];
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  run(program, [...prefix, 'update', '-qq'], { env });
  run(program, [...prefix, 'install', '-qq', '-y', '--no-install-recommends', ...missing], { env });
}

/** Chromium's headless shell comes first, since a page costs a fifth less processor time in it. */
export const findBrowser = () => findProgram('chromium-headless-shell') ?? findProgram('chromium');

/** For `installSystemPrograms`. */
export function missingBrowser() {
  if (findBrowser()) return {};
  // Ubuntu has no package of the shell.
  const isDebian = existsSync('/etc/os-release') && /^ID=debian$/m.test(readFileSync('/etc/os-release', 'utf8'));
  const name = isDebian ? 'chromium-headless-shell' : 'chromium';
  return { [name]: name };
}
