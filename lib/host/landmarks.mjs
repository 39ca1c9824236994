// Finds a log's last turn, and the quiet points from which the addon can replay it. That saves sending a
// long session's whole log across. Each event is looked at once, however often its session is polled.

const MOST_REMEMBERED = 1000;
const AT_THE_START = {
  seen: 0,
  lastTime: 0,
  queued: 0,
  isInATurn: false,
  turn: 0,
  lastQuietPoint: 0,
  quietPointBeforeLastTurn: 0,
  hasSetReminder: false,
};

/** @param {(sessionId: string, event: any) => void} onNewEvent */
export function findLandmarks(onNewEvent) {
  /** @type {Map<string, typeof AT_THE_START>} */
  const known = new Map();

  /** @type {(sessionId: string, events: readonly any[]) => typeof AT_THE_START} */
  return (sessionId, events) => {
    const earlier = known.get(sessionId);
    // Another host that crashed can have cut the log, and written other events in their place.
    const isContinued = earlier && events[earlier.seen - 1]?.time === earlier.lastTime;
    const found = { ...(isContinued ? earlier : AT_THE_START) };
    for (; found.seen < events.length; found.seen += 1) {
      const event = events[found.seen];
      const { type, seq, time, data } = event;
      onNewEvent(sessionId, event);
      if (type === 'agent/inbox/spliced') found.queued += data.inserted.length - (data.removedCount ?? 0);
      if (type === 'turn/end') found.isInATurn = false;
      if (type === 'turn/start') {
        Object.assign(found, { isInATurn: true, turn: data.turn, quietPointBeforeLastTurn: found.lastQuietPoint });
      }
      if (found.queued === 0 && !found.isInATurn) found.lastQuietPoint = seq + 1;
      found.hasSetReminder ||= data?.name === 'schedule_create';
      found.lastTime = time;
    }
    known.delete(sessionId);
    known.set(sessionId, found);
    if (known.size > MOST_REMEMBERED) known.delete(known.keys().next().value ?? '');
    return found;
  };
}
