// What the components need of DSH.

import { createContext, useContext } from 'react';

/**
 * @typedef {object} Shell
 * @property {import('./types.mjs').Translate} t
 * @property {(sessionId: string) => boolean} isArchived
 * @property {(sessionId: string) => Promise<void>} restoreSession Does nothing to one that is not archived.
 * @property {(sessionId: string) => Promise<void>} openSession
 * @property {() => void} openTasks
 */

export const ShellContext = createContext(/** @type {Shell} */ ({}));
export const useShell = () => useContext(ShellContext);
