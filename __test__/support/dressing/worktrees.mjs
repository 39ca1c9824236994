// The later tools that move a session into a git worktree, and back.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { addTools, jsonTool } from './tools.mjs';

export function worktreeTools({ ctx, changeTools }) {
  async function moveTo(path, { agent, signal }) {
    await ctx.get('workingDirectory').set(agent, path, signal);
    return { path };
  }
  function enter({ name }, context) {
    const { cwd } = context.agent.session.header;
    const path = join(cwd, '.agents', 'worktrees', name);
    execFileSync('git', ['worktree', 'add', '--quiet', '-b', name, path], { cwd });
    return moveTo(path, context);
  }
  const exit = (_, context) => moveTo(context.agent.session.header.cwd, context);
  addTools(changeTools, [jsonTool('enter_worktree', ['name'], enter), jsonTool('exit_worktree', [], exit)]);
}
