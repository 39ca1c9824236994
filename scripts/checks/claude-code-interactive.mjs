// Runs the real Claude Code in a terminal, under tmux, and shows that waiting is free and that approvals reach the person.
// Both models are scripted, on loopback. The first argument is the long task's length in seconds.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { untilGone } from '../../__test__/support/background.mjs';
import { escalate, TestHost, until } from '../../__test__/support/host.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';
import { claude, environment, installClaude, setUp, startModel } from './clients/claude.mjs';

const seconds = Number(process.argv[2] ?? 180);

/** The model asks once, and then only listens. `act` plays the person. */
async function converse(host, prompt, act) {
  const heard = [];
  async function* script() {
    for (let calls = [['dsh_ask', { prompt, title: 'Deploy' }]]; ; calls = []) {
      const shown = yield calls;
      heard.push([...shown, shown.said].join('\n'));
    }
  }
  const model = await startModel(script());
  const [env, cwd] = [environment(host, model), host.dir()];
  await setUp(host, env, ['--write']);
  const file = join(env.HOME, '.claude.json');
  const firstRun = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY] },
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...firstRun }));
  const tmux = (...args) => execFileSync('tmux', ['-S', join(env.HOME, 'tmux'), ...args], { encoding: 'utf8' });
  const variables = Object.entries({ ...env, TERM: 'xterm', LANG: 'C.UTF-8' }).map((pair) => pair.join('='));
  const chat = [claude, '--permission-mode', 'default', '--allowedTools', 'mcp__dsh'];
  tmux('new-session', '-d', '-x', '140', '-y', '50', '-c', cwd, 'env', '-i', ...variables, ...chat);
  const screen = () => tmux('capture-pane', '-p');
  const sees = (pattern) => until(() => pattern.test(screen()), 60_000);
  const press = async (...keys) => {
    for (const key of keys) {
      // It takes keys that arrive together for a paste.
      await delay(500);
      tmux('send-keys', key);
    }
  };
  try {
    await sees(/❯/);
    await delay(3000);
    await press('Delegate to DSH.', 'Enter');
    await act({ heard, sees, press, screen });
  } finally {
    console.log(screen().replace(/\n{3,}/g, '\n'));
    const pid = Number(tmux('display-message', '-p', '#{pane_pid}'));
    tmux('kill-server');
    // It writes to its home as it exits, and that folder is about to be removed.
    await untilGone(pid);
    model.close();
  }
}

const hears = (heard, text) => until(() => heard.some((it) => it.includes(text)));

async function waitingIsFree(host) {
  const gate = host.model.gate();
  await converse(host, `${gate} say:Finished at last.`, async ({ heard }) => {
    await until(() => host.executions('Finished at last.'));
    await delay(seconds * 1000);
    // It may be told once that the call has gone into the background.
    const whileWaiting = heard.length;
    assert.ok(whileWaiting <= 1, heard.join('\n'));
    gate.open();
    await hears(heard, 'Finished at last.');
    console.log(`In ${seconds} s the model made no call and got ${whileWaiting} message(s). The end woke it.`);
  });
}

const asking = `${escalate('echo deploying')} say:Deployed.`;

const personIsSentToTheWindow = (host) =>
  converse(host, asking, async ({ sees, press, screen, heard }) => {
    await sees(/waits for you in DSH's window/);
    console.log(screen());
    await press('Left', 'Enter');
    const [{ taskId }] = (await host.rpc('dsh.approvals.pending')).pending;
    await host.rpc('dsh.tasks.cancel', { taskId });
    await until(() => heard.some((it) => /cancel/i.test(it)));
  });

const personDecides = (host) =>
  converse(host, asking, async ({ sees, press, screen, heard }) => {
    await sees(/echo deploying.*Decision/s);
    console.log(screen());
    await press('Right', 'Down', 'Space', 'Enter', 'Enter');
    await hears(heard, 'Deployed.');
    assert.equal((await host.rpc('dsh.tasks.get', (await host.rpc('dsh.tasks.list')).items[0])).refusals, undefined);
  });

installHost();
installClaude();
installSystemPrograms({ tmux: 'tmux' });
stage('debug');
for (const [mode, checks] of [
  ['off', [waitingIsFree, personIsSentToTheWindow]],
  ['delegate', [personDecides]],
]) {
  const host = new TestHost({ config: { approvals: { mode } } });
  try {
    await host.open();
    for (const check of checks) await check(host);
  } finally {
    await host.dispose();
  }
}
console.log('Interactive Claude Code went through every step.');
