// The host as the bridge sees it.

export function createView() {
  /** By `service.member`: functions from the real member and its service to what the bridge finds. */
  const members = new Map();
  const eventChanges = [];

  const view = {
    broken: new Map(),
    hasRoot: true,
    refusedListeners: new Set(),
    /** What the host makes of the options that a listener is added with. */
    listenerOptions: (options) => options,
    afterListening() {},
    change: (name, change) => members.set(name, [...(members.get(name) ?? []), change]),
    hide: (name) => view.change(name, () => undefined),
    /** `change` gives the event as the later DSH logs it, or nothing to leave it as it is. */
    changeEvents: (change) => eventChanges.push(change),
    of: contextView,
  };
  const eventView = (event) => eventChanges.reduce((seen, change) => change(seen) ?? seen, event);

  view.change('sessionQuery.observeSession', (observe) => async (...args) => {
    const seen = await observe(...args);
    const { header, inheritedEventCount } = seen;
    const events = seen.events.map(eventView);
    return { events, header, inheritedEventCount, [Symbol.dispose]: () => seen[Symbol.dispose]() };
  });

  function serviceView(name, service) {
    if (typeof service !== 'object' || !service) return service;
    return new Proxy(service, {
      get(_, key) {
        const real = typeof service[key] === 'function' ? service[key].bind(service) : service[key];
        if (typeof key !== 'string') return real;
        const found = (members.get(`${name}.${key}`) ?? []).reduce((it, change) => change(it, service), real);
        return found && view.broken.has(`${name}.${key}`) ? view.broken.get(`${name}.${key}`)(found) : found;
      },
      set: (_, key, value) => Reflect.set(service, key, value),
    });
  }

  function contextView(ctx) {
    const own = {
      get root() {
        if (view.hasRoot) return contextView(ctx.root);
        throw new Error('cannot get property "root" without inject');
      },
      get [Symbol.for('cordis.root')]() {
        return view.hasRoot ? undefined : contextView(ctx.root);
      },
      get: (name) => serviceView(name, ctx.get(name)),
      inject: (names, callback) => ctx.inject(names, (inner) => callback(contextView(inner))),
      effect: (...args) => ctx.effect(...args),
      emit: (...args) => ctx.emit(...args),
      on(name, listener, options) {
        if (view.refusedListeners.has(name)) throw new Error(`${name} is deprecated`);
        const forEvents = (session, event) => listener(session, eventView(event));
        const understood = options && view.listenerOptions(options);
        const dispose = ctx.on(name, name === 'session/event' ? forEvents : listener, understood);
        view.afterListening(name);
        return dispose;
      },
    };
    return new Proxy(own, { get: (_, key) => (key in own ? own[key] : serviceView(key, ctx[key])) });
  }

  return view;
}
