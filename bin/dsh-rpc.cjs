#!/usr/bin/env node
const { launch, packageDir } = require('../lib/addon.cjs');

// The addon handles these. Without a listener, Node would exit before it could.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
launch('dsh-rpc', (addon, args) => addon.runCli(args, process.execPath, packageDir));
