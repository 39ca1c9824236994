// Packs a release: the main package, and one package for each platform's binary.
// Usage: node scripts/build/pack.mjs BINARIES_DIR OUTPUT_DIR

import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundleUi } from './bundle.mjs';
import { root, run } from './tools.mjs';

export const PLATFORMS = readdirSync(join(root, 'npm'));

const readManifest = (...dir) => JSON.parse(readFileSync(join(root, ...dir, 'package.json'), 'utf8'));
const binaryName = (platform) => `dsh-rpc-agent.${platform}.node`;

/** npm accepts provenance only from the repository that the manifest names. */
function repository() {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  return server && name ? { type: 'git', url: `git+${server}/${name}.git` } : undefined;
}

/** `files` maps each path in the package to its source. */
function pack(fields, files, outputDir) {
  const manifest = { repository: repository(), ...fields };
  const dir = mkdtempSync(join(tmpdir(), 'dsh-rpc-pack-'));
  for (const [name, source] of Object.entries({ LICENSE: join(root, 'LICENSE'), ...files })) {
    cpSync(source, join(dir, name), { recursive: true });
  }
  writeFileSync(join(dir, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  run('npm', ['pack', '--silent'], { cwd: dir, stdio: ['ignore', 'ignore', 2] });
  const tarball = readdirSync(dir).find((name) => name.endsWith('.tgz'));
  mkdirSync(outputDir, { recursive: true });
  cpSync(join(dir, tarball), join(outputDir, tarball));
  rmSync(dir, { recursive: true });
  return { manifest, tarball: join(outputDir, tarball) };
}

export function packPlatform(platform, binariesDir, outputDir) {
  const manifest = { ...readManifest('npm', platform), version: readManifest().version };
  return pack(manifest, { [binaryName(platform)]: join(binariesDir, binaryName(platform)) }, outputDir);
}

/** The platform packages are named only here: `npm ci` refuses a lock that cannot resolve them. */
export function packMain(outputDir) {
  bundleUi();
  const { scripts: _scripts, devDependencies: _tools, ...manifest } = readManifest();
  const binaries = PLATFORMS.map((platform) => [readManifest('npm', platform).name, manifest.version]);
  const names = ['README.md', ...manifest.files].filter((name) => existsSync(join(root, name)));
  const files = Object.fromEntries(names.map((name) => [name, join(root, name)]));
  return pack({ ...manifest, optionalDependencies: Object.fromEntries(binaries) }, files, outputDir);
}

function packRelease(binariesDir, outputDir) {
  const missing = PLATFORMS.map(binaryName).filter((name) => !existsSync(join(binariesDir, name)));
  if (missing.length > 0) {
    console.error(`${binariesDir} lacks ${missing.join(', ')}. Build every platform first: see docs/releasing.md.`);
    process.exit(1);
  }
  for (const platform of PLATFORMS) {
    console.log(packPlatform(platform, binariesDir, join(outputDir, 'platforms')).tarball);
  }
  console.log(packMain(outputDir).tarball);
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const dirs = process.argv.slice(2).map((dir) => resolve(dir));
  if (dirs.length !== 2) {
    console.error('Usage: node scripts/build/pack.mjs BINARIES_DIR OUTPUT_DIR');
    process.exit(2);
  }
  packRelease(...dirs);
}
