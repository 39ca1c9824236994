// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type TaskClientOptions = {
    /**
     * Where `dsh-client.enc` is kept. Open one client at a time on it.
     */
    dataDir: string;
    /**
     * Electron's `safeStorage`, or something of its shape.
     */
    cipher: {
        isEncryptionAvailable(): boolean;
        encryptString(text: string): Uint8Array;
        decryptString(bytes: Buffer): string;
    };
    /**
     * Whether the app works with this version of DSH.
     */
    acceptsHost: (version: string) => boolean;
    /**
     * Where `bridge.json` is. By default `dsh-rpc` in `DSH_HOME`, or in `~/.dsh`.
     */
    discoveryDir?: string;
    /**
     * For each whole request. 5000 by default.
     */
    timeoutMs?: number;
};
export type Problem = {
    code: 'disconnected' | 'incompatible' | 'no-reply' | 'ledger' | 'busy' | 'directory' | 'artifact' | 'refused' | 'closed';
    /**
     * Safe to show in a page.
     */
    message: string;
};
export type Task = {
    id: string;
    text: string;
    purpose: 'chat' | 'task';
    characterId: string;
    directoryName: string;
    createdAt: string;
    status: 'starting' | 'running' | 'approval' | 'cancelling' | 'completed' | 'cancelled' | 'failed' | 'unknown';
    progress: string;
    /**
     * The model's own words. Show them as plain text.
     */
    answer: string;
    answerTruncated: boolean;
    error: string | null;
    /**
     * Where to look in DSH.
     */
    sessionId: string | null;
    artifacts: {
        artifactId: string;
        name: string;
        description: string;
    }[];
    /**
     * The bridge has no record of it, so it takes `dismiss` and not `resolve`.
     */
    dismissible: boolean;
};
export type View = {
    connected: boolean;
    /**
     * Why nothing can be submitted now.
     */
    problem: Problem | null;
    /**
     * Null while the ledger cannot be read.
     */
    clientId: string | null;
    directories: {
        directoryId: string;
        name: string;
    }[];
    /**
     * This client's own, newest first.
     */
    tasks: Task[];
};
export type Submission = {
    /**
     * From `authorize`.
     */
    directoryId: string;
    text: string;
    /**
     * A chat keeps one session for each character and directory. By default `task`.
     */
    purpose?: 'chat' | 'task';
    characterId?: string;
    persona?: string;
};
/**
 * @typedef {object} TaskClientOptions
 * @property {string} dataDir Where `dsh-client.enc` is kept. Open one client at a time on it.
 * @property {{ isEncryptionAvailable(): boolean, encryptString(text: string): Uint8Array, decryptString(bytes: Buffer): string }} cipher Electron's `safeStorage`, or something of its shape.
 * @property {(version: string) => boolean} acceptsHost Whether the app works with this version of DSH.
 * @property {string} [discoveryDir] Where `bridge.json` is. By default `dsh-rpc` in `DSH_HOME`, or in `~/.dsh`.
 * @property {number} [timeoutMs] For each whole request. 5000 by default.
 */
/**
 * Why something cannot be done. Errors that the client throws have these fields too.
 * @typedef {object} Problem
 * @property {'disconnected' | 'incompatible' | 'no-reply' | 'ledger' | 'busy' | 'directory' | 'artifact' | 'refused' | 'closed'} code
 * @property {string} message Safe to show in a page.
 */
/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} text
 * @property {'chat' | 'task'} purpose
 * @property {string} characterId
 * @property {string} directoryName
 * @property {string} createdAt
 * @property {'starting' | 'running' | 'approval' | 'cancelling' | 'completed' | 'cancelled' | 'failed' | 'unknown'} status
 * @property {string} progress
 * @property {string} answer The model's own words. Show them as plain text.
 * @property {boolean} answerTruncated
 * @property {string | null} error
 * @property {string | null} sessionId Where to look in DSH.
 * @property {{ artifactId: string, name: string, description: string }[]} artifacts
 * @property {boolean} dismissible The bridge has no record of it, so it takes `dismiss` and not `resolve`.
 */
/**
 * Plain data for a page, without the token or real paths.
 * @typedef {object} View
 * @property {boolean} connected
 * @property {Problem | null} problem Why nothing can be submitted now.
 * @property {string | null} clientId Null while the ledger cannot be read.
 * @property {{ directoryId: string, name: string }[]} directories
 * @property {Task[]} tasks This client's own, newest first.
 */
/**
 * @typedef {object} Submission
 * @property {string} directoryId From `authorize`.
 * @property {string} text
 * @property {'chat' | 'task'} [purpose] A chat keeps one session for each character and directory. By default `task`.
 * @property {string} [characterId]
 * @property {string} [persona]
 */
export {};
