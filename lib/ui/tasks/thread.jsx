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

/**
 * The id of the last task that has gone on from `task`, directly or through others.
 * @param {import('../shared/types.mjs').Detail} task
 * @param {Post[]} posts Oldest first.
 */
export function latestAfter({ taskId, sessionId }, posts) {
  const [ids, sessions] = [new Set([taskId]), new Set(sessionId ? [sessionId] : [])];
  let latest;
  for (const post of posts.slice(posts.findIndex((it) => it.taskId === taskId) + 1)) {
    if (post.attempt || !(ids.has(post.from ?? '') || sessions.has(post.sessionId ?? ''))) continue;
    ids.add(post.taskId);
    if (post.sessionId) sessions.add(post.sessionId);
    if (post.checkout?.state !== 'discarded') latest = post.taskId;
  }
  return latest;
}
