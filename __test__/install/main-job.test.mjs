// The release's one tarball, installed as DSH's market installs it, and then the main job.
// Every platform's job in CI runs this. TARBALL names one to test in place of the staged build.

import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { platform } from '../../lib/addon.mjs';
import { readManifest } from '../../scripts/build/napi.mjs';
import { packWithBinaries } from '../../scripts/build/pack.mjs';
import { stageDir } from '../../scripts/build/stage.mjs';
import { emptyHost, inProfile, makeScratch, pathWithoutCargo, plugin } from '../support/installing.mjs';
import { doTheMainJob } from '../support/main-job.mjs';

const scratch = makeScratch();
after(() => rmSync(scratch, { recursive: true, force: true }));

test('the tarball installs offline, with build scripts blocked and no Rust, and does the main job', async (t) => {
  const tarball = process.env.TARBALL ?? packWithBinaries([platform], stageDir('debug'), scratch).tarball;
  const env = {
    PATH: pathWithoutCargo,
    npm_config_ignore_scripts: 'true',
    npm_config_offline: 'true',
    npm_config_store_dir: join(scratch, 'store'),
    npm_config_update_notifier: 'false',
  };
  const host = await emptyHost({ env });
  t.after(() => host.dispose());
  await plugin(host, 'add', tarball);
  host.packageDir = inProfile(host, 'node_modules', readManifest().name);
  const { scripts, dependencies, optionalDependencies, icon } = readManifest(host.packageDir);
  assert.deepEqual([scripts, dependencies, optionalDependencies], [undefined, undefined, undefined]);

  // The market refuses an SVG icon, and shows these pictures.
  const screenshots = JSON.parse(readFileSync(join(host.packageDir, 'screenshots.json'), 'utf8'));
  assert.notEqual(screenshots.length, 0);
  for (const picture of [icon, ...screenshots]) {
    assert.equal(readFileSync(join(host.packageDir, picture)).toString('latin1', 1, 4), 'PNG', picture);
  }

  await host.start();
  t.diagnostic((await doTheMainJob(host)) ? 'the check ran once its repository was trusted' : 'the check ran confined');
});
