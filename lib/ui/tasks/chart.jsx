import { useState } from 'react';
import { count, money } from '../shared/format.mjs';
import { Button } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {{ chart: import('../shared/types.mjs').Chart }} props */
export function TokenChart({ chart: { days, series } }) {
  const { t } = useShell();
  const [inMoney, setInMoney] = useState(false);
  if (series.length === 0) return null;
  const parts = series.map(({ client, tokens, dollars }, at) => ({
    name: client ?? t('others'),
    colour: client ? `series-${at}` : 'series-rest',
    tokens,
    dollars,
    heights: inMoney ? dollars : tokens,
  }));
  const hasCosts = parts.some(({ dollars }) => sum(dollars) > 0);
  /** @type {(tokens: number, amount: number) => string} */
  const spent = (tokens, amount) => count(tokens) + (amount ? ` · ${money({ amount })}` : '');
  const highest = Math.max(...days.map((_, day) => sum(parts.map(({ heights }) => heights[day]))));
  /** @param {number} day */
  const describe = (day) =>
    [
      days[day],
      ...parts.flatMap(({ name, tokens, dollars }) =>
        tokens[day] ? `${name}: ${spent(tokens[day], dollars[day])}` : [],
      ),
    ].join('\n');
  return (
    <figure>
      <figcaption className="row">
        <span className="meta">
          <span>{t(inMoney ? 'chartOfCost' : 'chart', { days: days.length })}</span>
          {hasCosts && <Button onPress={() => setInMoney(!inMoney)}>{t(inMoney ? 'showTokens' : 'showCost')}</Button>}
        </span>
        <span className="meta">
          {parts.map(({ name, colour, tokens, dollars }) => (
            <span key={colour} className={`light ${colour}`}>
              {name} {spent(sum(tokens), sum(dollars))}
            </span>
          ))}
        </span>
      </figcaption>
      <div className="bars">
        {days.map((date, day) => (
          <div key={date} role="img" aria-label={describe(day)} title={describe(day)}>
            <div className="bar">
              {parts.map(({ colour, heights }) => (
                <div key={colour} className={colour} style={{ height: `${(100 * heights[day]) / highest}%` }} />
              ))}
            </div>
            {Number(date.slice(-2))}
          </div>
        ))}
      </div>
    </figure>
  );
}
