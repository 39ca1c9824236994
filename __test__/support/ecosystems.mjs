// Projects with real installs, and the proof that their tests run on a task's code.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { bash, launch } from './host.mjs';
import { git, makeRepository } from './repositories.mjs';

const json = JSON.stringify;

export async function runAsTheUser(host, cwd, command) {
  const { code, stdout, stderr } = await launch('bash', ['-ec', command], { cwd, env: host.env }).done;
  assert.equal(code, 0, stdout + stderr);
}

/** Every file and link, the ignored ones too. */
export function digest(directory, hash = createHash('sha256')) {
  for (const name of readdirSync(directory).sort()) {
    const [path, found] = [join(directory, name), lstatSync(join(directory, name))];
    if (found.isDirectory()) digest(path, hash.update(name));
    else hash.update(name).update(found.isSymbolicLink() ? readlinkSync(path) : readFileSync(path));
  }
  return hash.copy().digest('hex');
}

/** In each project `source` holds the number 42, and the tests want that. */
export async function breakAndMendOn(host, { files, install, check, setup, source, alsoWorks = () => [] }) {
  const cwd = makeRepository(files);
  await runAsTheUser(host, cwd, install);
  git(cwd, ['add', '--all']);
  const before = digest(cwd);
  const broken = await host.ask(bash(`sed -i s/42/41/ ${source}`), {
    cwd,
    isolate: true,
    check,
    setup,
    checkRounds: 0,
  });
  assert.deepEqual(
    [broken.check.before, broken.check.verdict],
    ['passed', 'failed'],
    json([broken.reason, broken.check]),
  );
  const commands = [`sed -i s/41/42/ ${source}`, ...alsoWorks(cwd)];
  const mended = await host.ask(commands.map((command) => bash(command)).join(' '), { from: broken.taskId });
  const results = json(host.requests.at(-1).body.messages.slice(-commands.length * 2));
  assert.deepEqual(
    mended.commands.map(({ exitCode }) => exitCode),
    commands.map(() => 0),
    results,
  );
  assert.deepEqual([mended.check.before, mended.check.verdict], ['failed', 'passed'], mended.check.output);
  assert.equal(digest(cwd), before);
  return mended;
}

export const tarball = (name) => `(cd vendor/${name} && npm pack --silent --pack-destination ..)`;
const packageFiles = (name) => ({
  [`vendor/${name}/package.json`]: json({ name, version: '1.0.0', bin: { [name]: 'run.js' } }),
  [`vendor/${name}/run.js`]:
    "#!/usr/bin/env node\nprocess.exit(require(require.resolve('lib', { paths: ['.'] })) === 6 * 7 ? 0 : 1);",
});
export const workspace = (version) => ({
  ...packageFiles('runner'),
  ...packageFiles('extra'),
  '.gitignore': 'node_modules/',
  'packages/lib/package.json': json({ name: 'lib', version: '1.0.0' }),
  'packages/lib/index.js': 'module.exports = 42;',
  'packages/app/package.json': json({
    name: 'app',
    scripts: { test: 'runner' },
    dependencies: { lib: version, runner: 'file:../../vendor/runner-1.0.0.tgz' },
  }),
});
