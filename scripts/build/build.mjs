// Leaves the checkout ready for `dsh plugin add <folder>`. It also runs before packing, and for a git install.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { bundleUi } from './bundle.mjs';
import { buildAddon } from './stage.mjs';
import { findProgram, installPackages, root } from './tools.mjs';

if (!findProgram('cargo')) {
  console.error('Building from source needs Rust, and cargo is not on PATH. Install it from https://rustup.rs.');
  process.exit(1);
}
if (!existsSync(join(root, 'node_modules', '@napi-rs', 'cli'))) installPackages();
bundleUi();
// Not stdout, where `npm pack` names its tarball.
console.error(`Built ${buildAddon('release', root)}`);
