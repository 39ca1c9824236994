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
     * Where `bridge.json` is. By default `dsh-rpc` in `DSH_HOME`, or else in `~/.dsh` or DSH Desktop's home.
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
     * The code, or something finer. An app chooses its own words by it.
     */
    reason: Problem['code'] | 'not-running' | 'storage' | 'no-encryption' | 'damaged-ledger' | 'newer-ledger' | 'unknown-task' | 'other-task' | 'other-unknown-task' | 'unauthorised' | 'long-text' | 'long-persona' | 'long-character';
    /**
     * English, and safe to show in a page.
     */
    message: string;
    /**
     * A command that the message suggests.
     */
    command: string | null;
};
export type Task = {
    id: string;
    text: string;
    purpose: 'chat' | 'task';
    characterId: string;
    /**
     * Null while its directory is not authorised.
     */
    directoryId: string | null;
    directoryName: string;
    createdAt: string;
    status: 'starting' | 'running' | 'approval' | 'cancelling' | 'completed' | 'cancelled' | 'failed' | 'unknown';
    /**
     * The last poll failed, so `status` is only what was last seen.
     */
    stale: boolean;
    /**
     * `status` is a person's verdict.
     */
    resolved: boolean;
    /**
     * Tool calls that DSH did not let through.
     */
    refusals: {
        name: string;
        cause: 'approval' | 'sandbox' | 'no-sandbox';
    }[];
    /**
     * In English. Empty while `stale`.
     */
    progress: string;
    /**
     * The tool that is running now.
     */
    activity: string | null;
    /**
     * The model waits for an answer in DSH.
     */
    hasQuestion: boolean;
    /**
     * The model's own words. Show them as plain text.
     */
    answer: string;
    answerTruncated: boolean;
    error: string | null;
    /**
     * Why it ended or is unknown, as a key such as `shared-turn`.
     */
    reason: string | null;
    sessionId: string | null;
    /**
     * What to search for in DSH. Null until a person has cause to look there.
     */
    sessionTitle: string | null;
    artifacts: {
        artifactId: string;
        name: string;
        relativePath: string;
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
    /**
     * No two have the same name.
     */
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
 * @property {string} [discoveryDir] Where `bridge.json` is. By default `dsh-rpc` in `DSH_HOME`, or else in `~/.dsh` or DSH Desktop's home.
 * @property {number} [timeoutMs] For each whole request. 5000 by default.
 */
/**
 * Why something cannot be done. Errors that the client throws have these fields too.
 * @typedef {object} Problem
 * @property {'disconnected' | 'incompatible' | 'no-reply' | 'ledger' | 'busy' | 'directory' | 'artifact' | 'refused' | 'closed'} code
 * @property {Problem['code'] | 'not-running' | 'storage' | 'no-encryption' | 'damaged-ledger' | 'newer-ledger' | 'unknown-task' | 'other-task' | 'other-unknown-task' | 'unauthorised' | 'long-text' | 'long-persona' | 'long-character'} reason The code, or something finer. An app chooses its own words by it.
 * @property {string} message English, and safe to show in a page.
 * @property {string | null} command A command that the message suggests.
 */
/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} text
 * @property {'chat' | 'task'} purpose
 * @property {string} characterId
 * @property {string | null} directoryId Null while its directory is not authorised.
 * @property {string} directoryName
 * @property {string} createdAt
 * @property {'starting' | 'running' | 'approval' | 'cancelling' | 'completed' | 'cancelled' | 'failed' | 'unknown'} status
 * @property {boolean} stale The last poll failed, so `status` is only what was last seen.
 * @property {boolean} resolved `status` is a person's verdict.
 * @property {{ name: string, cause: 'approval' | 'sandbox' | 'no-sandbox' }[]} refusals Tool calls that DSH did not let through.
 * @property {string} progress In English. Empty while `stale`.
 * @property {string | null} activity The tool that is running now.
 * @property {boolean} hasQuestion The model waits for an answer in DSH.
 * @property {string} answer The model's own words. Show them as plain text.
 * @property {boolean} answerTruncated
 * @property {string | null} error
 * @property {string | null} reason Why it ended or is unknown, as a key such as `shared-turn`.
 * @property {string | null} sessionId
 * @property {string | null} sessionTitle What to search for in DSH. Null until a person has cause to look there.
 * @property {{ artifactId: string, name: string, relativePath: string, description: string }[]} artifacts
 * @property {boolean} dismissible The bridge has no record of it, so it takes `dismiss` and not `resolve`.
 */
/**
 * Plain data for a page, without the token or real paths.
 * @typedef {object} View
 * @property {boolean} connected
 * @property {Problem | null} problem Why nothing can be submitted now.
 * @property {string | null} clientId Null while the ledger cannot be read.
 * @property {{ directoryId: string, name: string }[]} directories No two have the same name.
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
