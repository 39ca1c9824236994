// The task client's errors. A message may be shown in a page, so paths travel only in `cause`.

export class TaskClientError extends Error {
  /**
   * @param {import('./types.mjs').Problem['code']} code
   * @param {string} message
   * @param {unknown} [cause]
   */
  constructor(code, message, cause) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
  }
}

/**
 * A system error's name, such as `ENOENT`. Its message would hold a path.
 * @param {any} error
 * @returns {string}
 */
export const errno = (error) => error?.code ?? error?.name;
