// Imports point one way, so that each file can be understood with only what lies below it.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';

const read = (file) => readFileSync(join(root, file), 'utf8');
const filesIn = (dir, pattern) =>
  readdirSync(join(root, dir), { recursive: true })
    .map((name) => posix.join(dir, name.replaceAll('\\', '/')))
    .filter((file) => pattern.test(file));

/** `a::{b, c::{self, d}}` gives `a::b`, `a::c::self` and `a::c::d`. */
function expand(tree) {
  const group = /([\w:]*)\{([^{}]*)\}/;
  let flat = tree.replace(/ as \w+|\s/g, '');
  while (group.test(flat)) flat = flat.replace(group, (_, prefix, list) => list.replace(/[^,]+/g, `${prefix}$&`));
  return flat.split(',').filter(Boolean);
}

const rustSource = (file) =>
  read(file)
    .split('#[cfg(test)]\nmod tests {')[0]
    .replace(/\/\/.*/g, '');
const moduleOf = (file) => file.replace(/(\/mod|\/lib)?\.rs$/, '');
const fileOf = (module) =>
  [`${module}.rs`, `${module}/mod.rs`, `${module}/lib.rs`].find((file) => existsSync(join(root, file)));
const pathsIn = (source, use) => [...source.matchAll(use)].flatMap(([, tree]) => expand(tree));

/** The file that defines what `path` names, through any re-exports. */
function definition(from, path) {
  let module = moduleOf(from);
  for (const [at, name] of path.split('::').entries()) {
    if (name === 'crate') module = 'src';
    else if (name === 'super') module = dirname(module);
    else if (fileOf(`${module}/${name}`)) module = `${module}/${name}`;
    else if (at === 0) return undefined;
    else if (name !== 'self') return exporter(fileOf(module), name) ?? fileOf(module);
  }
  return fileOf(module);
}

function exporter(file, name) {
  for (const path of pathsIn(rustSource(file), /^pub use ([^;]+);/gm)) {
    const target = definition(file, path.replace(/\*$/, name));
    const defines = target && new RegExp(`\\b(struct|enum|fn|const|type|trait) ${name}\\b`).test(rustSource(target));
    if (path.endsWith(`::${name}`) || (path.endsWith('*') && defines)) return target;
  }
}

function rustImports(file) {
  const source = rustSource(file);
  const inline = source.replace(/\buse [^;]+;/g, '').match(/\b(crate|super)(::\w+)+/g) ?? [];
  // A bare `self` or module only shortens paths. What those name is what counts.
  const used = pathsIn(source, /^\s*use ([^;]+);/gm).flatMap((path) => {
    const module = path.replace(/::self$/, '');
    const within = source.match(new RegExp(`\\b${module.split('::').at(-1).replace('*', 'self')}::\\w+`, 'g'));
    return within?.map((item) => `${module}::${item.split('::')[1]}`) ?? [module];
  });
  return [...used, ...inline].map((path) => definition(file, path));
}

const scriptImports = (file) =>
  [...read(file).matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]) => posix.join(dirname(file), path));

const graphOf = (files, importsOf) =>
  new Map(files.map((file) => [file, [...new Set(importsOf(file))].filter((other) => other && other !== file)]));

const rust = graphOf(filesIn('src', /\.rs$/), rustImports);
const scripts = graphOf(
  ['lib', 'bin', 'scripts', '__test__'].flatMap((dir) => filesIn(dir, /\.m?js$/)),
  scriptImports,
);

function circles(graph) {
  const [found, done] = [[], new Set()];
  const visit = (file, trail) => {
    if (trail.includes(file)) return found.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    if (done.has(file)) return;
    for (const next of graph.get(file) ?? []) visit(next, [...trail, file]);
    done.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return found;
}

const edges = (graph, from, to) =>
  [...graph].flatMap(([file, imports]) =>
    imports.filter((other) => from.test(file) && to.test(other)).map((other) => `${file} > ${other}`),
  );

test('no files import each other, directly or in a circle', () => {
  assert.ok(rust.get('src/engine/runtime/runner.rs').includes('src/core/machine/state.rs'));
  assert.deepEqual([...circles(rust), ...circles(scripts)], []);
});

test('a door reaches only the service', () => {
  assert.ok(edges(rust, /^src\/doors/, /engine\/service/).length > 0);
  const pastTheService =
    /^src\/(ledger|host\/(connection|calls|feed)|core\/machine|engine\/(?!service|admission\/request|streams\/follower|methods\/reports))/;
  assert.deepEqual(edges(rust, /^src\/doors/, pastTheService), []);
});

test('the CLI and MCP reach the engine only as clients do, and nothing below imports from above', () => {
  const above = {
    cli: /^src\/(doors|ledger|host\/|engine)/,
    mcp: /^src\/(cli\/|doors|engine|ledger|checkouts|host\/|queries)/,
    queries: /^src\/(cli\/|mcp|doors|engine|host\/)/,
    checkouts: /^src\/(cli\/|mcp|doors|engine|queries|ledger|host\/)/,
    ledger: /^src\/(cli\/|mcp|doors|engine|queries|checkouts)/,
    engine: /^src\/(cli\/|mcp|doors)/,
  };
  assert.ok(edges(rust, /^src\/cli/, /^src\/client/).length > 0);
  const wrong = Object.entries(above).flatMap(([part, rest]) => edges(rust, new RegExp(`^src/${part}/`), rest));
  assert.deepEqual(wrong, []);
});

test('the core does no I/O, reads no clock and never awaits', () => {
  assert.deepEqual(edges(rust, /^src\/core/, /^src\/(engine|doors|ledger|home|host\/(connection|feed))/), []);
  const impure = /\b(tokio(?!::test")|async fn|now_ms|Instant|SystemTime|std::(fs|io|net|thread|process))\b/;
  assert.deepEqual(
    filesIn('src/core', /\.rs$/).filter((file) => !/tests|simulation/.test(file) && impure.test(rustSource(file))),
    [],
  );
});

test('the tests lean on the build scripts alone, and those on no test', () => {
  assert.deepEqual(
    [...edges(scripts, /^__test__/, /^scripts\/(?!build\/)/), ...edges(scripts, /^scripts\/build\//, /^__test__/)],
    [],
  );
});
