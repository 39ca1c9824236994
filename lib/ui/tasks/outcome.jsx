// Why a task ended, what it answered, and what it was refused or left running.

import { nameOf } from '../shared/format.mjs';
import { Hint, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { Output } from './check.jsx';
import { Markdown } from './markdown.jsx';
import { Files } from './parts.jsx';
import { Trust } from './trust.jsx';

/** @import { Detail } from '../shared/types.mjs' */

/** @param {{ task: Detail, refresh: () => void }} props */
export function Reason({ task, refresh }) {
  const { t } = useShell();
  /** The host's own reasons have no fixed shape. */
  const reason = /** @type {any} */ (task.reason);
  const isSaidByTheCheck = reason?.kind === 'check-failed' && task.check?.verdict;
  if (!reason || reason.kind === 'completed' || isSaidByTheCheck) return null;
  const isBlocked = reason.kind === 'check-blocked';
  // A blocked check's own message leads to a terminal, where the page has a button.
  const message = isBlocked || reason.kind === 'incomplete' ? undefined : (reason.error?.message ?? reason.message);
  return (
    <>
      <Section title={t('reason')}>
        <p>{nameOf(t, 'reason', reason.kind)}</p>
        {message && <p className="verbatim">{message}</p>}
        {reason.output && <Output title={t('output')} text={reason.output} isOpen={!isBlocked} />}
      </Section>
      {isBlocked && <Trust task={task} refresh={refresh} />}
    </>
  );
}

/** @param {{ task: Detail }} props */
export function Outcome({ task }) {
  const { t } = useShell();
  const { answer, tools, refusals = [], changes = [], background = [] } = task;
  return (
    <>
      {!task.steps && (
        <Section title={t('answer')}>
          {answer.length > 0 ? <Markdown nodes={answer} /> : <Hint>{t(task.empty ? 'noAnswer' : 'noAnswerYet')}</Hint>}
          {task.isCut && <Hint>{t('answerCut')}</Hint>}
        </Section>
      )}
      {refusals.length > 0 && (
        <Section title={t('refusals')}>
          {refusals.map(({ callId, name, cause }) => (
            <div key={callId} className="stack">
              <p>
                <code>{name}</code> · {nameOf(t, 'refusal', cause)}
              </p>
              <pre>{tools?.find((call) => call.callId === callId)?.arguments}</pre>
            </div>
          ))}
        </Section>
      )}
      {background.length > 0 && (
        <Section title={t('leftovers')}>
          {background.map(({ id, label }) => (
            <p key={id}>{label}</p>
          ))}
        </Section>
      )}
      {changes.length > 0 && (task.checkout?.state ?? 'discarded') === 'discarded' && (
        <Section title={t('changes')}>
          <Files files={changes} />
          {task.changeCount && <Hint>{t('moreFiles', { count: task.changeCount - changes.length })}</Hint>}
        </Section>
      )}
    </>
  );
}
