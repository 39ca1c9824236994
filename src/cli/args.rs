//! The flags of the two programs themselves. Doc comments here are the help text.

use clap::Parser;

use super::commands::Command;
use crate::api::VERSION;
use crate::api::flag_values::duration;
use crate::client::Client;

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
