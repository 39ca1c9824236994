//! `dsh-rpc clients`. Doc comments on the arguments are the help text.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use super::app::App;
use super::exit::Ran;
use super::flags::{full_path, positive};
use crate::api::methods as m;
use crate::api::{AddedClient, ClientList, ClientRef, NamedClient, NoParams};

#[derive(clap::Subcommand)]
pub enum ClientCommand {
    /// Add a client with limits, and print its token
    Add {
        /// Letters, digits, hyphens and underscores
        name: String,
        /// A directory under which it may work; repeat it for more [default: anywhere]
        #[arg(long, value_name = "DIR")]
        dir: Vec<PathBuf>,
        /// A preset that it may use; the first is its default [default: workspace-write, read-only]
        #[arg(long, value_name = "PRESET")]
        permission: Vec<String>,
        /// The most of its tasks that run at once; the rest are queued
        #[arg(long, value_name = "N")]
        max_running: Option<NonZeroUsize>,
        /// The most tokens that its tasks may use in a day
        #[arg(long, value_name = "N", value_parser = positive)]
        max_tokens_per_day: Option<NonZeroU64>,
        /// Let it decide its own tasks' approvals
        #[arg(long)]
        approve: bool,
    },
    /// List the clients and their limits
    List,
    /// Remove a client; its token stops working at once
    Remove {
        /// From `dsh-rpc clients list`
        name: String,
    },
}

impl App {
    pub(super) async fn clients(&self, command: ClientCommand) -> Ran {
        let console = &self.console;
        match command {
            ClientCommand::Add { name, dir, permission, max_running, max_tokens_per_day, approve } => {
                let directories = dir.iter().map(|directory| full_path(directory)).collect();
                let client = NamedClient {
                    name,
                    directories,
                    permission_presets: permission,
                    max_running,
                    max_tokens_per_day,
                    approve,
                };
                let print = |AddedClient { client, token }| {
                    console.note(&format!("added {}", describe(&client)));
                    console.note(&format!(
                        "connect it with: dsh-rpc setup claude --client {} --write",
                        client.name
                    ));
                    console.line(token)
                };
                self.show::<m::AddClient>(client, print).await
            }
            ClientCommand::List => {
                let print = |ClientList { items }| {
                    if items.is_empty() {
                        console.note(
                            "There are no named clients. Add one with: dsh-rpc clients add NAME --dir .",
                        );
                    }
                    console.lines(items.iter().map(describe))
                };
                self.show::<m::ListClients>(NoParams {}, print).await
            }
            ClientCommand::Remove { name } => {
                self.show::<m::RemoveClient>(ClientRef { name }, |it| {
                    console.line(format!("removed {}", it.name))
                })
                .await
            }
        }
    }
}

fn describe(client: &NamedClient) -> String {
    let NamedClient { name, directories, permission_presets, max_running, max_tokens_per_day, approve } =
        client;
    let limits = [
        Some(if directories.is_empty() { "any directory".into() } else { directories.join(", ") }),
        Some(permission_presets.join(", ")),
        max_running.map(|most| format!("{most} at once")),
        max_tokens_per_day.map(|most| format!("{most} tokens a day")),
        approve.then(|| "decides its approvals".into()),
    ];
    format!("{name}  {}", limits.into_iter().flatten().collect::<Vec<_>>().join("; "))
}
