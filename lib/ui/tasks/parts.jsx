import { nameOf } from '../shared/format.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button } from '../shared/parts.jsx';
import { Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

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
 * @typedef {{ sessionId?: string | null, title?: string | null, waitsFor?: { isElsewhere: boolean } | null }} Openable
 * @param {{ task: Openable, isUrgent?: boolean, onOpen?: () => void }} props
 */
export function OpenSession({ task: { sessionId, title, waitsFor }, isUrgent, onOpen }) {
  const { t, openSession } = useShell();
  const { run, failure } = useAct();
  if (!sessionId) return null;
  if (waitsFor?.isElsewhere) return <span>{t('waitsElsewhere')}</span>;
  return (
    <>
      <Button
        className={isUrgent ? 'primary' : undefined}
        aria-label={t('openSessionOf', { title: title ?? t('untitled') })}
        onPress={() => run(() => openSession(sessionId).then(onOpen))}
      >
        {t('openSession')}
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
