// The task client's errors. A message may be shown in a page, so paths travel only in `cause`.

/** @typedef {import('./types.mjs').Problem} Problem */

export class TaskClientError extends Error {
  /**
   * @param {Problem['code']} code
   * @param {string} message
   * @param {{ reason?: Problem['reason'], command?: string, cause?: unknown }} [details]
   */
  constructor(code, message, { reason = code, command, cause } = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.reason = reason;
    this.command = command ?? null;
  }
}

/** @type {Record<string, string>} */
const SYSTEM_ERRORS = {
  EACCES: 'access is denied',
  EBUSY: 'another program is using it',
  ENOENT: 'it does not exist',
  ENOSPC: 'the disk is full',
  ENOTDIR: 'it does not exist',
  EPERM: 'access is denied',
  EROFS: 'the disk is read-only',
};

/**
 * A system error's name, such as `ENOENT`.
 * @param {any} error
 * @returns {string | undefined}
 */
export const errno = (error) => error?.code;

/**
 * A clause that explains a common system error, whose own message would hold a path.
 * @param {unknown} error
 */
export function because(error) {
  const words = SYSTEM_ERRORS[errno(error) ?? ''];
  return words ? `, because ${words}` : '';
}
