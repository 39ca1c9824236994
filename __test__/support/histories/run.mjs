// The property: whatever the history, if a door says `passed` of what was applied, the same check passes on a
// fresh copy of the user's files as that apply left them.

import { range } from '../helpers.mjs';
import { History } from './history.mjs';
import { Kills } from './kills.mjs';

const SIDE_BY_SIDE = 6;
/** About half of what is usual. Refusing every apply, or calling every one stale, must not satisfy the property. */
const FEWEST_PASSES_PER_HISTORY = 0.3;

export class Tally {
  histories = 0;
  /** Those that changed the user's files. */
  applies = 0;
  /** The applies of which a door said `passed`, and whose files do pass. */
  passes = 0;
  /** The histories in which a door said so, and the files do not. */
  falsePasses = 0;
  kills = 0;
  steps = {};
  stepsCutByAKill = {};
  passesByDoor = {};
  /** Each history that had a false pass or an error, with its steps. */
  failures = [];

  add(history, error) {
    const { claims } = history;
    this.histories += 1;
    this.applies += history.applies;
    this.passes += claims.passes.size;
    if (claims.falsePasses.length > 0) this.falsePasses += 1;
    addCounts(this.steps, history.taken);
    addCounts(this.stepsCutByAKill, history.cut);
    addCounts(this.passesByDoor, claims.byDoor);
    const faults = error ? [...claims.falsePasses, error.stack] : claims.falsePasses;
    if (faults.length > 0) this.failures.push([`Seed ${history.seed}:`, ...history.lines, ...faults].join('\n'));
  }

  /** Empty if the property has held. */
  problems() {
    const fewest = Math.floor(this.histories * FEWEST_PASSES_PER_HISTORY);
    if (this.passes >= fewest) return this.failures;
    return [...this.failures, `Only ${this.passes} applies passed, and at least ${fewest} should have.`];
  }
}

function addCounts(totals, counts) {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

/** Plays a history for each of `count` seeds. A seed gives the same steps each time, until a kill falls on one. */
export async function playHistories(host, { count, firstSeed, tally = new Tally() }) {
  const kills = new Kills(host);
  const seeds = range(count).map((index) => firstSeed + index);
  async function playInTurn() {
    while (seeds.length > 0) {
      const history = new History(host, kills, seeds.shift());
      await history.play().then(
        () => tally.add(history),
        (error) => tally.add(history, error),
      );
    }
  }
  await Promise.all(range(SIDE_BY_SIDE).map(playInTurn));
  await kills.untilUp();
  tally.kills += kills.count;
  return tally;
}
