import { useRef } from 'react';
import { useShell } from '../shared/shell.mjs';
import { TaskDetail } from './detail.jsx';
import { TaskList } from './list.jsx';
import { setQuery, useKeptScroll, usePlace, useShownNote } from './place.mjs';

export function TasksPage() {
  const { t } = useShell();
  const place = usePlace();
  const { query, taskId, isOpen } = place;
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  useKeptScroll(scroller, place);
  useShownNote();
  /** @param {typeof query} next */
  function changeQuery(next) {
    if (next.cursors.length !== query.cursors.length) scroller.current?.scrollTo(0, 0);
    setQuery(next);
  }
  return (
    <section ref={scroller} className="dsh-rpc-tasks dsh-rpc-ui" aria-label={t('page')}>
      <div className="column">
        {isOpen ? (
          <TaskDetail key={taskId} taskId={taskId} />
        ) : (
          <TaskList query={query} onQuery={changeQuery} lastChosen={taskId} />
        )}
      </div>
    </section>
  );
}
