// What the bridge's own check found, and what the agent ran.

import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { VerdictLight } from './parts.jsx';
import { verdictLine } from './verdict-line.mjs';

/** @import { Detail } from '../shared/types.mjs' */

/** @param {{ task: Detail, check: NonNullable<Detail['check']>, refresh: () => void }} props */
export function Check({ task, check, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  const { command, verdict, edited = [], output, outputBefore } = check;
  return (
    <Section title={t('check')}>
      <div className="row">
        <p className="meta">
          <VerdictLight check={check} />
          <code>{command}</code>
        </p>
        {task.hasEnded && (task.checkout?.state ?? 'open') === 'open' && (
          <Button isBusy={isBusy} onPress={() => run(() => ask('check', { taskId: task.taskId }))}>
            {t(isBusy ? 'checking' : 'checkAgain')}
          </Button>
        )}
      </div>
      <Hint>{verdictLine(t, task)}</Hint>
      <ActFailure failure={failure} />
      {edited.length > 0 && <Problem summary={t('editedTests')} message={edited.join('\n')} />}
      {outputBefore && <Output title={t('outputBefore')} text={outputBefore} />}
      {output && <Output title={t('outputAfter')} text={output} isOpen={verdict === 'failed'} />}
    </Section>
  );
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
