// Runs the plugin's pages under React 19 inside DSH's window, which has React 18.

import { buildSync } from 'esbuild';
import { root } from '../../scripts/build/tools.mjs';

/** Each piece gets a React 19 root of its own, inside an element that DSH's React renders. */
const SOURCE = `
import * as react from 'react';
import * as jsxRuntime from 'react/jsx-runtime';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';

window.underReact19 = (factory) => (require) => {
  const host = require('react');
  const plugin = factory((name) => ({ react, 'react/jsx-runtime': jsxRuntime })[name]);
  const mounted = (Piece) => (props) => {
    const [element, root] = [host.useRef(), host.useRef()];
    host.useLayoutEffect(() => {
      root.current = createRoot(element.current);
      return () => root.current.unmount();
    }, []);
    host.useLayoutEffect(() => flushSync(() => root.current.render(react.createElement(Piece, props))));
    return host.createElement('div', { ref: element, style: { display: 'contents' }, 'data-react': react.version });
  };
  const apply = (ctx) => {
    const inject = (...args) => ctx.slots.inject(...args);
    const slots = { inject, register: (options, Piece) => ctx.slots.register(options, mounted(Piece)) };
    return plugin.apply(new Proxy({}, { get: (_, key) => (key === 'slots' ? slots : ctx[key]) }));
  };
  return { inject: plugin.inject, apply };
};

// The loader is not there yet, so the plugin's call to it is caught when it comes.
let loader;
Object.defineProperty(window, '__ModuleLoader__', {
  configurable: true,
  set: (value) => (loader = value),
  get: () =>
    loader &&
    new Proxy(loader, {
      get: (_, key) =>
        key === 'load'
          ? (it) => loader.load(it.id.endsWith('/dsh-rpc-agent') ? { ...it, factory: underReact19(it.factory) } : it)
          : loader[key],
    }),
});
`;

let script;

export function useReact19(context) {
  script ??= buildSync({
    absWorkingDir: root,
    stdin: { contents: SOURCE, resolveDir: root },
    bundle: true,
    write: false,
    define: { 'process.env.NODE_ENV': '"production"' },
  }).outputFiles[0].text;
  return context.addInitScript(script);
}
