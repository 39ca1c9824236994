import { firstFew, money } from '../shared/format.mjs';
import { useKept } from '../shared/kept.mjs';
import { Button, Disclosure, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { OpenSession } from './parts.jsx';
import { openTask } from './place.mjs';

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

/** An ended plan with more shows only those that were lost, until all are asked for. */
const MOST_SHOWN = 8;
const LOST = ['failed', 'skipped', 'left-out'];

/** @param {{ taskId: string, steps: Step[], hasEnded: boolean }} props */
export function Steps({ taskId, steps, hasEnded }) {
  const { t } = useShell();
  const [showsAll, setShowsAll] = useKept(`allSteps:${taskId}`, false);
  const folds = hasEnded && steps.length > MOST_SHOWN;
  const states = steps.map(stateOf);
  return (
    <Section title={t('steps')}>
      <p className="meta">
        {[...new Set(states)].map((state) => (
          <span key={state} className={`light ${COLOURS[state] ?? ''}`}>
            {t(`step.${state}`)} {states.filter((other) => other === state).length}
          </span>
        ))}
      </p>
      {folds && (
        <Disclosure isOpen={showsAll} onToggle={setShowsAll}>
          {t('allSteps', { count: steps.length })}
        </Disclosure>
      )}
      <StepList steps={steps} onlyLost={folds && !showsAll} />
    </Section>
  );
}

/**
 * In the order in which they are merged.
 * @param {{ steps: Step[], onlyLost?: boolean }} props
 */
export function StepList({ steps, onlyLost }) {
  const { t } = useShell();
  const numbers = new Map(steps.map(({ id }, at) => [id, at + 1]));
  return (
    <ol className="line">
      {steps.map((step) => {
        const { id, title, after, why, taskId, usage } = step;
        const state = stateOf(step);
        if (onlyLost && !LOST.includes(state)) return null;
        const name = `${numbers.get(id)}. ${title}`;
        return (
          <li key={id}>
            <div>
              {taskId ? (
                <Button className="title clipped" onPress={() => openTask(taskId)}>
                  {name}
                </Button>
              ) : (
                <p className="title clipped">{name}</p>
              )}
              <p className="meta">
                <span className={`light ${COLOURS[state] ?? ''}`}>{t(`step.${state}`)}</span>
                <code>{id}</code>
                {after && (
                  <span>
                    {t('stepAfter', {
                      ids: firstFew(
                        t,
                        after.map((other) => `${numbers.get(other)}`),
                      ),
                    })}
                  </span>
                )}
                {usage?.cost && <span>{money(usage.cost)}</span>}
              </p>
              {why && <p className="meta">{why}</p>}
            </div>
            <OpenSession task={step} />
          </li>
        );
      })}
    </ol>
  );
}
