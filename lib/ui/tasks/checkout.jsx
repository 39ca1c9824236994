import { useState } from 'react';
import { ask } from '../shared/door.mjs';
import { useAct, usePoll } from '../shared/hooks.mjs';
import { Button, Confirm, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { Files } from './parts.jsx';

/** @import { Answers, Detail } from '../shared/types.mjs' */

/** @param {{ task: Detail, refresh: () => void }} props */
export function Checkout({ task, refresh }) {
  const { t } = useShell();
  const state = task.checkout?.state;
  const isWorking = ['queued', 'running'].includes(task.status ?? '');
  return (
    <Section title={t('checkout')}>
      {state !== 'open' && <p role="status">{t(`${state}Help`)}</p>}
      {state === 'open' && <Hint>{t('openHelp')}</Hint>}
      {state !== 'discarded' &&
        (isWorking ? <Hint>{t('checkoutBusy')}</Hint> : <Review task={task} refresh={refresh} />)}
    </Section>
  );
}

/** @param {{ task: Detail, refresh: () => void }} props */
function Review({ task: { taskId, checkout }, refresh }) {
  const { t } = useShell();
  // Not polled: it runs git, and must not change while it is being read.
  const reading = usePoll(() => ask('diff', { taskId }), checkout?.state, Infinity);
  const { run, isBusy, failure } = useAct(() => {
    refresh();
    reading.refresh();
  });
  const [isOutdated, setOutdated] = useState(false);
  const diff = reading.value;
  const hasChanges = Boolean(diff?.files.length);
  /** A follow-up in the same session may have changed the copy since the person read it. */
  async function applyWhatIsShown() {
    const isCurrent = JSON.stringify(await ask('diff', { taskId })) === JSON.stringify(diff);
    setOutdated(!isCurrent);
    if (isCurrent) await ask('apply', { taskId });
  }
  return (
    <>
      <div className="actions">
        {hasChanges && (
          <Button className="primary" isBusy={isBusy} onPress={() => run(applyWhatIsShown)}>
            {t('apply')}
          </Button>
        )}
        {(hasChanges || reading.failure) && (
          <Confirm
            label={t('discard')}
            question={t('discardAsk')}
            yes={t('discardYes')}
            isBusy={isBusy}
            onConfirm={() => run(() => ask('discard', { taskId }))}
          />
        )}
      </div>
      {isOutdated && <Problem summary={t('diffOutdated')} />}
      <ActFailure failure={failure} />
      <ReadFailure failure={reading.failure} />
      {diff && hasChanges && <Diff diff={diff} />}
      {!hasChanges && !reading.failure && checkout?.state === 'open' && (
        <Hint>{t(diff ? 'noChanges' : 'loading')}</Hint>
      )}
    </>
  );
}

/** @param {{ diff: Answers['diff'] }} props */
function Diff({ diff: { files, lines, isCut } }) {
  const { t } = useShell();
  return (
    <>
      <Files files={files} />
      {isCut && <Hint>{t('diffCut')}</Hint>}
      <figure className="diff" aria-label={t('diff')}>
        {lines.map(([kind, text], at) => (
          <div key={at} className={kind}>
            {text}
          </div>
        ))}
      </figure>
    </>
  );
}
