// The real host dressed as a later DSH. LATER_DSH can name the changes to try, in place of all of them.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { backgroundHosts, killBackgroundHosts, untilGone } from '../support/background.mjs';
import { openSettings, openTasks, shows, useGui } from '../support/browser.mjs';
import { assertCancelStopsEverything } from '../support/cancelling.mjs';
import { causes, collect, getTask, leftovers, startHeld, untilTurnEnds, waitTask } from '../support/helpers.mjs';
import { bash, escalate, launch, subagent, TestHost, tool, until, useHost, write } from '../support/host.mjs';
import { reminder, sendMessage } from '../support/later.mjs';
import { connect, transports } from '../support/mcp.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const later = process.env.LATER_DSH || 'all';
const STEP_TOKENS = 127;

describe('a later DSH', { concurrency: true }, () => {
  describe('its tasks', { concurrency: true }, () => {
    const host = useHost({ ...withProbe(), later });
    const cancel = (taskId) => host.rpc('dsh.tasks.cancel', { taskId });
    const untilNothingRuns = (taskId) => until(async () => (await getTask(host, taskId)).background === undefined);
    const inNewSession = (prompt, title) => reminder(host, 1, { title, prompt, target: 'new' });
    /** The prompt reaches the model as a JSON string, which would spoil a tool's arguments. */
    const runsInNewSession = (steps) => inNewSession(host.model.alias(steps));

    test('a task that is silent for 30 s completes', async () => {
      const { status, text, lost } = await host.ask(`${reminder(host, 3600)} sleep:30000 say:patient`);
      assert.deepEqual([status, text, lost], ['completed', 'patient', undefined]);
    });

    describe('one at a time', { concurrency: false }, () => {
      test('every door gets its answer', async () => {
        assert.equal((await host.cli(['ask', 'say:cli'])).stdout, 'cli\n');
        assert.match(JSON.stringify((await collect(host.stream({ text: 'say:streamed' }))).at(-1)), /streamed/);
        for (const transport of [transports.stdio(host), transports.http(host)]) {
          const mcp = await connect(transport);
          const { content } = await mcp.callTool({ name: 'dsh_ask', arguments: { prompt: 'say:by-mcp' } });
          assert.match(content[0].text, /by-mcp/);
          await mcp.close();
        }
        const { port, token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
        const [tasks, id] = [`http://127.0.0.1:${port}/tasks`, randomUUID()];
        const headers = { authorization: `Bearer ${token}` };
        await fetch(tasks, { method: 'POST', headers, body: JSON.stringify({ id, text: 'say:two', cwd: host.dir() }) });
        await until(async () => (await (await fetch(`${tasks}/${id}`, { headers })).json()).status === 'completed');
      });

      test('doctor finds every feature working', async () => {
        const checks = JSON.parse((await host.cli(['doctor', '--json'])).stdout);
        assert.ok(checks.some(({ name }) => name === 'dsh:reminders'));
        assert.deepEqual(
          checks.filter(({ name, verdict }) => name !== 'host' && verdict !== 'ok'),
          [],
        );
      });

      test('a model can be chosen, a move is followed, and a returned claim runs once', async () => {
        const cwd = host.dir();
        const script = `unfinished-claim ${bash('mkdir sub')} ${tool('working_directory', { cd: 'sub' })} say:moved`;
        const { text, directory } = await host.ask(script, { cwd, model: 'deepseek-v4-pro' });
        assert.deepEqual([text, directory, host.executions('unfinished-claim')], ['moved', join(cwd, 'sub'), 1]);
        assert.equal(host.requests.find(({ prompt }) => prompt === script).body.model, 'deepseek-v4-pro');
      });

      test('a cancel stops every kind of work, before the ending and after it', async () => {
        await assertCancelStopsEverything(host, false);
        await assertCancelStopsEverything(host, true);
      });

      test('a note that a reminder was changed is not its delivery', async () => {
        const { taskId, sessionId, background } = await host.ask(`${reminder(host, 3600)} say:set`);
        const edit = tool('schedule_edit', { id: background[0].id, action: 'update', prompt: 'changed' });
        const { tools, sharedTurn } = await host.ask(`${edit} say:ok`, { sessionId });
        assert.deepEqual([tools[0].error, sharedTurn], [undefined, undefined]);
        assert.deepEqual(leftovers(await getTask(host, taskId)), ['reminder']);
        assert.equal((await cancel(taskId)).background, undefined);
      });

      test('a message to a subagent by name is awaited, and can be cancelled', async () => {
        const { sessionId } = await host.ask(`${subagent('say:first')} say:started`, { until: 'settled' });
        const ask = (message, params) =>
          host.ask(`${sendMessage(host, 'child', message)} say:sent`, { sessionId, until: 'settled', ...params });
        const { status, text, usage } = await ask('sleep:300 say:say:replied');
        assert.deepEqual([status, text, usage.totalTokens], ['completed', 'sent\n\nreplied', 4 * STEP_TOKENS]);
        const gate = host.model.gate();
        const { taskId } = await ask(`held ${gate} say:never`, { wait: false });
        await gate.reached;
        assert.equal((await cancel(taskId)).status, 'aborted');
        assert.deepEqual(await probe(host, 'activity', { sessionId }), []);
      });

      test("a reminder's new session has its task's preset and approval rules", async () => {
        const [cwd, gate] = [host.dir(), host.model.gate()];
        const script = runsInNewSession(`${write('widened')} ${escalate('touch escalated')} ${gate}`);
        const { taskId } = await host.ask(script, { cwd, permissionPreset: 'read-only', denyApprovals: true });
        await gate.reached;
        assert.deepEqual([existsSync(join(cwd, 'widened')), existsSync(join(cwd, 'escalated'))], [false, false]);
        assert.deepEqual(leftovers(await getTask(host, taskId)), ['reminder']);
        gate.open();
        await untilNothingRuns(taskId);
      });

      test("a reminder's new session is stopped with its task, and so is what it started", async () => {
        const gate = host.model.gate();
        const job = bash('sleep 600', { run_in_background: true });
        const { taskId } = await host.ask(runsInNewSession(`${job} ${reminder(host, 3600)} ${gate} say:never`));
        await gate.reached;
        const { background } = await until(async () => {
          const task = await getTask(host, taskId);
          return task.background.length === 3 && task;
        });
        const sessionId = background.find(({ id }) => id.startsWith('session-')).id;
        await cancel(taskId);
        await untilNothingRuns(taskId);
        assert.deepEqual(await probe(host, 'activity', { sessionId }), []);
        assert.equal((await host.ask('say:usable', { sessionId })).text, 'usable');
      });

      test("a reminder's new session spends its task's budget", async () => {
        const script = runsInNewSession(`${Array(9).fill(bash('true')).join(' ')} ${write('overspent')}`);
        const cwd = host.dir();
        const { taskId } = await host.ask(script, { cwd, maxTokens: 4 * STEP_TOKENS });
        await untilNothingRuns(taskId);
        assert.equal(existsSync(join(cwd, 'overspent')), false);
        assert.ok(host.requests.some(({ prompt, step }) => prompt.includes('overspent') && step === 1));
      });

      test('a reminder does not run in a session of another directory', async () => {
        const { taskId } = await host.ask(inNewSession(host.model.alias('say:strayed'), 'Elsewhere'), {
          cwd: host.dir(),
        });
        await untilNothingRuns(taskId);
        assert.match((await getTask(host, taskId)).lost[0].cause, /has another directory/);
        assert.equal(host.executions('say:strayed'), 0);
      });

      test('an isolated task commits from a subdirectory', async (t) => {
        // The sandbox hides /tmp, and a copy borrows its history from the original.
        const repository = mkdtempSync('/var/tmp/dsh-rpc-test-');
        t.after(() => rmSync(repository, { recursive: true }));
        mkdirSync(join(repository, 'sub'));
        const commit = 'git add -A && git -c user.name=t -c user.email=t@example.com commit -qm';
        await launch('bash', ['-c', `git init -q && touch sub/a && ${commit} first`], { cwd: repository }).done;
        const script = `${bash(`touch b && ${commit} second`)} say:done`;
        const result = await host.ask(script, { cwd: join(repository, 'sub'), isolate: true });
        const log = await launch('git', ['log', '--format=%s'], { cwd: result.checkout.path }).done;
        assert.deepEqual([causes(result), log.stdout], [undefined, 'second\nfirst\n']);
      });
    });
  });

  describe('its life', { concurrency: false }, () => {
    const host = useHost({ later });

    test('a kill is recovered from, and a reminder stays its task’s', async () => {
      const reminded = await host.ask(`${reminder(host, 3600)} say:set`);
      await untilTurnEnds(host, reminded.sessionId, 1);
      const gate = host.model.gate();
      const { taskId } = await host.ask(`${bash('true')} ${gate} say:cut`, { wait: false });
      await gate.reached;
      await host.restart('SIGKILL');
      assert.equal((await waitTask(host, taskId)).status, 'interrupted');
      assert.deepEqual(leftovers(await getTask(host, reminded.taskId)), ['reminder']);
      assert.equal((await host.rpc('dsh.tasks.cancel', { taskId: reminded.taskId })).background, undefined);
    });

    test('a background host gives a window that logs in, and exits', async (t) => {
      t.after(() => killBackgroundHosts(host));
      await host.stop();
      assert.equal((await host.cli(['ask', '--start', 'say:unseen'])).stdout, 'unseen\n');
      const [{ pid }] = backgroundHosts(host);
      const { stdout, stderr } = await host.cli(['window']);
      assert.match(stdout, /^http/, stderr);
      assert.ok((await fetch(stdout.trim(), { redirect: 'manual' })).headers.has('set-cookie'));
      await host.cli(['stop']);
      await untilGone(pid);
    });
  });

  describe('its window', { concurrency: false }, () => {
    const gui = useGui({ ...withProbe(), later });

    test('the pages work under React 19, and the settings panel shows what is lost', async () => {
      const { gate } = await startHeld(gui.host, 'say:shown', { title: 'On the page' });
      const [page, errors] = [await gui.logIn(), []];
      page.on('pageerror', (error) => errors.push(error.message));
      const tasks = await openTasks(page);
      gate.open();
      await tasks.getByText('On the page').click();
      await shows(tasks, /shown/);
      assert.match(await page.locator('[data-react]').first().getAttribute('data-react'), /^19\./);
      await probe(gui.host, 'breakCalls', { calls: ['jobs.kill'], fault: 'missing' });
      await shows(await openSettings(page), /does not work on this DSH: following background jobs.*lacks jobs\.kill/s);
      assert.deepEqual(errors, []);
      assert.equal((await fetch(`${gui.host.webOrigin}/dsh-rpc/status`)).status, 401);
    });
  });
});

test('the two changes to the schedule service are each detected alone', async (t) => {
  for (const change of ['paged-reminders', 'reminder-edit']) {
    const host = await new TestHost({ ...withProbe(), later: change }).open();
    t.after(() => host.dispose());
    const { taskId, sessionId } = await host.ask(`${reminder(host, 3600)} say:set`);
    await host.toggle();
    assert.deepEqual(leftovers(await getTask(host, taskId)), ['reminder'], change);
    await host.rpc('dsh.tasks.cancel', { taskId });
    assert.deepEqual(await probe(host, 'activity', { sessionId }), [], change);
  }
});
