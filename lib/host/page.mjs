/** @import { Context } from './context.mjs' */

/**
 * The settings panel's data, on the host's own web server and behind its browser login.
 * @param {Context} ctx
 * @param {() => Promise<string | null>} payload
 */
export function servePanel(ctx, payload) {
  ctx.inject(['webServer', 'connection'], (/** @type {Context} */ web) => {
    /** @type {import('node:http').RequestListener} */
    async function handler(request, response) {
      // Where this call is missing, the host demands the login on every route by itself.
      const refusal = web.connection.requestRejection?.(request);
      const body = refusal ? null : await payload().catch(() => null);
      const headers = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };
      response.writeHead(refusal ?? (body ? 200 : 503), headers).end(body ?? '{"ok":false}');
    }
    web.effect(() => web.webServer.register({ kind: 'exact', path: '/dsh-rpc/status', handler }));
  });
}
