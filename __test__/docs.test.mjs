// The manual's examples, run as they stand.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { root } from '../scripts/build/tools.mjs';
import { launch, until, useHost } from './support/host.mjs';

const host = useHost({ model: { fallback: '{}' } });
const read = (page) => readFileSync(join(root, page), 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map((match) => match[1]);

test('the shell examples run', async () => {
  const bin = host.dir();
  symlinkSync(join(host.packageDir, 'bin', 'dsh-rpc.mjs'), join(bin, 'dsh-rpc'));
  const options = { cwd: host.dir(), env: { ...host.env, PATH: `${bin}:${host.env.PATH}` } };
  const pages = ['api', 'cli', 'tasks', 'unattended', 'troubleshooting'].map((name) => `docs/${name}.md`);
  for (const page of ['README.md', 'README.zh.md', ...pages]) {
    const { code, stdout, stderr } = await launch(
      'bash',
      ['-euo', 'pipefail', '-c', blocks(page, 'sh').join('')],
      options,
    ).done;
    assert.equal(code, 0, `${page}: ${stdout}${stderr}`);
    assert.match(stdout, /\{\}|^ok /m, page);
  }
});

test('the JS example runs', async () => {
  const app = host.dir();
  mkdirSync(join(app, 'node_modules', '@punchact'), { recursive: true });
  symlinkSync(host.packageDir, join(app, 'node_modules', '@punchact', 'dsh-rpc-agent'));
  writeFileSync(join(app, 'main.mjs'), blocks('docs/api.md', 'js')[0]);
  assert.equal(
    (await launch(process.execPath, ['main.mjs'], { cwd: app, env: host.env }).done).stdout,
    '{}\ncompleted\n',
  );
});

// PowerShell 5.1 exists only on Windows, so this guards the one line that matters there.
test('the PowerShell example sends UTF-8 bytes, not a string', () => {
  assert.match(blocks('docs/api.md', 'powershell')[0], /-Body \(\[Text\.Encoding\]::UTF8\.GetBytes\(\$json\)\)/);
});

test('the configuration example is accepted whole', async () => {
  const example = blocks('docs/configuration.md', 'yaml')[0].replace('3821', new URL(host.url).port);
  writeFileSync(join(host.home, 'profiles', 'web', 'cordis.patch.yml'), example);
  await until(() =>
    host.ask('x', { permissionPreset: 'danger-full-access' }).then(
      () => false,
      ({ code }) => code === -32002,
    ),
  );
  assert.deepEqual((await host.rpc('dsh.diagnose')).unknownConfigKeys, []);
});

test('every link leads to a file', () => {
  const manual = readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`);
  for (const page of ['README.md', 'README.zh.md', 'SECURITY.md', ...manual]) {
    const prose = read(page).replaceAll(/```.*?```|`[^`\n]+`/gs, '');
    for (const [, target] of prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      assert.ok(existsSync(join(root, dirname(page), target)), `${page} links to ${target}`);
    }
  }
});
