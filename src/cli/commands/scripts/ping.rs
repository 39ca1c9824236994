use crate::cli::prelude::*;

/// Show the bridge's version and settings
#[derive(clap::Args)]
#[command(after_help = example("ping"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let print = |result: PingResult| {
            // On stderr, since scripts know the lines of stdout.
            let approvals = format!("approvals  : {}", result.approvals.mode.meaning());
            let untested =
                result.host.version.as_deref().filter(|_| result.host.untested).map(untested_host_warning);
            app.console.lines(ping(result))?;
            app.console.note(&approvals);
            untested.iter().for_each(|warning| app.console.warn(warning));
            Ok(Exit::Success)
        };
        app.show::<m::Ping>(NoParams {}, print).await
    }
}

fn ping(PingResult { overview, state, active_runs, .. }: PingResult) -> [String; 6] {
    let Identity { plugin, version, protocol } = overview.identity;
    [
        ("plugin", format!("{plugin} {version} (protocol {protocol})")),
        ("origin", overview.origin),
        ("endpoint", overview.config.path),
        ("loopback", if overview.config.allow_remote { "off (allowRemote)" } else { "on" }.into()),
        ("token src", format!("{} → {}", state.token_source, state.token_path)),
        ("active runs", active_runs.len().to_string()),
    ]
    .map(|(label, value)| format!("{label:<11}: {value}"))
}
