//! The commands. Doc comments here are the help text.

use std::num::NonZeroU64;

use clap::{Parser, Subcommand, ValueEnum};

use super::clients::ClientCommand;
use super::flags::{LocationFlags, SettingFlags, WaitFlags, WorkFlags, by_name, duration, positive, since};
use crate::api::{Since, Status, UsageBy, VERSION, Verdict};
use crate::client::Client;
use crate::shell::Shell;

/// Hand DeepSeek Harness a task, and get its answer
#[derive(Parser)]
#[command(name = "dsh-rpc", version = VERSION, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show progress and the reason for an ending on stderr
    #[arg(long, global = true)]
    pub verbose: bool,
    #[command(flatten)]
    pub client: Client,
}

/// Serve DeepSeek Harness to an MCP client on stdin and stdout
#[derive(Parser)]
#[command(name = "dsh-rpc-mcp", version = VERSION)]
pub struct McpCli {
    /// How long dsh_ask and dsh_wait wait when they are given no timeout_ms
    #[arg(long, value_name = "TIME", default_value_t = crate::mcp::DEFAULT_WAIT_MS, value_parser = wait_limit)]
    pub wait_ms: u64,
    #[command(flatten)]
    pub client: Client,
}

fn wait_limit(text: &str) -> Result<u64, &'static str> {
    Some(duration(text)?.get()).filter(|ms| (1000..=3_600_000).contains(ms)).ok_or("expected from 1s to 1h")
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a prompt and print its answer
    Ask(Box<AskArgs>),
    /// Run one task for each line of a file
    Batch(Box<BatchArgs>),
    /// Send a prompt to a session and print its task id
    Prompt {
        /// The session's id, or the start of it
        #[arg(long, value_name = "ID")]
        session: String,
        /// The prompt; a first or last word `-` stands for stdin
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        work: Box<WorkFlags>,
    },
    /// Wait for a task, or for a session's turn, and print the answer
    Wait {
        #[command(flatten)]
        subject: SubjectArgs,
        #[command(flatten)]
        end: EndFlags,
    },
    /// Correct a task while it runs; it keeps its limits
    Steer {
        /// A task's or a session's id, or the start of one
        id: String,
        /// The correction; a first or last word `-` stands for stdin
        #[arg(required = true)]
        words: Vec<String>,
        /// Makes a repeat send nothing
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// List or follow tasks, and review and apply their changes
    #[command(subcommand)]
    Tasks(TaskCommand),
    /// Show how many tokens the tasks have used
    Usage {
        /// Only tasks since then: a duration such as 7d, or a date
        #[arg(long, value_name = "WHEN", value_parser = since)]
        since: Option<Since>,
        /// Group by day, model, client or directory
        #[arg(long, default_value = "day", value_parser = by_name::<UsageBy>)]
        by: UsageBy,
    },
    /// Archive old sessions that were delegated and that nobody typed in
    Clean {
        /// Only sessions that have been idle for this long
        #[arg(long, value_name = "TIME", default_value = "7d", value_parser = super::flags::age)]
        older_than: u64,
        /// List them, and archive nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// List the approvals and questions that tasks are waiting for
    Pending {
        /// Only this task's
        task_id: Option<String>,
    },
    /// Allow one tool call (needs approvals.mode: delegate)
    Approve {
        /// From `dsh-rpc pending`
        approval_id: String,
    },
    /// Reject one tool call (needs approvals.mode: delegate)
    Reject {
        /// From `dsh-rpc pending`
        approval_id: String,
    },
    /// Answer a question (needs approvals.mode: delegate)
    Answer {
        /// From `dsh-rpc pending`
        question_id: String,
        /// One option's label or free text for each question, in order; or one JSON array of {id, selected, custom}
        #[arg(required = true)]
        answers: Vec<String>,
    },
    /// Create a session and print its id
    Create {
        #[arg(long, hide = true)]
        session: Option<String>,
        /// Its name in DSH
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        location: LocationFlags,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Stop a task, or a session's running turn whoever started it
    Cancel(SubjectArgs),
    /// List sessions, newest first
    Sessions {
        /// How many to list
        #[arg(long, value_name = "N", value_parser = positive)]
        limit: Option<NonZeroU64>,
        /// On a terminal, also list archived sessions and subagents
        #[arg(long)]
        all: bool,
    },
    /// Print a session's conversation
    History {
        #[command(flatten)]
        subject: SubjectArgs,
        /// About how many of the latest messages [default: 40]
        #[arg(long, value_name = "N", value_parser = positive)]
        limit: Option<NonZeroU64>,
    },
    /// List workspaces
    Workspaces,
    /// List permission presets
    Permissions,
    /// List models
    Models,
    /// Show the bridge's version and settings
    Ping,
    /// Describe every method
    Discover,
    /// Call any method, and print its result as JSON
    Call {
        /// From `dsh-rpc discover`
        method: String,
        /// The params as JSON; `-` reads them from stdin
        params: Option<String>,
    },
    /// Check that the bridge is up; needs no token
    Health {
        /// Keep trying for this long
        #[arg(long, value_name = "TIME", value_parser = duration)]
        wait: Option<NonZeroU64>,
    },
    /// Start DSH in the background, unless it is running
    Start {
        /// Start it as a child of this process, and print nothing
        #[arg(long, hide = true)]
        here: bool,
    },
    /// End the DSH that runs in the background
    Stop {
        /// Even while tasks are running, which interrupts them
        #[arg(long)]
        force: bool,
    },
    /// Print the address of a window on the background DSH
    Window,
    /// List the hosts that are running on this home
    Instances,
    /// Print shell commands that set DSH_RPC_URL and DSH_RPC_TOKEN
    Env {
        /// Whose syntax to use [default: powershell on Windows outside Git Bash, otherwise sh]
        #[arg(long)]
        shell: Option<Shell>,
    },
    /// Connect Claude Code, Codex, Cursor or another MCP client
    Setup {
        /// The program that is to delegate to DSH
        #[arg(value_name = "CLIENT")]
        app: McpClient,
        /// Change the client's configuration, instead of printing what to add
        #[arg(long)]
        write: bool,
        /// Do not let the client start DSH in the background when it is closed
        #[arg(long)]
        no_start: bool,
    },
    /// Give a caller a token of its own, with limits
    #[command(subcommand)]
    Clients(ClientCommand),
    /// Check the installation, and give the remedy for each failure
    Doctor,
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        #[arg(value_name = "SHELL")]
        target: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct SubjectArgs {
    /// A task's or a session's id, or the start of one
    pub id: Option<String>,
    /// A session's id, instead
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(clap::Args)]
pub struct AskArgs {
    /// The prompt; a first or last word `-` stands for stdin
    #[arg(required = true)]
    pub words: Vec<String>,
    /// Work in a private copy of the git repository; review it with `tasks diff`
    #[arg(long)]
    pub isolate: bool,
    /// Continue the session of this directory's latest task
    #[arg(short = 'c', long = "continue", conflicts_with_all = ["session", "project"])]
    pub continues: bool,
    /// Continue the session with this id, or that of the task with this id
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Use the lasting session with this label, creating it the first time
    #[arg(long, value_name = "LABEL")]
    pub project: Option<String>,
    /// Wait in line if another ask holds the session
    #[arg(long)]
    pub queue: bool,
    /// Print the answer as it is produced
    #[arg(long)]
    pub stream: bool,
    /// Print the task id, and leave the task running
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub answer: AnswerFlags,
    #[command(flatten)]
    pub wait: WaitFlags,
    #[command(flatten)]
    pub work: WorkFlags,
}

#[derive(clap::Args)]
pub struct BatchArgs {
    /// Each line is a JSON object of ask params, with an optional id; `-` reads them from stdin
    pub file: std::path::PathBuf,
    /// Take each line as plain text, and put it in place of {} in this prompt
    #[arg(long, value_name = "PROMPT")]
    pub template: Option<String>,
    /// How many tasks run at once
    #[arg(short = 'j', long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=100))]
    pub jobs: u8,
    /// Run the lines that ended in error again
    #[arg(long, requires = "idempotency_key")]
    pub retry_failed: bool,
    /// Give each task a private copy of the git repository
    #[arg(long)]
    pub isolate: bool,
    /// Run them all in this session, one after another
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Run them all in the lasting session with this label, one after another
    #[arg(long, value_name = "LABEL")]
    pub project: Option<String>,
    /// Stop waiting for a task after this long, and start no more [default: wait until it ends]
    #[arg(long, alias = "timeout-ms", value_name = "TIME", value_parser = duration)]
    pub timeout: Option<NonZeroU64>,
    #[command(flatten)]
    pub work: WorkFlags,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only tasks with this in their title, project or key
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
    /// Only tasks since then: a duration such as 2d, or a date
    #[arg(long, value_name = "WHEN", value_parser = since)]
    pub since: Option<Since>,
    /// Only tasks for this directory
    #[arg(long, value_name = "DIR")]
    pub directory: Option<std::path::PathBuf>,
    /// Only tasks from this client: a named one, or such as cli or claude-code
    #[arg(long = "client", value_name = "NAME")]
    pub named: Option<String>,
    /// Only tasks with this status, such as running or error
    #[arg(long, value_parser = by_name::<Status>)]
    pub status: Option<Status>,
    /// Only this session's tasks
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// How many to list, at most 500
    #[arg(long, value_name = "N", value_parser = positive)]
    pub limit: Option<NonZeroU64>,
    /// Only tasks older than this one
    #[arg(long, value_name = "TASK_ID")]
    pub before: Option<String>,
}

#[derive(Subcommand)]
pub enum TaskCommand {
    /// List tasks, newest first
    List(ListArgs),
    /// Print a task's answer as it stands
    Get {
        /// The task's id, or the start of it
        #[arg(required_unless_present = "idempotency_key")]
        task_id: Option<String>,
        /// Find the task by its key instead
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        #[command(flatten)]
        answer: AnswerFlags,
    },
    /// Wait for tasks, and print each as it ends
    Wait {
        /// The tasks' ids, or their starts
        #[arg(required_unless_present = "idempotency_key")]
        task_ids: Vec<String>,
        /// Find a task by its key
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        #[command(flatten)]
        end: EndFlags,
    },
    /// Print a task's tool calls and answer as they come
    Follow {
        /// The task's id, or the start of it
        task_id: String,
        /// Skip the logged events up to this one
        #[arg(long, value_name = "SEQ", allow_negative_numbers = true)]
        after: Option<i64>,
        #[command(flatten)]
        end: EndFlags,
    },
    /// Stop a task and all that it started, and nobody else's turn
    Cancel {
        /// The task's id, or the start of it
        task_id: String,
    },
    /// Print what an isolated task has changed, as a patch
    Diff {
        /// The task's id, or the start of it
        task_id: String,
        /// List only the files, with their counts of lines
        #[arg(long)]
        stat: bool,
    },
    /// Merge an isolated task's changes into your files
    Apply {
        /// The task's id, or the start of it
        task_id: String,
    },
    /// Delete an isolated task's copy, with its changes
    Discard {
        /// The task's id, or the start of it
        task_id: String,
    },
    /// Record your verdict on an interrupted or unknown task
    Resolve {
        /// The task's id, or the start of it
        task_id: String,
        /// completed, aborted or error
        #[arg(long, value_parser = by_name::<Verdict>)]
        status: Verdict,
        /// What you found, for whoever reads the task later
        #[arg(long)]
        note: Option<String>,
    },
}

#[derive(Clone, Copy, clap::Args)]
pub struct AnswerFlags {
    /// Print only the task's own last message, without the narration before it
    #[arg(long = "final")]
    pub final_only: bool,
}

#[derive(clap::Args)]
pub struct EndFlags {
    #[command(flatten)]
    pub answer: AnswerFlags,
    #[command(flatten)]
    pub wait: WaitFlags,
    /// Exit with 4 if a completed task has refusals
    #[arg(long)]
    pub unattended: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum McpClient {
    Claude,
    Codex,
    Cursor,
    Opencode,
    #[value(alias = "other")]
    Generic,
}
