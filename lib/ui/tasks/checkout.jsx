import { ask } from '../shared/door.mjs';
import { useAct, usePoll } from '../shared/hooks.mjs';
import { Button, Confirm, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { Output } from './check.jsx';
import { Diff } from './diff.jsx';
import { isRejected } from './opinion.jsx';

/** @typedef {{ task: import('../shared/types.mjs').Detail, refresh: () => void, onOpen: (taskId: string) => void }} Props */

/** @param {Props} props */
export function Checkout(props) {
  const { t } = useShell();
  const { checkout, hasEnded } = props.task;
  const state = checkout?.state;
  return (
    <Section title={t('checkout')}>
      {state === 'open' ? <Hint>{t('openHelp')}</Hint> : <p role="status">{t(`${state}Help`)}</p>}
      {checkout?.problem && <Problem summary={t('notRecorded')} message={checkout.problem} />}
      {state !== 'discarded' && (hasEnded ? <Review {...props} /> : <Hint>{t('checkoutBusy')}</Hint>)}
    </Section>
  );
}

/**
 * An undo is refused with the kinds of an apply, whose words would be wrong for it.
 * @param {import('../shared/types.mjs').Failure} failure
 */
function asOfAnUndo(failure) {
  const kind = failure.data?.kind?.replace(/^checkout\/(conflict|moved)$/, 'undo/$1');
  throw Object.assign(failure, { data: { ...failure.data, kind } });
}

/** @param {Props} props */
function Review({ task: { taskId, checkout, check, review }, refresh, onOpen }) {
  const { t } = useShell();
  // Not polled: it runs git, and must not change while it is being read.
  const reading = usePoll(() => ask('diff', { taskId, fold: true }), checkout?.state, Infinity);
  const { run, isBusy, failure } = useAct(() => {
    refresh();
    reading.refresh();
  });
  const diff = reading.value;
  const hasChanges = Boolean(diff?.files.length);
  const hasNotPassed = Boolean(check) && check?.exitCode !== 0 && check?.verdict !== 'no-worse';
  const isElsewhere = failure?.data?.kind === 'checkout/moved';
  const failedRun = failure?.data?.next !== 'follow-up' && failure?.data?.check?.output;
  // The snapshot makes it the diff that the person has read, or nothing.
  const apply = (force = false) => run(() => ask('apply', { taskId, snapshot: diff?.snapshot, force }));
  const button = (/** @type {string} */ name, /** @type {() => unknown} */ act) => (
    <Button isBusy={isBusy} onPress={() => run(act)}>
      {t(name)}
    </Button>
  );
  const confirm = (/** @type {string} */ name, /** @type {() => void} */ act) => (
    <Confirm
      label={t(name)}
      question={t(`${name}Ask`)}
      yes={t(`${name}Yes`)}
      no={t(`${name}No`)}
      isBusy={isBusy}
      onConfirm={act}
    />
  );
  return (
    <>
      <div className="actions">
        {hasChanges && hasNotPassed && confirm('applyAnyway', () => apply(true))}
        {hasChanges && isElsewhere && confirm('applyHere', () => apply(true))}
        {hasChanges && !hasNotPassed && !isElsewhere && isRejected(review) && confirm('applyRejected', () => apply())}
        {hasChanges && !hasNotPassed && !isElsewhere && !isRejected(review) && (
          <Button className="primary" isBusy={isBusy} onPress={() => apply()}>
            {t('apply')}
          </Button>
        )}
        {hasChanges && button('rebase', () => ask('rebase', { taskId }).then(onOpen))}
        {['applied', 'applying'].includes(checkout?.state ?? '') &&
          button('undo', () => ask('undo', { taskId }).catch(asOfAnUndo))}
        {(hasChanges || reading.failure) && confirm('discard', () => run(() => ask('discard', { taskId })))}
      </div>
      <ActFailure failure={failure} />
      {failedRun && <Output title={t('outputMerged')} text={failedRun} isOpen />}
      <ReadFailure failure={reading.failure} />
      {diff && hasChanges && <Diff taskId={taskId} diff={diff} />}
      {!hasChanges && !reading.failure && checkout?.state === 'open' && (
        <Hint>{t(diff ? 'noChanges' : 'loading')}</Hint>
      )}
    </>
  );
}
