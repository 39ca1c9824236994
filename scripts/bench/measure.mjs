// Sampling.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { launch } from '../../__test__/support/host.mjs';

export const quantile = (samples, q) => samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * q) - 1];
export const median = (samples) => quantile(samples, 0.5);

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Lets the host finish what follows a turn, which would otherwise land in the next sample. */
export const rested = async (measure) => (await delay(30)) ?? measure();

/** The output of a program, which must exit with 0. */
export async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  assert.equal(code, 0, stderr);
  return stdout;
}

/** The milliseconds that the bridge's threads compute for during `work`, or else since the host began. */
export async function bridgeCpu(host, work) {
  const read = (id, file) => readFileSync(`/proc/${host.pid}/task/${id}/${file}`, 'utf8');
  const byThread = () =>
    readdirSync(`/proc/${host.pid}/task`).flatMap((id) => {
      try {
        return read(id, 'comm').startsWith('dsh-rpc') ? [[id, Number(read(id, 'schedstat').split(' ')[0]) / 1e6]] : [];
      } catch {
        return [];
      }
    });
  const before = new Map(work ? byThread() : []);
  await work?.();
  return byThread().reduce((sum, [id, ms]) => sum + ms - (before.get(id) ?? 0), 0);
}

/** The medians of two measurements taken in the order ABBA, so that drift favours neither. */
export async function sideBySide(rounds, ours, against, { warmUp = 0 } = {}) {
  const samples = [[], []];
  for (let round = -warmUp; round < rounds; round += 1) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const sample = await [ours, against][side]();
      if (round >= 0) samples[side].push(sample);
    }
  }
  return samples.map((side) => median(side.flat()));
}

/** A caller that keeps its connections, as a long-lived program would. */
export function caller(url, token) {
  const agent = new Agent({ keepAlive: true });
  async function send(route, body) {
    const options = { agent, method: body ? 'POST' : 'GET', headers: { authorization: `Bearer ${token}` } };
    const [response] = await once(request(url + route, options).end(JSON.stringify(body)), 'response');
    const reply = JSON.parse(Buffer.concat(await response.toArray()));
    if (reply.error) throw new Error(JSON.stringify(reply.error));
    return reply.result;
  }
  return { call: (method, params) => send('', { id: 1, method, params }), get: send, close: () => agent.destroy() };
}

export const shell = (cwd, command) => succeeds(launch('bash', ['-ec', command], { cwd }).done);

export const megabytes = (...args) =>
  Number.parseInt(execFileSync('du', ['-sk', ...args], { encoding: 'utf8' }), 10) / 1024;

/** It includes making the session and handing the prompt over. The task and its copy are then removed. */
export async function timeIsolatedStart(host, start) {
  const gate = host.model.gate();
  let taskId;
  const ms = await timed(async () => {
    taskId = await start(`${gate}`);
  });
  await host.rpc('dsh.tasks.cancel', { taskId });
  await host.rpc('dsh.tasks.discard', { taskId });
  return ms;
}
