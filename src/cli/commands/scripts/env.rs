use crate::cli::prelude::*;
use crate::home::env;
use crate::shell::Shell;

/// Print shell commands that set DSH_RPC_URL and DSH_RPC_TOKEN
#[derive(clap::Args)]
#[command(after_help = example("env --shell powershell"))]
pub struct Args {
    /// Whose syntax to use [default: powershell on Windows outside Git Bash, otherwise sh]
    #[arg(long)]
    shell: Option<Shell>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let shell = self.shell.unwrap_or(if env("MSYSTEM").is_some() { Shell::Sh } else { Shell::NATIVE });
        let target = app.client.target().ok();
        let unknown = || "# DSH_RPC_URL is unknown: no bridge has published an endpoint".into();
        let url = target
            .as_ref()
            .map_or_else(unknown, |target| shell.export("DSH_RPC_URL", &shell.quote(&target.url)));
        let token = shell.read_file(&app.client.token_path(target.as_ref()).to_string_lossy());
        app.console.lines([url, shell.export("DSH_RPC_TOKEN", &format!("\"{token}\""))])
    }
}
