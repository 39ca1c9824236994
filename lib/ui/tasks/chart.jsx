import { count } from '../shared/format.mjs';
import { useShell } from '../shared/shell.mjs';

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {{ chart: import('../shared/types.mjs').Chart }} props */
export function TokenChart({ chart: { days, series } }) {
  const { t } = useShell();
  if (series.length === 0) return null;
  const parts = series.map(({ client, tokens }, at) => ({
    name: client ?? t('others'),
    colour: client ? `series-${at}` : 'series-rest',
    tokens,
  }));
  const highest = Math.max(...days.map((_, day) => sum(parts.map(({ tokens }) => tokens[day]))));
  /** @param {number} day */
  const describe = (day) =>
    [days[day], ...parts.flatMap(({ name, tokens }) => (tokens[day] ? `${name}: ${count(tokens[day])}` : []))].join(
      '\n',
    );
  return (
    <figure>
      <figcaption className="row">
        <span className="hint">{t('chart', { days: days.length })}</span>
        <span className="meta">
          {parts.map(({ name, colour, tokens }) => (
            <span key={colour} className={`light ${colour}`}>
              {name} {count(sum(tokens))}
            </span>
          ))}
        </span>
      </figcaption>
      <div className="bars">
        {days.map((date, day) => (
          <div key={date} role="img" aria-label={describe(day)} title={describe(day)}>
            <div className="bar">
              {parts.map(({ colour, tokens }) => (
                <div key={colour} className={colour} style={{ height: `${(100 * tokens[day]) / highest}%` }} />
              ))}
            </div>
            {Number(date.slice(-2))}
          </div>
        ))}
      </div>
    </figure>
  );
}
