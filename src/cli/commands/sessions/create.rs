use crate::cli::flags::{LocationFlags, SettingFlags};
use crate::cli::prelude::*;

/// Create a session and print its id
#[derive(clap::Args)]
#[command(after_help = example("create --permission read-only"))]
pub struct Args {
    /// Its name in DSH
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    location: LocationFlags,
    #[command(flatten)]
    settings: SettingFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = CreateParams {
            location: self.location.location(),
            settings: self.settings.settings(),
            session_id: None,
            title: self.title,
        };
        app.show::<m::CreateSession>(params, |result| app.console.line(result.session.session_id)).await
    }
}
