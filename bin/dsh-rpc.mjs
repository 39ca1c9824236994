#!/usr/bin/env node
import { launch, packageDir } from '../lib/addon.mjs';

// The addon handles these. Without a listener, Node would exit before it could.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
launch('dsh-rpc', (addon, args) => addon.runCli(args, process.execPath, packageDir));
