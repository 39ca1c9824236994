// Installs the committed HEAD into a throwaway DSH by its git URL, and asks it a question.
// Outside `npm test`, because the install makes a release build. CARGO_TARGET_DIR can hold an earlier one.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { TestHost } from '../../__test__/support/host.mjs';
import { installHost, root } from '../build/tools.mjs';

const NAME = '@punchact/dsh-rpc-agent';
const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' }).trim();
// pnpm 10 allows a build only by its commit.
const url = `git+${pathToFileURL(root)}#${commit}`;

installHost();
const host = new TestHost({ plugins: [] });
const add = () => host.dsh(['plugin', '--profile', host.profile, 'add', url]);
try {
  await host.install();
  const profileDir = join(host.home, 'profiles', host.profile);
  const refused = await add();
  assert.match(refused.stdout + refused.stderr, /ERR_PNPM_GIT_DEP_PREPARE_NOT_ALLOWED/);

  appendFileSync(join(profileDir, 'pnpm-workspace.yaml'), `allowBuilds:\n  '${NAME}@${url}': true\n`);
  console.error('Building from source…');
  const added = await add();
  assert.equal(added.code, 0, added.stdout + added.stderr);

  host.packageDir = join(profileDir, 'node_modules', NAME);
  await host.start();
  const { stdout, stderr } = await host.cli(['ask', '--cwd', host.dir(), 'say:built-from-git']);
  assert.equal(stdout, 'built-from-git\n', stderr);
  console.log(`An ask works after adding ${url}`);
} finally {
  await host.dispose();
}
