use serde_json::Value;

use crate::cli::input::{self, json};
use crate::cli::prelude::*;
use crate::client::ClientError;

/// Call any method, and print its result as JSON
#[derive(clap::Args)]
#[command(after_help = example("call dsh.tasks.list '{\"limit\": 1}'"))]
pub struct Args {
    /// From `dsh-rpc discover`
    method: String,
    /// The params as JSON; `-` reads them from stdin
    params: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { method, params } = self;
        let params = match params {
            Some(dash) if dash == input::STDIN => input::text(dash.as_ref()).await?,
            given => given.unwrap_or_else(|| "{}".into()),
        };
        match app.client.call_by_name(&method, &json("the params argument", &params)?).await {
            // Its user speaks JSON-RPC.
            Err(ClientError::Rpc(error)) => Err(Failure(Exit::Failure, error.in_full())),
            reply => app.console.json(&json::<Value>("the reply", reply?.get())?),
        }
    }
}
