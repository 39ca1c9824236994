// Packs a release: the main package, one package for each platform's binary, and the folder for Windows.
// Usage: node scripts/build/pack.mjs BINARIES_DIR OUTPUT_DIR

import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundleUi } from './bundle.mjs';
import { binaryName, platformManifests, readManifest } from './napi.mjs';
import { installPackages, root, run } from './tools.mjs';

/** npm trusts a workflow only in the repository that the manifest names. */
function repository() {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  return server && name ? { type: 'git', url: `git+${server}/${name}.git` } : undefined;
}

/** `files` maps each path in the package to its source. */
function pack(fields, files, outputDir) {
  const manifest = { ...fields, repository: repository() };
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
  const binary = binaryName(platform);
  return pack(platformManifests()[platform], { [binary]: join(binariesDir, binary) }, outputDir);
}

/** The page must be bundled first. Only here are the platform packages named: `npm ci` could not resolve them. */
export function packMain(outputDir) {
  const { scripts: _scripts, devDependencies: _tools, napi: _napi, ...manifest } = readManifest();
  const binaries = Object.values(platformManifests()).map(({ name, version }) => [name, version]);
  const names = ['README.md', ...manifest.files].filter((name) => existsSync(join(root, name)));
  const files = Object.fromEntries(names.map((name) => [name, join(root, name)]));
  return pack({ ...manifest, optionalDependencies: Object.fromEntries(binaries) }, files, outputDir);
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
  for (const platform of names) console.log(packPlatform(platform, binariesDir, join(outputDir, 'platforms')).tarball);
  bundleUi();
  const main = packMain(outputDir);
  console.log(main.tarball);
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
