// Connects the real Claude Code and Codex with one press each in DSH's window, and has each delegate a task.
// All three models are scripted, on loopback. It is not part of `npm test`, because the clients are large downloads.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { before, describe, test } from 'node:test';
import { openPluginEntry, shows, useGui } from '../../__test__/support/browser.mjs';
import { launch } from '../../__test__/support/host.mjs';
import { writeFiles } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms, missingBrowser } from '../build/tools.mjs';
import { claude, environment, installClaude, startModel } from './clients/claude.mjs';
import { binDir, codexDir, installCodex, offlineConfig, startCodexModel } from './clients/codex.mjs';

installHost();
installSystemPrograms(missingBrowser());
installClaude();
installCodex();
stage('debug');

describe('one press', () => {
  // Codex does not work in full from the system's temporary directory.
  const gui = useGui({ homesDir: codexDir });
  const { host, userHome } = gui;
  const read = (name) => readFileSync(join(userHome, name), 'utf8');
  let entry;
  before(async () => {
    entry = await openPluginEntry(await gui.logIn());
  });

  async function press(action, name, outcome) {
    const row = entry.getByRole('listitem', { name, exact: true });
    // Neither client can ask a person when it runs without a terminal.
    if (action === 'Connect') await row.getByRole('checkbox').check();
    await row.getByRole('button', { name: `${action} ${name}`, exact: true }).click();
    await shows(row, outcome);
  }

  async function succeed(program, args, env) {
    const { code, stdout, stderr } = await launch(program, args, { cwd: host.dir(), env, timeout: 120_000 }).done;
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  }

  /** Runs Claude Code, with no flag that allows a tool, until its model's script has ended. */
  async function runClaude(script) {
    const model = await startModel(script);
    try {
      const env = { ...environment(host, model), HOME: userHome, CLAUDE_CONFIG_DIR: undefined };
      await succeed(claude, ['-p', 'Delegate to DSH.', '--permission-mode', 'default'], env);
      assert.ifError(model.failure());
    } finally {
      model.close();
    }
  }

  test('connects Claude Code while it runs, and it delegates once restarted', async () => {
    // Its first run makes its files, and the press comes in the middle of that run.
    // biome-ignore lint/correctness/useYield: this model calls no tool.
    async function* pressing() {
      await press('Connect', 'Claude Code', /restart Claude Code/);
    }
    await runClaude(pressing());
    let shown;
    async function* delegating() {
      [shown] = yield [['dsh_ask', { prompt: 'say:for-Claude-Code' }]];
    }
    await runClaude(delegating());
    assert.equal(JSON.parse(shown).answer, 'for-Claude-Code');

    const { mcpServers: _ours, ...theirs } = JSON.parse(read('.claude.json'));
    await press('Disconnect', 'Claude Code', /Not connected/);
    assert.equal(read('.claude.json'), JSON.stringify(theirs, null, 2));
    assert.deepEqual(
      ['settings.json', 'skills/dsh-delegate'].filter((it) => existsSync(join(userHome, '.claude', it))),
      [],
    );
  });

  test('connects Codex, which then delegates', async (t) => {
    async function* delegating() {
      const [shown] = yield [['dsh_ask', { prompt: 'say:for-Codex', cwd: host.dir() }]];
      return JSON.parse(shown.match(/\{.*\}/s)[0]).answer;
    }
    const model = await startCodexModel(delegating());
    t.after(() => model.close());
    writeFiles(userHome, { '.codex/config.toml': offlineConfig(model.url) });
    await press('Connect', 'Codex', /restart Codex/);
    const env = { HOME: userHome, PATH: [binDir, dirname(process.execPath)].join(delimiter) };
    const printed = await succeed(join(binDir, 'codex'), ['exec', '--skip-git-repo-check', 'Ask DSH.'], env);
    assert.equal(printed.trim(), 'for-Codex');

    await press('Disconnect', 'Codex', /Not connected/);
    assert.equal(read('.codex/config.toml'), offlineConfig(model.url));
    assert.ok(!existsSync(join(userHome, '.agents')));
  });
});
