use crate::cli::prelude::*;

/// List the clients and their limits
#[derive(clap::Args)]
#[command(after_help = example("clients list"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let print = |ClientList { items }| {
            if items.is_empty() {
                app.console.note("There are no named clients. Add one with: dsh-rpc clients add NAME");
            }
            app.console.lines(items)
        };
        app.show::<m::ListClients>(NoParams {}, print).await
    }
}
