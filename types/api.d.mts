// Generated from the method table by `npm run generate`. Do not edit.

export type DiscoverParams = Record<string, never>;

export type PingParams = Record<string, never>;

export type DiagnoseParams = Record<string, never>;

export type ModelsParams = Record<string, never>;

export type ListWorkspacesParams = Record<string, never>;

export interface CreateWorkspaceParams {
  /** An existing absolute directory. One directory is one workspace. */
  path: string;
  title?: string | null;
}

export type PermissionsParams = Record<string, never>;

export interface ListSessionsParams {
  /** 50 by default. */
  limit?: number | null;
}

/** Where a new session lives. With `sessionId`, only that session's own `cwd` is accepted. */
export interface CreateSessionParams {
  /** The workspace to attach a new session to. Not with `cwd`. */
  workspaceId?: string | null;
  /** An existing absolute directory for a new session. */
  cwd?: string | null;
  /** The agent preset of a new session. */
  agentPreset?: string | null;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** Its name in DSH. */
  title?: string | null;
}

/** Settings stay on the session for later turns, the GUI's included. */
export interface ConfigureParams {
  sessionId: string;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
}

/** The prompt, and how it is to run. */
export interface AskParams {
  /** The prompt, forwarded untrimmed. */
  text: string;
  /** What lists call the task, cut to 80 characters. It also names a new session. By default, the start of the prompt. */
  title?: string | null;
  /** `queue` (the default) takes the next turn; `steer` joins the running one. */
  mode?: "queue" | "steer";
  /** At most 20 images or files. */
  attachments?: Array<{ path: string }>;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too). */
  until?: "turn" | "settled" | "all";
  /** Reject approvals and decline questions at once. */
  denyApprovals?: boolean;
  /** Stop the task, and all that it set going, past this many tokens. */
  maxTokens?: number | null;
  /** Stop it past this estimated cost, in US dollars. */
  maxCost?: number | null;
  /** Stop the task this long after it was asked for. */
  maxDurationMs?: number | null;
  /** A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn. */
  outputSchema?: unknown;
  /** Archive the task's new session when the task has ended. */
  archive?: boolean;
  /** A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent. */
  check?: string | null;
  /** How often a failed check goes back to the agent: 2 by default, and 0 only reports. */
  checkRounds?: number | null;
  /** The time limit of each run of the check or the set-up: 10 minutes by default. */
  checkTimeoutMs?: number | null;
  /** Accept a check that fails only by tests that already failed. */
  allowOldFailures?: boolean;
  /** Skip the two extra runs that show what a pass proves. */
  noProof?: boolean;
  /** Globs of files that the task may not change, add or delete. */
  protect?: Array<string>;
  /** A shell command that readies a new private copy before the agent starts. */
  setup?: string | null;
  /** Leave out the check of the repository or of the earlier task. */
  noCheck?: boolean;
  /** Leave out the repository's set-up command. */
  noSetup?: boolean;
  /** Up to 5. If the check still fails, a new session takes over. */
  attempts?: number | null;
  /** The model of those later attempts. */
  retryModel?: string | null;
  /** Their reasoning effort. */
  retryEffort?: string | null;
  /** Have a second agent hold the finished change against the prompt. */
  review?: boolean;
  /** An existing session. Without it or `project`, a new one is made. */
  sessionId?: string | null;
  /** A label for a lasting session, which the first ask creates. Not with `sessionId`. */
  project?: string | null;
  /** Run a new session in a private copy of the git repository that holds `cwd`. */
  isolate?: boolean;
  /** The id of an isolated task. This one is isolated too, and starts from that task's unapplied result. */
  from?: string | null;
  /** The id of an isolated task that has ended. This one reviews its change, and needs no `text`. */
  reviewOf?: string | null;
  /** The workspace to attach a new session to. Not with `cwd`. */
  workspaceId?: string | null;
  /** An existing absolute directory for a new session. */
  cwd?: string | null;
  /** The agent preset of a new session. */
  agentPreset?: string | null;
  /** Up to 200 characters. The same key and request give the same task, also after a restart. */
  idempotencyKey?: string | null;
  /** Wait in line when another ask holds the session, instead of failing with -32004. */
  queue?: boolean;
  /** Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash. */
  durable?: boolean;
  /** `false` returns once the task is recorded and has its session. */
  wait?: boolean | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

/** The prompt, and how it is to run. */
export interface ValidateParams {
  /** The prompt, forwarded untrimmed. */
  text: string;
  /** What lists call the task, cut to 80 characters. It also names a new session. By default, the start of the prompt. */
  title?: string | null;
  /** `queue` (the default) takes the next turn; `steer` joins the running one. */
  mode?: "queue" | "steer";
  /** At most 20 images or files. */
  attachments?: Array<{ path: string }>;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too). */
  until?: "turn" | "settled" | "all";
  /** Reject approvals and decline questions at once. */
  denyApprovals?: boolean;
  /** Stop the task, and all that it set going, past this many tokens. */
  maxTokens?: number | null;
  /** Stop it past this estimated cost, in US dollars. */
  maxCost?: number | null;
  /** Stop the task this long after it was asked for. */
  maxDurationMs?: number | null;
  /** A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn. */
  outputSchema?: unknown;
  /** Archive the task's new session when the task has ended. */
  archive?: boolean;
  /** A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent. */
  check?: string | null;
  /** How often a failed check goes back to the agent: 2 by default, and 0 only reports. */
  checkRounds?: number | null;
  /** The time limit of each run of the check or the set-up: 10 minutes by default. */
  checkTimeoutMs?: number | null;
  /** Accept a check that fails only by tests that already failed. */
  allowOldFailures?: boolean;
  /** Skip the two extra runs that show what a pass proves. */
  noProof?: boolean;
  /** Globs of files that the task may not change, add or delete. */
  protect?: Array<string>;
  /** A shell command that readies a new private copy before the agent starts. */
  setup?: string | null;
  /** Leave out the check of the repository or of the earlier task. */
  noCheck?: boolean;
  /** Leave out the repository's set-up command. */
  noSetup?: boolean;
  /** Up to 5. If the check still fails, a new session takes over. */
  attempts?: number | null;
  /** The model of those later attempts. */
  retryModel?: string | null;
  /** Their reasoning effort. */
  retryEffort?: string | null;
  /** Have a second agent hold the finished change against the prompt. */
  review?: boolean;
  /** An existing session. Without it or `project`, a new one is made. */
  sessionId?: string | null;
  /** A label for a lasting session, which the first ask creates. Not with `sessionId`. */
  project?: string | null;
  /** Run a new session in a private copy of the git repository that holds `cwd`. */
  isolate?: boolean;
  /** The id of an isolated task. This one is isolated too, and starts from that task's unapplied result. */
  from?: string | null;
  /** The id of an isolated task that has ended. This one reviews its change, and needs no `text`. */
  reviewOf?: string | null;
  /** The workspace to attach a new session to. Not with `cwd`. */
  workspaceId?: string | null;
  /** An existing absolute directory for a new session. */
  cwd?: string | null;
  /** The agent preset of a new session. */
  agentPreset?: string | null;
  /** Up to 200 characters. The same key and request give the same task, also after a restart. */
  idempotencyKey?: string | null;
  /** Wait in line when another ask holds the session, instead of failing with -32004. */
  queue?: boolean;
  /** Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash. */
  durable?: boolean;
  /** `false` returns once the task is recorded and has its session. */
  wait?: boolean | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

/** The prompt, and how it is to run. */
export interface PromptParams {
  sessionId: string;
  /** The prompt, forwarded untrimmed. */
  text: string;
  /** What lists call the task, cut to 80 characters. It also names a new session. By default, the start of the prompt. */
  title?: string | null;
  /** `queue` (the default) takes the next turn; `steer` joins the running one. */
  mode?: "queue" | "steer";
  /** At most 20 images or files. */
  attachments?: Array<{ path: string }>;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too). */
  until?: "turn" | "settled" | "all";
  /** Reject approvals and decline questions at once. */
  denyApprovals?: boolean;
  /** Stop the task, and all that it set going, past this many tokens. */
  maxTokens?: number | null;
  /** Stop it past this estimated cost, in US dollars. */
  maxCost?: number | null;
  /** Stop the task this long after it was asked for. */
  maxDurationMs?: number | null;
  /** A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn. */
  outputSchema?: unknown;
  /** Archive the task's new session when the task has ended. */
  archive?: boolean;
  /** A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent. */
  check?: string | null;
  /** How often a failed check goes back to the agent: 2 by default, and 0 only reports. */
  checkRounds?: number | null;
  /** The time limit of each run of the check or the set-up: 10 minutes by default. */
  checkTimeoutMs?: number | null;
  /** Accept a check that fails only by tests that already failed. */
  allowOldFailures?: boolean;
  /** Skip the two extra runs that show what a pass proves. */
  noProof?: boolean;
  /** Globs of files that the task may not change, add or delete. */
  protect?: Array<string>;
  /** A shell command that readies a new private copy before the agent starts. */
  setup?: string | null;
  /** Leave out the check of the repository or of the earlier task. */
  noCheck?: boolean;
  /** Leave out the repository's set-up command. */
  noSetup?: boolean;
  /** Up to 5. If the check still fails, a new session takes over. */
  attempts?: number | null;
  /** The model of those later attempts. */
  retryModel?: string | null;
  /** Their reasoning effort. */
  retryEffort?: string | null;
  /** Have a second agent hold the finished change against the prompt. */
  review?: boolean;
  /** Up to 200 characters. The same key and request give the same task, also after a restart. */
  idempotencyKey?: string | null;
  /** Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash. */
  durable?: boolean;
}

/** How long a call waits. */
export interface WaitSessionParams {
  sessionId: string;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

export interface CancelSessionParams {
  sessionId: string;
}

export interface ReadHistoryParams {
  sessionId: string;
  /** A hint of how many messages to return: 40 by default, at most 500. */
  limit?: number | null;
}

export interface ArchiveSessionParams {
  sessionId: string;
}

export interface CleanSessionsParams {
  /** Only sessions in which nothing has happened for this long. */
  olderThanMs: number;
  /** List them, and archive nothing. */
  dryRun?: boolean;
}

/** The plan's `check`, `attempts` and `review` are for the merged result, and its budgets for all the steps together. Its other options are the steps' defaults. */
export interface PlanParams {
  /** At most 200. */
  steps: Array<{ id?: string | null; after?: Array<string>; text?: string | null; taskId?: string | null; title?: string | null; attachments?: Array<{ path: string }>; model?: string | null; reasoningEffort?: string | null; permissionPreset?: string | null; until?: "turn" | "settled" | "all"; denyApprovals?: boolean; maxTokens?: number | null; maxCost?: number | null; maxDurationMs?: number | null; outputSchema?: unknown; archive?: boolean; check?: string | null; checkRounds?: number | null; checkTimeoutMs?: number | null; allowOldFailures?: boolean; noProof?: boolean; protect?: Array<string>; setup?: string | null; noCheck?: boolean; noSetup?: boolean; attempts?: number | null; retryModel?: string | null; retryEffort?: string | null; review?: boolean }>;
  /** What lists call the plan. By default, the ids of its first steps. */
  title?: string | null;
  /** How many agents work at once: 8 by default. */
  jobs?: number | null;
  /** Files for every step that names none of its own. */
  attachments?: Array<{ path: string }>;
  /** The workspace to attach a new session to. Not with `cwd`. */
  workspaceId?: string | null;
  /** An existing absolute directory for a new session. */
  cwd?: string | null;
  /** The agent preset of a new session. */
  agentPreset?: string | null;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too). */
  until?: "turn" | "settled" | "all";
  /** Reject approvals and decline questions at once. */
  denyApprovals?: boolean;
  /** Stop the task, and all that it set going, past this many tokens. */
  maxTokens?: number | null;
  /** Stop it past this estimated cost, in US dollars. */
  maxCost?: number | null;
  /** Stop the task this long after it was asked for. */
  maxDurationMs?: number | null;
  /** A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn. */
  outputSchema?: unknown;
  /** Archive the task's new session when the task has ended. */
  archive?: boolean;
  /** A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent. */
  check?: string | null;
  /** How often a failed check goes back to the agent: 2 by default, and 0 only reports. */
  checkRounds?: number | null;
  /** The time limit of each run of the check or the set-up: 10 minutes by default. */
  checkTimeoutMs?: number | null;
  /** Accept a check that fails only by tests that already failed. */
  allowOldFailures?: boolean;
  /** Skip the two extra runs that show what a pass proves. */
  noProof?: boolean;
  /** Globs of files that the task may not change, add or delete. */
  protect?: Array<string>;
  /** A shell command that readies a new private copy before the agent starts. */
  setup?: string | null;
  /** Leave out the check of the repository or of the earlier task. */
  noCheck?: boolean;
  /** Leave out the repository's set-up command. */
  noSetup?: boolean;
  /** Up to 5. If the check still fails, a new session takes over. */
  attempts?: number | null;
  /** The model of those later attempts. */
  retryModel?: string | null;
  /** Their reasoning effort. */
  retryEffort?: string | null;
  /** Have a second agent hold the finished change against the prompt. */
  review?: boolean;
  /** Up to 200 characters. The same key and request give the same plan, also after a restart. */
  idempotencyKey?: string | null;
  /** Start nothing. The result has only `steps`, in the order in which they would be merged. */
  dryRun?: boolean;
  /** `false` returns once the plan is recorded. */
  wait?: boolean | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

/** Names a task in exactly one of two ways. */
export interface GetTaskParams {
  taskId?: string | null;
  /** Instead of `taskId`. */
  idempotencyKey?: string | null;
}

/** Names a task in exactly one of two ways. */
export interface WaitTaskParams {
  taskId?: string | null;
  /** Instead of `taskId`. */
  idempotencyKey?: string | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

export interface ListTasksParams {
  status?: "queued" | "running" | "completed" | "aborted" | "blocked" | "error" | "max-tokens" | "interrupted" | "forked" | "unknown" | "idle" | "timeout" | null;
  sessionId?: string | null;
  /** 50 by default, at most 500. */
  limit?: number | null;
  /** Only tasks older than the one with this id. */
  before?: string | null;
  /** Words that must each be part of the title, project or idempotency key, in any case, or start the id. */
  search?: string | null;
  /** Only tasks from this time on: a duration such as `7d`, a local date, a timestamp, or epoch milliseconds. */
  since?: number | string | null;
  /** Only tasks whose session was made for this directory. */
  directory?: string | null;
  client?: string | null;
  /** The start of a task's id, with or without `rpc-`. */
  idPrefix?: string | null;
  /** Only the isolated tasks whose changes await a decision. */
  review?: boolean;
}

export interface SteerTaskParams {
  taskId: string;
  /** The correction. A task that has not started gets it once it has. */
  text: string;
  /** A repeat with the same key sends nothing. */
  idempotencyKey?: string | null;
}

export interface CancelTaskParams {
  taskId: string;
}

export interface ResolveTaskParams {
  taskId: string;
  status: "completed" | "aborted" | "error";
  note?: string | null;
}

export interface DiffTaskParams {
  taskId: string;
  /** Only what this task itself changed, without the earlier tasks' work that applying it would bring. */
  only?: boolean;
  /** Only these files: paths from the root of the repository, or globs. */
  paths?: Array<string>;
  /** Give a binary file, a lockfile or a generated file one line, unless `paths` names it. Such a patch is only for reading. */
  fold?: boolean;
  /** If the task has been applied, show what it brought. */
  applied?: boolean;
  /** Only the files, and an empty patch. */
  stat?: boolean;
}

export interface CheckTaskParams {
  taskId: string;
  /** Run this in place of the task's own check. It becomes the task's check. */
  command?: string | null;
}

export interface ApplyTaskParams {
  taskId?: string;
  /** Instead of `taskId`: up to 200 tasks, merged in this order and checked together. Each has its own entry in `items`. */
  taskIds?: Array<string>;
  /** Globs of files to leave out. What is left is checked like any other merged result. */
  exclude?: Array<string>;
  /** The `snapshot` of a diff. The apply is refused if the changes are no longer those. */
  snapshot?: string | null;
  /** Say what would happen, and change nothing. */
  dryRun?: boolean;
  /** Write git's conflict markers into text files, instead of refusing. */
  markers?: boolean;
  /** Insist on the check of the merged result, which `force`, `dryRun` or a closed DSH would skip. */
  check?: boolean;
  /** Check the merged result with this command, in place of the task's own. */
  checkWith?: string | null;
  /** Do not run the check on the merged result. Without an earlier pass on those files, the verdict is `stale`. */
  noCheck?: boolean;
  /** Accept a check that fails only by tests that fail on the user's present files too. */
  allowOldFailures?: boolean;
  /** Apply even if the task's check has not passed, on another branch, or while a job of the task's is running. */
  force?: boolean;
}

export interface UndoTaskParams {
  taskId: string;
  /** Undo even on another branch than the one that it was applied on. */
  force?: boolean;
}

/** How long a call waits. */
export interface RebaseTaskParams {
  taskId: string;
  /** `false` does not wait for the task that resolves the conflicts. */
  wait?: boolean | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

export interface DiscardTaskParams {
  /** A task of the isolated session, after which no other has left unapplied changes. */
  taskId?: string;
  /** Instead of `taskId`: up to 200 tasks. Each has its own entry in `items`. */
  taskIds?: Array<string>;
}

export interface ReadUsageParams {
  /** Only tasks from this time on: a duration such as `7d`, a local date, a timestamp, or epoch milliseconds. */
  since?: number | string | null;
  /** `day` (the default), `model`, `client` or `directory`. */
  by?: "day" | "model" | "client" | "directory";
  /** Only this client's tasks. */
  client?: string | null;
}

export interface ListPendingParams {
  /** Without it, every task of this host. */
  taskId?: string | null;
}

export interface ResolveApprovalParams {
  approvalId: string;
  decision: "allow-once" | "reject";
}

export interface AnswerQuestionParams {
  questionId: string;
  answers: Array<{ id: string; selected?: Array<string>; custom?: string | null }>;
}

export interface AddClientParams {
  /** Up to 64 letters, digits, hyphens and underscores. */
  name: string;
  /** The directories under which it may work and attach files. A client that has none may work anywhere. */
  directories?: Array<string>;
  /** The presets under which it may run; the first is its default. Without any: `workspace-write` and `read-only`. */
  permissionPresets?: Array<string>;
  /** The most of its tasks that may be with the host at once. The rest are queued. */
  maxRunning?: number | null;
  /** The most tokens for the tasks that it asks for on one day of this computer's calendar. */
  maxTokensPerDay?: number | null;
  /** The same for their estimated cost, in US dollars. */
  maxCostPerDay?: number | null;
  /** It may decide its own tasks' approvals, provided that `approvals.mode` is `delegate`. */
  approve?: boolean;
  /** Let it work anywhere. Without this or `directories`, it may work only where the caller stands. */
  anyDir?: boolean;
}

export type ListClientsParams = Record<string, never>;

export interface RemoveClientParams {
  /** As `dsh.clients.list` gives it. */
  name: string;
}

export interface StopHostParams {
  /** Stop it even while tasks are running, which interrupts them. */
  force?: boolean;
}

export type OpenWindowParams = Record<string, never>;

/** The prompt, and how it is to run. */
export interface StreamAskParams {
  /** The prompt, forwarded untrimmed. */
  text: string;
  /** What lists call the task, cut to 80 characters. It also names a new session. By default, the start of the prompt. */
  title?: string | null;
  /** `queue` (the default) takes the next turn; `steer` joins the running one. */
  mode?: "queue" | "steer";
  /** At most 20 images or files. */
  attachments?: Array<{ path: string }>;
  /** `provider/model`, or a model id that only one provider has. */
  model?: string | null;
  /** Without `model`, it applies to the session's current one. */
  reasoningEffort?: string | null;
  /** A value from `dsh.permissions.catalog`. */
  permissionPreset?: string | null;
  /** turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too). */
  until?: "turn" | "settled" | "all";
  /** Reject approvals and decline questions at once. */
  denyApprovals?: boolean;
  /** Stop the task, and all that it set going, past this many tokens. */
  maxTokens?: number | null;
  /** Stop it past this estimated cost, in US dollars. */
  maxCost?: number | null;
  /** Stop the task this long after it was asked for. */
  maxDurationMs?: number | null;
  /** A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn. */
  outputSchema?: unknown;
  /** Archive the task's new session when the task has ended. */
  archive?: boolean;
  /** A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent. */
  check?: string | null;
  /** How often a failed check goes back to the agent: 2 by default, and 0 only reports. */
  checkRounds?: number | null;
  /** The time limit of each run of the check or the set-up: 10 minutes by default. */
  checkTimeoutMs?: number | null;
  /** Accept a check that fails only by tests that already failed. */
  allowOldFailures?: boolean;
  /** Skip the two extra runs that show what a pass proves. */
  noProof?: boolean;
  /** Globs of files that the task may not change, add or delete. */
  protect?: Array<string>;
  /** A shell command that readies a new private copy before the agent starts. */
  setup?: string | null;
  /** Leave out the check of the repository or of the earlier task. */
  noCheck?: boolean;
  /** Leave out the repository's set-up command. */
  noSetup?: boolean;
  /** Up to 5. If the check still fails, a new session takes over. */
  attempts?: number | null;
  /** The model of those later attempts. */
  retryModel?: string | null;
  /** Their reasoning effort. */
  retryEffort?: string | null;
  /** Have a second agent hold the finished change against the prompt. */
  review?: boolean;
  /** An existing session. Without it or `project`, a new one is made. */
  sessionId?: string | null;
  /** A label for a lasting session, which the first ask creates. Not with `sessionId`. */
  project?: string | null;
  /** Run a new session in a private copy of the git repository that holds `cwd`. */
  isolate?: boolean;
  /** The id of an isolated task. This one is isolated too, and starts from that task's unapplied result. */
  from?: string | null;
  /** The id of an isolated task that has ended. This one reviews its change, and needs no `text`. */
  reviewOf?: string | null;
  /** The workspace to attach a new session to. Not with `cwd`. */
  workspaceId?: string | null;
  /** An existing absolute directory for a new session. */
  cwd?: string | null;
  /** The agent preset of a new session. */
  agentPreset?: string | null;
  /** Up to 200 characters. The same key and request give the same task, also after a restart. */
  idempotencyKey?: string | null;
  /** Wait in line when another ask holds the session, instead of failing with -32004. */
  queue?: boolean;
  /** Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash. */
  durable?: boolean;
  /** `false` returns once the task is recorded and has its session. */
  wait?: boolean | null;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
  /** `task` leaves out the session's events and token deltas. */
  frames?: "all" | "task";
  /** Adds the task's own `tool` calls, and its `text` as it is written, in frames that need no knowledge of the host. */
  events?: Array<"tool" | "text">;
}

/** What a stream is to carry. */
export interface FollowParams {
  taskId: string;
  /** Send only logged events with a higher `seq`. */
  after?: number | null;
  /** `task` leaves out the session's events and token deltas. */
  frames?: "all" | "task";
  /** Adds the task's own `tool` calls, and its `text` as it is written, in frames that need no knowledge of the host. */
  events?: Array<"tool" | "text">;
  /** Clamped to 1000..3600000. Expiry ends the wait, not the turn. */
  timeoutMs?: number | null;
  /** Return with status `running` once something is pending that no wait of this caller's has returned yet. */
  returnOnPending?: boolean;
}

export interface Discovery {
  plugin: string;
  version: string;
  protocol: string;
  transport: Transport;
  methods: Array<MethodDescription>;
}

export interface Transport {
  rpc: string;
  stream: string;
  health: string;
  auth: string;
}

export interface MethodDescription {
  name: string;
  summary: string;
  params: { [key: string]: string };
  returns: string;
}

/** What `dsh.ping` and the status route have in common. */
export interface PingResult {
  ok: boolean;
  plugin: string;
  version: string;
  protocol: string;
  origin: string;
  pid: number;
  /** The version of the host's JavaScript runtime. */
  node: string;
  tokenSource: TokenSource;
  config: PublicConfig;
  /** Since the host process started. */
  uptimeMs: number;
  state: StateFiles;
  approvals: ApprovalSettings;
  host: HostFacts;
  activeRuns: Array<ActiveRun>;
}

export type TokenSource = "config" | "env" | "file" | "generated";

export interface PublicConfig {
  enabled: boolean;
  path: string;
  allowRemote: boolean;
  defaultCwd: string | null;
  defaultAgentPreset: string | null;
  defaultTimeoutMs: number;
  maxBodyBytes: number;
  maxSessions: number;
}

export interface StateFiles {
  tokenSource: TokenSource;
  tokenPath: string;
  endpointPath: string;
}

export interface ApprovalSettings {
  mode: ApprovalMode;
}

/** Who decides approvals: the person at DSH's window (`off`), nobody (`deny`), or also the caller (`delegate`). */
export type ApprovalMode = "off" | "deny" | "delegate";

export interface HostFacts {
  version: string | null;
  /** This DSH is newer than the last one that the plugin was tested with. */
  untested: boolean;
  /** A client started it, and it has no window. */
  background: boolean;
}

/** A call that is waiting for a turn. */
export interface ActiveRun {
  sessionId: string | null;
  runId: string;
  /** True for an ask, false for a wait. */
  prompt: boolean;
  state: RunState;
  ageMs: number;
}

export type RunState = "running" | "queued";

/** The findings that only the running bridge can make, for `dsh-rpc doctor`. */
export interface Diagnosis {
  hostVersion: string | null;
  /** Why the ledger cannot be used; null when it can. */
  ledgerProblem: string | null;
  /** Why commands cannot be sandboxed; null when they can. */
  sandboxProblem: string | null;
  /** Absent if commands cannot be sandboxed at all. */
  checkTrial: CheckTrial | null;
  features: Array<FeatureState>;
  guard: TokenGuard;
  unknownConfigKeys: Array<string>;
  logPath: string;
}

/** What came of trying, in the sandbox, what a check will do. */
export type CheckTrial = { outcome: "works" } | { outcome: "cannot-write"; cause: string } | { outcome: "no-pipes"; cause: string } | { outcome: "pipes-not-tried" };

export interface FeatureState {
  feature: Feature;
  /** Why it is lost; null while it works. */
  cause: string | null;
}

/** A part of the bridge that a change in DSH can take away. Only `tasks` is essential. */
export type Feature = "tasks" | "history" | "session-list" | "titles" | "models" | "permissions" | "workspaces" | "archiving" | "attachments" | "changes" | "sandbox" | "directories" | "isolation" | "checks" | "tool-guard" | "approvals" | "delegation" | "subagents" | "jobs" | "goals" | "reminders" | "window" | "page";

/** What keeps a sandboxed task from the bridge's tokens: the sandbox hides them (`bubblewrap`, `seatbelt`), or only DSH's file tools refuse to read them (`file-tools`). */
export type TokenGuard = "bubblewrap" | "seatbelt" | "file-tools";

/** The host's model catalog, passed through. */
export interface ModelCatalog {
  default: Selection | null;
  routableProviders: Array<unknown>;
  groups: Array<ModelGroup>;
  failures: Array<unknown>;
}

export interface Selection {
  provider: string;
  model: string;
  reasoningEffort?: string | null;
}

export interface ModelGroup {
  /** The provider. */
  id: string;
  models: Array<Model>;
  [key: string]: unknown;
}

export interface Model {
  id: string;
  reasoning?: Reasoning | null;
  [key: string]: unknown;
}

export interface Reasoning {
  efforts: Array<Effort>;
  defaultEffort?: string | null;
}

export interface Effort {
  id: string;
  [key: string]: unknown;
}

export interface WorkspaceList {
  total: number;
  items: Array<Workspace>;
}

export interface Workspace {
  id: string;
  title: string;
  /** Null for a workspace that has no directory on this computer. */
  path: string | null;
  /** `ok`, `missing-dir` or `unknown`. */
  status: string;
  /** How many sessions are attached. */
  sessions: number;
  createdAt: string | null;
  updatedAt: string | null;
}

export interface WorkspaceName {
  id: string;
  title: string;
  /** Null for a workspace that has no directory on this computer. */
  path: string | null;
}

export interface PermissionCatalog {
  defaultPreset: string | null;
  options: Array<PermissionOption>;
  defaultOptions: Array<string>;
}

export interface PermissionOption {
  value: string;
  name: string;
  description: string | null;
}

export interface SessionList {
  /** Ignores the limit. */
  total: number;
  items: Array<Session>;
}

export interface Session {
  sessionId: string;
  running: boolean;
  blank: boolean;
  agentAvailable: boolean;
  /** Epoch milliseconds. */
  updatedAt: number | null;
  cwd: string | null;
  agentPreset: string | null;
  origin: string | null;
  parentSessionId: string | null;
  title: string | null;
  latestTaskId: string | null;
  archived?: boolean;
  /** What its tasks have cost. Turns that a person prompted are not in it. */
  usage?: Usage;
}

/** Sums of whichever counts the model reported. */
export interface Usage {
  inputTokens?: number | null;
  outputTokens?: number | null;
  totalTokens?: number | null;
  cacheReadTokens?: number | null;
  cacheWriteTokens?: number | null;
  reasoningTokens?: number | null;
  /** Absent if none of the tokens has a price. */
  cost?: Cost | null;
}

/** An estimate, from each model request's time, model and tokens. */
export interface Cost {
  amount: number;
  currency: Currency;
  /** The tokens that `amount` leaves out, because no price was known for them. */
  unpricedTokens?: number;
}

export type Currency = "USD";

/** Settings as checked against the host's catalogs. */
export interface CreateResult {
  sessionId: string;
  cwd: string | null;
  agentPreset: string | null;
  /** What was asked for and cannot be done on this DSH. */
  lost?: Array<Loss>;
  selected?: Selection | null;
  permissionPreset?: string | null;
}

/** A feature that does not work on this DSH. */
export interface Loss {
  feature: Feature;
  cause: string;
}

/** Settings as checked against the host's catalogs. */
export interface ConfigureResult {
  sessionId: string;
  selected?: Selection | null;
  permissionPreset?: string | null;
}

/** What results and lists both say about a task. */
export interface TurnResult {
  /** Null only for a task that ended before it had a session. */
  sessionId: string | null;
  /** Null for `dsh.sessions.wait`. */
  taskId: string | null;
  /** The same as `taskId`. */
  requestId: string | null;
  /** The turn that claimed the prompt; 0 means none yet. */
  turn: number;
  status: Status;
  reason: Reason | null;
  /** The assistant's messages, joined by a blank line. Never shortened. */
  text: string;
  /** It ended without any text. */
  empty?: boolean;
  reasoning?: string;
  tools: Array<ToolCall>;
  /** There were more than the 4000 calls in `tools`. */
  toolsTruncated?: boolean;
  /** The agent's last 20 shell commands. */
  commands?: Array<ShellCommand>;
  usage?: Usage;
  /** The session's events stopped before the turn ended. */
  partial: boolean;
  /** Epoch milliseconds. */
  turnStartedAt: number | null;
  /** The `seq` of the last logged event that belongs to it, or -1. */
  lastSeq: number;
  /** One of its turns also took in something that it did not cause. */
  sharedTurn?: boolean;
  /** The tool that is running now. */
  activity?: string | null;
  /** `setting up`, `checking`, or such as `repair round 1 of 2`, while a task is at that. */
  phase?: string | null;
  pending?: Array<Pending>;
  refusals?: Array<Refusal>;
  artifacts?: Array<Artifact>;
  changes?: Array<Change>;
  /** Present if `changes` was cut: how many files changed in all. */
  changeCount?: number | null;
  /** It is an isolated task that may write, and it changed no file. */
  unchanged?: boolean;
  /** Whatever it started that is still going. */
  background?: Array<Background>;
  /** What it needed of DSH and did not get. The rest of the result may lack what these would have given. */
  lost?: Array<Loss>;
  /** The final message as a value that satisfies `outputSchema`. */
  output?: unknown;
  /** Its own last message, without the narration before it or a reply to someone else's input. */
  finalText: string;
  title: string | null;
  /** The named client that sent it, or else what its caller calls itself. */
  client: string | null;
  /** Where the work happens. */
  directory: string | null;
  /** For an isolated task, the user's directory that `directory` is a copy of. */
  copyOf?: string | null;
  /** Its own running time, from the start of its first turn. */
  elapsedMs: number;
  /** While `maxRunning` keeps it waiting: 1 if it goes next. */
  queuePosition?: number | null;
  /** No bridge is running it now, so `status` is only the last one that was stored. */
  stale?: boolean;
  /** The plan, or the task with `attempts` or `review`, that this one is part of. */
  partOf?: string | null;
  /** The task whose change this one reviews. */
  reviewOf?: string | null;
  /** The task whose result this one started from. */
  from?: string | null;
  /** Present for a plan. */
  stepCount?: number | null;
  checkout?: Checkout | null;
  check?: Check | null;
  review?: Opinion | null;
  /** A plan's steps, in the order in which they are merged. */
  steps?: Array<PlanStep>;
  /** The files in which a plan has kept the lines that two steps added at the same place. */
  joined?: Array<string>;
  /** With `attempts`, each session that has tried. For a plan, those that repaired the merged result. */
  attempts?: Array<Part>;
  /** The length of this call's wait. */
  durationMs: number;
  timedOut: boolean;
  /** Whether this request made the session. */
  created: boolean;
  /** The session's directory, if `created`. */
  cwd: string | null;
  /** The session's last `seq` when the watch began, or -1. */
  cursor: number;
  selected?: Selection | null;
  permissionPreset?: string | null;
  /** When the task was recorded. */
  createdAt?: string | null;
  updatedAt?: string | null;
  /** The idempotency key matched an earlier task, and nothing was run again. */
  replayed?: boolean;
  /** A stop was asked for and is not confirmed yet. */
  cancelRequested?: boolean;
  /** `status` is a person's verdict. */
  resolved?: boolean;
  /** The note that came with the verdict. */
  note?: string | null;
}

/** `queued` and `running` will change, `timeout` and `idle` describe one call, and the rest are final. */
export type Status = "queued" | "running" | "completed" | "aborted" | "blocked" | "error" | "max-tokens" | "interrupted" | "forked" | "unknown" | "idle" | "timeout";

/** Why it ended: the host's own object, or the bridge's. */
export interface Reason {
  kind: string;
  [key: string]: unknown;
}

export interface ToolCall {
  callId: string;
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
  error?: ToolError | null;
}

export interface ToolError {
  name?: string | null;
  code?: string | null;
  /** The first 500 characters of what the tool said. */
  message?: string | null;
}

/** A shell command that the agent ran. */
export interface ShellCommand {
  /** Its first 500 characters. */
  command: string;
  /** Null if it was refused or stopped, or is still running. */
  exitCode: number | null;
}

/** Something that the turn is waiting for. */
export interface Pending {
  id: string;
  kind: PendingKind;
  toolName: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
  reason?: string | null;
  /** The host's questions: `[{id, question, options}]`. */
  questions?: Array<unknown> | null;
  /** How the person can get to it, if this host has no window. */
  hint?: string | null;
}

export type PendingKind = "approval" | "question";

/** A tool call that the host did not let through. */
export interface Refusal {
  callId: string;
  name: string;
  cause: RefusalCause;
}

export type RefusalCause = "sandbox" | "approval" | "no-sandbox";

/** A regular file inside the session's directory that the agent presented. */
export interface Artifact {
  artifactId: string;
  name: string;
  description: string;
  /** The real path, links followed. */
  path: string;
}

/** A changed file, relative to the session's directory, with its counts of lines. */
export interface Change {
  path: string;
  added: number;
  deleted: number;
}

export interface Background {
  id: string;
  kind: BackgroundKind;
  label: string;
}

export type BackgroundKind = "subagent" | "job" | "workflow" | "goal" | "reminder";

/** The private copy of a repository in which an isolated task works. */
export interface Checkout {
  path: string;
  state: CheckoutState;
  /** What applying this task would bring, as of its end or the last look at the copy. */
  unapplied?: ChangeSize;
  /** Up to 20 files that were written in the copy, and that are not applied because git ignores them. */
  ignored?: Array<string>;
  /** An apply would bring nothing, but the agent has left a stash or another branch in the copy's git. */
  hasWorkAside?: boolean;
  /** Why its changes could not be recorded when it ended. They are still in the copy. */
  problem?: string | null;
}

export type CheckoutState = "open" | "applied" | "discarded" | "applying";

/** How many files, and how many lines added and deleted. */
export interface ChangeSize {
  files: number;
  added: number;
  deleted: number;
}

/** The check that the bridge itself ran on a task's result. */
export interface Check {
  /** Absent until a run on the agent's work has finished. */
  verdict?: CheckVerdict | null;
  /** `passed` or `failed`: the run before the agent began. */
  before?: CheckVerdict | null;
  /** Absent for a task that has only `protect`. */
  command?: string | null;
  /** Of the last run. Absent if that was stopped. */
  exitCode?: number | null;
  /** The time limit at which the last run was stopped, if it was. */
  timedOutAfterMs?: number | null;
  /** The protected files that the task changed. The command was then not run. */
  protected?: Array<string>;
  /** How often a failure went back to the agent. */
  rounds: number;
  /** The last run's first failure and the end of its output, at most 4,000 bytes. Lists leave it out. */
  output?: string | null;
  /** The same for the run before the agent, if that failed. */
  outputBefore?: string | null;
  /** The existing tests that the task changed or deleted, and the files that decide what the check runs. */
  edited?: Array<string>;
  /** What the run had that an apply does not bring: installs from the copy, and tracked files that the set-up rewrote. */
  restsOn?: Array<string>;
  /** For a pass or `no-worse`. Absent if it cannot be told. */
  proof?: Proof | null;
  /** Present if `proof` is `new-tests`. */
  newTests?: NewTests | null;
  /** `passed` or `failed`: the task's code under the tests as they were, if it edited them. */
  originalTests?: CheckVerdict | null;
  /** Why `proof` is absent: the changed tests in these files cannot be run apart from their code. */
  inseparable?: Array<string>;
  /** Absent unless the runner's report can be read, and agrees with its own totals. */
  tests?: CheckTests | null;
  /** Present if the task offers an earlier round than its last. 0 is the first try. */
  bestRound?: number | null;
}

export type CheckVerdict = "passed" | "failed" | "flaky" | "stale" | "no-worse";

/** What tells a result from the code before it. */
export type Proof = "failed-before" | "new-tests" | "none";

/** How the task's tests fail on the code as it was. */
export interface NewTests {
  /** How many, if the runner's report tells. */
  failed?: number | null;
  /** They fail only because they cannot be imported or compiled there. */
  cannotLoad?: boolean;
}

/** The runner's own report, held against that of the files without the change. Each list has at most 20 names. */
export interface CheckTests {
  /** Absent for `go test` without `-v`, which does not count them. */
  passed?: number | null;
  failed: number;
  /** They passed before. */
  broken?: Array<string>;
  /** They fail, and are not known to have run before. */
  newFailures?: Array<string>;
  stillFailing?: Array<string>;
  fixed?: Array<string>;
  /** They ran before, and no longer do. */
  gone?: Array<string>;
}

/** A model's opinion of a change, from a new session. It alters neither the change nor its verdict. */
export interface Opinion {
  /** The reviewer's own task. */
  taskId?: string | null;
  /** Absent if there is no opinion, and `problem` then says why. It is never true beside an unmet requirement. */
  approved?: boolean | null;
  requirements: Array<Requirement>;
  findings: Array<Finding>;
  /** The change is no longer the one that was reviewed. */
  stale?: boolean;
  problem?: string | null;
}

/** One thing that the prompt asked for. */
export interface Requirement {
  text: string;
  met: boolean;
  /** From the root of the repository. */
  path?: string | null;
  line?: number | null;
}

/** Something that is wrong, or deserves a look. */
export interface Finding {
  /** From the root of the repository. */
  path: string;
  line: number;
  text: string;
}

/** How one step of a plan stands. */
export interface PlanStep {
  id: string;
  title: string;
  after?: Array<string>;
  /** Absent until it is known. Only the end of the plan settles that a step is `merged` or `unchanged`. */
  outcome?: StepOutcome | null;
  /** Why it failed, was skipped or was left out. */
  why?: string | null;
  taskId?: string;
  sessionId?: string | null;
  status?: Status;
  usage?: Usage;
}

export type StepOutcome = "failed" | "merged" | "unchanged" | "skipped" | "left-out";

/** A task that is part of another. */
export interface Part {
  taskId: string;
  sessionId: string | null;
  status: Status;
  usage?: Usage;
}

export interface Validated {
  valid: boolean;
}

export interface PromptResult {
  accepted: boolean;
  sessionId: string;
  requestId: string;
  taskId: string;
  mode: Mode;
  replayed?: boolean;
}

export type Mode = "queue" | "steer";

export interface SessionCancelResult {
  accepted: boolean;
  sessionId: string;
}

export interface History {
  sessionId: string;
  cursor: number;
  turn: number;
  running: boolean;
  /** User and assistant messages among `records`. */
  messageCount: number;
  hasMore: boolean;
  records: Array<LogRecord>;
}

/** One event of the host's session log. */
export interface LogRecord {
  type: string;
  seq: number;
  time: number;
  data: unknown;
}

export interface CleanResult {
  /** Ignores the limit. */
  total: number;
  items: Array<Session>;
  /** Absent for a caller that is held to its own tasks. */
  copies?: CleanedCopies | null;
}

/** The private copies, after a clean-up. */
export interface CleanedCopies {
  removed: number;
  /** Those that hold something unapplied, or are in use. */
  kept: number;
  /** What is left on the disk, with the snapshots. */
  bytes: number;
}

export interface TaskList {
  /** Newest first. */
  items: Array<TaskSummary>;
  hasMore: boolean;
}

/** What results and lists both say about a task. */
export interface TaskSummary {
  taskId: string;
  sessionId: string | null;
  status: Status;
  turn: number;
  createdAt: string;
  updatedAt: string;
  title: string | null;
  /** The named client that sent it, or else what its caller calls itself. */
  client: string | null;
  /** Where the work happens. */
  directory: string | null;
  /** For an isolated task, the user's directory that `directory` is a copy of. */
  copyOf?: string | null;
  /** Its own running time, from the start of its first turn. */
  elapsedMs: number;
  /** While `maxRunning` keeps it waiting: 1 if it goes next. */
  queuePosition?: number | null;
  /** No bridge is running it now, so `status` is only the last one that was stored. */
  stale?: boolean;
  /** The plan, or the task with `attempts` or `review`, that this one is part of. */
  partOf?: string | null;
  /** The task whose change this one reviews. */
  reviewOf?: string | null;
  /** The task whose result this one started from. */
  from?: string | null;
  /** Present for a plan. */
  stepCount?: number | null;
  checkout?: Checkout | null;
  check?: Check | null;
  project?: string | null;
  usage?: Usage;
  idempotencyKey?: string | null;
  resolved?: boolean;
}

export interface TaskDiff {
  files: Array<FileChange>;
  /** For `git apply`, at the root of the repository. */
  patch: string;
  /** Names the changes that an apply would now bring. */
  snapshot: string;
}

export interface FileChange {
  /** From the root of the repository, with `/` between its parts. */
  path: string;
  /** Its old path, if it was renamed. */
  from?: string | null;
  added: number;
  deleted: number;
  binary?: boolean;
  /** With `fold`, why the patch has only one line for it. */
  folded?: Folded | null;
}

export type Folded = "binary" | "lockfile" | "generated";

/** A call with `taskId` gives that task's result, and one with `taskIds` a list. */
export type CheckoutResults = CheckoutResult | { items: Array<CheckoutItem>; joined?: Array<string> };

export interface CheckoutResult {
  taskId: string;
  checkout: Checkout;
  /** What this call changed in the user's files, or would have. */
  files: Array<FileChange>;
  /** The files that have conflict markers. */
  marked?: Array<string>;
  /** The files in which its added lines were kept beside others that were added at the same place. */
  joined?: Array<string>;
  /** The files that `exclude` left out. */
  excluded?: Array<string>;
  /** The verdict on the files that the apply left. Absent if it brought nothing. */
  check?: Check | null;
}

/** What became of one of several tasks. */
export type CheckoutItem = { taskId: string; error: RpcError } | { taskId: string; checkout: Checkout; files: Array<FileChange>; marked?: Array<string>; joined?: Array<string>; excluded?: Array<string>; check?: Check | null; warnings?: Array<string> };

export interface RpcError {
  code: number;
  message: string;
  data?: ErrorData | null;
}

export interface ErrorData {
  /** The host's error code, or one of the bridge's such as `task/key-reused`. */
  kind?: string | null;
  details?: unknown;
  sessionId?: string | null;
  taskId?: string | null;
  /** The limit that the request passed. */
  limit?: number | null;
  /** The values that would have been accepted. */
  available?: Array<string> | null;
  /** The files in conflict. */
  files?: Array<string> | null;
  /** The run that kept a task from being applied. */
  check?: Check | null;
  /** What would get a refused apply or undo further. */
  next?: NextStep | null;
  /** The cursor from which a dropped follower resumes. */
  after?: number | null;
}

export type NextStep = "wait" | "read-the-diff" | "check" | "follow-up" | "rebase" | "switch-branch" | "mend-your-files";

export interface UsageReport {
  total: UsageSum;
  /** Days come in order, and anything else with the dearest first. */
  groups: Array<UsageGroup>;
}

/** Sums of whichever counts the model reported. */
export interface UsageSum {
  tasks: number;
  inputTokens?: number | null;
  outputTokens?: number | null;
  totalTokens?: number | null;
  cacheReadTokens?: number | null;
  cacheWriteTokens?: number | null;
  reasoningTokens?: number | null;
  /** Absent if none of the tokens has a price. */
  cost?: Cost | null;
}

/** Sums of whichever counts the model reported. */
export interface UsageGroup {
  /** The local date, model, client or directory. Null if the tasks do not say. */
  key: string | null;
  tasks: number;
  inputTokens?: number | null;
  outputTokens?: number | null;
  totalTokens?: number | null;
  cacheReadTokens?: number | null;
  cacheWriteTokens?: number | null;
  reasoningTokens?: number | null;
  /** Absent if none of the tokens has a price. */
  cost?: Cost | null;
}

export interface PendingList {
  pending: Array<TaskPending>;
}

/** Something that the turn is waiting for. */
export interface TaskPending {
  id: string;
  kind: PendingKind;
  toolName: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
  reason?: string | null;
  /** The host's questions: `[{id, question, options}]`. */
  questions?: Array<unknown> | null;
  /** How the person can get to it, if this host has no window. */
  hint?: string | null;
  taskId: string;
  sessionId: string;
}

export interface Responded {
  accepted: boolean;
  taskId: string;
}

export interface AddedClient {
  /** Up to 64 letters, digits, hyphens and underscores. */
  name: string;
  /** The directories under which it may work and attach files. A client that has none may work anywhere. */
  directories: Array<string>;
  /** The presets under which it may run; the first is its default. Without any: `workspace-write` and `read-only`. */
  permissionPresets: Array<string>;
  /** The most of its tasks that may be with the host at once. The rest are queued. */
  maxRunning?: number | null;
  /** The most tokens for the tasks that it asks for on one day of this computer's calendar. */
  maxTokensPerDay?: number | null;
  /** The same for their estimated cost, in US dollars. */
  maxCostPerDay?: number | null;
  /** It may decide its own tasks' approvals, provided that `approvals.mode` is `delegate`. */
  approve: boolean;
  token: string;
}

export interface ClientList {
  items: Array<NamedClient>;
}

export interface NamedClient {
  /** Up to 64 letters, digits, hyphens and underscores. */
  name: string;
  /** The directories under which it may work and attach files. A client that has none may work anywhere. */
  directories: Array<string>;
  /** The presets under which it may run; the first is its default. Without any: `workspace-write` and `read-only`. */
  permissionPresets: Array<string>;
  /** The most of its tasks that may be with the host at once. The rest are queued. */
  maxRunning?: number | null;
  /** The most tokens for the tasks that it asks for on one day of this computer's calendar. */
  maxTokensPerDay?: number | null;
  /** The same for their estimated cost, in US dollars. */
  maxCostPerDay?: number | null;
  /** It may decide its own tasks' approvals, provided that `approvals.mode` is `delegate`. */
  approve: boolean;
}

export interface ClientRef {
  /** As `dsh.clients.list` gives it. */
  name: string;
}

export interface Stopping {
  pid: number;
}

export interface Window {
  /** Whoever opens it in a browser is logged in to DSH. */
  url: string;
}

export type StreamLine = (NewSession & { type: "session" }) | { type: "progress"; frame: Frame; own?: boolean } | (Warned & { type: "result" }) | { type: "error"; error: StreamError };

export interface NewSession {
  sessionId: string;
  cwd: string | null;
  agentPreset: string | null;
  /** What was asked for and cannot be done on this DSH. */
  lost?: Array<Loss>;
}

export type Frame = { type: "snapshot"; cursor: number; turn: number; running: boolean; records: Array<unknown> } | { type: "event"; event: unknown } | { type: "assistant-stream"; frame: unknown } | (TaskFrame & { type: "task" }) | { type: "tool"; name: string; detail: string } | { type: "text"; text: string } | { type: "text-discarded"; length: number } | { type: "heartbeat" };

/** Sent once the task has its session, and whenever one of these fields changes. */
export interface TaskFrame {
  taskId: string;
  sessionId: string | null;
  status: Status;
  activity?: string | null;
  phase?: string | null;
  pending?: Array<Pending>;
}

/** What results and lists both say about a task. */
export interface Warned {
  /** Null only for a task that ended before it had a session. */
  sessionId: string | null;
  /** Null for `dsh.sessions.wait`. */
  taskId: string | null;
  /** The same as `taskId`. */
  requestId: string | null;
  /** The turn that claimed the prompt; 0 means none yet. */
  turn: number;
  status: Status;
  reason: Reason | null;
  /** The assistant's messages, joined by a blank line. Never shortened. */
  text: string;
  /** It ended without any text. */
  empty?: boolean;
  reasoning?: string;
  tools: Array<ToolCall>;
  /** There were more than the 4000 calls in `tools`. */
  toolsTruncated?: boolean;
  /** The agent's last 20 shell commands. */
  commands?: Array<ShellCommand>;
  usage?: Usage;
  /** The session's events stopped before the turn ended. */
  partial: boolean;
  /** Epoch milliseconds. */
  turnStartedAt: number | null;
  /** The `seq` of the last logged event that belongs to it, or -1. */
  lastSeq: number;
  /** One of its turns also took in something that it did not cause. */
  sharedTurn?: boolean;
  /** The tool that is running now. */
  activity?: string | null;
  /** `setting up`, `checking`, or such as `repair round 1 of 2`, while a task is at that. */
  phase?: string | null;
  pending?: Array<Pending>;
  refusals?: Array<Refusal>;
  artifacts?: Array<Artifact>;
  changes?: Array<Change>;
  /** Present if `changes` was cut: how many files changed in all. */
  changeCount?: number | null;
  /** It is an isolated task that may write, and it changed no file. */
  unchanged?: boolean;
  /** Whatever it started that is still going. */
  background?: Array<Background>;
  /** What it needed of DSH and did not get. The rest of the result may lack what these would have given. */
  lost?: Array<Loss>;
  /** The final message as a value that satisfies `outputSchema`. */
  output?: unknown;
  /** Its own last message, without the narration before it or a reply to someone else's input. */
  finalText: string;
  title: string | null;
  /** The named client that sent it, or else what its caller calls itself. */
  client: string | null;
  /** Where the work happens. */
  directory: string | null;
  /** For an isolated task, the user's directory that `directory` is a copy of. */
  copyOf?: string | null;
  /** Its own running time, from the start of its first turn. */
  elapsedMs: number;
  /** While `maxRunning` keeps it waiting: 1 if it goes next. */
  queuePosition?: number | null;
  /** No bridge is running it now, so `status` is only the last one that was stored. */
  stale?: boolean;
  /** The plan, or the task with `attempts` or `review`, that this one is part of. */
  partOf?: string | null;
  /** The task whose change this one reviews. */
  reviewOf?: string | null;
  /** The task whose result this one started from. */
  from?: string | null;
  /** Present for a plan. */
  stepCount?: number | null;
  checkout?: Checkout | null;
  check?: Check | null;
  review?: Opinion | null;
  /** A plan's steps, in the order in which they are merged. */
  steps?: Array<PlanStep>;
  /** The files in which a plan has kept the lines that two steps added at the same place. */
  joined?: Array<string>;
  /** With `attempts`, each session that has tried. For a plan, those that repaired the merged result. */
  attempts?: Array<Part>;
  /** The length of this call's wait. */
  durationMs: number;
  timedOut: boolean;
  /** Whether this request made the session. */
  created: boolean;
  /** The session's directory, if `created`. */
  cwd: string | null;
  /** The session's last `seq` when the watch began, or -1. */
  cursor: number;
  selected?: Selection | null;
  permissionPreset?: string | null;
  /** When the task was recorded. */
  createdAt?: string | null;
  updatedAt?: string | null;
  /** The idempotency key matched an earlier task, and nothing was run again. */
  replayed?: boolean;
  /** A stop was asked for and is not confirmed yet. */
  cancelRequested?: boolean;
  /** `status` is a person's verdict. */
  resolved?: boolean;
  /** The note that came with the verdict. */
  note?: string | null;
  /** What a caller would not expect, such as an ignored param, or work that fell to DSH's own directory. */
  warnings?: Array<string>;
}

export interface StreamError {
  code: number;
  message: string;
  data?: ErrorData | null;
  /** `data.kind` if there is one, or else a name for the code. */
  kind: string;
}

export interface Methods {
  /** Describe the transport and every method. */
  "dsh.discover": { params: DiscoverParams; result: Discovery };
  /** Describe the transport and every method. */
  "discover": { params: DiscoverParams; result: Discovery };
  /** Report the bridge's identity, configuration and waiting calls. */
  "dsh.ping": { params: PingParams; result: PingResult };
  /** Report the bridge's identity, configuration and waiting calls. */
  "ping": { params: PingParams; result: PingResult };
  /** Check the host version, the ledger, the sandbox and the configuration. */
  "dsh.diagnose": { params: DiagnoseParams; result: Diagnosis };
  /** List the host's models. */
  "dsh.models": { params: ModelsParams; result: ModelCatalog };
  /** List the host's models. */
  "models": { params: ModelsParams; result: ModelCatalog };
  /** List the registered workspaces. */
  "dsh.workspaces.list": { params: ListWorkspacesParams; result: WorkspaceList };
  /** Register a directory as a workspace, or return the one that it already is. */
  "dsh.workspaces.create": { params: CreateWorkspaceParams; result: WorkspaceName };
  /** List the permission presets. */
  "dsh.permissions.catalog": { params: PermissionsParams; result: PermissionCatalog };
  /** List sessions, newest first. */
  "dsh.sessions.list": { params: ListSessionsParams; result: SessionList };
  /** Create an empty session. */
  "dsh.sessions.create": { params: CreateSessionParams; result: CreateResult };
  /** Change a session's model, effort or permission preset at once. */
  "dsh.sessions.configure": { params: ConfigureParams; result: ConfigureResult };
  /** Run a prompt as a task and return its own answer. */
  "dsh.sessions.ask": { params: AskParams; result: TurnResult };
  /** Run a prompt as a task and return its own answer. */
  "ask": { params: AskParams; result: TurnResult };
  /** Refuse an ask as `dsh.sessions.ask` would, and otherwise start nothing. */
  "dsh.sessions.validate": { params: ValidateParams; result: Validated };
  /** Send a prompt to a session without waiting for it. */
  "dsh.sessions.prompt": { params: PromptParams; result: PromptResult };
  /** Wait for a session's running turn, or return its last one. */
  "dsh.sessions.wait": { params: WaitSessionParams; result: TurnResult };
  /** Stop a session's running turn, whoever started it. Queued input is kept. */
  "dsh.sessions.cancel": { params: CancelSessionParams; result: SessionCancelResult };
  /** Read the end of a session's log without waking it. */
  "dsh.sessions.history": { params: ReadHistoryParams; result: History };
  /** Archive an idle session, as the GUI does. */
  "dsh.sessions.archive": { params: ArchiveSessionParams; result: SessionCancelResult };
  /** Archive the idle sessions that the bridge made and in which no person has typed. */
  "dsh.sessions.clean": { params: CleanSessionsParams; result: CleanResult };
  /** Run steps that may depend on each other, and merge them into one checked change. */
  "dsh.tasks.plan": { params: PlanParams; result: TurnResult };
  /** Return a task's result as it stands. */
  "dsh.tasks.get": { params: GetTaskParams; result: TurnResult };
  /** Wait for a task's result. */
  "dsh.tasks.wait": { params: WaitTaskParams; result: TurnResult };
  /** List tasks, newest first, without their answers. */
  "dsh.tasks.list": { params: ListTasksParams; result: TaskList };
  /** Correct a task in mid-run. It stays one task, under its limits. */
  "dsh.tasks.steer": { params: SteerTaskParams; result: TurnResult };
  /** Stop a task and all that it set going, and never anyone else's turn. */
  "dsh.tasks.cancel": { params: CancelTaskParams; result: TurnResult };
  /** Record a person's verdict on an interrupted or unknown task. */
  "dsh.tasks.resolve": { params: ResolveTaskParams; result: TurnResult };
  /** Return the unapplied changes in an isolated task's copy, up to the end of that task. */
  "dsh.tasks.diff": { params: DiffTaskParams; result: TaskDiff };
  /** Run a task's check again, on its files as they stand. No model is called. */
  "dsh.tasks.check": { params: CheckTaskParams; result: TurnResult };
  /** Merge one task's changes, or several tasks', into the user's working files. It commits nothing. */
  "dsh.tasks.apply": { params: ApplyTaskParams; result: CheckoutResults };
  /** Take an apply back, and keep the edits that were made since. */
  "dsh.tasks.undo": { params: UndoTaskParams; result: CheckoutResult };
  /** Bring the user's present files into a task's copy, and have its agent resolve any conflicts. */
  "dsh.tasks.rebase": { params: RebaseTaskParams; result: TurnResult };
  /** Delete an isolated task's copy, with its changes. */
  "dsh.tasks.discard": { params: DiscardTaskParams; result: CheckoutResults };
  /** Add up the tokens that tasks have used. */
  "dsh.usage": { params: ReadUsageParams; result: UsageReport };
  /** List the approvals and questions that tasks are waiting for. */
  "dsh.approvals.pending": { params: ListPendingParams; result: PendingList };
  /** Allow or reject one tool call. Needs `approvals.mode: delegate`. */
  "dsh.approvals.resolve": { params: ResolveApprovalParams; result: Responded };
  /** Answer a pending question. Needs `approvals.mode: delegate`. */
  "dsh.questions.answer": { params: AnswerQuestionParams; result: Responded };
  /** Add a named client, and return its token. Needs the main token. */
  "dsh.clients.add": { params: AddClientParams; result: AddedClient };
  /** List the named clients. Needs the main token. */
  "dsh.clients.list": { params: ListClientsParams; result: ClientList };
  /** Remove a named client. Its token stops working at once. Needs the main token. */
  "dsh.clients.remove": { params: RemoveClientParams; result: ClientRef };
  /** End this host, if it is a background one. Needs the main token. */
  "dsh.host.stop": { params: StopHostParams; result: Stopping };
  /** Return the address of a background host's window. Needs the main token. */
  "dsh.host.window": { params: OpenWindowParams; result: Window };
}
