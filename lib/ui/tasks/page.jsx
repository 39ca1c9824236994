import { useRef, useState } from 'react';
import { useShell } from '../shared/shell.mjs';
import { TaskDetail } from './detail.jsx';
import { NO_QUERY, TaskList } from './list.jsx';

/** The query is kept here, so that coming back from a task finds the list as it was left. */
export function TasksPage() {
  const { t } = useShell();
  const [query, setQuery] = useState(NO_QUERY);
  const [{ taskId, isOpen }, setChoice] = useState({ taskId: '', isOpen: false });
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  /** @param {typeof query} next */
  function changeQuery(next) {
    if (next.cursors.length !== query.cursors.length) scroller.current?.scrollTo(0, 0);
    setQuery(next);
  }
  /** @param {string} chosen */
  function choose(chosen) {
    scroller.current?.scrollTo(0, 0);
    setChoice({ taskId: chosen, isOpen: true });
  }
  return (
    <section ref={scroller} className="dsh-rpc-tasks dsh-rpc-ui" aria-label={t('page')}>
      <div className="column">
        {isOpen ? (
          <TaskDetail
            key={taskId}
            taskId={taskId}
            onOpen={choose}
            onBack={() => setChoice({ taskId, isOpen: false })}
          />
        ) : (
          <TaskList query={query} onQuery={changeQuery} lastChosen={taskId} onChoose={choose} />
        )}
      </div>
    </section>
  );
}
