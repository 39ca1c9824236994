import { useEffect, useRef, useState } from 'react';
import { Changes } from '../review/changes.jsx';
import { Decision } from '../review/decision.jsx';
import { useReview } from '../review/use-review.mjs';
import { ask } from '../shared/door.mjs';
import { count, duration, moment, money } from '../shared/format.mjs';
import { useAct, useLastKnown, usePoll } from '../shared/hooks.mjs';
import { Button, Definitions, FocusedHeading, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Outage } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { useInView } from '../watch.mjs';
import { Check, Commands } from './check.jsx';
import { activityInWords, phaseInWords } from './doing.mjs';
import { FollowUp } from './follow-up.jsx';
import { Opinion } from './opinion.jsx';
import { Outcome, Reason } from './outcome.jsx';
import { OpenSession, StatusLight } from './parts.jsx';
import { goBack, openTask } from './place.mjs';
import { Steps } from './steps.jsx';
import { latestAfter, Thread } from './thread.jsx';

/** @typedef {{ task: import('../shared/types.mjs').Detail, refresh: () => void }} Props */

/** It reads every task of the thread, so it is read less often than the task. */
const THREAD_POLL_MS = 5000;

/** @param {{ taskId: string }} props */
export function TaskDetail({ taskId }) {
  const { t } = useShell();
  const reading = usePoll(() => ask('task', { taskId }), taskId);
  const task = useLastKnown(reading.value);
  useInView(task?.pending?.length ? task.sessionId : null);
  const article = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    /** The focus falls to the body when a button goes away, as Apply and Cancel do once pressed. */
    function leave(/** @type {KeyboardEvent} */ { key, target, isComposing }) {
      const isHere = target === document.body || article.current?.contains(/** @type {Node} */ (target));
      // In a search field, Escape empties the field.
      const clearsAField = target instanceof HTMLInputElement && target.type === 'search' && target.value;
      if (key === 'Escape' && isHere && !isComposing && !clearsAField) goBack();
    }
    document.addEventListener('keydown', leave);
    return () => document.removeEventListener('keydown', leave);
  }, []);
  return (
    <article ref={article} aria-label={t('detail')}>
      <Button onPress={goBack}>← {t('back')}</Button>
      <Outage reading={reading} hasOldContent={Boolean(task)} />
      {task && <Sections task={task} refresh={reading.refresh} />}
    </article>
  );
}

/**
 * What decides about a change comes first, and then the change.
 * @param {Props} props
 */
function Sections({ task, refresh: readTask }) {
  const { taskId, checkout, hasEnded } = task;
  const threadReading = usePoll(() => ask('thread', { taskId }), `${task.status} ${checkout?.state}`, THREAD_POLL_MS);
  const thread = useLastKnown(threadReading.value) ?? [];
  const review = useReview(task, thread);
  const [target, setTarget] = useState(/** @type {import('../shared/types.mjs').Finding | undefined} */ (undefined));
  const followUpField = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  function refresh() {
    readTask();
    review.readAgain();
  }
  return (
    <>
      <Summary task={task} refresh={refresh} />
      {checkout && hasEnded && (
        <Decision
          task={task}
          review={review}
          laterTask={latestAfter(task, thread)}
          refresh={refresh}
          onFollowUp={() => followUpField.current?.focus()}
        />
      )}
      {task.needsVerdict && <Verdict task={task} refresh={refresh} />}
      {task.check && <Check task={task} check={task.check} mayRun={Boolean(review.buttons?.check)} refresh={refresh} />}
      {task.review && (
        <Opinion
          review={task.review}
          onFinding={review.outline?.files.length ? (finding) => setTarget({ ...finding }) : undefined}
        />
      )}
      <Reason task={task} refresh={refresh} />
      {task.steps && <Steps taskId={taskId} steps={task.steps} hasEnded={hasEnded} />}
      <Thread posts={thread} taskId={taskId} />
      <Outcome task={task} />
      {checkout && checkout.state !== 'discarded' && <Changes task={task} review={review} target={target} />}
      {task.commands && <Commands commands={task.commands} />}
      {review.buttons?.followUp && (
        <FollowUp place={review.buttons.followUp} field={followUpField} onSent={review.goOnTo} />
      )}
    </>
  );
}

/** @param {Props} props */
function Summary({ task, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  const { partOf, reviewOf } = task;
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
        {partOf && <Button onPress={() => openTask(partOf)}>{t('goToWhole')}</Button>}
        {reviewOf && <Button onPress={() => openTask(reviewOf)}>{t('goToReviewed')}</Button>}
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
