// The soak's scenarios in which the bridge itself starts several agents. Each agent has a marker of its own.

import assert from 'node:assert/strict';
import { getTask } from '../helpers.mjs';
import { bash, write } from '../host.mjs';
import { opinion, reviewing } from '../plans.mjs';
import { makeRepository, readFiles } from '../repositories.mjs';

/** `watch` gives a function that tells whether there has been a kill or a toggle since. */
export function planScenarios(host, { persist, ending, watch }) {
  const call = (name, params) => persist(() => host.rpc(`dsh.tasks.${name}`, params));

  /** Only a cut may lose a step: its own, or that of a step before it. */
  async function assertLossesHaveCauses(plan, steps) {
    const isLost = (id) => plan.steps.find((step) => step.id === id).outcome !== 'merged';
    for (const { id, outcome, taskId } of plan.steps.filter((step) => isLost(step.id))) {
      const { after = [] } = steps.find((step) => step.id === id);
      const part = taskId && (await persist(() => getTask(host, taskId)));
      const wasCut = part?.status === 'interrupted' || part?.reason?.kind === 'never-started';
      const hasCause = outcome === 'skipped' ? after.some(isLost) : outcome === 'failed' && wasCut;
      assert.ok(hasCause, JSON.stringify({ id, plan, part }));
    }
  }

  return {
    async plan(marker) {
      const cwd = makeRepository();
      const steps = [
        { id: 'left', text: bash(`echo left >> left # ${marker}-left`) },
        { id: 'right', text: bash(`echo right >> right # ${marker}-right`) },
        { id: 'both', text: `${bash('cat left right >> both')} say:${marker}`, after: ['left', 'right'] },
      ];
      const work = { left: 'left\n', right: 'right\n', both: 'left\nright\n' };
      const params = { cwd, steps, check: 'test -e README.md', noProof: true, idempotencyKey: marker, wait: false };
      const [before, { taskId }] = [readFiles(cwd), await call('plan', params)];
      const plan = await ending(taskId);
      await assertLossesHaveCauses(plan, steps);
      const isWhole = plan.steps.every(({ outcome }) => outcome === 'merged');
      assert.equal(plan.reason.kind, isWhole ? 'completed' : 'incomplete', JSON.stringify(plan));
      if (isWhole) assert.equal(plan.check.verdict, 'passed');
      assert.equal((await call('plan', params)).taskId, taskId);

      const merged = plan.steps.filter(({ outcome }) => outcome === 'merged').map(({ id }) => [id, work[id]]);
      if (merged.length > 0) await call('apply', { taskId });
      assert.deepEqual(readFiles(cwd), { ...before, ...Object.fromEntries(merged) }, JSON.stringify(plan));
      await call('discard', { taskId });
      return taskId;
    },
    async attemptsAndReview(marker) {
      const isRetry = new RegExp(`^(?=.*Another agent has tried)(?=.*${marker})`, 's');
      host.model.when(isRetry, `${bash(`echo second >> made # ${marker}-retry`)} say:${marker}`);
      host.model.when(reviewing(marker), `think:${marker}-review ${opinion({ met: ['made'] })}`);
      const cwd = makeRepository();
      const checking = { check: 'grep second made', checkRounds: 0, attempts: 2, review: true };
      const params = { cwd, isolate: true, idempotencyKey: marker, wait: false, ...checking };
      const wasDisrupted = watch();
      const { taskId } = await persist(() => host.ask(`${write('made', 'first\n')} say:${marker}`, params));
      const task = await ending(taskId);
      const context = JSON.stringify(task);
      assert.ok(task.attempts.length <= 2, context);
      if (task.status === 'completed') {
        assert.deepEqual([task.check.verdict, task.attempts.length], ['passed', 2], context);
        assert.ok(task.review.approved || (task.review.problem && wasDisrupted()), context);
        await call('apply', { taskId });
        assert.equal(readFiles(cwd).made, 'first\nsecond\n');
      }
      await call('discard', { taskId });
      return taskId;
    },
  };
}
