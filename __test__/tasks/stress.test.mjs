import assert from 'node:assert/strict';
import { test } from 'node:test';
import { activeRuns, range, seededRandom, waitTask } from '../support/helpers.mjs';
import { until, useHost } from '../support/host.mjs';

const host = useHost();

/** Sends a call again, as a careful caller would, for as long as the plugin is being toggled. */
async function persistUntil(signal, call) {
  const outcome = await until(
    () =>
      call().then(
        (result) => ({ result }),
        (error) => (signal.aborted || (typeof error.code === 'number' && error.code !== -32006)) && { error },
      ),
    300_000,
  );
  if (outcome.error) throw outcome.error;
  return outcome.result;
}

test('50 sessions with cancels, steers, disconnects and toggles: every answer goes to its own caller', async (t) => {
  const random = seededRandom(11);
  // The signal ends the other callers' retries once one of them has failed the test.
  const persist = (call) => persistUntil(t.signal, call);
  const sessions = await Promise.all(range(50).map(() => host.session()));
  const done = { plain: 0, cancel: 0, steer: 0, disconnect: 0 };

  async function round(sessionId, label, kind) {
    const gate = host.model.gate();
    const params = { sessionId, idempotencyKey: label, queue: true };
    const ask = (extra, options) => persist(() => host.ask(`${gate} say:${label}`, { ...params, ...extra }, options));
    const leave = new AbortController();
    const leaving =
      kind === 'disconnect' && host.ask(`${gate} say:${label}`, params, { signal: leave.signal }).catch(() => {});
    const asking = ask();
    await gate.reached;
    leave.abort();
    await leaving;
    if (kind === 'steer') await host.guiPrompt(sessionId, 'say:steered', 'steer');
    if (kind === 'cancel') {
      const { taskId } = await ask({ wait: false });
      await persist(() => host.rpc('dsh.tasks.cancel', { taskId }));
    } else gate.open();
    const { status, text, sessionId: answeredIn } = await asking;
    const expected = { cancel: ['aborted', ''], steer: ['completed', `${label}\n\nsteered`] }[kind] ?? [
      'completed',
      label,
    ];
    assert.deepEqual([status, text, answeredIn, host.executions(label)], [...expected, sessionId, 1]);
    done[kind] += 1;
  }

  const callers = sessions.map(async (sessionId, index) => {
    const kinds = range(3).map(() => Object.keys(done)[Math.floor(random() * 4)]);
    for (const [step, kind] of kinds.entries()) await round(sessionId, `[${index}.${step}]`, kind);
  });
  const toggles = async () => {
    for (const after of [10, 50, 90, 120]) {
      await until(() => t.signal.aborted || host.requests.length >= after, 300_000);
      t.signal.throwIfAborted();
      await host.toggle();
    }
  };
  await Promise.all([...callers, toggles()]);
  t.diagnostic(JSON.stringify(done));
  assert.ok(Object.values(done).every((count) => count > 10));

  assert.deepEqual(await activeRuns(host), []);
  for (const status of ['running', 'queued', 'unknown'])
    assert.deepEqual((await host.rpc('dsh.tasks.list', { status })).items, []);
  // Without `queue`, a slot that had leaked would refuse these.
  const last = await Promise.all(sessions.map((sessionId) => host.ask('say:free', { sessionId, wait: false })));
  for (const { taskId } of last) assert.equal((await waitTask(host, taskId)).text, 'free');
});
