use crate::api::flag_values::{by_name, since};
use crate::cli::output::table::{self, Fit, short_path};
use crate::cli::prelude::*;

/// Show the tasks' tokens and their estimated cost
#[derive(clap::Args)]
#[command(after_help = example("usage --since 7d --by directory"))]
pub struct Args {
    /// Only tasks since then: a duration such as 7d, or a date
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Since>,
    /// Group by day, model, client or directory
    #[arg(long, default_value = "day", value_parser = by_name::<UsageBy>)]
    by: UsageBy,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = UsageParams { since: self.since, by: self.by, client: None };
        let first = match params.by {
            UsageBy::Day => ("DAY", Fit::Whole),
            UsageBy::Model => ("MODEL", Fit::Prose),
            UsageBy::Client => ("CLIENT", Fit::Prose),
            UsageBy::Directory => ("DIRECTORY", Fit::Path),
        };
        let columns: Vec<_> = [first]
            .into_iter()
            .chain(["TASKS", "INPUT", "CACHED", "OUTPUT", "TOTAL", "COST"].map(|it| (it, Fit::Number)))
            .collect();
        let width = app.table_width();
        let row = |key: &str, UsageSum { tasks, usage }: &UsageSum| {
            let counts =
                [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens, Some(usage.total())]
                    .map(Option::unwrap_or_default);
            let counts = counts.map(|count| if width.is_some() { tokens(count) } else { count.to_string() });
            [if width.is_some() { short_path(key) } else { key.into() }, tasks.to_string()]
                .into_iter()
                .chain(counts)
                .chain([usage.cost.map_or("-".into(), |cost| cost.in_a_word())])
                .collect()
        };
        let print = |UsageReport { total, groups }| {
            let rows = groups.iter().map(|group| row(group.key.as_deref().unwrap_or("-"), &group.sum));
            app.console.styled(&table::render(
                &columns,
                rows.chain([row("total", &total)]).collect(),
                width.unwrap_or(usize::MAX),
            ))?;
            total
                .usage
                .cost
                .iter()
                .for_each(|cost| app.console.note(&format!("the cost is an estimate: {cost}")));
            Ok(Exit::Success)
        };
        app.show::<m::ReadUsage>(params, print).await
    }
}
