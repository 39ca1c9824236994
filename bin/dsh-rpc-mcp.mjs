#!/usr/bin/env node
import { launch, packageDir } from '../lib/addon.mjs';

launch('dsh-rpc-mcp', (addon, args) => addon.runMcp(args, process.execPath, packageDir));
