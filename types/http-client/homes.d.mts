// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type Endpoint = {
    url?: string;
    origin?: string;
    path?: string;
    pid?: number;
    startedAt?: string;
    updatedAt?: string;
    tokenFile?: string;
    profile?: string;
    pidNamespace?: string;
    background?: boolean;
    leaving?: boolean;
};
/**
 * @typedef {object} Endpoint
 * @property {string} [url]
 * @property {string} [origin]
 * @property {string} [path]
 * @property {number} [pid]
 * @property {string} [startedAt]
 * @property {string} [updatedAt]
 * @property {string} [tokenFile]
 * @property {string} [profile]
 * @property {string} [pidNamespace]
 * @property {boolean} [background]
 * @property {boolean} [leaving]
 */
/** @param {string} name */
export declare function env(name: string): string | undefined;
/**
 * The state directory in `DSH_HOME`, if that is set. Otherwise that of the default home or of DSH
 * Desktop's: the first with a live bridge, or else the one that had one last.
 * @param {number[]} [dead] The pids of hosts that have turned out to be gone.
 */
export declare function stateDir(dead?: number[]): string;
/**
 * A host is live while the process that published its record still serves it. Node cannot test the
 * record's lock, so this gives those whose pid exists, and each is asked before it is sent anything.
 * @param {string} state
 * @param {number[]} [dead]
 */
export declare function liveInstances(state: string, dead?: number[]): Endpoint[];
/** @param {string} path */
export declare function readText(path: string): string | undefined;
/**
 * @param {string} path
 * @returns {Endpoint | null}
 */
export declare function readEndpoint(path: string): Endpoint | null;
