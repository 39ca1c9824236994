import { useEffect, useRef } from 'react';
import { ask } from '../shared/door.mjs';
import { useLastKnown, usePoll } from '../shared/hooks.mjs';
import { useKept } from '../shared/kept.mjs';
import { Button, Hint, Paging } from '../shared/parts.jsx';
import { Outage } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { ALL_SESSIONS, useInView } from '../watch.mjs';
import { TokenChart } from './chart.jsx';
import { FirstTask } from './first-task.jsx';
import { TaskRow } from './row.jsx';

/**
 * @typedef {import('./place.mjs').Query} Query
 * @typedef {{ query: Query, onQuery: (query: Query) => void }} QueryProps
 */

const STATUSES = 'running queued completed error aborted interrupted unknown blocked max-tokens forked'.split(' ');
/** The chart passes over every task, so it is read less often than the list. */
const CHART_POLL_MS = 15_000;

/** @param {Query} query */
const paramsOf = ({ search, status, client, review, cursors }) => ({
  review: review || undefined,
  search: search.trim() || undefined,
  status: status || undefined,
  client: client || undefined,
  before: cursors.at(-1),
});

/** @param {QueryProps & { lastChosen: string }} props */
export function TaskList({ query, onQuery, lastChosen }) {
  const { t } = useShell();
  const params = paramsOf(query);
  const wanted = JSON.stringify(params);
  const reading = usePoll(() => ask('tasks', params), wanted);
  const { value, failure, key } = reading;
  const page = useLastKnown(value);
  const [inMoney, setInMoney] = useKept('inMoney', false);
  const nothing = wanted === '{"review":true}' ? 'nothingToReview' : 'noMatch';
  const hasNoTasks = key === '{}' && value?.rows.length === 0;
  const chart = useLastKnown(usePoll(() => ask('chart', { inMoney }), `${hasNoTasks} ${inMoney}`, CHART_POLL_MS).value);
  useInView(wanted === '{}' ? ALL_SESSIONS : null);
  // Only the first list after coming back from a task gives that task the focus.
  const toFocus = useRef(lastChosen);
  useEffect(() => {
    if (page) toFocus.current = '';
  });
  return (
    <>
      <header>
        <h2>{t('page')}</h2>
        <Hint>{t('pageSummary')}</Hint>
      </header>
      <Outage reading={reading} hasOldContent={Boolean(page)} />
      {hasNoTasks ? (
        <FirstTask />
      ) : (
        <>
          {chart && <TokenChart chart={chart} inMoney={inMoney} onUnit={setInMoney} />}
          <Views query={query} onQuery={onQuery} />
          <Filters query={query} onQuery={onQuery} clients={chart?.clients ?? []} />
          {!failure && !page?.rows.length && <Hint>{t(page ? nothing : 'loading')}</Hint>}
          <ul className="tasks" aria-busy={key !== wanted}>
            {page?.rows.map((task) => (
              <TaskRow key={task.taskId} task={task} toFocus={toFocus.current} />
            ))}
          </ul>
          <Pager query={query} onQuery={onQuery} next={page?.next} isBusy={key !== wanted} />
        </>
      )}
    </>
  );
}

/** @param {QueryProps} props */
function Views({ query, onQuery }) {
  const { t } = useShell();
  return (
    <div className="actions views">
      {[false, true].map((review) => (
        <Button
          key={`${review}`}
          aria-pressed={query.review === review}
          onPress={() => onQuery({ ...query, review, cursors: [] })}
        >
          {t(review ? 'toReview' : 'everything')}
        </Button>
      ))}
    </div>
  );
}

/** @param {QueryProps & { clients: string[] }} props */
function Filters({ query, onQuery, clients }) {
  const { t } = useShell();
  /** @param {'search' | 'status' | 'client'} name */
  const bind = (name) => ({
    'aria-label': t(name),
    value: query[name],
    onChange: (/** @type {{ target: { value: string } }} */ { target }) =>
      onQuery({ ...query, [name]: target.value, cursors: [] }),
  });
  return (
    <search>
      <input type="search" placeholder={t('search')} {...bind('search')} />
      <select {...bind('status')}>
        <option value="">{t('anyStatus')}</option>
        {STATUSES.map((status) => (
          <option key={status} value={status}>
            {t(`status.${status}`)}
          </option>
        ))}
      </select>
      <select {...bind('client')}>
        <option value="">{t('anyClient')}</option>
        {[...new Set([...clients, query.client])].filter(Boolean).map((client) => (
          <option key={client} value={client}>
            {client}
          </option>
        ))}
      </select>
    </search>
  );
}

/** @param {QueryProps & { next?: string | null, isBusy: boolean }} props */
function Pager({ query, onQuery, next, isBusy }) {
  const { t } = useShell();
  const { cursors } = query;
  if (!next && cursors.length === 0) return null;
  return (
    <Paging
      label={t('pageNumber', { number: cursors.length + 1 })}
      back={t('newer')}
      onward={t('older')}
      onBack={cursors.length > 0 ? () => onQuery({ ...query, cursors: cursors.slice(0, -1) }) : undefined}
      onOnward={next && !isBusy ? () => onQuery({ ...query, cursors: [...cursors, next] }) : undefined}
    />
  );
}
