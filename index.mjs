// The plugin as DSH sees it. The work is done by the Rust addon; see docs/development/architecture.md.

import { loadAddon, packageDir } from './lib/addon.mjs';
import { connectHost } from './lib/host/adapter.mjs';
import { describeHost } from './lib/host/environment.mjs';
import { serveFailure, servePage } from './lib/host/page.mjs';
import { exit, exitOnceOrphaned, isBackground } from './lib/host/process.mjs';
import { hideSecrets, keepFileToolsFrom } from './lib/host/secrets.mjs';

export const name = 'dsh-rpc-agent';
export const inject = ['sessionController', 'agents'];

// These two are for the page, and outlast an activation because no activation hears of them.
/** @type {string | null} */
let refusedEdit = null;
/** @type {{ dispose(): unknown } | undefined} */
let failureRoute;
let isRunning = false;
let isLoaded = false;
/** The row that is being applied came while the plugin was loaded. */
let isAnEdit = false;

/**
 * A Standard Schema for the plugin's row.
 * @param {(fault: string | null) => string | null} report Gives the message to refuse the row with, if any.
 */
const schema = (report) => ({
  '~standard': {
    version: 1,
    vendor: 'dsh-rpc-agent',
    /** @param {unknown} value */
    validate(value) {
      const message = report(loadAddon().checkConfig(JSON.stringify(value ?? {})) ?? null);
      return message ? { issues: [{ message }] } : { value: value ?? {} };
    },
  },
});

export const Config = schema((fault) => fault);

/**
 * What DSH loads. Refusing an invalid edit makes DSH keep the running bridge. With no bridge to keep,
 * `apply` fails instead, since only that gets the cause to the page.
 */
export default {
  name,
  inject,
  apply,
  Config: schema((fault) => {
    refusedEdit = fault;
    // DSH validates a row a second time, once it has unloaded the plugin.
    isAnEdit ||= isLoaded && !(isRunning && fault);
    return isRunning ? fault : null;
  }),
};

/**
 * @param {import('./lib/host/calling.mjs').Context} ctx
 * @param {{ enabled?: boolean }} [config]
 */
export async function apply(ctx, config = {}) {
  if (failureRoute) await failureRoute.dispose();
  failureRoute = undefined;
  const followsAnEdit = isAnEdit;
  isAnEdit = false;
  if (config.enabled === false) return;
  try {
    await activate(ctx, config);
  } catch (error) {
    failureRoute = serveFailure(ctx, error);
    if (isBackground) {
      // Whoever started this host shows its output.
      console.error(`dsh-rpc-agent: ${error instanceof Error ? error.message : error}`);
      exit(ctx, 1);
    }
    if (!followsAnEdit || isBackground) throw error;
    // After a throw DSH would still have the earlier row, and pass over an edit that puts that back.
    console.error(`dsh-rpc-agent: ${error instanceof Error ? error.message : error}`);
  }
  ctx.effect(() => {
    isLoaded = true;
    return () => {
      isLoaded = false;
    };
  });
}

/**
 * @param {import('./lib/host/calling.mjs').Context} ctx
 * @param {object} config
 */
async function activate(ctx, config) {
  if (isBackground) exitOnceOrphaned(ctx);
  const activation = new (loadAddon().Activation)((id, op, args) => {
    host.call(op, args, (reply) => activation.settle(id, reply));
  });
  const host = connectHost(ctx, (sessionId, notices) => activation.deliver(sessionId, notices));

  // One disposer, because DSH runs separate ones concurrently. The addon is told first, so that it
  // does not take the adapter's closing for a failure of the host.
  ctx.effect(() => () => Promise.all([activation.stop(), host.close()]));

  await activation.start(JSON.stringify({ ...describeHost(ctx), config, packageDir }));
  const secrets = JSON.parse(activation.secrets() ?? 'null');
  if (secrets) {
    hideSecrets(ctx, secrets, (sessionId) => activation.sessionCredential(sessionId));
    host.refuseTools(keepFileToolsFrom(ctx, secrets));
  }
  ctx.effect(() => {
    isRunning = true;
    return () => {
      isRunning = false;
    };
  });
  servePage(
    ctx,
    (request) => activation.page(request),
    () => refusedEdit,
  );
}
