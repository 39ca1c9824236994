// Each way of installing the package, on the real host, with no Rust toolchain in reach.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { after, before, test } from 'node:test';
import { platform } from '../../lib/addon.mjs';
import { packMain, packPlatform } from '../../scripts/build/pack.mjs';
import { stageDir } from '../../scripts/build/stage.mjs';
import { run } from '../../scripts/build/tools.mjs';
import { until } from '../support/host.mjs';
import { assertAskWorks, emptyHost, inProfile, makeScratch, pathWithoutCargo, plugin } from '../support/installing.mjs';

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const { name, version } = readJson(stageDir('debug'), 'package.json');
const scratch = makeScratch();

let standalone;
let main;
let binary;

before(() => {
  standalone = packStagedBuild();
  main = packMain(join(scratch, 'release'));
  binary = packPlatform(platform, stageDir('debug'), join(scratch, 'release'));
});
after(() => rmSync(scratch, { recursive: true, force: true }));

/** What `npm pack` gives in a checkout, less the release build that its `prepack` would start. */
function packStagedBuild() {
  const dir = join(scratch, 'staged');
  cpSync(stageDir('debug'), dir, { recursive: true });
  writeFileSync(join(dir, 'package.json'), JSON.stringify({ ...readJson(dir, 'package.json'), scripts: {} }));
  run('npm', ['pack', '--silent'], { cwd: dir, stdio: ['ignore', 'ignore', 2] });
  return join(dir, `punchact-dsh-rpc-agent-${version}.tgz`);
}

/** A loopback npm registry that holds only `packages`. */
async function startRegistry(t, packages) {
  const files = new Map();
  const server = createServer(({ url }, response) => {
    const body = files.get(decodeURIComponent(url));
    response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  for (const { manifest, tarball } of packages) {
    const bytes = readFileSync(tarball);
    const path = `/${manifest.name}/-/${basename(tarball)}`;
    const dist = { tarball: origin + path, integrity: `sha512-${createHash('sha512').update(bytes).digest('base64')}` };
    const listing = {
      name: manifest.name,
      'dist-tags': { latest: version },
      versions: { [version]: { ...manifest, dist } },
    };
    files.set(path, bytes).set(`/${manifest.name}`, JSON.stringify(listing));
  }
  return origin;
}

/** A stopped host with `plugins` added, whose CLI is the installed one. */
async function install(t, { plugins, published = [] }) {
  const env = {
    PATH: pathWithoutCargo,
    npm_config_registry: await startRegistry(t, published),
    npm_config_store_dir: join(scratch, 'store'),
    npm_config_cache_dir: join(scratch, 'cache'),
    npm_config_update_notifier: 'false',
  };
  const host = await emptyHost({ env });
  t.after(() => host.dispose());
  for (const spec of plugins) await plugin(host, 'add', spec);
  host.packageDir = inProfile(host, 'node_modules', name);
  return host;
}

async function isPluginListed(host) {
  return JSON.stringify(await host.web('pluginManager/listPlugins')).includes('dsh-rpc-bridge');
}

test('a packed tarball works by itself, and the profile gets its commands', async (t) => {
  const host = await install(t, { plugins: [standalone] });
  await host.start();
  await assertAskWorks(host);
  assert.match(await plugin(host, 'exec', 'dsh-rpc', 'ask', 'say:through-exec'), /^through-exec$/m);
  // `dsh-rpc setup` saves the real path in MCP clients, so a version in it would break them at an upgrade.
  assert.equal(realpathSync(host.packageDir), host.packageDir);
});

test('the plugin manager installs into a running host', async (t) => {
  const host = await install(t, { plugins: [] });
  await host.start({ expectBridge: false });
  const result = await host.web('pluginManager/installBundle', { spec: standalone });
  assert.equal(result.application, 'applied', JSON.stringify(result));
  await host.ready();
  await assertAskWorks(host);
});

test('the published package brings its binary, and removal takes both away', async (t) => {
  const host = await install(t, { plugins: [name], published: [main, binary] });
  const binaryDir = inProfile(host, 'node_modules', binary.manifest.name);
  assert.ok(existsSync(binaryDir));
  assert.ok(!existsSync(join(host.packageDir, binary.manifest.main)));
  await host.start();
  await assertAskWorks(host);
  assert.equal(await isPluginListed(host), true);
  const { url } = host;

  await host.stop();
  await plugin(host, 'remove', name);
  await host.start({ expectBridge: false });
  assert.equal(await isPluginListed(host), false);
  assert.doesNotMatch(JSON.stringify(readJson(inProfile(host, 'package.json'))), /dsh-rpc/);
  assert.deepEqual([host.packageDir, binaryDir].filter(existsSync), []);
  await assert.rejects(fetch(`${url}/health`));
  const { sessionId } = await host.web('session/create', { request: { cwd: host.dir() } });
  await host.guiPrompt(sessionId, 'say:without-the-plugin');
  await until(() => host.executions('without-the-plugin') === 1);
  assert.doesNotMatch(host.process.out.stdout + host.process.out.stderr, /dsh-rpc-(agent|bridge)/);
});

test('a missing binary names the platform and a remedy, which works', async (t) => {
  const host = await install(t, { plugins: [name], published: [main] });
  const explains = (text) =>
    text.includes(`no usable binary for ${platform}`) && text.includes(`${name}-${platform}@${version}`);

  const { code, stderr } = await host.cli(['ping']);
  assert.equal(code, 1);
  assert.ok(explains(stderr), stderr);
  await host.start({ expectBridge: false });
  await until(() => explains(host.process.out.stdout + host.process.out.stderr));

  await host.stop();
  await plugin(host, 'add', binary.tarball);
  await host.start();
  await assertAskWorks(host);
});
