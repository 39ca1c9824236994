// Approvals and questions as the person at DSH's own window sees them.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { useGui } from '../support/browser.mjs';
import { escalate, tool, until } from '../support/host.mjs';

describe('approvals in the GUI', () => {
  const gui = useGui();
  const { host } = gui;
  let page;
  let sessionId;

  before(async () => {
    ({ sessionId } = await host.ask('say:ready', { workspaceId: gui.workspaceId }));
    page = await gui.logIn();
    await page.getByRole('treeitem', { name: 'Scripted title' }).click();
    await page.getByText('ready', { exact: true }).waitFor();
  });

  const allowButton = () => page.getByRole('button', { name: 'Allow once' });
  const questionOption = () => page.getByRole('radio', { name: 'Teal' });

  /** Starts a task that stops at `call`. The gate keeps its turn open afterwards, since an ending clears every card. */
  async function start(call, card) {
    const [gate, answer] = [host.model.gate(), randomUUID()];
    const { taskId } = await host.ask(`${call} ${gate} say:${answer}`, { sessionId, wait: false });
    return {
      async shown() {
        await card().waitFor();
        return until(async () => (await host.rpc('dsh.approvals.pending', { taskId })).pending[0].id);
      },
      async completesWithoutCard() {
        await gate.reached;
        await card().waitFor({ state: 'hidden' });
        gate.open();
        const result = await host.rpc('dsh.tasks.wait', { taskId });
        assert.deepEqual([result.status, result.text], ['completed', answer]);
        await page.getByText(answer, { exact: true }).waitFor();
        assert.equal(await card().count(), 0);
        return result;
      },
    };
  }

  async function startApproval() {
    const file = join(host.dir(), 'ran');
    return { ...(await start(escalate(`touch ${file}`), allowButton)), ran: () => existsSync(file) };
  }

  const questions = [{ id: 'colour', question: 'Which colour?', options: [{ label: 'Teal' }, { label: 'Plum' }] }];
  const startQuestion = () => start(tool('ask_user_question', { questions }), questionOption);
  const causes = ({ refusals }) => refusals.map(({ cause }) => cause);

  describe('off', () => {
    test('the GUI decides, and the task completes', async () => {
      const task = await startApproval();
      const approvalId = await task.shown();
      await assert.rejects(host.rpc('dsh.approvals.resolve', { approvalId, decision: 'reject' }), { code: -32002 });
      await allowButton().click();
      await task.completesWithoutCard();
      assert.ok(task.ran());
    });
  });

  describe('delegate', () => {
    before(() => host.configure({ approvals: { mode: 'delegate' } }));

    test('an answer in the GUI that comes first wins', async () => {
      const task = await startApproval();
      const approvalId = await task.shown();
      await page.getByRole('button', { name: 'Reject', exact: true }).click();
      await until(async () => (await host.rpc('dsh.approvals.pending')).pending.length === 0);
      await assert.rejects(host.rpc('dsh.approvals.resolve', { approvalId, decision: 'allow-once' }), { code: -32003 });
      assert.deepEqual(causes(await task.completesWithoutCard()), ['approval']);
      assert.ok(!task.ran());
    });

    for (const decision of ['allow-once', 'reject']) {
      test(`the caller's ${decision} clears the card`, async () => {
        const task = await startApproval();
        await host.rpc('dsh.approvals.resolve', { approvalId: await task.shown(), decision });
        await task.completesWithoutCard();
        assert.equal(task.ran(), decision === 'allow-once');
      });
    }

    test("the caller's answer clears the question", async () => {
      const task = await startQuestion();
      const answers = [{ id: 'colour', selected: ['Plum'] }];
      await host.rpc('dsh.questions.answer', { questionId: await task.shown(), answers });
      await task.completesWithoutCard();
      assert.match(JSON.stringify(host.requests.at(-1).body.messages.at(-1)), /Plum/);
    });
  });

  // The cards of these two may be gone before the browser has drawn them.
  for (const [name, approvals] of [
    ['delegate, past the deadline', { mode: 'delegate', deadlineMs: 1500 }],
    ['deny', { mode: 'deny' }],
  ]) {
    describe(name, () => {
      before(() => host.configure({ approvals }));

      test('an approval is rejected and leaves no card', async () => {
        const task = await startApproval();
        assert.deepEqual(causes(await task.completesWithoutCard()), ['approval']);
        assert.ok(!task.ran());
      });

      test('a question is declined and leaves no card', async () => {
        await (await startQuestion()).completesWithoutCard();
        assert.match(JSON.stringify(host.requests.at(-1).body.messages.at(-1)), /Nobody is there to answer/);
      });
    });
  }
});
