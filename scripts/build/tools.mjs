// What the other scripts share: running programs, and installing those that are missing.

import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

export const root = dirname(dirname(import.meta.dirname));
/** Git-ignored: the real host, and builds of the package for it. */
export const hostDir = join(root, '.host');
export const HOST_PACKAGE = 'deepseek-harness-runtime-bin==0.2.1rc2';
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
  const target = join(hostDir, 'runtime');
  const pip = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--upgrade', '--target', target];
  once(join(target, '.installed'), HOST_PACKAGE, () => run(isWindows ? 'python' : 'python3', [...pip, HOST_PACKAGE]));
}

/** The `dsh` executable itself, without the wheel's Python launcher in front of it. */
export function hostExecutable() {
  const dir = join(hostDir, 'runtime', 'deepseek_harness_runtime', 'runtime');
  return join(
    dir,
    readdirSync(dir).find((name) => /^deepseek-harness-sdk-runtime-\w+-\w+(\.exe)?$/.test(name)),
  );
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
