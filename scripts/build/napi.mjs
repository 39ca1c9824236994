// Runs @napi-rs/cli, which compiles the addon and describes the platform packages.
//
// It names binaries and packages after their targets, and ours are named without an ABI: `linux-x64`, not
// `linux-x64-gnu`. So `napi.targets` in package.json leaves the ABI out, and a binary gets its name here.

import { copyFileSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { root, run } from './tools.mjs';

export const readManifest = (dir = root) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
export const targetDir = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');

const config = readManifest().napi;
export const binaryName = (platform) => `${config.binaryName}.${platform}.node`;
/** The name that `npm pack` gives a package's tarball. */
export const tarballName = ({ name, version }) => `${name.replace('@', '').replace('/', '-')}-${version}.tgz`;

function napi(args, options) {
  run(process.execPath, [join(root, 'node_modules', '@napi-rs', 'cli', 'dist', 'cli.js'), ...args], options);
}

/** Copies a built `library` into `dir` under the name that the loader looks for, and gives that path. */
export function placeAddon(library, platform, dir) {
  const addon = join(dir, binaryName(platform));
  // Renamed into place, because writing over an addon that is loaded crashes the process that has it.
  copyFileSync(library, `${addon}.new`);
  renameSync(`${addon}.new`, addon);
  return addon;
}

/** Compiles the addon into `dir`, and gives its path. `flags` choose another target than this machine. */
export function napiBuild({ platform, profile, dir, flags = [], cargoFlags = [], env }) {
  // Not `dir` itself: napi also writes beside its output folder, which for a checkout would be outside it.
  const outputDir = join(targetDir, 'napi', `${platform}-${profile}`);
  const output = ['--binary-only', '--output-dir', outputDir, ...(profile === 'release' ? ['--release'] : [])];
  napi(['build', ...output, ...flags, '--', '--locked', ...cargoFlags], { env });
  return placeAddon(join(outputDir, `${config.binaryName}.node`), platform, dir);
}

/** The manifest that each platform's package should have, by platform. `npm run generate` writes them to `npm/`. */
export function createManifests() {
  // With our keywords, plugin catalogues would list each binary as a plugin.
  const { name, version, license } = readManifest();
  const description = `The binary of ${name} for one platform`;
  const dir = mkdtempSync(join(tmpdir(), 'dsh-rpc-napi-'));
  writeFileSync(join(dir, 'package.json'), JSON.stringify({ name, version, description, license, napi: config }));
  napi(['create-npm-dirs', '--cwd', dir]);
  const entries = Object.entries(platformManifests(dir)).map(([platform, manifest]) => [
    platform,
    platform.startsWith('linux') ? { ...manifest, libc: ['glibc'] } : manifest,
  ]);
  rmSync(dir, { recursive: true });
  return Object.fromEntries(entries);
}

/** The manifests in the `npm` folder of `dir`, by platform. */
export function platformManifests(dir = root) {
  const platforms = readdirSync(join(dir, 'npm'));
  return Object.fromEntries(platforms.map((platform) => [platform, readManifest(join(dir, 'npm', platform))]));
}
