use crate::api::flag_values::age;
use crate::cli::prelude::*;

/// Archive old sessions that were delegated and that nobody typed in
#[derive(clap::Args)]
#[command(after_help = example("clean --older-than 7d --dry-run"))]
pub struct Args {
    /// Only sessions that have been idle for this long
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = age)]
    older_than: u64,
    /// List them, and archive nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = CleanParams { older_than_ms: self.older_than, dry_run: self.dry_run };
        let (verb, rest) = if params.dry_run {
            ("would archive", "; repeat this without --dry-run")
        } else {
            ("archived", "; DSH's window can bring them back")
        };
        let print = |list: SessionList| {
            let note = match list.total {
                0 => "nothing to archive: no delegated session has been idle for that long".into(),
                count => format!("{verb} {count} session(s){rest}"),
            };
            app.print_sessions(&list.items).inspect(|_| app.console.note(&note))
        };
        app.show::<m::CleanSessions>(params, print).await
    }
}
