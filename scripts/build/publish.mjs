// Publishes what pack.mjs made, to npm or as a GitHub release. It skips whatever is already there, so a run
// that stopped partway can be repeated. It runs with the right to publish, so it loads no package.
// Usage: node scripts/build/publish.mjs npm|github RELEASE_DIR

import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { platformManifests, readManifest, tarballName } from './napi.mjs';
import { run } from './tools.mjs';

const main = readManifest();
const isPrerelease = main.version.includes('-');

/** A program's output, or undefined if it fails. */
function answerOf(program, args) {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
  return status === 0 ? stdout.trim() : undefined;
}

function publishToNpm(dir) {
  // The main package goes last, so that nobody can install it before its binary exists.
  for (const manifest of [...Object.values(platformManifests()), main]) {
    const spec = `${manifest.name}@${manifest.version}`;
    if (answerOf('npm', ['view', spec, 'version', '--prefer-online']) === manifest.version) {
      console.log(`${spec} is already on npm.`);
      continue;
    }
    const tarball = join(dir, 'npm', tarballName(manifest));
    run('npm', ['publish', tarball, '--access', 'public', '--tag', isPrerelease ? 'next' : 'latest']);
    console.log(`Published ${spec}.`);
  }
}

function publishToGitHub(dir) {
  const tag = `v${main.version}`;
  const uploaded = '.assets[] | select(.state == "uploaded") | .name';
  const attached = answerOf('gh', ['release', 'view', tag, '--json', 'assets', '--jq', uploaded])?.split('\n');
  if (!attached)
    run('gh', ['release', 'create', tag, '--verify-tag', '--generate-notes', `--prerelease=${isPrerelease}`]);
  for (const name of readdirSync(dir).filter((name) => /\.(tgz|zip)$/.test(name))) {
    if (attached?.includes(name)) {
      console.log(`${name} is already attached.`);
      continue;
    }
    // An upload that was cut short leaves its name taken.
    run('gh', ['release', 'upload', tag, join(dir, name), '--clobber']);
    console.log(`Attached ${name}.`);
  }
}

const [place, dir] = process.argv.slice(2);
const publish = new Map([
  ['npm', publishToNpm],
  ['github', publishToGitHub],
]).get(place);
if (!publish || !dir) {
  console.error('Usage: node scripts/build/publish.mjs npm|github RELEASE_DIR');
  process.exit(2);
}
publish(resolve(dir));
