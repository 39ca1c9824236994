import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { shallowReactive } from 'vue';

export const SETTLED = ['completed', 'cancelled', 'failed'] as const;

export const isSettled = (task: Task) => SETTLED.some((status) => status === task.status);

/** The records whose hiding can be undone, the latest last. */
export const hidden = shallowReactive<Task[]>([]);
