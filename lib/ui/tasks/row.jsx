import { ask } from '../shared/door.mjs';
import { useLastKnown, usePoll } from '../shared/hooks.mjs';
import { useKept } from '../shared/kept.mjs';
import { Button, Disclosure, Hint } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { OpenSession, TaskFacts } from './parts.jsx';
import { openTask } from './place.mjs';
import { StepList } from './steps.jsx';
import { ThreadList } from './thread.jsx';

/** @param {{ task: import('../shared/types.mjs').Row, toFocus: string }} props */
export function TaskRow({ task, toFocus }) {
  const { t } = useShell();
  const { taskId, title, waitsFor, stepCount, earlier } = task;
  const [showsSteps, setShowsSteps] = useKept(`steps:${taskId}`, false);
  const [showsEarlier, setShowsEarlier] = useKept(`earlier:${taskId}`, false);
  const hasFocus = [task, ...earlier].some((it) => it.taskId === toFocus);
  return (
    <li className={waitsFor ? 'urgent' : undefined}>
      <div>
        <Button className="title clipped" autoFocus={hasFocus} onPress={() => openTask(taskId)}>
          {title ?? t('untitled')}
        </Button>
        <TaskFacts task={task} isInFull />
      </div>
      <OpenSession task={task} isUrgent={Boolean(waitsFor)} />
      {stepCount && (
        <div className="nested">
          <Disclosure isOpen={showsSteps} onToggle={setShowsSteps}>
            {t('stepCount', { count: stepCount })}
          </Disclosure>
          {showsSteps && <StepsOf taskId={taskId} />}
        </div>
      )}
      {earlier.length > 0 && (
        <div className="nested">
          <Disclosure isOpen={showsEarlier} onToggle={setShowsEarlier}>
            {t('earlierCount', { count: earlier.length })}
          </Disclosure>
          {showsEarlier && <ThreadList posts={earlier.toReversed()} />}
        </div>
      )}
    </li>
  );
}

/** @param {{ taskId: string }} props */
function StepsOf({ taskId }) {
  const { t } = useShell();
  const plan = useLastKnown(usePoll(() => ask('task', { taskId }), taskId).value);
  return plan ? <StepList steps={plan.steps ?? []} /> : <Hint>{t('loading')}</Hint>;
}
