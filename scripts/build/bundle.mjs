// Bundles lib/ui into lib/panel.js, which DSH loads as a classic script and lends React to.

import { readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { root } from './tools.mjs';

export function bundleUi() {
  // Not imported, so that a job that builds only the addon needs no `npm ci`.
  const { buildSync } = createRequire(import.meta.url)('esbuild');
  const { name } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const bundle = join(root, 'lib', 'panel.js');
  // Renamed into place, because a running host or another test may be reading it.
  const outfile = join(root, 'node_modules', `.panel-${process.pid}.js`);
  buildSync({
    absWorkingDir: root,
    entryPoints: ['lib/ui/index.jsx'],
    outfile,
    bundle: true,
    format: 'cjs',
    charset: 'utf8',
    jsx: 'automatic',
    external: ['react'],
    loader: { '.css': 'text' },
    banner: { js: `window.__ModuleLoader__.load({ id: '${name}', factory(require) {\nconst module = {};` },
    footer: { js: 'return module.exports;\n} });' },
  });
  renameSync(outfile, bundle);
}
