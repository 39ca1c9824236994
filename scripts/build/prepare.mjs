// The `prepare` script, which must not compile for a plain `npm install` in a checkout.
//
// For a git install, pnpm runs `prepack`, but only in a package that has a `prepare`. npm runs `prepare` alone.

import { realpathSync } from 'node:fs';
import { relative } from 'node:path';
import { root } from './tools.mjs';

const project = process.env.npm_config_local_prefix ?? root;
const isDependency = relative(realpathSync(project), root) !== '';
if (isDependency) await import('./build.mjs');
