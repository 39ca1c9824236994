#!/usr/bin/env node
// For those who run the command by this path.
process.getBuiltinModule('node:module').createRequire(import.meta.url)('./dsh-rpc.cjs');
