// Leaves the checkout ready for `dsh plugin add <folder>`.

import { buildAddon } from './stage.mjs';
import { root } from './tools.mjs';

console.log(buildAddon('release', root));
