// The page's routes, on the host's own web server and behind its login and origin checks.

import { call } from './calling.mjs';
import { loginRefusal, rootOf } from './versions.mjs';

/** @import { Context } from './calling.mjs' */

const HEADERS = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };

/**
 * @param {Context} ctx
 * @param {string} path
 * @param {(body: string) => Promise<string | null>} answer
 */
function servePost(ctx, path, answer) {
  /** @param {Request} request */
  async function fetch(request) {
    const body = await request
      .text()
      .then(answer)
      .catch(() => null);
    return new Response(body ?? '{}', { status: body ? 200 : 503, headers: HEADERS });
  }
  return ctx.inject(['connection'], (/** @type {Context} */ web) => {
    web.effect(() => web.connection.fetch.register({ path, methods: ['POST'], requestBody: 'buffered', fetch }));
  });
}

/**
 * @param {Context} ctx
 * @param {(request: string) => Promise<string | null>} answer Null while the bridge is not running.
 * @param {() => string | null} refusedEdit Why the latest edit to the configuration was not taken.
 */
export function servePage(ctx, answer, refusedEdit) {
  servePost(ctx, '/api/dsh-rpc/page', answer);

  async function settings() {
    const { result } = JSON.parse((await answer('{"want":"settings"}')) ?? '{}');
    return result && JSON.stringify({ ...result, refusedEdit: refusedEdit() });
  }
  ctx.inject(['webServer', 'connection'], (/** @type {Context} */ web) => {
    /** @type {import('node:http').RequestListener} */
    async function handler(request, response) {
      // A login that cannot be checked is refused.
      const refusal = await loginRefusal(web, request).catch(() => 503);
      const body = refusal ? null : await settings().catch(() => null);
      response.writeHead(refusal ?? (body ? 200 : 503), HEADERS).end(body ?? '{"ok":false}');
    }
    web.effect(() => call(web, 'webServer.register', { kind: 'exact', path: '/dsh-rpc/status', handler }));
  });
}

/**
 * Tells the page why the bridge did not start. DSH takes a failed plugin's routes away, so this
 * one belongs to the root, and the caller must dispose of it.
 * @param {Context} ctx
 * @param {unknown} error
 * @returns {{ dispose(): unknown }}
 */
export function serveFailure(ctx, error) {
  const cause = error instanceof Error ? error.message : String(error);
  return servePost(rootOf(ctx), '/api/dsh-rpc/failure', async () => JSON.stringify({ cause }));
}
