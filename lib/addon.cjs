// Finds and loads the Rust addon for this platform. It is CommonJS, since starting Node's loader of ES modules
// would add a sixth to the time of each `dsh-rpc` command.

const { existsSync, readFileSync } = require('node:fs');
const { dirname, join } = require('node:path');

/**
 * @typedef {object} Activation
 * @property {(environment: string) => Promise<null>} start
 * @property {() => Promise<null>} stop
 * @property {(request: string) => Promise<string | null>} page
 * @property {() => string | null} secrets
 * @property {(sessionId: string) => string | null} sessionCredential
 * @property {(id: number, reply: string) => void} settle
 * @property {(sessionId: string, notices: string) => void} deliver
 *
 * @typedef {object} Addon
 * @property {() => string} version
 * @property {(json: string) => string | null} checkConfig
 * @property {(args: string[], node: string, packageDir: string) => number} runCli
 * @property {(args: string[], node: string, packageDir: string) => number} runMcp
 * @property {new (dispatch: (id: number, op: string, args: string) => void) => Activation} Activation
 */

const packageDir = dirname(__dirname);
const platform = `${process.platform}-${process.arch}`;

/** @returns {Addon} */
function loadAddon() {
  // Read afresh each time: an upgrade replaces the files under a running DSH.
  const { name, version } = JSON.parse(readFileSync(join(packageDir, 'package.json'), 'utf8'));
  const addon = requireBinary(name, version);
  if (addon.version() !== version) {
    throw new Error(
      `${name} is now ${version}, but its ${addon.version()} addon is loaded. Restart DSH to finish the upgrade. ` +
        'In a source checkout, run `npm run build` first.',
    );
  }
  return addon;
}

/**
 * @param {string} name
 * @param {string} version
 */
function requireBinary(name, version) {
  const local = join(packageDir, `dsh-rpc-agent.${platform}.node`);
  try {
    return require(existsSync(local) ? local : `${name}-${platform}`);
  } catch (cause) {
    const why = cause instanceof Error ? cause.message.split('\n')[0] : cause;
    throw new Error(
      `${name} has no usable binary for ${platform} (${why}). Install ${name}-${platform}@${version} beside it, ` +
        'or reinstall with optional dependencies allowed. In a source checkout, which is the way for a platform ' +
        'that has no such package, run `npm run build`.',
      { cause },
    );
  }
}

/**
 * Runs a command-line program of the addon, and exits with its code.
 * @param {string} program
 * @param {(addon: Addon, args: string[]) => number} run
 */
function launch(program, run) {
  try {
    process.exit(run(loadAddon(), process.argv.slice(2)));
  } catch (error) {
    console.error(`${program}: ${error instanceof Error ? error.message : error}`);
    process.exit(1);
  }
}

module.exports = { launch, loadAddon, packageDir, platform };
