// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type Methods = import('../types/api.mjs').Methods;
export type StreamFrame = import('../types/api.mjs').StreamLine | {
    type: 'malformed';
    line: string;
};
export type StreamParams = import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams;
export type Options = {
    /**
     * The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
     */
    url?: string;
    /**
     * By default `DSH_RPC_TOKEN`, then the token file.
     */
    token?: string;
    /**
     * The JSON-RPC id, 1 by default.
     */
    id?: string | number | null;
    /**
     * 120000 by default; for a waiting call its own timeout plus 30000; for a stream none.
     */
    timeoutMs?: number;
    /**
     * Replaces the timeout.
     */
    signal?: AbortSignal;
};
export type Endpoint = {
    url?: string;
    origin?: string;
    path?: string;
    pid?: number;
    startedAt?: string;
    tokenFile?: string;
    profile?: string;
};
export type RpcFailure = Error & {
    code?: number | string;
    data?: import('../types/api.mjs').ErrorData;
    status?: number;
};
/** @typedef {import('../types/api.mjs').Methods} Methods */
/** @typedef {import('../types/api.mjs').StreamLine | { type: 'malformed', line: string }} StreamFrame */
/** @typedef {import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams} StreamParams */
/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file.
 * @property {string | number | null} [id] The JSON-RPC id, 1 by default.
 * @property {number} [timeoutMs] 120000 by default; for a waiting call its own timeout plus 30000; for a stream none.
 * @property {AbortSignal} [signal] Replaces the timeout.
 */
/**
 * @typedef {object} Endpoint
 * @property {string} [url]
 * @property {string} [origin]
 * @property {string} [path]
 * @property {number} [pid]
 * @property {string} [startedAt]
 * @property {string} [tokenFile]
 * @property {string} [profile]
 */
/**
 * What every call throws. `code` is a JSON-RPC code, or an errno name for a transport failure.
 * @typedef {Error & { code?: number | string, data?: import('../types/api.mjs').ErrorData, status?: number }} RpcFailure
 */
/**
 * Calls one method and resolves to its result.
 * @template {keyof Methods | (string & {})} M
 * @param {M} method
 * @param {M extends keyof Methods ? Methods[M]['params'] : object} [params]
 * @param {Options} [options]
 * @returns {Promise<(M extends keyof Methods ? Methods[M]['result'] : Record<string, unknown>) & { warnings?: string[] }>}
 */
export declare function rpcCall<M extends keyof Methods | (string & {})>(method: M, params?: M extends keyof Methods ? Methods[M]['params'] : object, options?: Options): Promise<(M extends keyof Methods ? Methods[M]['result'] : Record<string, unknown>) & {
    warnings?: string[];
}>;
/**
 * Starts a task, or follows one by `taskId`, and yields the lines of its stream. Leaving the loop
 * ends the wait, not the task.
 * @param {StreamParams} params
 * @param {Options} [options]
 * @returns {AsyncGenerator<StreamFrame, void>}
 */
export declare function rpcStream(params: StreamParams, options?: Options): AsyncGenerator<StreamFrame, void>;
/**
 * Works out which bridge to call, afresh each time.
 * @param {Options} [options]
 * @returns {{ url: string, token: string, endpoint: Endpoint | null }}
 */
export declare function resolveConnection(options?: Options): {
    url: string;
    token: string;
    endpoint: Endpoint | null;
};
