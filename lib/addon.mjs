// The addon's loader, for ES modules.

const { createRequire } = process.getBuiltinModule('node:module');

/** @type {typeof import('./addon.cjs')} */
export const { launch, loadAddon, packageDir, platform } = createRequire(import.meta.url)('./addon.cjs');
