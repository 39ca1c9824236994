use crate::cli::prelude::*;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = example("completions bash"))]
pub struct Args {
    /// The shell to complete for
    #[arg(value_name = "SHELL")]
    target: clap_complete::Shell,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let mut script = Vec::new();
        clap_complete::generate(self.target, &mut (app.command_line)(), "dsh-rpc", &mut script);
        app.console.text(&String::from_utf8_lossy(&script))
    }
}
