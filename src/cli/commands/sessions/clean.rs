use crate::api::flag_values::age;
use crate::cli::prelude::*;

/// Archive old delegated sessions, and remove spent copies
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
        let print = |CleanResult { archived: list, copies }| {
            let note = match list.total {
                0 => "nothing to archive: no delegated session has been idle for that long".into(),
                count => format!("{verb} {count} session(s){rest}"),
            };
            app.print_sessions(&list.items)?;
            app.console.note(&note);
            if let Some(CleanedCopies { removed, kept, bytes }) = copies.filter(|it| it.removed + it.kept > 0)
            {
                let (verb, size) =
                    (if self.dry_run { "would remove" } else { "removed" }, indicatif::HumanBytes(bytes));
                app.console.note(&format!("{verb} {removed} private copies; {kept} stay, and all that is stored takes {size}: dsh-rpc tasks list --review"));
            }
            Ok(Exit::Success)
        };
        app.show::<m::CleanSessions>(params, print).await
    }
}
