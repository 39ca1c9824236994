// Which of a later DSH's changes a test host wears, and the scripts that differ with them.

import { join } from 'node:path';
import { CHANGES, GUESSES } from './dressing/changes.mjs';

export const DRESSING = join(import.meta.dirname, 'dressing');

/** `choice` is `all`, or names from `dressing/changes.mjs` with commas between. */
export function changesNamed(choice) {
  const all = Object.keys(CHANGES).filter((name) => !(name in GUESSES));
  const names = choice === 'all' ? all : choice.split(',').filter(Boolean);
  const unknown = names.filter((name) => !(name in CHANGES));
  if (unknown.length > 0) throw new Error(`no change is called ${unknown}; use all, or ${Object.keys(CHANGES)}`);
  return names;
}

const tool = (name, args) => `tool:${name}:${JSON.stringify(args)}`;

/** A scripted call that sets a reminder. `target` needs the later tools. */
export function reminder(host, seconds, { title = 'Wake', prompt = 'wake', target } = {}) {
  if (!host.wears('reminder-tools')) return tool('schedule_create', { title, prompt, after_seconds: seconds });
  return tool('schedule_create', { title, prompt, rrule: `FREQ=SECONDLY;INTERVAL=${seconds};COUNT=1`, target });
}

export const sendMessage = (host, to, message) =>
  tool('send_message', { [host.wears('named-subagents') ? 'agent' : 'agent_id']: to, message });
