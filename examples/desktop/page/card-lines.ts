// What a card says about its task. Only a success that DSH itself reported, in full, is green.

import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import type { Words } from './words/en';

type Line = { text: string; tone: 'good' | 'caution' | 'bad' | 'note' };

export function badgeOf(task: Task, words: Words): Line {
  const text = words.statuses[task.status];
  if (task.stale) return { text: words.stale, tone: 'caution' };
  if (task.resolved) return { text: words.marked(text), tone: 'caution' };
  if (task.status === 'completed') {
    return task.refusals.length > 0 ? { text: words.withRefusals, tone: 'caution' } : { text, tone: 'good' };
  }
  if (task.status === 'failed' || task.status === 'unknown') return { text, tone: 'bad' };
  return { text, tone: task.status === 'approval' ? 'caution' : 'note' };
}

export function notesOf(task: Task, words: Words): Line[] {
  const refusals = new Set(task.refusals.map(({ name, cause }) => words.refusals(name)[cause]));
  const needsDsh = ['approval', 'unknown'].includes(task.status) || task.hasQuestion || task.answerTruncated;
  const lines: [string | false | null | undefined, Line['tone']][] = [
    [task.answerTruncated && words.truncated, 'note'],
    ...[...refusals].map((text): [string, 'caution'] => [text, 'caution']),
    [progressOf(task, words), 'note'],
    [troubleOf(task, words), 'bad'],
    [needsDsh && !task.stale && task.sessionTitle && words.findSession(task.sessionTitle), 'note'],
  ];
  return lines.flatMap(([text, tone]) => (text ? [{ text, tone }] : []));
}

function progressOf(task: Task, words: Words) {
  if (task.stale) return words.staleNote;
  if (task.status === 'approval') return words.waitsForApproval;
  if (task.status !== 'running') return undefined;
  if (task.hasQuestion) return words.waitsForAnswer;
  return task.activity ? words.runningTool(task.activity) : words.working;
}

function troubleOf({ status, reason, error }: Task, words: Words) {
  if (!error) return undefined;
  const known = new Map(Object.entries(words.reasons)).get(reason ?? '');
  return known ?? (status === 'unknown' ? words.endingUnseen : words.failedWith(error));
}
