// The rows of the report. Each holds one run's pair of figures, ours first, and how to judge it.

import { median } from './measure.mjs';

/** `limit` is undefined for a row that only informs. */
const kind =
  ({ result, suffix, digits, isFloor }) =>
  (limit, work, pair, unit) => ({
    work,
    pair,
    unit,
    limit,
    result: result(...pair, unit),
    suffix: suffix(unit),
    digits,
    isFloor,
  });

export const atMostTimes = kind({ result: (ours, against) => ours / against, suffix: () => 'x', digits: 2 });
export const atMostMore = kind({
  result: (ours, against) => ours - against,
  suffix: (unit) => ` ${unit} more`,
  digits: 1,
});
export const atMostPercent = kind({ result: (ours, against) => (100 * ours) / against, suffix: () => '%', digits: 2 });
export const atLeastTimesFaster = kind({
  result: (ours, against, unit) => (unit === 'req/s' ? ours / against : against / ours),
  suffix: () => 'x faster',
  digits: 1,
  isFloor: true,
});

export const HEADINGS = ['Work', 'Ours', 'Against', 'Result', 'Spread', 'Target', 'Met'];

/** The cells for several runs of one row. */
export function cells(runs) {
  const [{ work, unit, limit, suffix, digits, isFloor }] = runs;
  const results = runs.map(({ result }) => result);
  const figure = (side) =>
    `${Number(median(runs.map(({ pair }) => pair[side])).toPrecision(3)).toLocaleString('en')} ${unit}`;
  const spread = [Math.min, Math.max].map((pick) => pick(...results).toFixed(digits)).join(' to ');
  const measured = [work, figure(0), figure(1), median(results).toFixed(digits) + suffix, spread];
  if (limit === undefined) return [...measured, 'none', ''];
  const met = results.filter((result) => (isFloor ? result >= limit : result <= limit)).length;
  const verdict = `${met} of ${runs.length}`;
  return [
    ...measured,
    `${isFloor ? 'at least' : 'at most'} ${limit}${suffix}`,
    met === runs.length ? verdict : `**${verdict}**`,
  ];
}
