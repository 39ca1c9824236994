// Packing and publishing a release: to a registry on loopback, and to a stand-in for GitHub's command.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { binaryName, platformManifests, readManifest } from '../../scripts/build/napi.mjs';
import { root } from '../../scripts/build/tools.mjs';
import { writeFiles } from '../support/desktop-apps.mjs';
import { launch } from '../support/host.mjs';
import { makeScratch } from '../support/installing.mjs';

const { name, version } = readManifest();
const platforms = Object.keys(platformManifests());
const scratch = makeScratch();
const release = join(scratch, 'release');
const TARBALL = `dsh-rpc-agent-${version}.tgz`;
const ZIP = `dsh-rpc-agent-${version}-win32-x64.zip`;

const script = (file, args, env) =>
  launch(process.execPath, [join(root, 'scripts', 'build', file), ...args], { env: { ...process.env, ...env } }).done;

before(async () => {
  writeFiles(join(scratch, 'binaries'), Object.fromEntries(platforms.map((it) => [binaryName(it), it])));
  const { code, stderr } = await script('pack.mjs', [join(scratch, 'binaries'), release]);
  assert.equal(code, 0, stderr);
  // The workflow zips the folder.
  writeFileSync(join(release, ZIP), '');
});
after(() => rmSync(scratch, { recursive: true, force: true }));

test("the one tarball has every platform's binary", () => {
  for (const platform of platforms) {
    const args = ['-xzOf', join(release, TARBALL), `package/${binaryName(platform)}`];
    assert.equal(execFileSync('tar', args, { encoding: 'utf8' }), platform);
  }
});

test('publishing to npm stops at a refusal, and a second run sends only the rest, the main package last', async (t) => {
  const published = new Map();
  const sent = [];
  let refused = `${name}-${platforms[1]}`;
  const server = createServer(async (request, response) => {
    const wanted = decodeURIComponent(request.url.slice(1));
    if (request.method === 'PUT') {
      if (wanted === refused) return response.writeHead(403).end('{}');
      sent.push(wanted);
      published.set(wanted, { ...(await json(request)), _attachments: undefined });
    }
    response.writeHead(published.has(wanted) ? 200 : 404).end(JSON.stringify(published.get(wanted) ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const address = `127.0.0.1:${server.address().port}`;
  writeFiles(scratch, { npmrc: `//${address}/:_authToken=test\n` });
  const env = {
    npm_config_registry: `http://${address}/`,
    NPM_CONFIG_REGISTRY: undefined,
    npm_config_userconfig: join(scratch, 'npmrc'),
    npm_config_cache: join(scratch, 'cache'),
    npm_config_noproxy: '127.0.0.1',
    npm_config_update_notifier: 'false',
  };

  assert.equal((await script('publish.mjs', ['npm', release], env)).code, 1);
  assert.deepEqual(sent, [`${name}-${platforms[0]}`]);
  refused = undefined;
  const { code, stderr } = await script('publish.mjs', ['npm', release], env);
  assert.equal(code, 0, stderr);
  assert.deepEqual(sent, [...platforms.map((platform) => `${name}-${platform}`), name]);
  assert.equal(Object.keys(published.get(name).versions[version].optionalDependencies).length, platforms.length);
});

test('the GitHub release is made once, and a second run attaches only what is missing', async () => {
  const gh = `#!/bin/sh
    cd "$(dirname "$0")"
    case $2 in
      view) cat assets ;;
      create) echo create >> calls; : > assets ;;
      upload) case $4 in *"$FAILING") exit 1 ;; esac; basename "$4" | tee -a calls >> assets ;;
    esac`;
  writeFiles(join(scratch, 'bin'), { gh });
  const PATH = [join(scratch, 'bin'), process.env.PATH].join(delimiter);
  const exitCodes = [];
  for (const FAILING of ['.tgz', 'nothing', 'nothing']) {
    exitCodes.push((await script('publish.mjs', ['github', release], { PATH, FAILING })).code);
  }
  assert.deepEqual(exitCodes, [1, 0, 0]);
  assert.deepEqual(
    readFileSync(join(scratch, 'bin', 'calls'), 'utf8')
      .trim()
      .split('\n'),
    ['create', ZIP, TARBALL],
  );
});
