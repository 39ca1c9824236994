import { count, duration, lastPart, moment, money } from '../shared/format.mjs';
import { Button } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { activityInWords } from './doing.mjs';
import { OpenSession, StatusLight, VerdictLight } from './parts.jsx';

/** @param {{ task: import('../shared/types.mjs').Row, hasFocus: boolean, onChoose: (taskId: string) => void }} props */
export function TaskRow({ task, hasFocus, onChoose }) {
  const { t } = useShell();
  const { taskId, title, client, waitsFor, activity, queuePosition, checkout, elapsedMs } = task;
  const directory = task.copyOf ?? task.directory;
  const size = checkout?.state === 'open' && checkout.unapplied?.files ? checkout.unapplied : null;
  return (
    <li className={waitsFor ? 'urgent' : undefined}>
      <div>
        <Button className="title clipped" autoFocus={hasFocus} onPress={() => onChoose(taskId)}>
          {title ?? t('untitled')}
        </Button>
        <p className="meta">
          <StatusLight task={task} need={waitsFor?.kind} />
          {task.check?.verdict && <VerdictLight check={task.check} />}
          {task.stepCount && <span>{t('stepCount', { count: task.stepCount })}</span>}
          {size && <span>{t(size.files === 1 ? 'sizeOfOne' : 'size', { ...size })}</span>}
          {activity && <span>{waitsFor ? activity : activityInWords(t, activity)}</span>}
          {queuePosition && <span>{t('inLine', { position: queuePosition })}</span>}
          <span>{client ?? t('unnamed')}</span>
          {directory && <span title={directory}>{lastPart(directory)}</span>}
          <span>{moment(task.createdAt)}</span>
          {elapsedMs ? <span>{duration(t, elapsedMs)}</span> : null}
          {task.tokens > 0 && <span>{t('tokenCount', { count: count(task.tokens) })}</span>}
          {task.usage?.cost && <span title={t('estimate')}>{money(task.usage.cost)}</span>}
          {checkout && <span className="tag">{t(`checkout.${checkout.state}`)}</span>}
        </p>
      </div>
      <OpenSession task={task} isUrgent={Boolean(waitsFor)} />
    </li>
  );
}
