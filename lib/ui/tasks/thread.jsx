// A task with its attempts, follow-ups and rebases.

import { Button, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { TaskFacts } from './parts.jsx';
import { openTask } from './place.mjs';

/** @import { Post } from '../shared/types.mjs' */

/** @param {{ posts: Post[], taskId: string }} props */
export function Thread({ posts, taskId }) {
  const { t } = useShell();
  if (posts.length < 2) return null;
  return (
    <Section title={t('thread')}>
      <ThreadList posts={posts} current={taskId} />
    </Section>
  );
}

/** @param {{ posts: Post[], current?: string }} props */
export function ThreadList({ posts, current }) {
  const { t } = useShell();
  return (
    <ol className="line">
      {posts.map((post) => {
        const title = post.attempt ? t('attempt', { number: post.attempt }) : (post.title ?? t('untitled'));
        const isCurrent = post.taskId === current;
        return (
          <li key={post.taskId} aria-current={isCurrent}>
            <div>
              {isCurrent ? (
                <p className="title clipped">{title}</p>
              ) : (
                <Button className="title clipped" onPress={() => openTask(post.taskId)}>
                  {title}
                </Button>
              )}
              <TaskFacts task={post} />
            </div>
          </li>
        );
      })}
    </ol>
  );
}
