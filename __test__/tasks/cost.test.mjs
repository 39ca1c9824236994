// What a task cost, and the budgets that are held against that.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { failure, waitTask } from '../support/helpers.mjs';
import { bash, subagent, tool, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

// Each scripted request has 100 input tokens, 20 cached ones and 7 of output. These are in billionths of a dollar.
const FLASH = 100 * 150 + 20 * 3 + 7 * 600;
const PRO = 100 * 660 + 20 * 22 + 7 * 1980;
const billionths = ({ cost }) => Math.round(cost.amount * 1e9);
const step = tool('get_goal', {});

function isAHoliday(day) {
  const source = readFileSync(new URL('../../src/core/prices.rs', import.meta.url), 'utf8');
  return [...source.matchAll(/\["([\d-]+)", "([\d-]+)"\]/g)].some(([, first, last]) => first <= day && day <= last);
}

describe('at the listed prices', () => {
  const host = useHost(withProbe());
  // On the next working day, since the browser's login would not outlast a longer leap.
  const day = new Date();
  do day.setUTCDate(day.getUTCDate() + 1);
  while ([0, 6].includes(day.getUTCDay()) || isAHoliday(day.toISOString().slice(0, 10)));
  const setClock = (hour) => probe(host, 'setClock', { time: day.setUTCHours(hour, 30) });

  test('a task crosses into peak hours, changes model and has a subagent', async () => {
    await setClock(0);
    const [first, second] = [host.model.gate(), host.model.gate()];
    const script = `${step} ${first} ${step} ${second} ${subagent('say:child')} say:done`;
    const { taskId, sessionId } = await host.ask(script, { wait: false, until: 'settled' });
    await first.reached;
    await setClock(1);
    first.open();
    await second.reached;
    const earlier = host.requests.length;
    await probe(host, 'selectModel', { sessionId, model: 'deepseek-v4-pro' });
    second.open();
    const { usage } = await waitTask(host, taskId);
    const later = host.requests.slice(earlier).filter(({ body }) => body.tools?.length);
    const prices = later.map(({ body }) => (body.model === 'deepseek-v4-pro' ? PRO : FLASH));
    assert.ok(prices.includes(PRO) && later.length >= 2);
    assert.equal(usage.totalTokens, 127 * (3 + later.length));
    assert.equal(billionths(usage), FLASH + 2 * prices.reduce((sum, price) => sum + price, 2 * FLASH));
    assert.equal(usage.cost.currency, 'USD');
    await host.restart();
    assert.deepEqual((await waitTask(host, taskId)).usage, usage);
    assert.deepEqual((await host.rpc('dsh.usage', { by: 'model' })).total.cost, usage.cost);
  });
});

describe('with a configured price', () => {
  // A request then costs one cent.
  const host = useHost({ config: { prices: { 'deepseek-flash': { input: 100, cachedInput: 0, output: 0 } } } });

  test('`maxCost` stops a task as `maxTokens` does', async () => {
    const { status, reason, usage } = await host.ask(`${step} ${step} ${bash('sleep 600')} say:x`, { maxCost: 0.025 });
    assert.deepEqual([status, reason, usage.cost.amount], ['aborted', { kind: 'budget', maxCost: 0.025 }, 0.03]);
    assert.equal((await host.ask(`${step} say:x`, { maxCost: 0.02 })).status, 'completed');
    assert.match((await failure(host.ask('say:x', { maxCost: 0 }))).message, /above 0/);
  });

  test('a named client has an allowance of money for the day', async () => {
    const added = await host.cli(['clients', 'add', 'thrifty', '--any-dir', '--max-cost-per-day', '$0.015']);
    const ask = (script) => host.cli(['--client', 'thrifty', 'ask', script]);
    assert.match(added.stderr, /\$0\.015 a day/);
    assert.match((await ask(`${step} ${bash('sleep 600')} say:x`)).stderr, /has used its \$0\.015 for the day/);
    await host.restart();
    assert.match((await ask('say:x')).stderr, /may spend \$0\.015 a day, and has spent about \$0\.020/);
  });

  test('the CLI marks each cost as an estimate', async () => {
    assert.match((await host.cli(['ask', 'say:x'])).stderr, /about \$0\.010\n$/);
    const batch = await host.cli(['batch', '-'], { input: '{"text":"say:a"}\n{"text":"say:b"}\n' });
    assert.match(batch.stderr, /2 of 2 completed; cost about \$0\.020/);
    const usage = await host.cli(['usage']);
    assert.match(usage.stdout, /total .* ~\$0\.\d+\s*$/);
    assert.match(usage.stderr, /the cost is an estimate/);
  });
});

describe('for a model without a price', () => {
  const host = useHost(withProbe());

  test('a total leaves its tokens out, and a limit on cost is not pretended', async () => {
    const sessionId = await host.session();
    await probe(host, 'selectModel', { sessionId, model: 'priceless' });
    assert.equal((await host.ask('say:x', { sessionId })).usage.cost, undefined);
    assert.match((await failure(host.ask('say:x', { sessionId, maxCost: 1 }))).message, /"priceless" has no price/);
    await host.ask('say:x');
    assert.equal((await host.rpc('dsh.usage')).total.cost.unpricedTokens, 127);

    const gate = host.model.gate();
    const task = await host.ask(`${gate} ${step} ${bash('sleep 600')} say:x`, { maxCost: 1, wait: false });
    await gate.reached;
    await probe(host, 'selectModel', { sessionId: task.sessionId, model: 'priceless' });
    gate.open();
    assert.deepEqual((await waitTask(host, task.taskId)).reason, { kind: 'budget', unpricedTokens: 127 });
  });
});
