import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { launch } from './host.mjs';

/** Runs the CLI on a terminal of 80 columns. `lines` resolves to what it showed, without colours. */
export function onTerminal(host, args, options) {
  const cli = [process.execPath, join(host.packageDir, 'bin', 'dsh-rpc.cjs'), ...args];
  const sized = ['sh', '-c', 'stty cols 80 rows 30; exec "$@"', 'sh', ...cli];
  const python = ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', ...sized];
  const running = launch('python3', python, {
    env: { ...host.env, TERM: 'xterm' },
    cwd: host.root,
    input: null,
    ...options,
  });
  return {
    ...running,
    lines: running.done.then(({ stdout }) => stripVTControlCharacters(stdout).trimEnd().split('\r\n')),
  };
}
