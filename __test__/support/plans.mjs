// Steps for the tests of plans, and ways to read a plan's result.

import { bash } from './host.mjs';

/** A step whose agent runs `script`, and then says "did ID". */
export const step = (id, script, more) => ({ id, title: id, text: `${bash(script)} say:did ${id}`, ...more });

export const outcomes = ({ steps }) => Object.fromEntries(steps.map(({ id, outcome }) => [id, outcome]));

/** Matches the prompt of the agent that resolves a conflict, or repairs a merged result, if that names `marker`. */
export const resolving = (marker) => new RegExp(`^Steps of a plan were done side by side.*${marker}`, 's');
export const repairing = (marker) => new RegExp(`^The steps of a plan were done apart.*${marker}`, 's');
export const reviewing = (marker) => new RegExp(`^You review a change.*${marker}`, 's');

/** What a reviewer says. `met` are the paths that meet a requirement. */
export function opinion({ approved = true, met = [], unmet = [], findings = [] }) {
  const requirements = [
    ...met.map((path) => ({ text: `has ${path}`, met: true, path, line: 1 })),
    ...unmet.map((text) => ({ text, met: false })),
  ];
  return `say:${JSON.stringify({ requirements, findings, approved })}`;
}

/** All that the model was sent in the first request whose script holds `marker`. */
export function sentFor(host, marker) {
  return JSON.stringify(host.requests.find(({ prompt }) => prompt.includes(marker)).body.messages);
}
