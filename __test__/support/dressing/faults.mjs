// The ways in which a call of the host's can break. Each turns the real call into what the bridge finds.

const STRANGE = { renamed: true };

export const FAULTS = {
  missing: () => undefined,
  throwing: () => () => {
    throw new Error('thrown on cue');
  },
  'wrong shape':
    (real) =>
    (...args) => {
      const reply = real(...args);
      return reply instanceof Promise ? reply.then(() => STRANGE) : STRANGE;
    },
  silent: () => () => new Promise(() => {}),
};
