import { money } from '../shared/format.mjs';
import { Button, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @typedef {NonNullable<import('../shared/types.mjs').Detail['steps']>[number]} Step */

/** @type {Record<string, string>} */
const COLOURS = {
  merged: 'completed',
  unchanged: 'completed',
  running: 'running',
  failed: 'error',
  'left-out': 'error',
};

/** @param {Step} step */
function stateOf({ outcome, status }) {
  if (outcome) return outcome;
  if (!status) return 'waiting';
  return ['queued', 'running'].includes(status) ? 'running' : 'done';
}

/** @param {{ steps: Step[], onOpen: (taskId: string) => void }} props */
export function Steps({ steps, onOpen }) {
  const { t } = useShell();
  return (
    <Section title={t('steps')}>
      <ul className="tasks">
        {steps.map((step) => {
          const { id, title, after, why, taskId, usage } = step;
          return (
            <li key={id}>
              <div>
                {taskId ? (
                  <Button className="title clipped" onPress={() => onOpen(taskId)}>
                    {title}
                  </Button>
                ) : (
                  <p className="clipped">{title}</p>
                )}
                <p className="meta">
                  <span className={`light ${COLOURS[stateOf(step)] ?? ''}`}>{t(`step.${stateOf(step)}`)}</span>
                  <code>{id}</code>
                  {after && <span>{t('stepAfter', { ids: after.join(', ') })}</span>}
                  {usage?.cost && <span>{money(usage.cost)}</span>}
                </p>
                {why && <p className="meta">{why}</p>}
              </div>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}
