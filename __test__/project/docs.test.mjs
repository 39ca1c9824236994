// The manual's examples, run as they stand. Only the ids in them are replaced, and a prompt may have
// a script for the model added to it.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { backgroundHosts, killBackgroundHosts } from '../support/background.mjs';
import { bash, launch, until, useHost, write } from '../support/host.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost({ model: { fallback: '{}' } });
const read = (page) => readFileSync(join(root, page), 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map((match) => match[1]);
const commandsOf = (page) => blocks(page, 'sh').flatMap((block) => block.trim().split('\n'));

const GUIDES = ['docs/guide.md', 'docs/guide.zh.md'];
const FILES = {
  'README.md': 'hello\n',
  'parser.py': 'old\n',
  '日志.py': 'log\n',
  'package.json': '{"scripts": {"test": "test -e fixed.txt"}}',
};

function shell(script, cwd, variables) {
  const own = {
    PATH: `${host.dir('bin')}:${host.env.PATH}`,
    HOME: host.dir('user'),
    CLAUDE_CONFIG_DIR: host.dir('user'),
  };
  return launch('bash', ['-euo', 'pipefail', '-c', script], { cwd, env: { ...host.env, ...own, ...variables } }).done;
}

/** Someone who types a page's commands one by one, in a repository of their own. */
class Reader {
  cwd = makeRepository(FILES);
  /** The tasks that the page's two sample ids stand for. */
  ids = [];

  constructor(page, commands = commandsOf(page)) {
    Object.assign(this, { page, commands });
  }

  /** Runs the next command, which must hold `expected`, and resolves to its stdout. */
  async type(expected, script) {
    const command = this.commands.shift();
    assert.ok(command.includes(expected), `${this.page}: ${command} lacks ${expected}`);
    let line = command.replace('3f2a9c1d', this.ids[0]).replace('77c0e5b2', this.ids[1]);
    // `chunks:1` changes nothing, and keeps piped text out of a last `say:`.
    if (script) line = line.replace(/(?<!--check )(?<= )"([^" ][^"]*)"/, '"$1 $SCRIPT chunks:1"');
    const { code, stdout, stderr } = await shell(line, this.cwd, { SCRIPT: script });
    assert.equal(code, 0, `${this.page}: ${command}\n${stdout}${stderr}`);
    return stdout.trim();
  }

  async latestTask() {
    return (await host.rpc('dsh.tasks.list', { limit: 1 })).items[0];
  }

  async latestId() {
    return (await this.latestTask()).taskId.slice(4, 12);
  }
}

before(() => {
  symlinkSync(join(host.packageDir, 'bin', 'dsh-rpc.cjs'), join(host.dir('bin'), 'dsh-rpc'));
});

async function getACheckedChange(reader) {
  await reader.type('--check', write('fixed.txt', 'tested\n'));
  const { check } = await reader.latestTask();
  assert.deepEqual([check.before, check.verdict], ['failed', 'passed']);
  reader.ids = [await reader.latestId()];
  assert.match(await reader.type('tasks diff'), /^\+tested$/m);
  assert.deepEqual(readFiles(reader.cwd), FILES);
  await reader.type('tasks apply');
  assert.deepEqual(readFiles(reader.cwd), { ...FILES, 'fixed.txt': 'tested\n' });
}

for (const page of ['README.md', 'README.zh.md']) {
  test(`${page} connects Claude Code, delegates and reviews`, async () => {
    const reader = new Reader(page);
    await getACheckedChange(reader);
    writeFiles(reader.cwd, { 'steps.jsonl': blocks(page, 'jsonl')[0] });
    assert.match(await reader.type('plan'), /^times unchanged/m);
    await reader.type('setup claude');
    assert.match(readFileSync(join(host.dir('user'), '.claude.json'), 'utf8'), /dsh-rpc-mcp\.mjs/);
    assert.deepEqual(reader.commands, []);
  });
}

const whileClosed = (page) => commandsOf(page).slice(-3);

const RECIPES = {
  async 'a first question'(reader) {
    assert.equal(await reader.type('ask', 'say:It parses.'), 'It parses.');
    assert.equal((await reader.latestTask()).directory, reader.cwd);
  },

  'get a checked change': getACheckedChange,

  async 'review a diff'(reader) {
    writeFiles(reader.cwd, { 'parser.py': 'new\n' });
    assert.equal(await reader.type('git diff |', `${write('edit.txt')} say:Two problems`), 'Two problems');
    assert.match(host.requests.at(-1).prompt, /\n\ndiff --git .*\n-old\n\+new/s);
    assert.ok(!existsSync(join(reader.cwd, 'edit.txt')));
    reader.ids = [await reader.latestId()];
  },

  async 'write a commit message'(reader) {
    await reader.type('git add');
    await reader.type('--final', `say:Let me look. ${bash('true')} say:Renew the parser`);
    assert.equal(git(reader.cwd, ['log', '-1', '--format=%B']).trim(), 'Renew the parser');
  },

  async 'find a task'(reader) {
    assert.match(await reader.type('--search'), new RegExp(`^rpc-${reader.ids[0]}.*$`));
    assert.match(await reader.type('history'), /^> \+new$.*^Two problems$/ms);
  },

  async 'continue it'(reader) {
    const [{ sessionId }] = (await host.rpc('dsh.tasks.list', { idPrefix: reader.ids[0] })).items;
    for (const flag of ['--session', '-c']) {
      assert.equal(await reader.type(`ask ${flag}`, `say:after${flag}`), `after${flag}`);
      assert.equal((await reader.latestTask()).sessionId, sessionId);
    }
  },

  async 'correct a task'(reader) {
    const gate = host.model.gate();
    const taskId = await reader.type('--detach', `${gate} ${bash('true')} say:All renamed`);
    reader.ids = [taskId.slice(4, 12)];
    await gate.reached;
    await reader.type('steer', 'say:Tests kept');
    gate.open();
    assert.equal(await reader.type('wait'), 'Tests kept');
  },

  async 'read the usage'(reader) {
    assert.match(await reader.type('usage'), /^\d{4}-\d\d-\d\d +[1-9]/m);
    assert.ok((await reader.type('--by directory')).includes(reader.cwd));
  },

  async 'clean up, which spares the sessions of today'(reader) {
    assert.deepEqual([await reader.type('--dry-run'), await reader.type('clean')], ['', '']);
  },

  async 'edit in parallel'(reader) {
    const start = async (file) => (await reader.type('--isolate', `${write(file)} say:${file}`)).slice(4, 12);
    const files = readFiles(reader.cwd);
    reader.ids = [await start('kept.txt'), await start('dropped.txt')];
    assert.deepEqual((await reader.type('tasks wait')).split('\n').sort(), ['dropped.txt', 'kept.txt']);
    assert.deepEqual((await reader.type('tasks diff')).match(/^\+\+\+ .*/gm), ['+++ b/kept.txt']);
    await reader.type('tasks apply');
    await reader.type('tasks discard');
    assert.deepEqual(readFiles(reader.cwd), { ...files, 'kept.txt': 'x' });
  },

  async 'get one change from many steps'(reader) {
    assert.match(await reader.type('plan -'), /^1 unchanged/m);
  },

  async 'review many files'(reader) {
    await reader.type('batch');
    const reviews = readFileSync(join(reader.cwd, 'reviews.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
    assert.deepEqual(reviews.map(({ id, finalText }) => `${id} ${finalText}`).sort(), ['parser.py {}', '日志.py {}']);
  },
};

for (const [index, page] of GUIDES.entries()) {
  test(`the recipes of ${page} work`, async (t) => {
    // Both guides give their batch one name, and a name is good for one batch.
    const commands = commandsOf(page).map((command) => command.replace('review-1', `review-${index + 1}`));
    const reader = new Reader(page, commands);
    for (const [name, recipe] of Object.entries(RECIPES)) await t.test(name, () => recipe(reader));
    assert.deepEqual(reader.commands, whileClosed(page));
  });
}

test('the shell examples of the reference run', async () => {
  const cwd = makeRepository(FILES);
  const printed = {
    api: /"status":"completed"/,
    cli: /^\{\}$/m,
    tasks: /^rpc-\S+ +completed .*Summarise/m,
    unattended: /^\{\}$/m,
    'many-tasks': /^\{"id":"docs".*"status":"completed"/m,
    plans: /^docs \(after sizes, times\).*^docs unchanged/ms,
    checkouts: /^discarded/m,
    checks: /^\{\}$/m,
    mcp: /^registered "dsh"/m,
    security: /^registered "dsh"/m,
    troubleshooting: /^ok /m,
  };
  for (const [name, expected] of Object.entries(printed)) {
    const { code, stdout, stderr } = await shell(blocks(`docs/${name}.md`, 'sh').join(''), cwd);
    assert.equal(code, 0, `${name}: ${stdout}${stderr}`);
    assert.match(stdout, expected, name);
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

test("the guides' last recipe works while DSH is closed", async (t) => {
  await host.stop();
  t.after(() => killBackgroundHosts(host));
  // Side by side, so that one boot serves both.
  const readers = GUIDES.map((page) => new Reader(page, whileClosed(page)));
  for (const reader of readers) assert.match(await reader.type('tasks list'), /^rpc-\S+ +completed /m);
  for (const reader of readers) assert.equal(await reader.type('--start', 'say:Summarised'), 'Summarised');
  assert.match(await readers[0].type('stop'), /^stopped/);
  await until(() => backgroundHosts(host).length === 0);
  assert.match(await readers[1].type('stop'), /^no DSH is running/);
});

const manual = readdirSync(join(root, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const withoutBlocks = (page) => read(page).replaceAll(/```.*?```/gs, '');
const anchorsOf = (page) =>
  [...withoutBlocks(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to a heading if it names one', () => {
  const broken = ['README.md', 'README.zh.md', 'CHANGELOG.md', 'SECURITY.md', ...manual].flatMap((page) => {
    const prose = withoutBlocks(page).replaceAll(/`[^`\n]+`/g, '');
    const isBroken = ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
    };
    const links = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)];
    return links.filter(isBroken).map(([link]) => `${page}: ${link.slice(1)}`);
  });
  assert.deepEqual(broken, []);
});

test('the reference names every method and every command', async () => {
  const { methods } = JSON.parse(read('docs/openrpc.json'));
  const commands = (await host.cli(['--help'])).stdout.match(/(?<=^ {2})[a-z]+(?= {2})/gm);
  const missing = (page, names) => names.filter((name) => !new RegExp(`\`${name}[\` ]`).test(read(page)));
  const names = methods.map(({ name }) => name);
  assert.deepEqual([...missing('docs/api.md', names), ...missing('docs/cli.md', commands)], []);
});
