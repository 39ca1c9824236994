// Installs the committed HEAD into a throwaway DSH by a git URL, and does the main job there.
// Outside `npm test`, because the install makes a release build. An absolute CARGO_TARGET_DIR can hold an earlier one.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { assertAskWorks, emptyHost, inProfile, plugin } from '../../__test__/support/installing.mjs';
import { doTheMainJob } from '../../__test__/support/main-job.mjs';
import { readManifest } from '../build/napi.mjs';
import { installHost, root } from '../build/tools.mjs';

const { name } = readManifest();
const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();

installHost();
const host = await emptyHost();
try {
  const repository = host.dir('我的 仓库.git');
  git('clone', '--quiet', '--bare', root, repository);
  // pnpm 10 allows a build only by its commit.
  const url = `git+${pathToFileURL(repository)}#${git('rev-parse', 'HEAD')}`;
  const refused = await host.dsh(['plugin', '--profile', host.profile, 'add', url]);
  assert.match(refused.stdout + refused.stderr, /ERR_PNPM_GIT_DEP_PREPARE_NOT_ALLOWED/);

  appendFileSync(inProfile(host, 'pnpm-workspace.yaml'), `allowBuilds:\n  '${name}@${url}': true\n`);
  console.error('Building from source…');
  await plugin(host, 'add', url);

  host.packageDir = inProfile(host, 'node_modules', name);
  await host.start();
  await assertAskWorks(host);
  await doTheMainJob(host);
  console.log(`An ask, a checked task and a checked plan work after adding ${url}`);
} finally {
  await host.dispose();
}
