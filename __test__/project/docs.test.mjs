// The manual's examples, run as they stand. Only the ids in them are replaced, and a prompt may have
// a script for the model added to it. The manual's links and its length are held here too.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { backgroundHosts, killBackgroundHosts } from '../support/background.mjs';
import { bash, launch, until, useHost, write } from '../support/host.mjs';
import { buggyProject, useOperator } from '../support/projects.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost({ model: { fallback: '{}' } });
const read = (page) => readFileSync(join(root, page), 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map((match) => match[1]);
/** A command is one line, or a line with its here-document. */
const commandsOf = (page) => blocks(page, 'sh').flatMap((block) => block.match(/^.*<<'END'\n(?:.*\n)*?END$|^.+$/gm));
const asALine = (text) => new RegExp(`^${text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}$`, 'm');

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
  /** What the last command wrote to stderr. */
  notes = '';

  constructor(page) {
    this.page = page;
    this.commands = commandsOf(page);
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
    this.notes = stderr;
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

for (const page of ['README.md', 'README.zh.md']) {
  test(`${page} applies a checked task, and runs a plan`, async () => {
    const reader = new Reader(page);
    await reader.type('--check', write('fixed.txt', 'tested\n'));
    const { check } = await reader.latestTask();
    assert.deepEqual([check.before, check.verdict], ['failed', 'passed']);
    reader.ids = [await reader.latestId()];
    assert.match(await reader.type('tasks diff'), /^\+tested$/m);
    assert.deepEqual(readFiles(reader.cwd), FILES);
    await reader.type('tasks apply');
    assert.deepEqual(readFiles(reader.cwd), { ...FILES, 'fixed.txt': 'tested\n' });
    assert.match(await reader.type('plan'), /^times unchanged/m);
    assert.deepEqual(reader.commands, []);
  });
}

/** The agent adds the function `name`, in a module of that name, and a test that it gives 6 for `list`. */
function addFunction(name, source, list) {
  const assertion = `require('assert').equal(require('./${name}.js').${name}(${list}), 6);\n`;
  return `${write(`${name}.js`, `exports.${name} = ${source};\n`)} ${write(`${name}.test.js`, assertion)}`;
}

const GUIDES_STEPS = {
  total: addFunction('total', "(list) => list.reduce(require('./sum.js').sum)", '[1, 2, 3]'),
  mean: addFunction('mean', "(list) => require('./total.js').total(list) / list.length", '[4, 8]'),
  docs: write('README.md', 'sum() and total() add.\n'),
};

/** The way from an installed plugin to an applied plan. */
const LESSONS = {
  async 'find the command, and examine the installation'(reader) {
    const script = reader.commands.splice(0, 2).join('\n');
    const { code, stdout, stderr } = await shell(script, reader.cwd, { PATH: host.env.PATH });
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /^ok +token/m);
  },

  async 'connect Claude Code'(reader) {
    await reader.type('setup claude');
    assert.match(readFileSync(join(host.dir('user'), '.claude.json'), 'utf8'), /dsh-rpc-mcp\.mjs/);
  },

  async 'make the project'(reader) {
    reader.cwd = host.dir();
    await reader.type('cd practice');
    reader.cwd = join(reader.cwd, 'practice');
    for (const file of ['package.json', 'sum.js', 'sum.test.js']) await reader.type(`> ${file}`);
  },

  async 'get a checked change'(reader) {
    await reader.type('--check', useOperator('+'));
    const { taskId } = await reader.latestTask();
    // The last line that the guide shows is a terminal's, and has a time and a cost in it.
    const shown = blocks(reader.page, 'text')[1].trim().split('\n').slice(0, -1).join('\n');
    assert.ok(reader.notes.includes(shown.replace('3f2a9c1d', taskId)), reader.notes);
    reader.ids = [await reader.latestId()];
    assert.match(await reader.type('tasks diff'), /^\+.* a \+ b;$/m);
    await reader.type('tasks apply');
    await reader.type('npm test');
  },

  async 'run a plan'(reader) {
    const steps = reader.commands[0].match(/^\{.*/gm).map((line) => JSON.parse(line));
    for (const { id, text } of steps) host.model.when(asALine(text), GUIDES_STEPS[id]);
    assert.deepEqual((await reader.type('plan')).match(/^\w+(?= merged)/gm), ['total', 'mean', 'docs']);
    const [, verdict] = read(reader.page).match(/`(check passed; .*?)`/);
    assert.match(reader.notes, asALine(verdict));
    reader.ids.push(await reader.latestId());
    assert.match(await reader.type('--stat'), /^mean\.test\.js /m);
    await reader.type('tasks apply');
    assert.equal(readFiles(reader.cwd)['README.md'], 'sum() and total() add.\n');
  },
};

const RECIPES = {
  async 'review a diff'(reader) {
    reader.cwd = makeRepository(FILES);
    writeFiles(reader.cwd, { 'parser.py': 'new\n' });
    assert.equal(await reader.type('git diff |', `${write('edit.txt')} say:Two problems`), 'Two problems');
    assert.match(host.requests.at(-1).prompt, /\n\ndiff --git .*\n-old\n\+new/s);
    assert.ok(!existsSync(join(reader.cwd, 'edit.txt')));
    reader.ids = [await reader.latestId()];
  },

  async 'continue it'(reader) {
    const [{ sessionId }] = (await host.rpc('dsh.tasks.list', { idPrefix: reader.ids[0] })).items;
    for (const flag of ['--session', '-c']) {
      assert.equal(await reader.type(`ask ${flag}`, `say:after${flag}`), `after${flag}`);
      assert.equal((await reader.latestTask()).sessionId, sessionId);
    }
  },

  async 'write a commit message'(reader) {
    await reader.type('git add');
    await reader.type('--final', `say:Let me look. ${bash('true')} say:Renew the parser`);
    assert.equal(git(reader.cwd, ['log', '-1', '--format=%B']).trim(), 'Renew the parser');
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

  async 'look back, and clean up, which spares the sessions of today'(reader) {
    const [found] = (await reader.type('--search')).split('\n');
    reader.ids = [found.slice(4, 12)];
    assert.match(await reader.type('history'), /^> \+new$.*^Two problems$/ms);
    assert.ok((await reader.type('--by directory')).includes(reader.cwd));
    assert.equal(await reader.type('clean'), '');
  },
};

for (const page of GUIDES) {
  test(`a reader can follow ${page}`, async (t) => {
    const reader = new Reader(page);
    for (const [name, part] of Object.entries({ ...LESSONS, ...RECIPES })) await t.test(name, () => part(reader));
    assert.deepEqual(reader.commands, []);
  });
}

test('the task that checks.md follows is repaired once, and ends with the line that is shown', async () => {
  const reader = new Reader('docs/checks.md');
  reader.cwd = buggyProject();
  await reader.type('--protect', `${useOperator('*')} say:All tests pass. endturn ${useOperator('+')}`);
  assert.match(reader.notes, asALine(blocks(reader.page, 'text')[0].trim()));
});

test('the task that checkouts.md follows is applied, undone and discarded', async () => {
  const cwd = makeRepository(FILES);
  host.model.when(asALine('Add total(), on top of sum()'), write('fixed.txt'));
  const { code, stdout, stderr } = await shell(blocks('docs/checkouts.md', 'sh')[0], cwd);
  assert.equal(code, 0, stdout + stderr);
  assert.match(stderr, /^applied the changes to 1 file/m);
  assert.match(stdout, /^discarded/m);
  assert.deepEqual(readFiles(cwd), FILES);
});

test('the batches of many-tasks.md give a result for each line', async () => {
  const reader = new Reader('docs/many-tasks.md');
  await reader.type('batch');
  const reviews = readFileSync(join(reader.cwd, 'reviews.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
  assert.deepEqual(reviews.map(({ id, finalText }) => `${id} ${finalText}`).sort(), ['parser.py {}', '日志.py {}']);
  await reader.type('tasks.jsonl');
  assert.match(await reader.type('batch'), /^\{"id":"docs".*"status":"completed"/m);
});

test('the shell examples of the reference run', async () => {
  const cwd = makeRepository(FILES);
  const printed = {
    api: /"status":"completed"/,
    cli: /^\{\}$/m,
    tasks: /^rpc-\S+ +completed .*Summarise/m,
    unattended: /^\{\}$/m,
    plans: /^docs \(after sizes, times\).*^docs unchanged.*^1 unchanged/ms,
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

test('the example of closed.md works while DSH is closed', async (t) => {
  await host.stop();
  t.after(() => killBackgroundHosts(host));
  const reader = new Reader('docs/closed.md');
  assert.match(await reader.type('tasks list'), /^rpc-\S+ +completed /m);
  assert.equal(await reader.type('--start', 'say:Summarised'), 'Summarised');
  assert.match(await reader.type('stop'), /^stopped/);
  await until(() => backgroundHosts(host).length === 0);
  assert.match((await host.cli(['stop'])).stdout, /^no DSH is running/);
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

test('the user manual has fewer than 21,000 words, as wc counts them', () => {
  const isForUsers = (page) => dirname(page) === 'docs' && !page.endsWith('.zh.md');
  const words = ['README.md', ...manual.filter(isForUsers)].flatMap((page) => read(page).match(/\S+/g));
  assert.ok(words.length < 21_000, `it has ${words.length}; look for something that is said twice`);
});
