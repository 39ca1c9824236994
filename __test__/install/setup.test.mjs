// `dsh-rpc setup`, in temporary homes. None of the clients' own commands is there; scripts/checks runs the real ones.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { stageDir } from '../../scripts/build/stage.mjs';
import { launch } from '../support/host.mjs';
import { connect, LAUNCHER, texts, transports } from '../support/mcp.mjs';

const FILES = {
  claude: '.claude.json',
  codex: '.codex/config.toml',
  cursor: '.cursor/mcp.json',
  opencode: '.config/opencode/opencode.json',
  generic: 'none',
};
const LONG_WAIT = [LAUNCHER, '--wait-ms', '600000', '--start'];
const OLD_URL = 'http://127.0.0.1:3821/dsh-rpc/mcp';
const ENCODINGS = {
  'UTF-8 with a byte-order mark': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'UTF-16': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
};

/** A home for one client. */
function homeFor(t, client, { contents } = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "dsh-rpc it's 家 ")));
  t.after(() => fs.rmSync(dir, { recursive: true }));
  const [file, dshHome] = [FILES[client], 'dsh home'].map((name) => join(dir, name));
  fs.mkdirSync(dirname(file), { recursive: true });
  if (contents !== undefined) fs.writeFileSync(file, contents);
  const run = (program, args, env) =>
    launch(program, args, { env: { HOME: dir, PATH: dir, DSH_HOME: dshHome, ...env } }).done;
  const setup = (args = [], env = {}) =>
    run(process.execPath, [join(stageDir('debug'), 'bin', 'dsh-rpc.mjs'), 'setup', client, ...args], env);
  const text = () => fs.readFileSync(file, 'utf8');
  async function write(env, ...flags) {
    const { code, stderr } = await setup(['--write', ...flags], env);
    assert.equal(code, 0, stderr);
  }
  return { dir, file, dshHome, run, setup, write, text };
}

/** Every file and folder of a home but DSH's own, with its bytes. */
const everything = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .filter((name) => !name.startsWith('dsh home'))
    .sort()
    .map((name) => [name, fs.statSync(join(dir, name)).isFile() && fs.readFileSync(join(dir, name), 'latin1')]);

describe('setup claude', () => {
  const entryOf = (home) => JSON.parse(home.text()).mcpServers.dsh;

  test('prints a command that sh takes, with the entry that --write adds', async (t) => {
    const home = homeFor(t, 'claude');
    const { stdout } = await home.setup();
    const given = await home.run('/bin/sh', ['-c', `claude() { printf '%s\\n' "$@"; }; ${stdout}`]);
    assert.deepEqual(given.stdout.trimEnd().split('\n'), [
      ...['mcp', 'add', '--scope', 'user', 'dsh', '--env', `DSH_HOME=${home.dshHome}`],
      ...['--', process.execPath, ...LONG_WAIT],
    ]);
    await home.write();
    assert.deepEqual(entryOf(home), { command: process.execPath, args: LONG_WAIT, env: { DSH_HOME: home.dshHome } });
  });

  test("replaces its entry, keeps the user's variables, and drops a token and the default DSH_HOME", async (t) => {
    const env = { DSH_HOME: '/old', DSH_RPC_TOKEN: 'secret', MINE: 'kept' };
    const home = homeFor(t, 'claude', { contents: JSON.stringify({ mcpServers: { dsh: { env } } }) });
    await home.write({ DSH_HOME: join(home.dir, '.dsh') });
    assert.deepEqual(entryOf(home).env, { MINE: 'kept' });
  });

  test('keeps half an emoji, which Claude Code writes when it cuts a prompt short', async (t) => {
    const home = homeFor(t, 'claude', { contents: JSON.stringify({ lastPrompt: '🐳'.slice(0, 1) }, null, 2) });
    await home.write();
    assert.deepEqual([JSON.parse(home.text()).lastPrompt, entryOf(home).args], ['🐳'.slice(0, 1), LONG_WAIT]);
  });

  test("heeds Claude Code's lock, unless a crash left it", async (t) => {
    const home = homeFor(t, 'claude', { contents: '{}' });
    const lock = `${home.file}.lock`;
    fs.mkdirSync(lock);
    const { code, stderr } = await home.setup(['--write']);
    assert.deepEqual([code, home.text(), fs.existsSync(lock)], [1, '{}', true]);
    assert.match(stderr, /Claude Code keeps it locked/);
    fs.utimesSync(lock, 0, 0);
    await home.write();
    assert.deepEqual([entryOf(home).args, fs.existsSync(lock)], [LONG_WAIT, false]);
  });
});

describe('setup --allow', () => {
  function claudeWith(t, settings) {
    const home = homeFor(t, 'claude', { contents: '{}' });
    const file = join(home.dir, '.claude', 'settings.json');
    fs.mkdirSync(dirname(file));
    if (settings !== undefined) fs.writeFileSync(file, settings);
    return { ...home, settingsFile: file, settings: () => JSON.parse(fs.readFileSync(file, 'utf8')) };
  }

  test("adds Claude Code's rule once, and --remove takes away only a rule that it added", async (t) => {
    const forms = [
      undefined,
      '{}',
      '{"permissions":{"deny":["Bash(rm *)"]}}',
      '{\n  "permissions": {\n    "allow": []\n  }\n}\n',
      '{\r\n  "permissions": { "allow": ["Read", "mcp__dsh__dsh_diff"] }\r\n}',
      '{ "permissions": { "allow": ["mcp__dsh"] } }',
    ];
    for (const form of forms) {
      const home = claudeWith(t, form);
      const before = everything(home.dir);
      for (const _ of ['first', 'again']) await home.write({}, '--allow');
      const theirs = JSON.parse(form ?? '{}').permissions?.allow ?? [];
      assert.deepEqual(home.settings().permissions.allow, [...new Set([...theirs, 'mcp__dsh'])]);
      await home.setup(['--remove']);
      assert.deepEqual(everything(home.dir), before, form);
    }
  });

  test('keeps what Claude Code has added to its files meanwhile', async (t) => {
    const home = claudeWith(t, '{"model":"x"}');
    await home.write({}, '--allow');
    const settings = home.settings();
    settings.permissions.allow.push('Read');
    fs.writeFileSync(home.settingsFile, JSON.stringify(settings, null, 2));
    fs.writeFileSync(home.file, JSON.stringify({ ...JSON.parse(home.text()), numStartups: 1 }, null, 2));
    await home.setup(['--remove']);
    assert.deepEqual(home.settings(), { model: 'x', permissions: { allow: ['Read'] } });
    assert.deepEqual(JSON.parse(home.text()), { numStartups: 1 });
  });

  test('changes nothing if the settings cannot be parsed, and needs them only with the flag', async (t) => {
    const home = claudeWith(t, '{"permissions": {"allow": "all"}}');
    const before = everything(home.dir);
    const { code, stderr } = await home.setup(['--write', '--allow']);
    assert.deepEqual([code, everything(home.dir)], [1, before]);
    assert.match(stderr, /settings\.json: it was left untouched.*`allow` is not a list/);
    await home.write();
  });

  test("sets Codex's approval mode, and is refused for a client that has none", async (t) => {
    const home = homeFor(t, 'codex');
    await home.write();
    assert.doesNotMatch(home.text(), /approval/);
    await home.write({}, '--allow');
    assert.match(home.text(), /^default_tools_approval_mode = "approve"$/m);
    const { code, stderr } = await homeFor(t, 'cursor').setup(['--write', '--allow']);
    assert.deepEqual([code, /--allow is for claude and codex/.test(stderr)], [2, true]);
  });
});

describe('setup codex', () => {
  const theirs = '# mine\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "other"\n';

  test('adds what it prints, with a time limit above the wait, and keeps the rest', async (t) => {
    const home = homeFor(t, 'codex', { contents: theirs });
    const { stdout } = await home.setup();
    assert.equal(home.text(), theirs);
    const entry = `[mcp_servers.dsh]\ncommand = "${process.execPath}"\nargs = ["${LONG_WAIT.join('", "')}"]`;
    assert.equal(stdout, `${entry}\ntool_timeout_sec = 660\n\n[mcp_servers.dsh.env]\nDSH_HOME = "${home.dshHome}"\n`);
    await home.write();
    await home.write();
    assert.equal(home.text(), `${theirs}\n${stdout}`);
  });

  test('needs no file, and follows CODEX_HOME', async (t) => {
    const home = homeFor(t, 'codex');
    await home.write({ CODEX_HOME: join(home.dir, 'elsewhere') });
    assert.equal(fs.readFileSync(join(home.dir, 'elsewhere', 'config.toml'), 'utf8'), (await home.setup()).stdout);
  });

  test("keeps the user's additions to its entry, and drops an old address", async (t) => {
    const own = 'default_tools_approval_mode = "approve"\ntool_timeout_sec = 3600.0\n';
    const contents = `[mcp_servers.dsh]\nurl = "${OLD_URL}"\n${own}env = { DSH_HOME = "old", MINE = "kept" }\n`;
    const home = homeFor(t, 'codex', { contents });
    await home.write({ DSH_HOME: '' });
    assert.ok(home.text().includes(own) && home.text().includes('MINE = "kept"') && home.text().includes(LAUNCHER));
    assert.doesNotMatch(home.text(), /"old"|url/);
  });
});

test('setup opencode adds a local server, and keeps the rest', async (t) => {
  const home = homeFor(t, 'opencode', {
    contents: `{"theme": "x", "mcp": {"dsh": {"type": "remote", "url": "${OLD_URL}"}}}`,
  });
  await home.write();
  const dsh = {
    type: 'local',
    command: [process.execPath, LAUNCHER, '--start'],
    environment: { DSH_HOME: home.dshHome },
  };
  assert.deepEqual(JSON.parse(home.text()), { theme: 'x', mcp: { dsh } });
});

for (const name of ['opencode.json', 'opencode.jsonc']) {
  test(`setup opencode keeps the comments, commas and layout of ${name}`, async (t) => {
    const home = homeFor(t, 'opencode');
    const file = join(dirname(home.file), name);
    const start =
      '// 我的设置\n{\n\t"theme":   "x", /* why */\n\t"mcp": {\n\t\t"other": { "type": "remote" }, // theirs\n';
    fs.writeFileSync(file, `${start}\t},\n}\n`);
    await home.write();
    const once = fs.readFileSync(file, 'utf8');
    assert.ok(once.startsWith(`${start}\t\t"dsh": {`) && once.endsWith('\t},\n}\n'), once);
    await home.write();
    assert.deepEqual([fs.readFileSync(file, 'utf8'), fs.readdirSync(dirname(file))], [once, [name]]);
  });
}

test('setup names Node by the entry of PATH that leads to it, which outlasts an upgrade', async (t) => {
  const home = homeFor(t, 'generic');
  fs.symlinkSync(process.execPath, join(home.dir, 'node'));
  assert.equal(JSON.parse((await home.setup()).stdout).mcpServers.dsh.command, join(home.dir, 'node'));
  assert.match((await homeFor(t, 'claude').setup()).stderr, /--allowedTools mcp__dsh/);
});

test("setup keeps a desktop app's runtime in Node mode, and --no-start leaves --start out", async (t) => {
  const { stdout } = await homeFor(t, 'generic').setup(['--no-start'], { ELECTRON_RUN_AS_NODE: '1' });
  const { args, env } = JSON.parse(stdout).mcpServers.dsh;
  assert.deepEqual([args, env.ELECTRON_RUN_AS_NODE], [[LAUNCHER], '1']);
  const withNode = { ELECTRON_RUN_AS_NODE: '1', PATH: dirname(process.execPath) };
  assert.doesNotMatch((await homeFor(t, 'generic').setup([], withNode)).stdout, /ELECTRON/);
});

describe('setup cursor', () => {
  test('prints an entry that starts the server', async (t) => {
    const home = homeFor(t, 'cursor');
    const { dsh } = JSON.parse((await home.setup(['--profile', 'work'])).stdout).mcpServers;
    const env = { DSH_HOME: home.dshHome, DSH_RPC_PROFILE: 'work' };
    assert.deepEqual(dsh, { command: process.execPath, args: [LAUNCHER, '--start'], env });
    assert.ok(!fs.existsSync(home.file));
    const mcp = await connect(transports.stdio({}, { launcher: dsh.args[0], env: dsh.env }));
    t.after(() => mcp.close());
    assert.match(texts(await mcp.call('dsh_status'))[0], /profile "work"/);
  });

  test('keeps everything else, in order, and can be repeated', async (t) => {
    const dsh = { url: OLD_URL, env: { MINE: 'kept', DSH_HOME: 'old' } };
    const theirs = { z: 1, mcpServers: { other: { command: '其他' }, dsh }, a: [null] };
    const home = homeFor(t, 'cursor', { contents: JSON.stringify(theirs) });
    theirs.mcpServers.dsh = { env: { MINE: 'kept' }, command: process.execPath, args: [LAUNCHER, '--start'] };
    for (const _ of ['first', 'again']) {
      await home.write({ DSH_HOME: '' });
      assert.equal(JSON.stringify(JSON.parse(home.text())), JSON.stringify(theirs));
    }
  });

  test('writes through a link, and keeps the mode', async (t) => {
    const home = homeFor(t, 'cursor');
    const target = join(home.dir, 'dotfile');
    fs.writeFileSync(target, '');
    fs.chmodSync(target, 0o640);
    fs.symlinkSync(target, home.file);
    await home.write();
    assert.equal(fs.readFileSync(target, 'utf8'), (await home.setup()).stdout);
    assert.equal(fs.statSync(target).mode & 0o777, 0o640);
  });
});

for (const [client, clean, broken] of [
  ['claude', '{\n"name": "项目"\n}\n', ['{"a":', '[]', '{} // a comment']],
  ['codex', '# 项目\nmodel = "x"\n', ['[unclosed', 'mcp_servers = 3']],
  ['cursor', '{\n"name": "项目"\n}\n', ['{"a": 1 "b"', '{"mcpServers": []}']],
]) {
  describe(`${client}'s file`, () => {
    test('is left untouched when it cannot be parsed', async (t) => {
      for (const contents of [...broken, [0xc4, 0xe3]].map((it) => Buffer.from(it))) {
        const home = homeFor(t, client, { contents });
        const { code, stderr } = await home.setup(['--write']);
        assert.equal(code, 1);
        assert.ok(stderr.includes(home.file) && stderr.includes('left untouched'), stderr);
        assert.deepEqual(fs.readFileSync(home.file), contents);
      }
    });

    for (const [name, encode] of Object.entries(ENCODINGS)) {
      test(`in ${name} and CRLF ends up as a clean one does, and comes back as it was`, async (t) => {
        const homes = [clean, encode(clean)].map((contents) => homeFor(t, client, { contents }));
        for (const home of homes) await home.write({ DSH_HOME: '' });
        assert.equal(homes[1].text().replaceAll('\r', ''), homes[0].text());
        await homes[1].setup(['--remove'], { DSH_HOME: '' });
        assert.deepEqual(fs.readFileSync(homes[1].file), encode(clean));
      });
    }
  });
}

test("another program's entry named dsh is neither replaced nor removed", async (t) => {
  const entry = '{"dsh": {"command": "npx", "args": ["other-bridge"], "env": {"NOTE": "dsh-rpc"}}}';
  for (const [client, contents] of Object.entries({
    claude: `{"mcpServers": ${entry}}`,
    codex: '[mcp_servers.dsh]\ncommand = "other-bridge"\n',
    cursor: '{"mcpServers": {"dsh": {"url": "http://127.0.0.1:9/mcp"}}}',
    opencode: `{"mcp": ${entry}}`,
  })) {
    const home = homeFor(t, client, { contents });
    const [written, removed] = [await home.setup(['--write']), await home.setup(['--remove'])];
    assert.deepEqual([written.code, removed.code, home.text()], [1, 0, contents], client);
    assert.match(written.stderr, /"dsh" entry names a program other than dsh-rpc\. Rename/);
  }
});

test('only --write replaces the token that an entry reads', async (t) => {
  const home = homeFor(t, 'codex');
  const [first, second] = ['a', 'b'].map((letter) => ({ DSH_RPC_TOKEN: letter.repeat(20) }));
  const kept = () => fs.readFileSync(join(home.dshHome, 'dsh-rpc', 'token-for-codex'), 'utf8');
  await home.write(first);
  assert.match((await home.setup([], second)).stderr, /holds another/);
  assert.equal(kept(), first.DSH_RPC_TOKEN);
  await home.write(second);
  assert.equal(kept(), second.DSH_RPC_TOKEN);
});

describe('setup --remove', () => {
  const TOML = '# 我的设置\nmodel = "x" # mine\n\n[mcp_servers.other]\n# keep\ncommand = "other"\n\n# the end\n';
  const JSONC = '{\n  // 我的设置\n  "SERVERS": {\n    "other": { "command": "other" } // keep\n  }\n}\n';
  const json = (key) => [
    JSONC.replace('SERVERS', key),
    `{\n  "${key}": {}\n}\n`,
    '{\n  // mine\n  "theme": "dark"\n}\n',
  ];
  const FORMS = {
    claude: ['{"a":1,"mcpServers":{"other":{}}}', '{\n  "a": 1\n}'],
    codex: [TOML, 'model = "x"', ''],
    cursor: json('mcpServers'),
    opencode: json('mcp'),
  };

  for (const [client, forms] of Object.entries(FORMS)) {
    test(`leaves the files of ${client} as they were`, async (t) => {
      for (const contents of [undefined, ...forms, forms[0].replaceAll('\n', '\r\n')]) {
        const home = homeFor(t, client, { contents });
        if (contents === undefined && client !== 'claude') fs.rmdirSync(dirname(home.file));
        const before = everything(home.dir);
        await home.write();
        await home.write();
        assert.notDeepEqual(everything(home.dir), before);
        assert.equal((await home.setup(['--remove'])).code, 0);
        assert.deepEqual(everything(home.dir), before);
        assert.match((await home.setup(['--remove'])).stdout, /has no "dsh" of this plugin's to remove/);
      }
    });
  }

  test('an older skill is updated, and one that the user has edited is never touched', async (t) => {
    const home = homeFor(t, 'codex');
    const file = join(home.dir, '.agents/skills/dsh-delegate/SKILL.md');
    await home.write();
    const current = fs.readFileSync(file, 'utf8');
    const digest = createHash('sha256').update('older').digest('hex').slice(0, 16);
    const seal = current
      .trimEnd()
      .split('\n')
      .at(-1)
      .replace(/\w{16} -->/, `${digest} -->`);
    fs.writeFileSync(file, `\ufeffolder\r\n\r\n${seal}\r\n`);
    await home.write();
    assert.equal(fs.readFileSync(file, 'utf8'), current);
    for (const edited of [current.replace('Delegating', 'My way of delegating'), `${current}Mine.\n`]) {
      fs.writeFileSync(file, edited);
      for (const flag of ['--write', '--remove']) assert.match((await home.setup([flag])).stdout, /you have edited/);
      assert.equal(fs.readFileSync(file, 'utf8'), edited);
    }
  });
});
