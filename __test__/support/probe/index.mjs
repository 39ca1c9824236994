// A second plugin for the test host. It does from inside what no outside caller can: makes the
// host misbehave on cue, and times turns with no bridge in the way.

import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';

export const name = 'dsh-rpc-probe';
export const inject = ['sessionController', 'agents', 'webServer', 'connection', 'workspaceRegistry'];

export function apply(ctx) {
  const controller = ctx.sessionController;
  const next = (name, matches) =>
    new Promise((resolve) => {
      const stop = ctx.on(name, (...args) => matches(...args) && resolve(stop()));
    });

  const actions = {
    /** Makes the model catalog's next call throw, reject, or give something that JSON cannot hold. */
    breakCatalog({ how }) {
      const original = controller.modelCatalog;
      controller.modelCatalog = () => {
        controller.modelCatalog = original;
        if (how === 'throw') throw new Error('thrown on cue');
        if (how === 'reject') return Promise.reject(null);
        return how === 'half-emoji' ? { groups: [], failures: ['a\ud83d'] } : { groups: [], failures: 1n };
      };
    },
    /** Cancels the session's next turn as soon as it has claimed its prompt. */
    cancelOnClaim({ sessionId }) {
      next('agent/inbox/claimed', ({ agent }) => agent.id === sessionId).then(() => controller.cancel({ sessionId }));
    },
    /** Makes the next reads of any session's log fail. */
    breakReads({ times }) {
      const query = ctx.get('sessionQuery');
      const original = query.observeSession;
      query.observeSession = () => {
        if (--times === 0) query.observeSession = original;
        return Promise.reject(new Error('unreadable on cue'));
      };
    },
    /** Holds the next upload of a file until `finishUpload`. Resolves once it has begun. */
    stallUpload: () =>
      new Promise((begun) => {
        const uploads = ctx.get('fileUploads');
        const original = uploads.upload;
        uploads.upload = async (...args) => {
          uploads.upload = original;
          await new Promise((resolve) => begun(void Object.assign(actions, { finishUpload: resolve })));
          return original.apply(uploads, args);
        };
      }),
    /** Moves the host's wall clock, which goes on from there. */
    setClock({ time }) {
      const now = Date.now;
      const offset = time - now();
      Date.now = () => now() + offset;
    },
    /** As the GUI's picker does, also in the middle of a turn, but for any name. */
    selectModel({ sessionId, model }) {
      const agent = ctx.agents.get(sessionId);
      const { provider } = ctx.get('agentDefaultModel').currentSelection();
      controller.agents.selectForNextRequest(agent, { provider, model });
    },
    /** Logs an event as a later DSH might write it. */
    append({ sessionId, type, data }) {
      ctx.agents.get(sessionId).session.append(type, data);
    },
    wear: ({ change }) => ctx.get('dressed').wear(change),
    breakCalls: (args) => ctx.get('dressed').breakCalls(args),
    reloadDuring: (args) => ctx.get('dressed').reloadDuring(args),
    /** Puts the session's next claimed prompt back in the inbox, and ends the turn before the model sees it. */
    returnClaim({ sessionId }) {
      const putBack = ({ agent, messages }, proceed) => {
        if (agent.id !== sessionId) return proceed();
        stop();
        agent.inbox.prepend('next-turn', messages.at(-1));
        return { kind: 'reject' };
      };
      const stop = ctx.on('agent/pre-step', putBack, { prepend: true });
    },
    /** What this DSH offers: the tools of each agent preset, and the types of event that it logs. */
    async offers() {
      const tools = {};
      for (const { id } of await ctx.get('agentPresets').list()) {
        const agent = ctx.agents.get((await controller.create({ agentPreset: id })).sessionId);
        const schemas = agent.ctx.get('tools').schemas(agent);
        tools[id] = schemas.map((schema) => schema.name);
      }
      const { KNOWN_SESSION_EVENT_TYPES } = createRequire(process.argv[1])('@deepseek-ai/dsh-session');
      return { tools, events: [...KNOWN_SESSION_EVENT_TYPES] };
    },
    /** Whatever is going on in a session, or could wake it. */
    async activity({ sessionId }) {
      const agent = ctx.agents.get(sessionId);
      const jobs = ctx.get('jobs').list(sessionId);
      return [
        ...(agent.status === 'idle' ? [] : ['turn']),
        ...(agent.inbox.nextTurn.length > 0 ? ['inbox'] : []),
        ...jobs.filter(({ status }) => status === 'running' || status === 'stopping').map(() => 'job'),
        ...ctx.agents.list().flatMap(({ session }) => (session.header.parentSession === sessionId ? 'subagent' : [])),
        ...(ctx.get('goals').get(agent)?.activation === 'armed' ? ['goal'] : []),
        ...(await ctx.get('schedule').list({ sessionId })).map(() => 'reminder'),
      ];
    },
    queued: ({ sessionId }) => ctx.agents.get(sessionId).inbox.nextTurn.map(({ id }) => id),
    enterPlanMode: ({ sessionId }) => void ctx.agents.get(sessionId).session.append('plan/mode', { active: true }),
    clearInbox: ({ sessionId }) => ctx.agents.get(sessionId).inbox.clear(),
    archive: ({ sessionId }) => ctx.workspaceRegistry.archiveSession(sessionId),
    /** Adds events to the log of a session that is in mid-turn. */
    async flood({ sessionId, count, bytes = 0 }) {
      const { session } = ctx.agents.get(sessionId);
      const title = 'x'.repeat(bytes) || 'flood';
      for (let sent = 0; sent < count; sent += 1) {
        session.append('session/title', { title, messageSeqs: [], source: { kind: 'user' } });
        if (sent % 20 === 0) await new Promise(setImmediate);
      }
    },
    /** Blocks the JS thread, from just after this reply. */
    block({ ms }) {
      setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms), 20);
    },
    /** What the addon of a debug build has allocated. */
    heapKilobytes: ({ addon }) => createRequire(import.meta.url)(addon).heapKilobytes(),
    /** Runs one turn, and gives its length in milliseconds. With `flush`, that includes saving the session. */
    async turn({ sessionId, text, flush }) {
      const started = performance.now();
      const ended = next('session/event', (session, event) => session.id === sessionId && event.type === 'turn/end');
      const request = { sessionId, requestId: randomUUID(), mode: 'queue', content: [{ type: 'text', text }] };
      await controller.prompt(request, new AbortController().signal);
      await ended;
      if (flush) await ctx.get('sessions').flush(ctx.agents.get(sessionId).session);
      return performance.now() - started;
    },
    /** Serves `result` as a plain `node:http` handler would, behind the same checks. Gives its URL. */
    async plainPing({ token, result }) {
      const digest = (text) => createHash('sha256').update(text).digest();
      const expected = digest(`Bearer ${token}`);
      const server = createServer((request, response) => {
        const { origin, host, authorization = '' } = request.headers;
        const local = !origin && request.socket.remoteAddress === '127.0.0.1' && host.startsWith('127.0.0.1');
        if (!local || !timingSafeEqual(digest(authorization), expected)) return response.writeHead(401).end();
        const chunks = [];
        request.on('data', (chunk) => chunks.push(chunk));
        request.on('end', () => {
          const { id } = JSON.parse(Buffer.concat(chunks));
          response.setHeader('content-type', 'application/json; charset=utf-8').setHeader('cache-control', 'no-store');
          response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
        });
      });
      await once(server.unref().listen(0, '127.0.0.1'), 'listening');
      return `http://127.0.0.1:${server.address().port}/`;
    },
    /** The monotonic time, in milliseconds, at which each text delta of the session's next turn is seen. */
    async deltaTimes({ sessionId }) {
      const times = [];
      const stop = ctx.on(
        'agent/assistant-stream',
        ({ agent, frame }) => {
          if (agent.id === sessionId && frame.chunk?.type === 'text-delta')
            times.push(Number(process.hrtime.bigint()) / 1e6);
        },
        { prepend: true },
      );
      await next('session/event', (session, event) => session.id === sessionId && event.type === 'turn/end');
      stop();
      return times;
    },
  };

  async function handler(request, response) {
    const refusal = ctx.connection.requestRejection(request);
    if (refusal) return response.writeHead(refusal).end();
    try {
      const { action, ...args } = JSON.parse(Buffer.concat(await request.toArray()));
      response.end(JSON.stringify((await actions[action](args)) ?? null));
    } catch (error) {
      response.writeHead(500).end(String(error.stack));
    }
  }
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: '/probe', handler }));
}
