// Every call that the bridge makes to one of DSH's services: the feature that needs it, and the shape
// of its reply. `src/api/features.rs` describes the features.

/** @import { Shape } from './shapes.mjs' */

import { anything, either, maybe } from './shapes.mjs';

/**
 * @typedef {object} HostCall
 * @property {string} feature
 * @property {Shape} [gives] The reply of a call that answers at once.
 * @property {Shape} [promises] The reply of a call that answers later.
 * @property {string | true} [unless] The feature works without it: always, or if DSH has this other call.
 * @property {boolean} [enforces] A task's limits cannot be kept without it.
 * @property {string[]} [wraps] The bridge does not make this call, but must be able to guard these calls of DSH's.
 */

/** Without this feature the bridge does not start. */
export const ESSENTIAL = 'tasks';

const session = { id: 'string', seq: 'number', header: {} };
const inbox = { nextTurn: [{}], nextStep: [{}] };
const agent = { status: 'string', session, inbox, cancel: 'function' };
/** A later DSH says so of a session that it has yet to convert. */
const isMigration = (/** @type {unknown} */ reply) => JSON.stringify(reply).includes('migration-required');
const identified = [{ id: 'string' }];
const models = { groups: [{}] };

/** @type {Record<string, HostCall>} */
export const HOST_CALLS = {
  'sessionController.create': { feature: ESSENTIAL, promises: { sessionId: 'string' } },
  'sessionController.resolveAgent': { feature: ESSENTIAL, promises: either({ agent }, { error: {} }) },
  'sessionController.prompt': { feature: ESSENTIAL, promises: anything },
  'sessionController.cancel': { feature: ESSENTIAL, promises: anything },
  'agents.get': { feature: ESSENTIAL, gives: maybe(agent) },
  'sessions.flush': { feature: ESSENTIAL, promises: anything },
  'sessionQuery.observeSession': {
    feature: ESSENTIAL,
    promises: { events: [{ type: 'string', seq: 'number' }], inheritedEventCount: 'number', header: {} },
  },

  'sessionController.page': { feature: 'history', promises: { records: [{ event: {} }], hasMore: 'boolean' } },
  'sessionController.list': { feature: 'session-list', promises: { items: [{ sessionId: 'string' }] } },
  'sessionController.rename': { feature: 'titles', promises: anything },
  'sessionController.projections': { feature: 'titles', promises: maybe(either({ values: {} }, isMigration)) },
  'sessionController.modelCatalog': { feature: 'models', promises: models, unless: 'modelController.catalog' },
  'modelController.catalog': { feature: 'models', promises: models, unless: 'sessionController.modelCatalog' },
  'permissionPresets.catalog': { feature: 'permissions', gives: { options: [{}], defaultOptions: [anything] } },
  'permissionPresets.current': { feature: 'permissions', gives: maybe('string') },
  'permissionPresets.set': { feature: 'permissions', gives: anything },
  'workspaceRegistry.list': { feature: 'workspaces', gives: [{ id: 'string', sessionIds: ['string'] }] },
  'workspaceRegistry.create': { feature: 'workspaces', promises: { id: 'string', path: maybe('string') } },
  'workspaceRegistry.archiveSession': { feature: 'archiving', promises: anything },
  'fileUploads.upload': { feature: 'attachments', promises: { receiptId: 'string' } },
  'workspaceChanges.summary': { feature: 'changes', gives: maybe({ files: [{ path: 'string' }] }) },
  'sandbox.confine': { feature: 'sandbox', promises: { argv: ['string'], denialSignatures: ['string'] } },
  'sandboxPolicy.resolve': { feature: 'sandbox', gives: { mode: 'string' } },
  'workingDirectory.get': { feature: 'directories', gives: 'string' },
  'workingDirectory.set': { feature: 'directories', promises: anything },
  'subprocess.spawn': { feature: 'isolation', enforces: true, wraps: ['subprocess.spawn', 'sandboxPolicy.resolve'] },
  'shell.resolve': { feature: 'checks', gives: { command: 'string' }, enforces: true, wraps: ['shell.resolve'] },
  'shell.execute': { feature: 'checks', promises: { result: 'function' } },
  'permissionPresets.resolve': { feature: 'checks', gives: { sandbox: 'string' } },

  'tools.guard': { feature: 'tool-guard', gives: 'function' },
  'shellEnv.register': { feature: 'delegation', gives: 'function' },
  'agents.list': { feature: 'subagents', gives: [agent] },
  'subagents.drainChildren': { feature: 'subagents', promises: anything, unless: true },
  'subagents.interrupt': {
    feature: 'subagents',
    promises: anything,
    unless: 'subagents.drainChildren',
    enforces: true,
  },
  'jobs.list': { feature: 'jobs', gives: [{ id: 'string', status: 'string' }] },
  'jobs.kill': { feature: 'jobs', gives: anything, enforces: true },
  'jobs.wait': { feature: 'jobs', promises: anything },
  'goals.get': { feature: 'goals', gives: maybe({ id: 'string', activation: 'string' }), enforces: true },
  'goals.disarm': { feature: 'goals', gives: anything, enforces: true },
  'goals.pause': { feature: 'goals', gives: anything, enforces: true },
  'schedule.list': { feature: 'reminders', promises: either(identified, { items: identified, total: 'number' }) },
  'schedule.delete': { feature: 'reminders', promises: anything, unless: 'schedule.edit', enforces: true },
  'schedule.edit': { feature: 'reminders', promises: anything, unless: 'schedule.delete', enforces: true },

  'connection.authenticatedUrl': { feature: 'window', gives: 'string', unless: true },
  'typertGateway.hasLiveClient': { feature: 'window', gives: 'boolean' },
  'connection.requestRejection': { feature: 'page', gives: maybe('number'), unless: true },
  'webServer.register': { feature: 'page', gives: 'function' },
};
