// Packs a release: one tarball with every platform's binary, the folder for Windows, and under npm/ the
// main package and one package for each platform's binary.
// Usage: node scripts/build/pack.mjs BINARIES_DIR OUTPUT_DIR

import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundleUi } from './bundle.mjs';
import { binaryName, platformManifests, readManifest, tarballName } from './napi.mjs';
import { installPackages, root, run } from './tools.mjs';

/** npm trusts a workflow only in the repository that the manifest names. */
function repository() {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  return server && name ? { type: 'git', url: `git+${server}/${name}.git` } : undefined;
}

/** `files` maps each path in the package to its source. */
function pack(fields, files, outputDir, name = tarballName(fields)) {
  const manifest = { ...fields, repository: repository() };
  const dir = mkdtempSync(join(tmpdir(), 'dsh-rpc-pack-'));
  for (const [path, source] of Object.entries({ LICENSE: join(root, 'LICENSE'), ...files })) {
    cpSync(source, join(dir, path), { recursive: true });
  }
  writeFileSync(join(dir, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  run('npm', ['pack', '--silent'], { cwd: dir, stdio: ['ignore', 'ignore', 2] });
  const tarball = join(outputDir, name);
  mkdirSync(outputDir, { recursive: true });
  cpSync(join(dir, tarballName(manifest)), tarball);
  rmSync(dir, { recursive: true });
  return { manifest, tarball };
}

export function packPlatform(platform, binariesDir, outputDir) {
  const binary = binaryName(platform);
  return pack(platformManifests()[platform], { [binary]: join(binariesDir, binary) }, outputDir);
}

/** The package without a binary or a script to build one. The page must be bundled first. */
function javaScriptPart() {
  const { scripts: _scripts, devDependencies: _tools, napi: _napi, ...manifest } = readManifest();
  const names = ['README.md', ...manifest.files].filter((name) => existsSync(join(root, name)));
  return { manifest, files: Object.fromEntries(names.map((name) => [name, join(root, name)])) };
}

/** Only here are the platform packages named: `npm ci` could not resolve them. */
export function packMain(outputDir) {
  const { manifest, files } = javaScriptPart();
  const binaries = Object.values(platformManifests()).map(({ name, version }) => [name, version]);
  return pack({ ...manifest, optionalDependencies: Object.fromEntries(binaries) }, files, outputDir);
}

/** One tarball that needs neither a registry nor a compiler. */
export function packWithBinaries(platforms, binariesDir, outputDir) {
  const { manifest, files } = javaScriptPart();
  for (const binary of platforms.map(binaryName)) files[binary] = join(binariesDir, binary);
  return pack(manifest, files, outputDir, `dsh-rpc-agent-${manifest.version}.tgz`);
}

/** The self-contained folder: install.ps1, and beside it the `main` package with one platform's binary inside. */
export function packFolder(main, platform, binariesDir, outputDir) {
  const dir = join(outputDir, `dsh-rpc-agent-${main.manifest.version}-${platform}`);
  const plugin = join(dir, 'plugin');
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(plugin, { recursive: true });
  run('tar', ['-xzf', main.tarball, '--strip-components=1'], { cwd: plugin });
  cpSync(join(binariesDir, binaryName(platform)), join(plugin, binaryName(platform)));
  cpSync(join(root, 'windows', 'install.ps1'), join(dir, 'install.ps1'));
  return dir;
}

function packRelease(binariesDir, outputDir) {
  installPackages();
  const names = Object.keys(platformManifests());
  const missing = names.map(binaryName).filter((name) => !existsSync(join(binariesDir, name)));
  if (missing.length > 0) {
    console.error(
      `${binariesDir} lacks ${missing.join(', ')}. Build every platform first: see docs/development/releasing.md.`,
    );
    process.exit(1);
  }
  const npmDir = join(outputDir, 'npm');
  for (const platform of names) console.log(packPlatform(platform, binariesDir, npmDir).tarball);
  bundleUi();
  const main = packMain(npmDir);
  console.log(main.tarball);
  console.log(packWithBinaries(names, binariesDir, outputDir).tarball);
  console.log(packFolder(main, 'win32-x64', binariesDir, outputDir));
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const dirs = process.argv.slice(2).map((dir) => resolve(dir));
  if (dirs.length !== 2) {
    console.error('Usage: node scripts/build/pack.mjs BINARIES_DIR OUTPUT_DIR');
    process.exit(2);
  }
  packRelease(...dirs);
}
