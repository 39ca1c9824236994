// Calls to the plugin. Each rejects with a `Failure`.

/** @import { Answers, Settings } from './types.mjs' */

const READ_PATIENCE_MS = 10_000;
/** These run git or a check, which may be slow in a large repository. */
const SLOW = ['outline', 'file', 'buttons', 'apply', 'undo', 'rebase', 'discard', 'check', 'followUp'];
const SLOW_PATIENCE_MS = 3_600_000;

/**
 * @param {string} url
 * @param {RequestInit} [init]
 */
async function fetchJson(url, init, patienceMs = READ_PATIENCE_MS) {
  const signals = [AbortSignal.timeout(patienceMs), ...(init?.signal ? [init.signal] : [])];
  const response = await fetch(url, { ...init, signal: AbortSignal.any(signals) });
  if (response.ok) return response.json();
  const isSignedOut = response.status === 401;
  throw { message: `HTTP ${response.status}`, isSignedOut, startFailure: isSignedOut ? undefined : await whyDown() };
}

/** @returns {Promise<string | undefined>} */
const whyDown = () =>
  fetch('api/dsh-rpc/failure', { method: 'POST', body: '{}', signal: AbortSignal.timeout(READ_PATIENCE_MS) })
    .then(async (response) => (await response.json()).cause)
    .catch(() => undefined);

/** A `DOMException` has a `code` too, which must not pass for the bridge's. */
const unanswered = (/** @type {unknown} */ error) =>
  Promise.reject(error instanceof Error ? { message: error.message } : error);

/**
 * @template {keyof Answers} Want
 * @param {Want} want
 * @param {object} [params]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Want]>}
 */
export async function ask(want, params, signal) {
  const init = { method: 'POST', body: JSON.stringify({ want, ...params }), signal };
  const patienceMs = SLOW.includes(want) ? SLOW_PATIENCE_MS : READ_PATIENCE_MS;
  const { result, error } = await fetchJson('api/dsh-rpc/page', init, patienceMs).catch(unanswered);
  if (error) throw error;
  return result;
}

/** @returns {Promise<Settings>} */
export const readSettings = () => fetchJson('/dsh-rpc/status').catch(unanswered);
