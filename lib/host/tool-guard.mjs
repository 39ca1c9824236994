// Refuses tool calls. This cannot be left to the addon, because DSH wants a guard's answer at once.

import { call, ifPossible } from './calling.mjs';
import { listenFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */
/** @typedef {{ name: string, arguments?: any, agent: any }} Execution A tool call that is about to run. */
/** @typedef {(execution: Execution) => string | undefined} Rule Gives the reason to refuse a call, if there is one. */

/** By this, `src/core/turns/open_calls.rs` knows a refusal in the log. */
const REFUSED = 'dsh-rpc refused this call:';

/** @param {Context} ctx */
export function guardTools(ctx) {
  /** @type {Rule[]} */
  const rules = [];

  /** @type {Rule} */
  function refusalOf(execution) {
    if (!execution.agent?.session) return undefined;
    for (const rule of rules) {
      const reason = rule(execution);
      if (reason) return `${REFUSED} ${reason}`;
    }
    return undefined;
  }

  /** @type {(execution: Execution, proceed: () => unknown) => unknown} */
  function beforeTool(execution, proceed) {
    const reason = refusalOf(execution);
    return reason ? { kind: 'deny', reason } : proceed();
  }

  // No other plugin can overrule a guard. A listener, which stands in for one, is skipped if an earlier one answers.
  const dispose =
    ifPossible(() => call(ctx, 'tools.guard', refusalOf)) ?? listenFirst(ctx, 'tools/pre-execute', beforeTool);
  return { add: (/** @type {Rule} */ rule) => void rules.push(rule), dispose };
}
