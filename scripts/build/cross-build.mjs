// Builds the addon for other platforms, on Debian x64. It installs its own toolchains under .host/cross.
// Usage: node scripts/build/cross-build.mjs [--debug] PLATFORM…

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { napiBuild, targetDir } from './napi.mjs';
import { hostDir, installPackages, installSystemPrograms, PATH, root, run } from './tools.mjs';

// Pinned, because the Windows build uses unstable flags.
const RUST = '1.94.0';
const ZIG = ['ziglang==0.17.1', 'cargo-zigbuild==0.24.1'];
const toolsDir = join(hostDir, 'cross');

const TARGETS = {
  'win32-x64': { triple: 'x86_64-pc-windows-gnu', setUp: withMingw },
  'linux-x64': { triple: 'x86_64-unknown-linux-gnu', setUp: withZig('.2.28') },
  'linux-arm64': { triple: 'aarch64-unknown-linux-gnu', setUp: withZig('.2.28') },
  'darwin-arm64': { triple: 'aarch64-apple-darwin', setUp: withZig('') },
  'darwin-x64': { triple: 'x86_64-apple-darwin', setUp: withZig('') },
};

/** A Rust with the standard library of `triple`, or only with its source where conda-forge has no build. */
function installRust(triple, standardLibrary) {
  const prefix = join(toolsDir, 'rust');
  if (!existsSync(join(prefix, 'lib', 'rustlib', triple))) {
    const packages = ['rust', standardLibrary].map((name) => `${name}=${RUST}`);
    const verb = existsSync(prefix) ? 'install' : 'create';
    run('micromamba', [verb, '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', ...packages]);
  }
  return prefix;
}

function withMingw(triple) {
  installSystemPrograms({ 'x86_64-w64-mingw32-gcc': 'gcc-mingw-w64-x86-64-win32' });
  const rust = installRust(triple, 'rust-src');
  const libDir = join(rust, 'lib', 'rustlib', triple, 'lib');
  const env = { PATH: [join(rust, 'bin'), PATH].join(delimiter), RUSTC_BOOTSTRAP: '1', LIBNODE_PATH: libDir };
  mkdirSync(libDir, { recursive: true });
  // -Zbuild-std leaves out these two start-up objects.
  for (const name of ['rsbegin', 'rsend']) {
    const source = join(rust, 'lib', 'rustlib', 'src', 'rust', 'library', 'rtstartup', `${name}.rs`);
    run('rustc', ['--target', triple, '--emit=obj', '-Copt-level=3', '-o', join(libDir, `${name}.o`), source], { env });
  }
  // napi insists on linking libnode, though the addon finds Node-API at run time. Empty archives do.
  for (const name of ['libnode.dll', 'libnode.a']) writeFileSync(join(libDir, name), '!<arch>\n');
  return { env, flags: ['--target', triple], cargoFlags: ['-Zbuild-std=std,panic_unwind'] };
}

function withZig(glibcSuffix) {
  return (triple) => {
    const rust = installRust(triple, `rust-std-${triple}`);
    const zig = join(toolsDir, 'zig');
    if (!existsSync(join(zig, 'bin', 'cargo-zigbuild'))) {
      run('python3', ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--target', zig, ...ZIG]);
    }
    const env = { PATH: [join(rust, 'bin'), join(zig, 'bin'), join(zig, 'ziglang'), PATH].join(delimiter) };
    return { env, flags: ['--cross-compile', '--target', triple + glibcSuffix] };
  };
}

/** Compiles the addon for `platform`, and puts it in `dir`. */
export function crossBuild(platform, profile, dir) {
  const { triple, setUp } = TARGETS[platform];
  const { env, flags, cargoFlags } = setUp(triple);
  // Apart from the usual build, which another Rust version makes.
  const apart = ['--target-dir', join(targetDir, 'cross')];
  return napiBuild({ platform, profile, dir, env, flags: [...flags, ...apart], cargoFlags });
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const { values, positionals } = parseArgs({ options: { debug: { type: 'boolean' } }, allowPositionals: true });
  if (positionals.length === 0 || !positionals.every((platform) => Object.hasOwn(TARGETS, platform))) {
    console.error(`Name one or more of these platforms: ${Object.keys(TARGETS).join(', ')}.`);
    process.exit(2);
  }
  installPackages();
  for (const platform of positionals) console.log(crossBuild(platform, values.debug ? 'debug' : 'release', root));
}
