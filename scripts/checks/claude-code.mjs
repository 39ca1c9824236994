// Has the real Claude Code delegate to the real DSH, and prints what its model is shown each time.
// Both models are scripted, on loopback. It is not part of `npm test`, because Claude Code is a large download.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { doubtfulResults, fanOutOfFive } from '../../__test__/support/fan-out.mjs';
import { escalate, launch, TestHost, write } from '../../__test__/support/host.mjs';
import { everyJob } from '../../__test__/support/jobs/caller.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import { installHost } from '../build/tools.mjs';
import { claude, environment, installClaude, setUp, startModel, VERSION } from './clients/claude.mjs';

async function drive(host, cwd, script, setupFlags = []) {
  const model = await startModel(script);
  const env = environment(host, model);
  const chat = ['-p', 'Delegate to DSH.', '--permission-mode', 'default', '--allowedTools', 'mcp__dsh'];
  try {
    await setUp(host, env, ['--write', ...setupFlags]);
    const { code, stdout, stderr } = await launch(claude, chat, { cwd, env, timeout: 300_000 }).done;
    assert.equal(code, 0, stdout + stderr);
    assert.ifError(model.failure());
    assert.ok((await script.next()).done, 'Claude Code stopped before the end of the script');
    await setUp(host, env, ['--remove']);
    assert.deepEqual(JSON.parse(readFileSync(join(env.HOME, '.claude.json'), 'utf8')).mcpServers ?? {}, {});
    assert.ok(!existsSync(join(env.HOME, 'skills', 'dsh-delegate')));
  } finally {
    model.close();
  }
}

/** One call, and what the model is shown of its result. */
async function* call(name, input) {
  const [shown] = yield [[name, input]];
  return shown.startsWith('{') ? JSON.parse(shown) : shown;
}

/** Each step uses only what the last result showed. */
async function* everyday(host, cwd) {
  const edit = yield* call('dsh_ask', { prompt: `${write('a.txt')} say:Edited.` });
  assert.deepEqual([edit.directory, edit.changes[0].path, existsSync(join(cwd, 'a.txt'))], [cwd, 'a.txt', true]);

  const refused = yield* call('dsh_ask', { prompt: `${write('b.txt')} say:All done.`, permission: 'read-only' });
  assert.match(refused.advice, /may not be done/);

  const asking = yield* call('dsh_ask', { prompt: `${escalate('true')} say:Installed.` });
  yield* call('dsh_respond', { id: asking.pending_items[0].id, decision: 'allow-once' });
  assert.equal((yield* call(asking.next_call.tool, asking.next_call.arguments)).answer, 'Installed.');

  assert.equal((yield* call('dsh_ask', { prompt: 'say:And more.', session_id: edit.session_id, cwd })).turn, 2);

  const gate = host.model.gate();
  const slow = yield* call('dsh_ask', { prompt: `${gate} say:Wrong way.`, timeout_ms: 1000 });
  yield* call('dsh_steer', { task_id: slow.task_id, text: 'say:Right way.' });
  gate.open();
  assert.match((yield* call(slow.next_call.tool, slow.next_call.arguments)).answer, /Right way/);

  assert.match(yield* call('dsh_ask', { prompt: 'fail:401' }), /Check the API key/);
}

/** As a named client that may only read. */
async function* confined() {
  const refusal = yield* call('dsh_ask', { prompt: 'say:Wide.', permission: 'danger-full-access' });
  const [permission] = refusal.match(/read-only/);
  assert.equal((yield* call('dsh_ask', { prompt: 'say:Narrow.', permission })).answer, 'Narrow.');
}

async function* reviewing(host, repo) {
  const { calls, bytes } = yield* fanOutOfFive(repo);
  yield* doubtfulResults();
  yield* everyJob(host);
  console.log(`Five tasks took ${calls} calls, and ${bytes} bytes besides the diffs.`);
}

installHost();
installClaude();
stage('debug');
const host = new TestHost({ config: { approvals: { mode: 'delegate' } } });
try {
  await host.open();
  const project = host.dir('project');
  await drive(host, project, everyday(host, project));
  await host.rpc('dsh.clients.add', { name: 'reader', anyDir: true, permissionPresets: ['read-only'] });
  await drive(host, project, confined(), ['--client', 'reader']);
  const repo = makeRepository();
  await drive(host, repo, reviewing(host, repo));
  console.log(`Claude Code ${VERSION} went through every step.`);
} finally {
  await host.dispose();
}
