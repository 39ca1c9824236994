// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type Options = {
    /**
     * The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
     */
    url?: string;
    /**
     * By default `DSH_RPC_TOKEN`, then the token file, which `DSH_RPC_TOKEN_FILE` can name.
     */
    token?: string;
    /**
     * Where a task's commands look for programs before DSH's `PATH`. By default this
     * process's `PATH`. Null sends none.
     */
    searchPath?: string | null;
    /**
     * The JSON-RPC id, 1 by default.
     */
    id?: string | number | null;
    /**
     * For the whole call. By default it gives up only after 90 s of silence.
     */
    timeoutMs?: number;
    /**
     * Replaces the timeout.
     */
    signal?: AbortSignal;
};
export type Endpoint = import('./homes.mjs').Endpoint;
export type Connection = {
    url: string;
    token: string;
    endpoint: Endpoint | null;
};
/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file, which `DSH_RPC_TOKEN_FILE` can name.
 * @property {string | null} [searchPath] Where a task's commands look for programs before DSH's `PATH`. By default this
 *   process's `PATH`. Null sends none.
 * @property {string | number | null} [id] The JSON-RPC id, 1 by default.
 * @property {number} [timeoutMs] For the whole call. By default it gives up only after 90 s of silence.
 * @property {AbortSignal} [signal] Replaces the timeout.
 */
/** @typedef {import('./homes.mjs').Endpoint} Endpoint */
/** @typedef {{ url: string, token: string, endpoint: Endpoint | null }} Connection */
/**
 * Works out which bridge to call, afresh each time.
 * @param {Options} [options]
 * @returns {Connection}
 */
export declare function resolveConnection(options?: Options): Connection;
/**
 * @param {number[]} dead The pids of hosts that have turned out to be gone.
 * @param {Options} options
 */
export declare function connectionAvoiding(dead: number[], options: Options): Connection;
/** @param {Options} options */
export declare function givenUrl({ url }: Options): string | undefined;
/**
 * The other hosts of this home. Once the caller has chosen one, only its background stand-in counts.
 * @param {Connection} tried
 * @param {Options} options
 */
export declare function otherConnections(tried: Connection, options: Options): Connection[];
/**
 * Whether the host that published this may still be running. Only its own answer can say that it is.
 * @param {Endpoint} endpoint
 * @param {number[]} dead
 */
export declare function mayBeLive(endpoint: Endpoint, dead: number[]): boolean;
