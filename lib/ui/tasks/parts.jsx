import { count, duration, lastPart, moment, money, nameOf } from '../shared/format.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button } from '../shared/parts.jsx';
import { Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { activityInWords } from './doing.mjs';

/** @import { Post, Row } from '../shared/types.mjs' */

/** @param {{ task: { status: string, resolved?: boolean }, need?: string }} props */
export function StatusLight({ task: { status, resolved }, need }) {
  const { t } = useShell();
  const name = need ? t(`need.${need}`) : nameOf(t, 'status', status);
  return (
    <span className={`light ${need ? 'waiting' : status}`}>{resolved ? t('resolved', { status: name }) : name}</span>
  );
}

/** @type {Record<string, string>} */
const COLOURS = { passed: 'completed', 'no-worse': 'completed', failed: 'error', none: '' };

/** @param {{ check: { verdict?: string | null, edited?: string[], proof?: string | null } }} props */
export function VerdictLight({ check: { verdict, edited, proof } }) {
  const { t } = useShell();
  let kind = verdict ?? 'none';
  if (verdict === 'passed' && edited?.length) kind = 'edited';
  else if (verdict === 'passed' && proof === 'none') kind = 'untested';
  return <span className={`light ${COLOURS[kind] ?? 'waiting'}`}>{t(`check.${kind}`)}</span>;
}

/**
 * The line beneath a task's title. In a thread it leaves out what all of its tasks share.
 * @param {{ task: Post & Partial<Row>, isInFull?: boolean }} props
 */
export function TaskFacts({ task, isInFull }) {
  const { t } = useShell();
  const { client, waitsFor, activity, queuePosition, checkout, elapsedMs, tokens } = task;
  const directory = task.copyOf ?? task.directory;
  const size = checkout?.state === 'open' && checkout.unapplied?.files ? checkout.unapplied : null;
  return (
    <p className="meta">
      <StatusLight task={task} need={waitsFor?.kind} />
      {task.check?.verdict && <VerdictLight check={task.check} />}
      {size && <span>{t(size.files === 1 ? 'sizeOfOne' : 'size', { ...size })}</span>}
      {activity && <span>{waitsFor ? activity : activityInWords(t, activity)}</span>}
      {queuePosition && <span>{t('inLine', { position: queuePosition })}</span>}
      {isInFull && <span>{client ?? t('unnamed')}</span>}
      {isInFull && directory && <span title={directory}>{lastPart(directory)}</span>}
      <span>{moment(task.createdAt)}</span>
      {elapsedMs ? <span>{duration(t, elapsedMs)}</span> : null}
      {isInFull && tokens ? <span>{t('tokenCount', { count: count(tokens) })}</span> : null}
      {task.usage?.cost && <span title={t('estimate')}>{money(task.usage.cost)}</span>}
      {checkout && (isInFull || checkout.state !== 'open') && (
        <span className="tag">{t(`checkout.${checkout.state}`)}</span>
      )}
    </p>
  );
}

/**
 * @typedef {{ sessionId?: string | null, title?: string | null, waitsFor?: { isElsewhere: boolean } | null }} Openable
 * @param {{ task: Openable, isUrgent?: boolean, onOpen?: () => void }} props
 */
export function OpenSession({ task: { sessionId, title, waitsFor }, isUrgent, onOpen }) {
  const { t, openSession, isArchived } = useShell();
  const { run, failure } = useAct();
  if (!sessionId) return null;
  if (waitsFor?.isElsewhere) return <span>{t('waitsElsewhere')}</span>;
  const label = isArchived(sessionId) ? 'restoreSession' : 'openSession';
  return (
    <>
      <Button
        className={isUrgent ? 'primary' : undefined}
        aria-label={t(`${label}Of`, { title: title ?? t('untitled') })}
        onPress={() => run(() => openSession(sessionId).then(onOpen))}
      >
        {t(label)}
      </Button>
      {failure && <Problem summary={t('openFailed')} message={failure.message} />}
    </>
  );
}

/** @param {{ files: { path?: string, added?: number, deleted?: number }[] }} props */
export const Files = ({ files }) => (
  <ul className="files">
    {files.map(({ path, added, deleted }) => (
      <li key={path}>
        <code>{path}</code>
        <span className="counts">
          +{added} −{deleted}
        </span>
      </li>
    ))}
  </ul>
);
