use crate::cli::prelude::*;

/// Describe every method
#[derive(clap::Args)]
#[command(after_help = example("discover"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.show::<m::Discover>(NoParams {}, |it| app.console.lines(it.methods.iter().map(method))).await
    }
}

fn method(method: &MethodDescription) -> String {
    let params: String =
        method.params.iter().map(|(name, meaning)| format!("    {name}: {meaning}\n")).collect();
    format!("{}\n  {}\n{params}  → {}\n", method.name, method.summary, method.returns)
}
