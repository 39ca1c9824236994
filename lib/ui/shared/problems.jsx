// Says what went wrong in the person's language, with the bridge's own English beneath.

import { firstFew, nameOf } from './format.mjs';
import { useShell } from './shell.mjs';

/** @import { Failure } from './types.mjs' */

/** These reach the page only as the messages that the log has. */
const CAUSES = Object.entries({
  port: /^cannot listen on/,
  config: /^invalid dsh-rpc-bridge configuration/,
  damaged: /^the task ledger .* is damaged/,
  full: /^the task ledger .* is full/,
  locked: /^the task ledger .* is locked/,
  readOnly: /^the task ledger .* is read-only/,
  newer: /^the task ledger .* a later release/,
});

/** @param {{ summary: string, message?: string }} props */
export function Problem({ summary, message }) {
  const { t } = useShell();
  const cause = CAUSES.find(([, pattern]) => pattern.test(message ?? ''))?.[0];
  return (
    <div role="alert">
      <p>
        {summary} {cause && t(`cause.${cause}`)}
      </p>
      {message && <p className="verbatim">{message}</p>}
    </div>
  );
}

/** @param {{ failure?: Failure }} props */
export function ReadFailure({ failure }) {
  const { t } = useShell();
  if (!failure) return null;
  if (failure.isSignedOut) return <Problem summary={t('signedOutHelp')} />;
  if (failure.startFailure) return <Problem summary={t('startFailed')} message={failure.startFailure} />;
  return failure.code ? <ActFailure failure={failure} /> : <Problem summary={t('offlineHelp')} />;
}

/** @param {{ failure?: Failure, isSaidInFull?: boolean }} props */
export function ActFailure({ failure, isSaidInFull }) {
  const { t } = useShell();
  if (!failure) return null;
  const { code, data, message, isSignedOut } = failure;
  if (!code) return <Problem summary={t(isSignedOut ? 'signedOutHelp' : 'error.unreachable')} />;
  if (failure.obstacle) return <Problem summary={`${t('nothingChanged')}${obstacleInWords(t, failure)}`} />;
  const summary = nameOf(t, 'error', data?.kind ?? code, nameOf(t, 'error', code));
  return <Problem summary={summary} message={isSaidInFull ? undefined : message} />;
}

/**
 * What stands in the way of a call on a change, with the files concerned.
 * @param {import('./types.mjs').Translate} t
 * @param {Failure} failure
 */
export const obstacleInWords = (t, { obstacle, data }) =>
  t(`obstacle.${obstacle}`, { files: firstFew(t, data?.files ?? []) });

/**
 * A failed read of a whole view. It floats above what was last read, so that the person keeps their place.
 * Unless it may be a blip, it also hides what follows it, so that nothing stale passes for the truth.
 * @param {{ reading: import('./types.mjs').Reading<unknown>, hasOldContent: boolean }} props
 */
export function Outage({ reading: { failure, isLasting }, hasOldContent }) {
  const { t } = useShell();
  if (!failure) return null;
  const mayBeABlip = !isLasting && !failure.isSignedOut && !failure.startFailure;
  const look = hasOldContent ? `floating ${mayBeABlip ? '' : 'lasting'}` : '';
  return (
    <div className={`outage ${look}`}>
      <ReadFailure failure={failure} />
      {hasOldContent && mayBeABlip && <p className="hint">{t('notCurrent')}</p>}
    </div>
  );
}
