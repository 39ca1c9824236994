// Rewrites the generated files: the OpenRPC document, the types of the API and the JS clients, and `npm/`.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createManifests } from './napi.mjs';
import { installPackages, root, run } from './tools.mjs';

const CLIENTS = ['client', 'http-client/discovery', 'http-client/homes', 'task-client', 'task-client/types'];

/** Each client's declaration file, with the text that its JSDoc gives today. */
export function clientDeclarations() {
  const out = mkdtempSync(join(tmpdir(), 'dsh-rpc-types-'));
  try {
    run('tsc', ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--rootDir', '.', '--outDir', out]);
    const header = '// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.\n\n';
    const text = (name) => header + readFileSync(join(out, 'lib', `${name}.d.mts`), 'utf8');
    return CLIENTS.map((name) => [join(root, 'types', `${name}.d.mts`), text(name)]);
  } finally {
    rmSync(out, { recursive: true });
  }
}

/** Each platform package's manifest, with the text that package.json gives it today. */
export const manifestFiles = () =>
  Object.entries(createManifests()).map(([platform, manifest]) => [
    join(root, 'npm', platform, 'package.json'),
    `${JSON.stringify(manifest, null, 2)}\n`,
  ]);

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  installPackages();
  run('cargo', ['test', '--lib', 'api::generated'], { env: { UPDATE_GENERATED: '1' } });
  for (const [path, text] of [...clientDeclarations(), ...manifestFiles()]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
