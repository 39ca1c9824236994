// Leaves the checkout ready for `dsh plugin add <folder>`. npm also runs it before packing, and for a git install.

import { bundleUi } from './bundle.mjs';
import { buildAddon } from './stage.mjs';
import { findProgram, root } from './tools.mjs';

if (!findProgram('cargo')) {
  console.error('Building from source needs Rust, and cargo is not on PATH. Install it from https://rustup.rs.');
  process.exit(1);
}
bundleUi();
// Not stdout, where `npm pack` names its tarball.
console.error(`Built ${buildAddon('release', root)}`);
