// The page's side of the preload script.

import type { View } from '@punchact/dsh-rpc-agent/task-client';
import { reactive, shallowRef, watch } from 'vue';
import type { attachPage, Failure, Operations } from '../electron/operations.mjs';

declare global {
  interface Window {
    desktop: {
      invoke: ReturnType<typeof attachPage>['invoke'];
      onView(listener: (view: View) => void): () => void;
    };
  }
}

/** All that the task client knows. The main process sends it whenever it changes. */
export const view = shallowRef<View>({ connected: false, problem: null, clientId: null, directories: [], tasks: [] });

export async function followView() {
  window.desktop.onView((latest) => {
    view.value = latest;
  });
  view.value = (await window.desktop.invoke('view', [])).value as View;
}

/** Runs operations for one part of the page, which shows their `failure` beside its own buttons. */
export function useAction() {
  const action = reactive({ isRunning: false, failure: undefined as Failure | undefined, run });

  /** Resolves to undefined if the operation fails. */
  async function run<Name extends keyof Operations>(name: Name, ...args: Parameters<Operations[Name]>) {
    Object.assign(action, { isRunning: true, failure: undefined });
    const { value, error, ...details } = await window.desktop.invoke(name, args);
    Object.assign(action, { isRunning: false, failure: error ? { message: error, ...details } : undefined });
    return error ? undefined : { value: value as Awaited<ReturnType<Operations[Name]>> };
  }

  // A failure such as "DSH is not running" must not outlast its cause.
  watch(
    () => view.value.problem?.reason,
    (_, ended) => {
      if (action.failure?.reason === ended) action.failure = undefined;
    },
  );
  return action;
}
