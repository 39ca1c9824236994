import { useEffect, useRef } from 'react';
import { ask } from '../shared/door.mjs';
import { count, duration, moment, money, nameOf } from '../shared/format.mjs';
import { useAct, usePoll } from '../shared/hooks.mjs';
import { Button, Definitions, FocusedHeading, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { useInView } from '../watch.mjs';
import { Check, Commands, Output } from './check.jsx';
import { Checkout } from './checkout.jsx';
import { activityInWords, phaseInWords } from './doing.mjs';
import { FollowUp } from './follow-up.jsx';
import { Markdown } from './markdown.jsx';
import { Opinion } from './opinion.jsx';
import { Files, OpenSession, StatusLight } from './parts.jsx';
import { Steps } from './steps.jsx';
import { Trust } from './trust.jsx';

/** @typedef {{ task: import('../shared/types.mjs').Detail, refresh: () => void }} Props */

/** @param {{ taskId: string, onBack: () => void, onOpen: (taskId: string) => void }} props */
export function TaskDetail({ taskId, onBack, onOpen }) {
  const { t } = useShell();
  const { value: task, failure, refresh } = usePoll(() => ask('task', { taskId }), taskId);
  useInView(task?.pending?.length ? task.sessionId : null);
  const article = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    /** The focus falls to the body when a button goes away, as Apply and Cancel do once pressed. */
    function leave(/** @type {KeyboardEvent} */ { key, target, isComposing }) {
      const isHere = target === document.body || article.current?.contains(/** @type {Node} */ (target));
      if (key === 'Escape' && isHere && !isComposing) onBack();
    }
    document.addEventListener('keydown', leave);
    return () => document.removeEventListener('keydown', leave);
  }, [onBack]);
  return (
    <article ref={article} aria-label={t('detail')}>
      <Button onPress={onBack}>← {t('back')}</Button>
      <ReadFailure failure={failure} />
      {task && (
        <>
          <Summary task={task} refresh={refresh} />
          {task.needsVerdict && <Verdict task={task} refresh={refresh} />}
          {task.unchanged && !task.check && <p className="meta">{t('line.unchanged')}</p>}
          {task.check && <Check task={task} check={task.check} refresh={refresh} />}
          {task.review && <Opinion review={task.review} />}
          {task.steps && <Steps steps={task.steps} onOpen={onOpen} />}
          <Outcome task={task} refresh={refresh} />
          {task.checkout && <Checkout task={task} refresh={refresh} onOpen={onOpen} />}
          {task.commands && <Commands commands={task.commands} />}
          {task.hasEnded &&
            (task.sessionId || task.steps) &&
            !task.reviewOf &&
            task.checkout?.state !== 'discarded' && (
              <FollowUp place={task.sessionId ? { sessionId: task.sessionId } : { from: taskId }} onOpen={onOpen} />
            )}
        </>
      )}
    </article>
  );
}

/** @param {Props} props */
function Summary({ task, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  const need = task.pending?.[0]?.kind;
  const cancelLabel = ['queued', 'running'].includes(task.status ?? '') ? 'cancel' : 'stopLeftovers';
  return (
    <header>
      <FocusedHeading>{task.title ?? t('untitled')}</FocusedHeading>
      <p className="meta">
        <StatusLight task={task} need={need} />
        {task.phase && <span>{phaseInWords(t, task.phase)}</span>}
        {task.activity && !need && <span>{activityInWords(t, task.activity)}</span>}
        {task.queuePosition && <span>{t('inLine', { position: task.queuePosition })}</span>}
        <code>{task.taskId}</code>
      </p>
      <Definitions
        look="facts"
        entries={[
          [t('directory'), task.copyOf ?? task.directory ?? '–'],
          [t('client'), task.client ?? t('unnamed')],
          [t('started'), task.createdAt ? moment(task.createdAt) : '–'],
          [t('took'), duration(t, task.elapsedMs ?? 0)],
          [t('tokens'), count(task.tokens)],
          [t('estimate'), task.usage?.cost ? money(task.usage.cost) : '–'],
        ]}
      />
      <div className="actions">
        <OpenSession task={task} isUrgent={Boolean(need)} />
        {task.canCancel && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('cancel', { taskId: task.taskId }))}>
            {t(task.cancelRequested ? 'cancelling' : cancelLabel)}
          </Button>
        )}
      </div>
      <ActFailure failure={failure} />
    </header>
  );
}

/** @param {Props} props */
function Verdict({ task: { taskId }, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  return (
    <Section title={t('verdict')}>
      <Hint>{t('verdictHelp')}</Hint>
      <div className="actions">
        {['completed', 'aborted', 'error'].map((status) => (
          <Button key={status} isBusy={isBusy} onPress={() => run(() => ask('resolve', { taskId, status }))}>
            {t(`verdict.${status}`)}
          </Button>
        ))}
      </div>
      <ActFailure failure={failure} />
    </Section>
  );
}

/** @param {Props} props */
function Outcome({ task, refresh }) {
  const { t } = useShell();
  const { answer, tools, refusals = [], changes = [], background = [] } = task;
  /** The host's own reasons have no fixed shape. */
  const reason = /** @type {any} */ (task.reason);
  const isBlocked = reason?.kind === 'check-blocked';
  // A blocked check's own message leads to a terminal, where the page has a button.
  const message = isBlocked || reason?.kind === 'incomplete' ? undefined : (reason?.error?.message ?? reason?.message);
  const why = [reason && nameOf(t, 'reason', reason.kind, ''), message];
  return (
    <>
      {why.some(Boolean) && !(reason.kind === 'check-failed' && task.check?.verdict) && (
        <Section title={t('reason')}>
          {why.join(' ')}
          {reason.output && <Output title={t('output')} text={reason.output} isOpen={!isBlocked} />}
        </Section>
      )}
      {isBlocked && <Trust task={task} refresh={refresh} />}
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
      {changes.length > 0 && task.checkout?.state !== 'open' && (
        <Section title={t('changes')}>
          <Files files={changes} />
        </Section>
      )}
    </>
  );
}
