use crate::cli::prelude::*;

/// Remove a client; its token stops working at once
#[derive(clap::Args)]
#[command(after_help = example("clients remove reviewer"))]
pub struct Args {
    /// From `dsh-rpc clients list`
    name: String,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let print = |client: ClientRef| app.console.line(format!("removed {}", client.name));
        app.show::<m::RemoveClient>(ClientRef { name: self.name }, print).await
    }
}
