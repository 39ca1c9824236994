use crate::cli::prelude::*;

/// List models
#[derive(clap::Args)]
#[command(after_help = example("models"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let print = |catalog: ModelCatalog| match app.table_width() {
            Some(_) => app.console.lines(catalog.lines()),
            None => app.console.json(&catalog),
        };
        app.show::<m::Models>(NoParams {}, print).await
    }
}
