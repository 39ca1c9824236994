// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

import { resolveConnection } from './http-client/discovery.mjs';
export { resolveConnection };
export type Methods = import('../types/api.mjs').Methods;
export type StreamFrame = import('../types/api.mjs').StreamLine | {
    type: 'malformed';
    line: string;
};
export type StreamParams = import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams;
export type Options = import('./http-client/discovery.mjs').Options;
export type Endpoint = import('./http-client/discovery.mjs').Endpoint;
export type Connection = import('./http-client/discovery.mjs').Connection;
export type RpcFailure = Error & {
    code?: number | string;
    data?: import('../types/api.mjs').ErrorData;
    status?: number;
};
/** @typedef {import('../types/api.mjs').Methods} Methods */
/** @typedef {import('../types/api.mjs').StreamLine | { type: 'malformed', line: string }} StreamFrame */
/** @typedef {import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams} StreamParams */
/** @typedef {import('./http-client/discovery.mjs').Options} Options */
/** @typedef {import('./http-client/discovery.mjs').Endpoint} Endpoint */
/** @typedef {import('./http-client/discovery.mjs').Connection} Connection */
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
