// The bar of buttons that stays in view. The bridge says which there are, so that none is offered only to be refused.

import { ask } from '../shared/door.mjs';
import { useAct, useLastKnown } from '../shared/hooks.mjs';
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
  const { outline, leftOut } = review;
  const { run, isBusy: isActing, failure } = useAct(refresh);
  // The person's own apply is half done for a moment, which must not shuffle the buttons.
  const buttons = useLastKnown(isActing || review.isOutdated ? undefined : review.buttons);
  const isBusy = isActing || review.isOutdated;
  const refusal = buttons?.refusal;
  const warnings = buttons?.warnings ?? [];
  const mergedRun = OF_THE_MERGED_RESULT.includes(failure?.obstacle ?? '') ? failure?.data?.check : undefined;
  /** @param {Failure[]} accepted */
  async function apply(accepted) {
    const choices = { leftOut, despite: accepted.map(({ obstacle }) => obstacle) };
    try {
      // The snapshot makes it the change that the person has read, or nothing.
      await ask('apply', { taskId, snapshot: outline?.snapshot, choices });
    } catch (refused) {
      if (/** @type {Failure} */ (refused).obstacle === 'changed') review.expectAChange();
      throw refused;
    }
  }
  async function rebase() {
    const next = await ask('rebase', { taskId });
    review.expectAChange();
    if (next !== taskId) review.goOnTo(next);
  }
  /** @param {Failure[]} accepted */
  const applyButton = (accepted) => (
    <Apply warnings={accepted} review={review} isBusy={isBusy || !outline} onApply={() => run(() => apply(accepted))} />
  );
  return (
    <section className="decision" aria-label={t('decision')}>
      <div className="actions">
        {buttons?.apply && applyButton(warnings)}
        {buttons?.apply && failure?.mayBeAccepted && applyButton([...warnings, failure])}
        {buttons?.undo && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('undo', { taskId }))}>
            {t('undo')}
          </Button>
        )}
        {buttons?.rebase && (
          <Button isBusy={isBusy} onPress={() => run(rebase)}>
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
 * @param {{ warnings: Failure[], review: Review, isBusy: boolean, onApply: () => void }} props
 */
function Apply({ warnings, review: { outline, leftOut, buttons, hasChanged }, isBusy, onApply }) {
  const { t } = useShell();
  const all = outline?.files.length ?? 0;
  const some = outline?.files.filter(({ path }) => !leftOut.includes(path)).length ?? 0;
  const reasons = warnings.map((warning) => obstacleInWords(t, warning));
  if (buttons?.doubt) reasons.push(t(`doubt.${buttons.doubt}`));
  if (hasChanged) reasons.push(t('error.checkout/changed'));
  if (some === 0 && all > 0) return <Hint>{t('allLeftOut')}</Hint>;
  function labelOf() {
    if (warnings.at(-1)?.mayBeAccepted) return t('applyWithoutAPass');
    return some < all ? t('applySomeAnyway', { some, all }) : t('applyAnyway');
  }
  if (reasons.length === 0) {
    return (
      <Button className="primary" isBusy={isBusy} onPress={onApply}>
        {some < all ? t('applySome', { some, all }) : t('apply')}
      </Button>
    );
  }
  return (
    <Confirm
      label={labelOf()}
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
