// The page's side of the preload script.

import type { View } from '@punchact/dsh-rpc-agent/task-client';
import { ref } from 'vue';
import type { Operations } from '../electron/operations.mjs';

declare global {
  interface Window {
    desktop: {
      invoke(name: keyof Operations, args: unknown[]): Promise<{ value?: unknown; error?: string }>;
      onView(listener: (view: View) => void): () => void;
    };
  }
}

/** Why the last operation failed. */
export const failure = ref<string>();

/** Resolves to undefined if the operation fails. */
export async function perform<Name extends keyof Operations>(name: Name, ...args: Parameters<Operations[Name]>) {
  const { value, error } = await window.desktop.invoke(name, args);
  failure.value = error;
  return value as Awaited<ReturnType<Operations[Name]>> | undefined;
}
