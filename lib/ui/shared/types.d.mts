// What src/doors/page sends.

import type { Check, FileChange, TaskSummary, TurnResult } from '../../../types/api.d.mts';

export type Translate = (key: string, values?: Record<string, unknown>) => string;

export interface Failure {
  message: string;
  /** Absent if the bridge did not answer. */
  code?: number;
  data?: { kind?: string; files?: string[]; details?: unknown; check?: Check };
  /** Which refusal of a call on a change it is. */
  obstacle?: string | null;
  mayBeAccepted?: boolean;
  isSignedOut?: boolean;
  /** Why the bridge did not start. */
  startFailure?: string;
}

export interface Reading<T> {
  value?: T;
  failure?: Failure;
  /** The read before it failed too. */
  isLasting?: boolean;
}

interface Extras {
  tokens: number;
}

export type MarkdownNode = string | { tag: string; start?: number; children: MarkdownNode[] };

export type Row = TaskSummary &
  Extras & {
    activity: string | null;
    waitsFor: { id: string; kind: string; isElsewhere: boolean } | null;
    earlier: Row[];
  };
export type Post = TaskSummary & { attempt?: number | null };
export type Detail = TurnResult &
  Extras & {
    taskId: string;
    answer: MarkdownNode[];
    hasEnded: boolean;
    isCut: boolean;
    canCancel: boolean;
    needsVerdict: boolean;
    trustable: { repository: string; isTrusted: boolean } | null;
  };
export type Senders = Record<string, string | null>;

export interface Chart {
  days: string[];
  series: { client: string | null; tokens: number[]; dollars: number[]; unpriced: number[] }[];
  clients: string[];
}

export type Finding = { path: string; line: number; text: string };
export type IndexedFile = FileChange & { kind: 'added' | 'deleted' | 'renamed' | 'edited' | 'unchanged' };

export interface Outline {
  files: IndexedFile[];
  before: string;
  after: string;
  snapshot: string;
}

interface Version {
  size: number;
  form: 'utf8' | 'utf8-with-mark' | 'utf16' | 'other-text' | 'link' | 'binary' | 'too-large';
  isExecutable: boolean;
  lineEnds: 'lf' | 'crlf' | 'mixed' | null;
  picture: string | null;
}

export interface FileView {
  old: Version | null;
  new: Version | null;
  rows: {
    old: number | null;
    new: number | null;
    parts: ({ text: string } | { differs: string } | { omitted: number })[];
  }[];
  skipped: number;
  rowCount: number;
  /** How many rows come at a time. */
  window: number;
}

export interface Buttons extends Record<'apply' | 'undo' | 'rebase' | 'check' | 'discard', boolean> {
  followUp: { sessionId?: string; from?: string } | null;
  doubt: 'rejected' | 'unfinished' | null;
  warnings: Failure[];
  refusal: Failure | null;
}

export interface Client {
  name: string;
  directories?: string[];
  permissionPresets?: string[];
  maxRunning?: number;
  maxTokensPerDay?: number;
  maxCostPerDay?: number;
  approve?: boolean;
}

export interface Standing {
  client: 'claude' | 'codex' | 'cursor' | 'opencode';
  file: string;
  state: 'notConnected' | 'connected' | 'elsewhere' | 'unsafe' | 'nameTaken' | 'unreadable';
  problem: string | null;
  canAllow: boolean;
  isAllowed: boolean;
}

export interface Settings {
  version: string;
  protocol: string;
  origin: string;
  path: string;
  tokenSource: string;
  startedAt: string;
  servedForMs: number;
  pid: number;
  node: string;
  config: { allowRemote: boolean };
  activeRuns: { run: string; prompt: boolean; state: string; ageMs: number }[];
  calls: {
    total: number;
    errors: number;
    byMethod: Record<string, { count: number; errors: number; lastMs: number }>;
    recent: { method: string; ms: number; code: number | null; status?: string; at: string }[];
  };
  taskCounts: Record<string, number>;
  tasksWaiting: number;
  ledgerProblem: string | null;
  readProblem: string | null;
  refusedEdit: string | null;
  /** DSH's version, if it is newer than the last one tested. */
  untestedHost: string | null;
  lost: { feature: string; cause: string }[];
  unknownKeys: string[];
  commands: Record<'cli' | 'example' | 'setup', string>;
  patchRow: string;
}

export interface Answers {
  watch: { waiting: Row[]; senders: Senders };
  senders: Senders;
  tasks: { rows: Row[]; next: string | null };
  chart: Chart;
  task: Detail;
  thread: Post[];
  outline: Outline;
  file: FileView;
  buttons: Buttons;
  clients: { items: Client[]; presets: string[]; usualPresets: string[] };
  addClient: Client & { token: string };
  clientToken: string;
  removeClient: unknown;
  connections: Standing[];
  connect: Standing;
  disconnect: Standing;
  trusted: string[];
  trust: unknown;
  distrust: unknown;
  cancel: unknown;
  resolve: unknown;
  apply: unknown;
  discard: unknown;
  undo: unknown;
  check: unknown;
  /** These two give the id of the task to show next. */
  rebase: string;
  followUp: string;
}
