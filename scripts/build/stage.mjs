// Builds the addon, and lays the package out as it would be published, for a test host to install.

import { spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { platform } from '../../lib/addon.mjs';
import { bundleUi } from './bundle.mjs';
import { napiBuild, placeAddon, targetDir } from './napi.mjs';
import { hostDir, root, run } from './tools.mjs';

const LIBRARY =
  { win32: 'dsh_rpc_agent.dll', darwin: 'libdsh_rpc_agent.dylib' }[process.platform] ?? 'libdsh_rpc_agent.so';

/** @param {'debug' | 'release'} profile */
export const stageDir = (profile) => join(hostDir, profile);

/** Homes in which a test host has installed a staged package. They go stale when it is staged again. */
export const installedHomesDir = join(hostDir, 'installed-homes');

/** With the tests, whose features would otherwise have half of the dependencies compiled twice. */
const DEBUG_BUILD = ['build', '--locked', '--lib', '--tests'];

/** With these, Clippy is the crate's compiler. `cargo clippy` would go through it and every dependency once more. */
export const LINTING = { RUSTC_WORKSPACE_WRAPPER: 'clippy-driver', CLIPPY_ARGS: '--deny=warnings' };

/** Starts the debug build in a child process, for a caller that has other work to do meanwhile. */
export const compileDebugBuild = (env) =>
  spawn('cargo', DEBUG_BUILD, { cwd: root, env: { ...process.env, ...env }, stdio: ['ignore', 2, 2] });

/** Not `napi build`: that uses a target folder of its own, and would compile again what `cargo test` has compiled. */
function debugBuild(dir, env) {
  run('cargo', DEBUG_BUILD, { env });
  return placeAddon(join(targetDir, 'debug', LIBRARY), platform, dir);
}

/** Compiles the addon for this machine, and puts it in `dir`. */
export function buildAddon(profile, dir, env) {
  return profile === 'release' ? napiBuild({ platform, profile, dir, env }) : debugBuild(dir, env);
}

export function stageFiles(profile) {
  bundleUi();
  rmSync(installedHomesDir, { recursive: true, force: true });
  const { files } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const name of ['package.json', ...files].filter((name) => existsSync(join(root, name)))) {
    mkdirSync(dirname(join(stageDir(profile), name)), { recursive: true });
    cpSync(join(root, name), join(stageDir(profile), name), { recursive: true });
  }
}

export function stage(profile, env) {
  stageFiles(profile);
  buildAddon(profile, stageDir(profile), env);
  return stageDir(profile);
}
