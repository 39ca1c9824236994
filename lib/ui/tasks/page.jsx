import { useState } from 'react';
import { useShell } from '../shared/shell.mjs';
import { TaskDetail } from './detail.jsx';
import { NO_QUERY, TaskList } from './list.jsx';

/** The query is kept here, so that coming back from a task finds the list as it was left. */
export function TasksPage() {
  const { t } = useShell();
  const [query, setQuery] = useState(NO_QUERY);
  const [{ taskId, isOpen }, setChoice] = useState({ taskId: '', isOpen: false });
  return (
    <section className="dsh-rpc-tasks dsh-rpc-ui" aria-label={t('page')}>
      <div className="column">
        {isOpen ? (
          <TaskDetail taskId={taskId} onBack={() => setChoice({ taskId, isOpen: false })} />
        ) : (
          <TaskList
            query={query}
            onQuery={setQuery}
            lastChosen={taskId}
            onChoose={(chosen) => setChoice({ taskId: chosen, isOpen: true })}
          />
        )}
      </div>
    </section>
  );
}
