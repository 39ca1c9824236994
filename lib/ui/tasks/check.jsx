// What the bridge's own check found, and what the agent ran.

import { ask } from '../shared/door.mjs';
import { duration, firstFew } from '../shared/format.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { VerdictLight } from './parts.jsx';
import { verdictLine } from './verdict-line.mjs';

/** @import { Detail } from '../shared/types.mjs' */

/** @typedef {NonNullable<Detail['check']>} Run */

/** @type {('broken' | 'newFailures' | 'stillFailing' | 'gone')[]} */
const FAILURES = ['broken', 'newFailures', 'stillFailing', 'gone'];

/** @param {{ task: Detail, check: Run, mayRun: boolean, refresh: () => void }} props */
export function Check({ task, check, mayRun, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  const { command, verdict, edited = [], output, outputBefore, tests } = check;
  return (
    <Section title={t('check')}>
      <div className="row">
        <p className="meta">
          <VerdictLight check={check} />
          <code>{command}</code>
        </p>
        {(mayRun || isBusy) && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('check', { taskId: task.taskId }))}>
            {t(isBusy ? 'checking' : 'checkAgain')}
          </Button>
        )}
      </div>
      <p className="verdict">{verdictLine(t, task)}</p>
      <ActFailure failure={failure} />
      <Cause check={check} />
      {edited.length > 0 && <Problem summary={t('editedTests')} message={firstFew(t, edited)} />}
      {outputBefore && <Output title={t('outputBefore')} text={outputBefore} />}
      {output && <Output title={t('outputAfter')} text={output} isOpen={verdict === 'failed' && !tests?.failed} />}
    </Section>
  );
}

/**
 * How a run that did not pass ended, and its failing tests by name.
 * @param {{ check: Run }} props
 */
export function Cause({ check }) {
  const { t } = useShell();
  const { verdict, tests } = check;
  if (verdict !== 'failed' && verdict !== 'no-worse') return null;
  return (
    <>
      {verdict === 'failed' && <p>{endInWords(t, check)}</p>}
      {FAILURES.map(
        (kind) =>
          tests?.[kind] && (
            <div key={kind}>
              <Hint>{t(`tests.${kind}`)}</Hint>
              <ul className="names">
                {tests[kind].map((name, at) => (
                  <li key={at}>{name}</li>
                ))}
              </ul>
            </div>
          ),
      )}
    </>
  );
}

/**
 * @param {import('../shared/types.mjs').Translate} t
 * @param {Run} check
 */
function endInWords(t, { protected: paths, timedOutAfterMs, exitCode, output, tests }) {
  if (paths) return t('end.protected', { files: firstFew(t, paths) });
  if (timedOutAfterMs) return t('end.timedOut', { limit: duration(t, timedOutAfterMs) });
  if (tests?.failed) return t('end.tests', { code: exitCode, count: tests.failed });
  return t(output?.trim() ? 'end.exited' : 'end.silent', { code: exitCode });
}

/**
 * A test run's summary comes last. Output that is open from the start begins with its failure.
 * @param {import('react').SyntheticEvent<HTMLDetailsElement>} event
 */
const showTheEnd = ({ currentTarget }) => currentTarget.querySelector('pre')?.scrollTo(0, 1e6);

/** @param {{ title: string, text: string, isOpen?: boolean }} props */
export const Output = ({ title, text, isOpen }) => (
  <details open={isOpen} onToggle={isOpen ? undefined : showTheEnd}>
    <summary>{title}</summary>
    <pre>{text}</pre>
  </details>
);

/** @param {{ commands: NonNullable<Detail['commands']> }} props */
export function Commands({ commands }) {
  const { t } = useShell();
  return (
    <Section title={t('commands')}>
      <ul className="files">
        {commands.map(({ command, exitCode }, at) => (
          <li key={at}>
            <code>{command}</code>
            <span className={`counts light ${exitCode === 0 ? 'completed' : exitCode ? 'error' : ''}`}>
              {typeof exitCode === 'number' ? t('exitCode', { code: exitCode }) : t('noExitCode')}
            </span>
          </li>
        ))}
      </ul>
    </Section>
  );
}
