import { createElement } from 'react';
import { clock, duration, nameOf } from '../shared/format.mjs';
import { Hint, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @import { ReactNode } from 'react' */
/** @import { Settings } from '../shared/types.mjs' */

/** @param {{ title: string, headings: string[], rows: ReactNode[][], ifEmpty: string }} props */
function Table({ title, headings, rows, ifEmpty }) {
  const { t } = useShell();
  // Spread as arguments, since rows and cells have no keys.
  const row = (/** @type {string} */ tag, /** @type {ReactNode[]} */ cells) =>
    createElement('tr', null, ...cells.map((cell) => createElement(tag, null, cell)));
  const head = headings.map((heading) => t(heading));
  return (
    <Section title={t(title)}>
      {rows.length === 0 ? (
        <Hint>{t(ifEmpty)}</Hint>
      ) : (
        <table>
          <thead>{row('th', head)}</thead>
          {createElement('tbody', null, ...rows.map((cells) => row('td', cells)))}
        </table>
      )}
    </Section>
  );
}

/** @param {{ settings: Settings }} props */
export function Calls({ settings: { activeRuns, calls } }) {
  const { t } = useShell();
  /** @param {Settings['calls']['recent'][number]} call */
  function result({ code, status }) {
    const words = status ? nameOf(t, 'status', status) : t('ok');
    return (
      <span className={code || status === 'error' ? 'light error' : undefined}>
        {code ? nameOf(t, 'error', code) : words}
      </span>
    );
  }
  const runs = activeRuns.map(({ run, prompt, state, ageMs }) => [
    run,
    t(prompt ? 'ask' : 'wait'),
    nameOf(t, 'status', state),
    duration(t, ageMs),
  ]);
  const recent = calls.recent.map((call) => [call.method, result(call), duration(t, call.ms), clock(call.at)]);
  const methods = Object.entries(calls.byMethod).map(([method, { count, errors, lastMs }]) => [
    method,
    count,
    errors,
    duration(t, lastMs),
  ]);
  return (
    <>
      <Table title="activeRuns" headings={['run', 'kind', 'state', 'age']} rows={runs} ifEmpty="noRuns" />
      <Table title="recentCalls" headings={['method', 'result', 'took', 'time']} rows={recent} ifEmpty="noCalls" />
      <Table title="byMethod" headings={['method', 'calls', 'failures', 'lastTook']} rows={methods} ifEmpty="noCalls" />
    </>
  );
}
