#!/usr/bin/env node
import { launch } from '../lib/addon.mjs';

launch('dsh-rpc-mcp', (addon, args) => addon.runMcp(args));
