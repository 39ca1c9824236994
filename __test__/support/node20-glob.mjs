// Preloaded into @modelcontextprotocol/conformance. It imports `fs.globSync`, which Node 20 lacks,
// for a command that the tests do not run.

import { register } from 'node:module';

const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = moduleOf("export * from 'node:fs'; export const globSync = undefined;");

register(
  moduleOf(`export const resolve = (name, context, next) =>
    next(name === 'fs' && context.parentURL.includes('/conformance/') ? ${JSON.stringify(fs)} : name, context);`),
);
