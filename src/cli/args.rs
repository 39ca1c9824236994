//! The commands. Doc comments here are the help text.

use std::num::NonZeroU64;

use clap::{Parser, Subcommand, ValueEnum};

use super::flags::{LocationFlags, SettingFlags, WaitFlags, WorkFlags, by_name, positive};
use crate::api::{Status, VERSION, Verdict};
use crate::client::Client;
use crate::shell::Shell;

const EXIT_CODES: &str = "Exit codes: 0 success; 1 an error, or a turn that did not complete; 2 bad usage; \
                          3 DSH is unreachable; 4 completed with refusals (--unattended)";

/// Hand DeepSeek Harness a task, and get its answer
#[derive(Parser)]
#[command(name = "dsh-rpc", version = VERSION, args_override_self = true, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show progress and the reason for an ending on stderr
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Print only the task's own last message, without the narration before it
    #[arg(long = "final", global = true)]
    pub final_only: bool,
    #[command(flatten)]
    pub client: Client,
}

/// Serve DeepSeek Harness to an MCP client on stdin and stdout
#[derive(Parser)]
#[command(name = "dsh-rpc-mcp", version = VERSION)]
pub struct McpCli {
    /// How long dsh_ask and dsh_wait wait when they are given no timeout_ms
    #[arg(long, value_name = "MS", default_value_t = crate::doors::mcp::DEFAULT_WAIT_MS, value_parser = clap::value_parser!(u64).range(1000..=3_600_000))]
    pub wait_ms: u64,
    #[command(flatten)]
    pub client: Client,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a prompt and print its answer
    Ask(Box<AskArgs>),
    /// Send a prompt to a session and print its task id
    Prompt {
        #[arg(long, value_name = "ID")]
        session: String,
        #[command(flatten)]
        work: Box<WorkFlags>,
    },
    /// Wait for a session's running turn, or print its last one
    Wait {
        #[arg(long, value_name = "ID")]
        session: String,
        #[command(flatten)]
        wait: WaitFlags,
    },
    /// List, read, wait for, follow, cancel or resolve tasks
    #[command(subcommand)]
    Tasks(TaskCommand),
    /// List the approvals and questions that tasks are waiting for
    Pending { task_id: Option<String> },
    /// Allow one tool call (approvals.mode: delegate)
    Approve { approval_id: String },
    /// Reject one tool call (approvals.mode: delegate)
    Reject { approval_id: String },
    /// Answer a question (approvals.mode: delegate)
    Answer {
        question_id: String,
        /// One option's label or free text for each question, in order; or one JSON array of {id, selected, custom}
        #[arg(required = true)]
        answers: Vec<String>,
    },
    /// Create a session and print its id
    Create {
        #[arg(long, hide = true)]
        session: Option<String>,
        #[command(flatten)]
        location: LocationFlags,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Stop a session's running turn, whoever started it
    Cancel {
        #[arg(long, value_name = "ID")]
        session: String,
    },
    /// List sessions
    Sessions {
        #[arg(long, value_name = "N", value_parser = positive)]
        limit: Option<NonZeroU64>,
    },
    /// List a session's latest events
    History {
        #[arg(long, value_name = "ID")]
        session: String,
        #[arg(long, value_name = "N", value_parser = positive)]
        limit: Option<NonZeroU64>,
    },
    /// List workspaces
    Workspaces,
    /// List permission presets
    Permissions,
    /// List models, as JSON
    Models,
    /// Show the bridge's version and settings
    Ping,
    /// Describe every method
    Discover,
    /// Call any method, and print its result as JSON
    Call {
        method: String,
        /// The params as JSON; `-` reads them from stdin
        params: Option<String>,
    },
    /// Check that the bridge is up. Needs no token
    Health {
        /// Keep trying for this long
        #[arg(long, value_name = "MS", value_parser = positive)]
        wait: Option<NonZeroU64>,
    },
    /// List the hosts that are running on this home
    Instances,
    /// Print shell commands that set DSH_RPC_URL and DSH_RPC_TOKEN
    Env {
        /// [default: powershell on Windows outside Git Bash, otherwise sh]
        #[arg(long)]
        shell: Option<Shell>,
    },
    /// Print how to register the MCP server with a client, or do it
    Setup {
        #[arg(value_name = "CLIENT")]
        app: McpClient,
        /// Apply it
        #[arg(long)]
        write: bool,
    },
    /// Check the installation, and give the remedy for each failure
    Doctor,
    /// Print a shell's completion script
    Completions {
        #[arg(value_name = "SHELL")]
        target: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct AskArgs {
    /// Continue this session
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
    pub wait: WaitFlags,
    #[command(flatten)]
    pub work: WorkFlags,
}

#[derive(Subcommand)]
pub enum TaskCommand {
    /// List tasks, newest first
    List {
        #[arg(long, value_parser = by_name::<Status>)]
        status: Option<Status>,
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[arg(long, value_name = "N", value_parser = positive)]
        limit: Option<NonZeroU64>,
        /// Only tasks older than this one
        #[arg(long, value_name = "TASK_ID")]
        before: Option<String>,
    },
    /// Print a task's answer as it stands
    Get {
        #[arg(required_unless_present = "idempotency_key")]
        task_id: Option<String>,
        /// Find the task by its key instead
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// Wait for tasks, and print each as it ends
    Wait {
        #[arg(required_unless_present = "idempotency_key")]
        task_ids: Vec<String>,
        /// Find a task by its key
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        #[command(flatten)]
        end: EndFlags,
    },
    /// Print a task's answer as it is produced; with --json, every line of its stream
    Follow {
        task_id: String,
        /// Skip the logged events up to this one
        #[arg(long, value_name = "SEQ", allow_negative_numbers = true)]
        after: Option<i64>,
        #[command(flatten)]
        end: EndFlags,
    },
    /// Stop a task and all that it started, and nobody else's turn
    Cancel { task_id: String },
    /// Record your verdict on an interrupted or unknown task
    Resolve {
        task_id: String,
        /// completed, aborted or error
        #[arg(long, value_parser = by_name::<Verdict>)]
        status: Verdict,
        #[arg(long)]
        note: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct EndFlags {
    #[command(flatten)]
    pub wait: WaitFlags,
    /// Exit with 4 if a completed task has refusals
    #[arg(long)]
    pub unattended: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum McpClient {
    Claude,
    Codex,
    Cursor,
}
