// Builds the addon, and lays the package out as it would be published, for a test host to install.

import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { platform } from '../../lib/addon.mjs';
import { bundleUi } from './bundle.mjs';
import { hostDir, root, run } from './tools.mjs';

const LIBRARY =
  { win32: 'dsh_rpc_agent.dll', darwin: 'libdsh_rpc_agent.dylib' }[process.platform] ?? 'libdsh_rpc_agent.so';

/** @param {'debug' | 'release'} profile */
export const stageDir = (profile) => join(hostDir, profile);

/** Compiles the addon for this machine, and puts it in `dir`. */
export function buildAddon(profile, dir) {
  run('cargo', ['build', '--locked', ...(profile === 'release' ? ['--release'] : [])]);
  const addon = join(dir, `dsh-rpc-agent.${platform}.node`);
  // Renamed into place, because writing over an addon that is loaded crashes the process that has it.
  copyFileSync(join(resolve(root, process.env.CARGO_TARGET_DIR ?? 'target'), profile, LIBRARY), `${addon}.new`);
  renameSync(`${addon}.new`, addon);
  return addon;
}

export function stageFiles(profile) {
  bundleUi();
  const { files } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const name of ['package.json', ...files].filter((name) => existsSync(join(root, name)))) {
    mkdirSync(dirname(join(stageDir(profile), name)), { recursive: true });
    cpSync(join(root, name), join(stageDir(profile), name), { recursive: true });
  }
}

export function stage(profile) {
  stageFiles(profile);
  buildAddon(profile, stageDir(profile));
  return stageDir(profile);
}
