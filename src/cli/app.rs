use std::path::PathBuf;

use super::console::Console;
use super::exit::Ran;
use crate::api::methods::Method;
use crate::client::{Client, Relay};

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
pub struct App {
    pub client: Client,
    pub console: Console,
    pub json: bool,
    pub verbose: bool,
    pub installation: Installation,
}

impl App {
    /// Short for a person to type, and whole for a program to keep.
    pub fn shown_id<'a>(&self, id: &'a str) -> &'a str {
        if self.console.is_watched() { crate::api::short_id(id) } else { id }
    }

    /// Calls a method and prints its result: as JSON if that was asked for, or else with `print`.
    pub async fn show<M: Method>(&self, params: M::Params, print: impl FnOnce(M::Result) -> Ran) -> Ran {
        let reply = self.client.call::<M>(&params).await?;
        self.console.pass_on(&reply.warnings);
        if self.json { self.console.json(&reply) } else { print(reply.result) }
    }
}
