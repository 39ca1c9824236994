// Applies a task or reads it through each door, and gives what the door said of the check, as `check` has it.

import { rawHttp } from '../mcp.mjs';

/** The words do not name the command. */
function checkIn(text) {
  const verdict = text.match(/\bcheck (passed|failed|flaky|stale|no-worse)\b/)?.[1];
  const restsOn = text.match(/what an apply does not bring: ([\w/, ]+)/)?.[1].split(', ');
  return { verdict, restsOn };
}

const spelled = (name, separator) => name.replace(/[A-Z]/g, (letter) => separator + letter.toLowerCase());

async function cli(host, args) {
  const { stdout, stderr } = await host.cli(['tasks', ...args]);
  return checkIn(stdout + stderr);
}

async function mcp(host, name, params) {
  const args = Object.fromEntries(Object.entries(params).map(([key, value]) => [spelled(key, '_'), value]));
  const { result, error } = await rawHttp(host).request('tools/call', { name, arguments: args });
  if (error) throw new Error(`${name} failed: ${error.message}`);
  return checkIn(result.content.map(({ text }) => text).join('\n'));
}

function flagsOf(params) {
  return Object.entries(params).map(([name, value]) => {
    const flag = `--${spelled(name, '-')}`;
    return value === true ? flag : `${flag}=${value}`;
  });
}

export const DOORS = {
  rpc: {
    apply: async (host, taskId, params) => (await host.rpc('dsh.tasks.apply', { taskId, ...params })).check,
    read: async (host, taskId) => (await host.rpc('dsh.tasks.get', { taskId })).check,
  },
  cli: {
    apply: (host, taskId, params) => cli(host, ['apply', taskId, ...flagsOf(params)]),
    read: (host, taskId) => cli(host, ['get', taskId]),
  },
  mcp: {
    apply: (host, taskId, params) => mcp(host, 'dsh_apply', { taskId, ...params }),
    read: (host, taskId) => mcp(host, 'dsh_wait', { taskId }),
  },
};

export const drawDoor = (dice) =>
  dice.weighted([
    [6, 'rpc'],
    [1, 'cli'],
    [1, 'mcp'],
  ]);
