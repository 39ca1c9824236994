// Two hosts on one home.

import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { collect, failure, getTask, startHeld, untilRuns, waitTask } from '../support/helpers.mjs';
import { bash, launch, TestHost, until } from '../support/host.mjs';

const first = new TestHost();
const second = new TestHost({ sharing: first, profile: 'second', plugins: [] });
before(async () => {
  await first.install();
  const profiles = join(first.home, 'profiles');
  cpSync(join(profiles, 'web'), join(profiles, 'second'), { recursive: true });
  await first.start();
  await second.open();
});
after(() => second.dispose().then(() => first.dispose()));

/** The pid that the CLI reaches, and the one that the JS client does. */
async function reached(env) {
  const client = join(first.packageDir, 'lib', 'client.mjs');
  const script = `import(process.argv[1]).then((it) => it.rpcCall('ping')).then((it) => console.log(JSON.stringify(it)))`;
  const viaClient = launch(process.execPath, ['-e', script, client], { env: { ...first.env, ...env } }).done;
  return (await Promise.all([first.cli(['ping', '--json'], { env }), viaClient])).map(
    ({ stdout }) => JSON.parse(stdout).pid,
  );
}

test('clients list the live hosts, take the latest, or choose by profile', async () => {
  const listed = JSON.parse((await first.cli(['instances', '--json'])).stdout);
  assert.deepEqual(Object.fromEntries(listed.map(({ profile, pid }) => [profile, pid])), {
    web: first.pid,
    second: second.pid,
  });
  assert.deepEqual(await reached(), [second.pid, second.pid]);
  assert.deepEqual(await reached({ DSH_RPC_PROFILE: 'web' }), [first.pid, first.pid]);
  assert.equal((await first.cli(['ping', '--profile', 'nope'])).code, 1);
});

test("each reads, waits for and replays the other's task, and cannot stop it", async () => {
  const { taskId, sessionId, gate } = await startHeld(first, 'say:shared-key', { idempotencyKey: 'shared' });
  assert.equal((await second.ask('say:side-by-side')).text, 'side-by-side');
  assert.equal((await getTask(second, taskId)).status, 'running');
  const refusal = await failure(second.rpc('dsh.tasks.cancel', { taskId }));
  assert.deepEqual([refusal.code, refusal.data], [-32004, { kind: 'task/other-instance', taskId, sessionId }]);
  assert.equal((await collect(second.stream({ taskId }))).at(-1).error.kind, 'task/other-instance');

  await first.setEnabled(false);
  assert.equal((await getTask(second, taskId)).status, 'running', 'a switched-off plugin is not a dead host');
  await first.toggle();

  const waits = [waitTask(second, taskId), second.ask(`${gate} say:shared-key`, { idempotencyKey: 'shared' })];
  await untilRuns(second, 2);
  gate.open();
  for (const result of await Promise.all(waits)) assert.deepEqual([result.taskId, result.text], [taskId, 'shared-key']);
  assert.equal(first.executions('shared-key'), 1);
});

test("an app's cancel reaches the host that runs the task", async () => {
  const { port, pid, token } = JSON.parse(readFileSync(join(first.state, 'bridge.json'), 'utf8'));
  const [published, other] = pid === first.pid ? [first, second] : [second, first];
  const post = async (port, token, path, body) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    return fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  };
  const [id, gate] = [crypto.randomUUID(), published.model.gate()];
  await post(port, token, '/tasks', { id, text: `${gate} say:x`, cwd: first.dir() });
  await gate.reached;
  await other.restart();
  const later = JSON.parse(readFileSync(join(first.state, 'bridge.json'), 'utf8'));
  assert.equal(later.pid, other.pid);
  assert.equal((await post(later.port, later.token, `/tasks/${id}/cancel`)).status, 202);
  assert.equal((await waitTask(published, id)).status, 'aborted');
});

test("restarting one leaves the other's task alone, and a dead host's task is recovered by its reader", async () => {
  const surviving = await startHeld(first, 'say:undisturbed');
  await second.restart('SIGKILL');
  const cut = await startHeld(second, 'say:cut');
  const waiting = waitTask(first, cut.taskId);
  await untilRuns(first, 1);
  await second.stop('SIGKILL');
  assert.equal((await waiting).status, 'interrupted');
  assert.deepEqual(await reached(), [first.pid, first.pid], 'endpoint.json names the dead one');
  surviving.gate.open();
  assert.equal((await waitTask(first, surviving.taskId)).text, 'undisturbed');
});

test('an ask does not set off the prompt that a dead host left queued in its session', async () => {
  await second.start();
  const cut = second.model.gate();
  const { sessionId, gate } = await startHeld(second, `${bash('true')} ${cut} say:cut`);
  await second.ask('say:left-behind', { sessionId, wait: false });
  // The host flushes its log before its next model call.
  gate.open();
  await cut.reached;
  await second.stop('SIGKILL');
  const { text, turn } = await first.ask('say:ours', { sessionId });
  assert.deepEqual([text, turn, first.executions('left-behind')], ['ours', 2, 0]);
});

test('a client goes to the host that holds the session', async () => {
  const { sessionId } = await first.ask('say:first', { project: 'held-by-first' });
  await second.start();
  const cli = await first.cli(['ask', '--json', '--project', 'held-by-first', 'say:found']);
  assert.deepEqual([JSON.parse(cli.stdout).text, JSON.parse(cli.stdout).sessionId], ['found', sessionId]);
  const script = `const { rpcCall, rpcStream } = await import(process.argv[1]);
    const params = { text: 'say:found', project: 'held-by-first' };
    console.log((await rpcCall('ask', params)).text);
    for await (const line of rpcStream(params)) if (line.type !== 'progress') console.log(line.text);`;
  const args = ['--input-type=module', '-e', script, join(first.packageDir, 'lib', 'client.mjs')];
  assert.equal((await launch(process.execPath, args, { env: first.env }).done).stdout, 'found\nfound\n');
  const { taskId } = await startHeld(first, 'say:never');
  assert.equal((await first.cli(['tasks', 'cancel', taskId])).stdout, `${taskId}  aborted\n`);
});

test('bridge.json is published again when the host that it named has gone', async () => {
  const named = () => JSON.parse(readFileSync(join(first.state, 'bridge.json'), 'utf8')).pid;
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    await second.restart();
    assert.equal(named(), second.pid);
    await second.stop(signal);
    await until(() => named() === first.pid, 20_000);
  }
});
