#!/usr/bin/env node
import { launch, packageDir } from '../lib/addon.mjs';

// The addon handles Ctrl-C. Without a listener, Node would exit before it could.
process.on('SIGINT', () => {});
launch('dsh-rpc', (addon, args) => addon.runCli(args, process.execPath, packageDir));
