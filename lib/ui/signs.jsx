// What the person sees of tasks elsewhere in DSH.

import { useState } from 'react';
import { Button, Icon } from './shared/parts.jsx';
import { useShell } from './shared/shell.mjs';
import { OpenSession } from './tasks/parts.jsx';
import { goToTheStart, useReturnAfterReload } from './tasks/place.mjs';
import { useFailedToStart, useInView, useSender, useWaiting, useWaitingOutOfView } from './watch.mjs';

/** @param {{ size?: number }} props */
export function SidebarIcon({ size }) {
  const { t, openTasks } = useShell();
  useReturnAfterReload(openTasks);
  const { length } = useWaiting();
  const failedToStart = useFailedToStart();
  return (
    <span className="dsh-rpc-entry">
      <Icon size={size} />
      {length > 0 && <span className="dsh-rpc-badge">{length > 9 ? '9+' : length}</span>}
      {failedToStart && (
        <span className="dsh-rpc-badge" title={t('startFailed')}>
          !
        </span>
      )}
    </span>
  );
}

/** Shows the task that has waited longest, until it is opened, dismissed or dealt with. */
export function Toast() {
  const { t, openTasks } = useShell();
  const [seen, setSeen] = useState(/** @type {(string | undefined)[]} */ ([]));
  const waiting = useWaitingOutOfView();
  const [task, ...others] = waiting.filter(({ waitsFor }) => !seen.includes(waitsFor?.id));
  const dismiss = () => setSeen(waiting.map(({ waitsFor }) => waitsFor?.id));
  function showAll() {
    goToTheStart();
    openTasks();
  }
  return (
    <div aria-live="polite">
      {task && (
        <aside className="dsh-rpc-toast dsh-rpc-ui" aria-label={t('page')}>
          <strong>{t(`toast.${task.waitsFor?.kind}`, { client: task.client ?? t('aProgram') })}</strong>
          <p className="clipped">{task.title ?? t('untitled')}</p>
          <div className="actions">
            <OpenSession key={task.taskId} task={task} isUrgent onOpen={() => setSeen([...seen, task.waitsFor?.id])} />
            {others.length > 0 && <Button onPress={showAll}>{t('moreWaiting', { count: others.length })}</Button>}
            <Button onPress={dismiss}>{t('dismiss')}</Button>
          </div>
        </aside>
      )}
    </div>
  );
}

/** @param {string} sessionId */
function useMark(sessionId) {
  const { t } = useShell();
  const client = useSender(sessionId);
  return client === undefined ? undefined : t('sentBy', { client: client ?? t('aProgram') });
}

/** @param {{ sessionId: string }} props */
export function RowMark({ sessionId }) {
  const label = useMark(sessionId);
  return (
    label && (
      <span className="dsh-rpc-mark" role="img" aria-label={label} title={label}>
        <Icon size={14} />
      </span>
    )
  );
}

/**
 * DSH puts its own dot in the place of `RowMark` while a session is busy or unread. Its hover card always has room.
 * @param {{ sessionId: string }} props
 */
export function HoverMark({ sessionId }) {
  const label = useMark(sessionId);
  return (
    label && (
      <span className="dsh-rpc-mark on-card">
        <Icon size={14} />
        <span>{label}</span>
      </span>
    )
  );
}

/** @param {{ sessionId: string }} props */
export function HeaderMark({ sessionId }) {
  const label = useMark(sessionId);
  useInView(sessionId);
  return (
    label && (
      <span className="dsh-rpc-mark worded" title={label}>
        <Icon size={14} />
        <span>{label}</span>
      </span>
    )
  );
}
