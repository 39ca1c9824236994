// Whether the bridge works, and what is wrong with it if anything is.

import { nameOf } from '../shared/format.mjs';
import { Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/** @import { Reading, Settings } from '../shared/types.mjs' */

/** @param {Reading<Settings>} reading */
function stateOf({ value, failure }) {
  if (failure) return failure.isSignedOut ? 'signedOut' : 'offline';
  if (!value) return 'connecting';
  return value.ledgerProblem || value.readProblem ? 'impaired' : 'online';
}

/** @param {Reading<Settings>} reading */
export function Health(reading) {
  const { t } = useShell();
  const state = stateOf(reading);
  return (
    <p role="status" className={`light ${state}`}>
      {t(state)}
    </p>
  );
}

/** @param {Reading<Settings>} reading */
export function Problems({ value: settings, failure }) {
  const { t } = useShell();
  if (!settings) return <ReadFailure failure={failure} />;
  const { refusedEdit, unknownKeys, untestedHost, lost, tasksWaiting } = settings;
  const ledgerProblem = settings.ledgerProblem ?? settings.readProblem;
  return (
    <>
      {ledgerProblem && <Problem summary={t('ledgerProblem')} message={ledgerProblem} />}
      {refusedEdit && <Problem summary={t('editRefused')} message={refusedEdit} />}
      {unknownKeys.length > 0 && <Problem summary={t('unknownKeys')} message={unknownKeys.join('\n')} />}
      {untestedHost && <Problem summary={t('untestedHost', { version: untestedHost })} />}
      {lost.map(({ feature, cause }) => (
        <Problem key={feature} summary={t('featureLost', { feature: nameOf(t, 'feature', feature) })} message={cause} />
      ))}
      {tasksWaiting > 0 && <Problem summary={t('waiting', { count: tasksWaiting })} />}
    </>
  );
}
