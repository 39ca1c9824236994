// Each way in which a later DSH is said to differ. None of those versions has been run.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { computerUse, sessionAndTerminalTools } from './desktop.mjs';
import { editInsteadOfDelete, pagedList, scheduleTools } from './schedule.mjs';
import { namedSubagents } from './subagents.mjs';
import { addTools, jsonTool } from './tools.mjs';
import { worktreeTools } from './worktrees.mjs';

const refuse = (why) => () => () => {
  throw new Error(why);
};

/** Changes a method for the whole host, beneath any wrapper that the bridge puts on the service. */
function changeMethod(ctx, name, change) {
  const [service, method] = name.split('.');
  ctx.inject([service], (inner) => {
    const prototype = Object.getPrototypeOf(inner[service]);
    const original = prototype[method];
    prototype[method] = function (...args) {
      return change(original.bind(this), ...args);
    };
  });
}

const IN_0_3_AND_0_4 = {
  'later-version'({ view, home }) {
    const manifest = join(home, 'later-package.json');
    writeFileSync(manifest, JSON.stringify({ version: '0.4.0-rc.2' }));
    view.change('profileContext.installAnchor', () => manifest);
  },
  'model-controller'({ ctx, view }) {
    view.hide('sessionController.modelCatalog');
    ctx.provide('modelController', { catalog: () => ctx.get('sessionController').modelCatalog() });
  },
  /** A listener that is ahead of the bridge's, and passes no call on. A guard runs all the same. */
  'early-tool-listener'({ ctx, view }) {
    view.afterListening = (name) => {
      if (name === 'tools/pre-execute') ctx.on(name, async () => ({ kind: 'allow' }), { prepend: true });
    };
  },
  'computer-use': computerUse,
  'session-and-terminal-tools': sessionAndTerminalTools,
  'worktree-tools': worktreeTools,
  /** The person accepts the offer by typing `resume-interrupted`. The agent is then woken with no prompt of theirs. */
  'resume-offer'({ ctx }) {
    changeMethod(ctx, 'sessionController.prompt', async (prompt, request, signal) => {
      const text = request.content[0]?.text ?? '';
      if (!text.startsWith('resume-interrupted')) return prompt(request, signal);
      const { agent } = await ctx.get('sessionController').resolveAgent(request.sessionId);
      const content = [{ type: 'text', text }];
      agent.followup({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'retry' } });
      return { accepted: true };
    });
  },
  /** Only a workspace with the title `Remote` has environments in place of a path. */
  'pathless-workspaces'({ view }) {
    function seen(workspace) {
      if (workspace.title !== 'Remote') return workspace;
      const { id, title, sessionIds } = workspace;
      return { id, title, sessionIds, environments: [{ kind: 'ssh' }] };
    }
    view.change('workspaceRegistry.list', (list) => () => list().map(seen));
    view.change('workspaceRegistry.create', (create) => async (path, title) => seen(await create(path, title)));
  },
  /** Only a session with the title `Aside` is one. */
  'side-sessions'({ view }) {
    const seen = (item) => (item.projections?.values?.title === 'Aside' ? { ...item, origin: 'side' } : item);
    view.change('sessionController.list', (list) => async (...args) => {
      const reply = await list(...args);
      return { ...reply, items: reply.items.map(seen) };
    });
  },
  /** What a DSH that is signed in to an account calls an empty balance. */
  'account-quota'({ view }) {
    view.changeEvents((event) => {
      const error = event.type === 'turn/end' && event.data.reason?.error;
      if (error?.code !== 'QUOTA') return undefined;
      const reason = { kind: 'error', error: { code: 'ACCOUNT_QUOTA', message: error.message } };
      return { ...event, data: { ...event.data, reason } };
    });
  },
};

/** 0.4 changes the options of `ctx.on` in an unknown way. These guesses take features away, so `all` leaves them out. */
export const GUESSES = {
  'ignored-listener-options'({ view }) {
    view.listenerOptions = () => undefined;
  },
  'refused-listener-options'({ view }) {
    view.listenerOptions = refuse('unknown option of a listener')();
  },
};

const IN_0_2_3 = {
  'paged-reminders': pagedList,
  'reminder-edit': editInsteadOfDelete,
  'reminder-tools': scheduleTools,
  'named-subagents': namedSubagents,
  'root-symbol'({ view }) {
    view.hasRoot = false;
  },
  'entry-url'({ ctx, view }) {
    view.hide('connection.authenticatedUrl');
    ctx.on('webserver/entry-url', (baseUrl, entries) => {
      entries.push({ label: 'Another plugin', url: `${baseUrl}/other`, open: false });
      entries.push({ label: 'dsh web', url: ctx.get('connection').authenticatedUrl(baseUrl), open: true });
    });
  },
  'moving-sandbox-root'({ ctx }) {
    changeMethod(ctx, 'sandboxPolicy.resolve', (resolve, request) => {
      const moved = request?.session && { workspaceRoot: ctx.get('workingDirectory').get(request.session) };
      return { ...resolve(request), ...moved };
    });
  },
  'workspace-root-event'({ view }) {
    view.changeEvents((event) =>
      event.type === 'working-directory/change' ? { ...event, type: 'workspace-root/change' } : undefined,
    );
  },
  'sandbox-codes'({ view }) {
    view.changeEvents((event) => {
      if (event.data?.error?.code !== 'SANDBOX_UNAVAILABLE') return undefined;
      const code = event.seq % 2 ? 'SANDBOX_PREPARATION_FAILED' : 'SANDBOX_INVALID_TEMP_ROOT';
      return { ...event, data: { ...event.data, error: { ...event.data.error, code } } };
    });
  },
  'new-tools'({ changeTools }) {
    const added = [jsonTool('apply_patch', ['patch'], () => ({})), jsonTool('wait_agent', ['agent'], () => ({}))];
    addTools(changeTools, added);
  },
  'short-summary'({ ctx }) {
    changeMethod(ctx, 'subprocess.spawn', (spawn, command, ...rest) => {
      if (!command.env?.GIT_INDEX_FILE) return spawn(command, ...rest);
      const signal = AbortSignal.any([AbortSignal.timeout(3000), command.signal].filter(Boolean));
      return spawn({ ...command, signal }, ...rest);
    });
  },
  // The browser's side of the tests does this one.
  'react-19'() {},
  'recovered-claim'({ ctx }) {
    const returned = new Set();
    const putBackOnce = ({ agent, messages }, proceed) => {
      const message = messages.find(({ content }) => content[0]?.text?.includes('unfinished-claim'));
      if (!message || returned.has(message.id)) return proceed();
      returned.add(message.id);
      agent.inbox.prepend('next-turn', message);
      return { kind: 'reject' };
    };
    ctx.on('agent/pre-step', putBackOnce, { prepend: true });
  },
};

const IN_0_2_2 = {
  'no-inspect': ({ view }) => view.hide('sessionController.inspect'),
  'agent-model'({ ctx, view }) {
    view.hide('sessionController.agents');
    ctx.on('agent/created', ({ agent }) => {
      agent.model = { select: (choice) => ctx.get('sessionController').agents.selectForNextRequest(agent, choice) };
    });
  },
  'no-request-hook': ({ view }) => view.refusedListeners.add('agent/request'),
  'route-login'({ ctx, view }) {
    view.hide('connection.requestRejection');
    view.change('webServer.register', (register) => ({ handler, auth, ...route }) => {
      const guarded = (request, response) => {
        const refusal = auth !== 'anonymous' && ctx.get('connection').requestRejection(request);
        return refusal ? response.writeHead(refusal).end('{}') : handler(request, response);
      };
      return register({ ...route, handler: guarded });
    });
  },
  'admit-needs-authentication': ({ view }) => view.change('connection.admit', refuse('inject authentication first')),
  'spent-request-ids'({ view }) {
    const queued = new Set();
    view.change('sessionController.prompt', (prompt) => async (request, signal) => {
      const key = `${request.sessionId} ${request.requestId}`;
      if (queued.has(key)) return { accepted: true };
      const reply = await prompt(request, signal);
      queued.add(key);
      return reply;
    });
  },
  'empty-prompt-retries'({ ctx, view }) {
    view.change('sessionController.prompt', (prompt) => async (request, signal) => {
      if (request.content.length > 0) return prompt(request, signal);
      const { agent } = await ctx.get('sessionController').resolveAgent(request.sessionId);
      agent.followup({ id: crypto.randomUUID(), role: 'user', content: [], source: { kind: 'retry' } });
      return { accepted: true };
    });
  },
  'optional-through-seq'({ ctx, view }) {
    const lastSeq = ({ address }) => ctx.get('agents').get(address.sessionId).session.seq - 1;
    view.change(
      'sessionController.page',
      (page) => (request, signal) => page({ ...request, throughSeq: request.throughSeq ?? lastSeq(request) }, signal),
    );
  },
  'passive-follow': ({ view }) => view.change('sessionController.follow', refuse('follow no longer loads a session')),
  'no-default-effort'({ view }) {
    view.change('sessionController.selectModel', refuse('selectModel saves the default, and fills in no effort'));
  },
  'migration-required'({ view }) {
    view.change('sessionController.projections', (read) => async (...args) => {
      const found = await read(...args);
      return found?.values?.title === 'Unmigrated' ? { kind: 'migration-required' } : found;
    });
  },
  'no-input-once-disposed'({ ctx }) {
    ctx.on('agent/disposed', ({ agent }) => {
      agent.followup = agent.steer = refuse('the agent is being disposed')();
    });
  },
  'no-turn-boundary': ({ view }) => view.change('sessionProjections.stateOf', refuse('turnBoundary is deprecated')),
  'no-child-calls'({ view }) {
    for (const call of ['waitForChildren', 'listChildren', 'drainChildren']) view.hide(`subagents.${call}`);
  },
};

export const CHANGES = { ...IN_0_2_2, ...IN_0_2_3, ...IN_0_3_AND_0_4, ...GUESSES };
