import { count, money } from '../shared/format.mjs';
import { Button, Hint } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @typedef {import('../shared/types.mjs').Chart} Chart */

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * What some series have spent: on one day, or else on all.
 * @param {Chart['series']} series
 * @param {number} [day]
 */
function spending(series, day) {
  /** @param {'tokens' | 'dollars' | 'unpriced'} unit */
  const total = (unit) => sum(series.map((it) => (day === undefined ? sum(it[unit]) : it[unit][day])));
  return { tokens: total('tokens'), amount: total('dollars'), unpricedTokens: total('unpriced') };
}

/** @param {ReturnType<typeof spending>} spent */
const inWords = (spent) => count(spent.tokens) + (spent.amount ? ` · ${money(spent)}` : '');

/** @param {{ chart: Chart, inMoney: boolean, onUnit: (inMoney: boolean) => void }} props */
export function TokenChart({ chart: { days, series }, inMoney: wantsMoney, onUnit }) {
  const { t } = useShell();
  if (series.length === 0) return null;
  const total = spending(series);
  const inMoney = wantsMoney && total.amount > 0;
  const parts = series.map((own, at) => ({
    own,
    name: own.client ?? t('others'),
    colour: own.client ? `series-${at}` : 'series-rest',
    heights: inMoney ? own.dollars : own.tokens,
  }));
  const highest = Math.max(...days.map((_, day) => sum(parts.map(({ heights }) => heights[day]))));
  /** @param {number} day */
  function describe(day) {
    const active = parts.filter(({ own }) => own.tokens[day] > 0);
    return [days[day], ...active.map(({ name, own }) => `${name}: ${inWords(spending([own], day))}`)].join('\n');
  }
  return (
    <figure>
      <figcaption className="row">
        <span className="meta">
          <span>
            {t(inMoney ? 'chartOfCost' : 'chart', {
              days: days.length,
              total: inMoney ? money(total) : count(total.tokens),
            })}
          </span>
          {total.amount > 0 && (
            <Button onPress={() => onUnit(!inMoney)}>{t(inMoney ? 'showTokens' : 'showCost')}</Button>
          )}
        </span>
        <span className="meta">
          {parts.map(({ name, colour, own }) => (
            <span key={colour} className={`light ${colour}`}>
              {name} {inWords(spending([own]))}
            </span>
          ))}
        </span>
      </figcaption>
      <p className="hint scale">{inMoney ? money({ amount: highest }) : count(highest)}</p>
      <div className="bars">
        {days.map((date, day) => (
          <div key={date} role="img" aria-label={describe(day)} title={describe(day)}>
            <div className="bar">
              {parts.map(({ colour, heights }) => (
                <div key={colour} className={colour} style={{ height: `${(100 * heights[day]) / highest}%` }} />
              ))}
            </div>
            {Number(date.slice(-2))}
            {inMoney && spending(series, day).unpricedTokens > 0 && '+'}
          </div>
        ))}
      </div>
      {total.amount > 0 && total.unpricedTokens > 0 && (
        <Hint>{t('unpriced', { count: count(total.unpricedTokens) })}</Hint>
      )}
    </figure>
  );
}
