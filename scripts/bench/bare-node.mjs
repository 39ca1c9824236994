// A process with the addon and nothing else of DSH, whose own hundreds of megabytes would hide the
// bridge's. Without arguments it is the same process without the addon.

const [packageDir, dshHome] = process.argv.slice(2);
const reply = (value) => process.send(value ?? null);
process.on('message', () => reply(globalThis.gc()));

if (packageDir) {
  const { Activation } = (await import(`${packageDir}/lib/addon.mjs`)).loadAddon();
  let sessions = 0;

  /** The prompt says what the turn holds: `{events, bytes}`, or `{hang}`. */
  async function turn({ sessionId, requestId, content }) {
    const { events = 0, bytes = 2, hang } = JSON.parse(content[0].text);
    let seq = 0;
    const event = (type, data) => ({ event: { type, seq: seq++, time: 0, data } });
    const deliver = (...notices) => activation.deliver(sessionId, JSON.stringify(notices));
    const splice = (change) => event('agent/inbox/spliced', { target: 'next-turn', start: 0, ...change });
    const say = (text) => event('assistant/message', { message: { content: [{ type: 'text', text }] } });
    const message = { id: requestId, source: { kind: 'user', rpcId: requestId } };
    deliver(splice({ inserted: [message] }), event('turn/start', { turn: 1 }), splice({ removedCount: 1 }));
    if (hang) return;
    for (let sent = 0; sent < events; sent += 1) {
      deliver(say('One more step of a long turn.'));
      if (sent % 20 === 0) await new Promise(setImmediate);
    }
    deliver(say('x'.repeat(bytes)), event('turn/end', { turn: 1, reason: { kind: 'completed' } }));
  }

  const calls = {
    create: () => ({ sessionId: `session-${sessions++}` }),
    read: () => ({ from: 0, events: [], turn: 0, running: false }),
    prompt: (request) => turn(request) && 'accepted',
  };
  const activation = new Activation((id, op, args) => {
    activation.settle(id, JSON.stringify({ ok: calls[op]?.(JSON.parse(args)) ?? null }));
  });
  const started = performance.now();
  const config = { maxSessions: 2000 };
  await activation.start(
    JSON.stringify({ config, dshHome, packageDir, node: process.version, processStartedAt: Date.now() }),
  );
  reply(performance.now() - started);
} else {
  reply(0);
}
