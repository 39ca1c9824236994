// The later schedule service and its tools, kept on top of the real one.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonTool } from './tools.mjs';

/** What the real service has no place for, by reminder: who set it, and its kind of target. */
function extras(home) {
  const file = join(home, 'later-reminders.json');
  const read = () => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});
  return { read, add: (id, extra) => writeFileSync(file, JSON.stringify({ ...read(), [id]: extra })) };
}

async function entries(schedule, home) {
  const known = extras(home).read();
  return (await schedule.catalog()).map(({ id, title, sessionId, status, lastDelivery }) => {
    const { setter = sessionId, kind = 'session' } = known[id] ?? {};
    return {
      id,
      title,
      status: status === 'active' ? 'active' : 'ended',
      target: kind === 'new' ? { kind } : { kind, sessionId },
      involvedSessionIds: [...new Set([setter, ...(lastDelivery ? [sessionId] : [])])],
    };
  });
}

async function remove(schedule, id) {
  const { sessionId } = (await schedule.catalog()).find((entry) => entry.id === id) ?? {};
  return schedule.delete({ sessionId, id });
}

export function pagedList({ view, home }) {
  view.change('schedule.list', (_, schedule) => async ({ active, limit = 50, offset = 0 }) => {
    if (limit > 500) throw new RangeError('limit must be at most 500');
    const all = (await entries(schedule, home)).filter(({ status }) => !active || status === 'active');
    // Two at a time, so that a few reminders already need several pages.
    const items = all.slice(offset, offset + Math.min(limit, 2));
    return { items, shown: items.length, total: all.length, limit, offset };
  });
}

export function editInsteadOfDelete({ view }) {
  view.hide('schedule.delete');
  view.change('schedule.edit', (_, schedule) => async ({ id, action }, actorSessionId) => {
    if (action !== 'delete' || !actorSessionId) throw new Error('only a deletion by a session is imitated');
    return remove(schedule, id);
  });
}

export function scheduleTools({ ctx, home, changeTools }) {
  /** Takes rules such as `FREQ=SECONDLY;INTERVAL=2;COUNT=1`. A new session is made at once, and stays blank till then. */
  async function create({ title, prompt, rrule, target = 'this_session' }, { agent }) {
    const kind = target === 'this_session' ? 'session' : target;
    const seconds = Number(rrule.match(/INTERVAL=(\d+)/)[1]);
    const timing = /COUNT=1\b/.test(rrule) ? { after_seconds: seconds } : { every_seconds: seconds };
    const cwd = title === 'Elsewhere' ? home : agent.session.header.cwd;
    const sessionId = kind === 'session' ? agent.id : (await ctx.get('sessionController').create({ cwd })).sessionId;
    const { id } = await ctx.get('schedule').create(sessionId, { title, prompt, ...timing });
    extras(home).add(id, { setter: agent.id, kind });
    return { id, title, rrule, status: 'active', target: { kind } };
  }

  /** It reaches any reminder on the host. One with the title `Stubborn` cannot be deleted. */
  async function edit({ id, action, prompt }, { agent }) {
    const schedule = ctx.get('schedule');
    const { sessionId, title } = (await schedule.catalog()).find((entry) => entry.id === id);
    if (action === 'delete') return title === 'Stubborn' ? { id, deleted: false } : remove(schedule, id);
    const expected = (await schedule.list({ sessionId })).find((entry) => entry.id === id);
    await schedule.update({ sessionId, id, expected, prompt });
    const content = [{ type: 'text', text: `[SCHEDULE CHANGE]\nschedule_id_json: "${id}"` }];
    agent.inject({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'schedule' } });
    return { id };
  }

  const replacements = {
    schedule_create: jsonTool('schedule_create', ['title', 'prompt', 'rrule', 'target'], create),
    schedule_update: jsonTool('schedule_edit', ['id', 'action', 'prompt'], edit),
    schedule_list: jsonTool('schedule_view', [], async () => ({ items: await entries(ctx.get('schedule'), home) })),
    schedule_delete: [],
  };
  changeTools(({ name }) => replacements[name]);
}
