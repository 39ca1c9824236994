// A plugin for the test host that dresses it as a later DSH, and breaks its calls on cue.
//
// What the model meets, such as tools and the sandbox, is changed in the host itself. What only a
// plugin meets is changed in the bridge's view of it, so that the host's own code keeps working.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHANGES } from './changes.mjs';
import { FAULTS } from './faults.mjs';
import { createView } from './view.mjs';

export const name = 'dsh-rpc-dressing';

export function apply(ctx) {
  const view = createView();
  const home = process.env.DSH_HOME;
  const toolChanges = [];
  const wear = (change) => CHANGES[change]({ ctx, view, home, changeTools: (rewrite) => toolChanges.push(rewrite) });
  JSON.parse(readFileSync(join(home, 'later-dsh.json'), 'utf8')).forEach(wear);

  ctx.inject(['tools'], ({ tools }) => {
    const prototype = Object.getPrototypeOf(tools);
    const { register } = prototype;
    prototype.register = function (original) {
      const rewritten = toolChanges.reduce((all, rewrite) => all.flatMap((tool) => rewrite(tool) ?? tool), [original]);
      const disposers = rewritten.map((tool) => register.call(this, tool));
      return () => disposers.map((dispose) => dispose());
    };
  });

  let bridge;
  function showView(fiber) {
    if (fiber.runtime?.name !== 'dsh-rpc-agent') return;
    bridge = fiber;
    fiber._runner.execute = () => fiber.runtime.callback(view.of(fiber.ctx), fiber.config);
  }
  ctx.on('internal/plugin', showView, { global: true });
  for (const { fibers } of ctx.registry.values()) for (const fiber of fibers) showView(fiber);
  ctx.provide('dressed', {
    wear,
    /** Breaks these calls, and mends all others. */
    breakCalls({ calls, fault }) {
      view.broken = new Map(calls.map((call) => [call, FAULTS[fault]]));
    },
    /** Reloads the bridge in the middle of its next use of this call. */
    reloadDuring({ call }) {
      const reloading =
        (real) =>
        (...args) => {
          view.broken.delete(call);
          bridge.restart();
          return real(...args);
        };
      view.broken.set(call, reloading);
    },
  });
}
