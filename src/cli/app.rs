use std::path::PathBuf;

use super::exit::Ran;
use super::output::console::Console;
use crate::api::methods::Method;
use crate::client::{Client, Relay};
use crate::stdio::stdin_has_data;

#[derive(Clone)]
pub struct Installation {
    pub node: PathBuf,
    pub package_dir: PathBuf,
}

impl Installation {
    pub fn relay(&self) -> Relay {
        Relay { node: self.node.clone(), script: self.package_dir.join("bin").join("dsh-rpc.cjs") }
    }
}

/// What every command has at hand.
#[derive(Clone)]
pub struct App {
    pub client: Client,
    pub console: std::rc::Rc<Console>,
    pub json: bool,
    pub verbose: bool,
    pub installation: Installation,
    /// Gives every command and flag, for the one command that lists them.
    pub command_line: fn() -> clap::Command,
}

impl App {
    /// Short for a person to type, and whole for a program to keep.
    pub fn shown_id<'a>(&self, id: &'a str) -> &'a str {
        if self.console.is_watched() { crate::api::short_id(id) } else { id }
    }

    /// The width for a table, unless the output is for a program.
    pub fn table_width(&self) -> Option<usize> {
        self.console.width().filter(|_| !self.json)
    }

    /// Runs a command that takes a prompt, and warns if stdin holds one that it does not read.
    pub async fn minding_stdin(&self, reads_stdin: bool, command: impl Future<Output = Ran>) -> Ran {
        let warn = async {
            // A slow producer may write long after this command has started.
            while !stdin_has_data() {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
            self.console.warn("stdin holds data that is not being sent; to send it, end the prompt with `-`, or pass `--attach -`");
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = warn, if !reads_stdin => never,
            ran = command => ran,
        }
    }

    /// Calls a method and prints its result: as JSON if that was asked for, or else with `print`.
    pub async fn show<M: Method>(&self, params: M::Params, print: impl FnOnce(M::Result) -> Ran) -> Ran {
        let reply = self.client.call::<M>(&params).await?;
        self.console.pass_on(&reply.warnings);
        if self.json { self.console.json(&reply) } else { print(reply.result) }
    }
}
