// The bar of buttons that stays in view. The bridge says which there are, so that none is offered only to be refused.

import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Confirm, Hint } from '../shared/parts.jsx';
import { ActFailure, obstacleInWords, Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { Cause, Output } from '../tasks/check.jsx';
import { openTask } from '../tasks/place.mjs';

/** @import { Detail, Failure } from '../shared/types.mjs' */
/** @import { Review } from './use-review.mjs' */

/** These are found only by a run of the check on the merged result, which their error carries. */
const OF_THE_MERGED_RESULT = ['fails-when-merged', 'fails-without-the-change', 'old-failures', 'worse-when-merged'];

/** @param {{ task: Detail, review: Review, laterTask?: string, refresh: () => void, onFollowUp: () => void }} props */
export function Decision({ task, review, laterTask, refresh, onFollowUp }) {
  const { t } = useShell();
  const { taskId, checkout } = task;
  const { buttons, outline, leftOut } = review;
  const { run, isBusy: isActing, failure } = useAct(refresh);
  const isBusy = isActing || review.isOutdated;
  const refusal = buttons?.refusal;
  // Old failures show only once the check has run, so no dry run has warned of them.
  const warnings = [...(buttons?.warnings ?? []), ...(failure?.obstacle === 'old-failures' ? [failure] : [])];
  const mergedRun = OF_THE_MERGED_RESULT.includes(failure?.obstacle ?? '') ? failure?.data?.check : undefined;
  function apply() {
    const choices = { leftOut, despite: warnings.map(({ obstacle }) => obstacle) };
    // The snapshot makes it the change that the person has read, or nothing.
    run(() => ask('apply', { taskId, snapshot: outline?.snapshot, choices }));
  }
  return (
    <section className="decision" aria-label={t('decision')}>
      <div className="actions">
        {buttons?.apply && (
          <Apply
            warnings={warnings}
            doubt={buttons.doubt}
            review={review}
            isBusy={isBusy || !outline}
            onApply={apply}
          />
        )}
        {buttons?.undo && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('undo', { taskId }))}>
            {t('undo')}
          </Button>
        )}
        {buttons?.rebase && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('rebase', { taskId }).then(openTask))}>
            {t('rebase')}
          </Button>
        )}
        {buttons?.followUp && <Button onPress={onFollowUp}>{t('followItUp')}</Button>}
        {laterTask && <Button onPress={() => openTask(laterTask)}>{t('goToLatest')}</Button>}
        {buttons?.discard && (
          <Confirm
            label={t('discard')}
            question={t('discardAsk')}
            yes={t('discardYes')}
            isBusy={isBusy}
            onConfirm={() => run(() => ask('discard', { taskId }))}
          />
        )}
        {refusal && (
          <Button isBusy={isBusy} onPress={() => run(() => {})}>
            {t('lookAgain')}
          </Button>
        )}
        <p role="status" className="hint">
          {isActing ? t('acting') : !buttons ? t('loading') : checkout?.state !== 'open' && t(`${checkout?.state}Help`)}
        </p>
      </div>
      {laterTask && <Hint>{t('wentOn')}</Hint>}
      {refusal ? <Refusal refusal={refusal} /> : <ActFailure failure={failure} />}
      {refusal && failure?.obstacle !== refusal.obstacle && <ActFailure failure={failure} />}
      {mergedRun && <Cause check={mergedRun} />}
      {mergedRun?.output && (
        <Output title={t('outputMerged')} text={mergedRun.output} isOpen={!mergedRun.tests?.failed} />
      )}
      {review.buttonsFailure?.code && <ReadFailure failure={review.buttonsFailure} />}
    </section>
  );
}

/**
 * It asks first if there is anything to accept, and names all of that.
 * @param {{ warnings: Failure[], doubt: string | null, review: Review, isBusy: boolean, onApply: () => void }} props
 */
function Apply({ warnings, doubt, review: { outline, leftOut }, isBusy, onApply }) {
  const { t } = useShell();
  const all = outline?.files.length ?? 0;
  const some = outline?.files.filter(({ path }) => !leftOut.includes(path)).length ?? 0;
  const reasons = [...warnings.map((warning) => obstacleInWords(t, warning)), ...(doubt ? [t(`doubt.${doubt}`)] : [])];
  if (some === 0 && all > 0) return <Hint>{t('allLeftOut')}</Hint>;
  if (reasons.length === 0) {
    return (
      <Button className="primary" isBusy={isBusy} onPress={onApply}>
        {some < all ? t('applySome', { some, all }) : t('apply')}
      </Button>
    );
  }
  return (
    <Confirm
      label={some < all ? t('applySomeAnyway', { some, all }) : t('applyAnyway')}
      question={[...reasons, t('applyAnywayAsk')].join(' ')}
      yes={t('applyAnywayYes')}
      no={t('applyAnywayNo')}
      isBusy={isBusy}
      onConfirm={onApply}
    />
  );
}

/**
 * Why there is no Apply or no Undo.
 * @param {{ refusal: Failure }} props
 */
function Refusal({ refusal }) {
  const { t } = useShell();
  return refusal.obstacle ? <Problem summary={obstacleInWords(t, refusal)} /> : <ActFailure failure={refusal} />;
}
