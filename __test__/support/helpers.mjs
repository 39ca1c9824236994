import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch, until } from './host.mjs';

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

export async function collect(frames) {
  const all = [];
  for await (const frame of frames) all.push(frame);
  return all;
}

/** As `Promise.withResolvers`, which Node 20 lacks. */
export function withResolvers() {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

export const range = (length) => Array.from({ length }, (_, index) => index);

/** A repeatable stream of numbers from 0 up to 1. */
export function seededRandom(seed) {
  let state = BigInt(seed);
  return () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 32n) / 2 ** 32;
  };
}

/** The ways in which Windows programs save the same text. */
export function savedForms(text) {
  const crlf = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const utf16 = Buffer.from(crlf, 'utf16le');
  return { 'UTF-8 with a mark': Buffer.from(crlf), 'UTF-16LE': utf16, 'UTF-16BE': Buffer.from(utf16).swap16() };
}

/** 你好 as Notepad saves it in "ANSI" on a Chinese system. */
export const GBK = Buffer.from([0xc4, 0xe3, 0xba, 0xc3]);

export const getTask = (host, taskId) => host.rpc('dsh.tasks.get', { taskId });
export const waitTask = (host, taskId, params) => host.rpc('dsh.tasks.wait', { taskId, ...params });
export const activeRuns = async (host) => (await host.rpc('ping')).activeRuns;
export const untilRuns = (host, count) => until(async () => (await activeRuns(host)).length === count);

/** Starts a detached task, and returns it once its turn is held at a gate. `then` is the rest of its script. */
export async function startHeld(host, then, params) {
  const gate = host.model.gate();
  const task = await host.ask(`${gate} ${then}`, { wait: false, ...params });
  await gate.reached;
  return { ...task, gate };
}

/** Someone at the GUI starts a turn, which stays open until the gate does. */
export async function guiHolds(host, sessionId, then = 'say:theirs') {
  const gate = host.model.gate();
  await host.guiPrompt(sessionId, `${gate} ${then}`);
  await gate.reached;
  return gate;
}

export const go = (cwd) => writeFileSync(join(cwd, 'go'), '');
export const causes = (result) => result.refusals?.map(({ name, cause }) => `${name} ${cause}`);
export const leftovers = (result) => result.background?.map(({ kind }) => kind);

/** Resolves to the session's log once it holds the end of this turn. */
export const untilTurnEnds = (host, sessionId, turn) =>
  until(async () => {
    const { records } = await host.rpc('dsh.sessions.history', { sessionId, limit: 500 });
    return records.some(({ type, data }) => type === 'turn/end' && data.turn === turn) && records;
  });

/** Runs statements on the ledger from another process, which stays until its stdin is closed. */
export async function openLedger(host, statements) {
  const program = `import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=30, isolation_level=None)
db.executescript(sys.argv[2])
print('done', flush=True)
sys.stdin.read()`;
  const python = launch('python3', ['-c', program, join(host.state, 'ledger.sqlite'), statements], { input: null });
  await until(() => python.out.stdout || python.out.stderr);
  if (python.out.stderr) throw new Error(python.out.stderr);
  return { close: () => python.child.stdin.end() && python.done };
}
