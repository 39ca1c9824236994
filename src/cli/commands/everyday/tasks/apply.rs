use std::path::Path;

use serde::Deserialize;

use crate::api::params::Warned;
use crate::cli::input::{self, STDIN};
use crate::cli::output::results::last_lines;
use crate::cli::prelude::*;
use crate::client::ClientError;

/// Merge isolated tasks' changes into your files, and check them together
#[derive(clap::Args)]
#[command(after_help = example("tasks apply 3f2a9c1d 77c0e5b2\n  dsh-rpc batch todo.jsonl --isolate | dsh-rpc tasks apply -"))]
pub struct Args {
    /// The tasks' ids, or their starts; `-` reads ids, or a batch's results, from stdin
    #[arg(required = true)]
    task_ids: Vec<String>,
    /// Say what each would do to your files as they are, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave out the files that match; repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Write conflict markers into text files, instead of refusing
    #[arg(long)]
    markers: bool,
    /// Insist on the check of the merged result, which --force, --dry-run or a closed DSH would skip
    #[arg(long)]
    check: bool,
    /// Check the merged result with this command, in place of the task's own
    #[arg(long, value_name = "COMMAND")]
    check_with: Option<String>,
    /// Do not run the check on the merged result
    #[arg(long, conflicts_with_all = ["check", "check_with"])]
    no_check: bool,
    /// Accept a check that fails only by tests that fail on your files too
    #[arg(long)]
    allow_old_failures: bool,
    /// Apply even if the check failed, on another branch, or while a job of the task's is running
    #[arg(long)]
    force: bool,
    /// Refuse unless the changes are still those that a diff gave this id
    #[arg(long, value_name = "ID")]
    snapshot: Option<String>,
}

/// A line that `batch` has printed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BatchResult {
    task_id: Option<String>,
    status: Option<Status>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let (mut ids, mut worst) = (Vec::new(), Exit::Success);
        for given in &self.task_ids {
            let lines = if given == STDIN { input::text(Path::new(STDIN)).await? } else { given.clone() };
            for (number, line) in
                lines.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty())
            {
                match id_in(line)? {
                    Some(id) => ids.push(app.task_id(id).await?),
                    None => {
                        app.console.warn(&format!(
                            "line {} is a task that did not complete, and is left out",
                            number + 1
                        ));
                        worst = Exit::Failure;
                    }
                }
            }
        }
        let is_alone = self.task_ids.len() == 1 && self.task_ids[0] != STDIN;
        let Self {
            dry_run,
            exclude,
            markers,
            check,
            check_with,
            no_check,
            allow_old_failures,
            force,
            snapshot,
            ..
        } = self;
        let wish = ApplyParams {
            exclude,
            snapshot,
            dry_run,
            markers,
            check,
            check_with,
            no_check,
            allow_old_failures,
            force,
            ..ApplyParams::default()
        };
        for group in ids.chunks(MOST_STEPS) {
            app.console.spin("merging, and checking the result");
            let reply = app
                .client
                .call::<m::ApplyTask>(&ApplyParams { task_ids: group.into(), ..wish.clone() })
                .await;
            app.console.stop_spinning();
            for item in reply?.into_items() {
                worst = worst.max(match item {
                    CheckoutItem::Done(done) => show_applied(app, *done, dry_run, is_alone)?,
                    CheckoutItem::Refused { task_id, error } => show_refusal(app, &task_id, error, is_alone)?,
                });
            }
        }
        Ok(worst)
    }
}

/// A line of `tasks list` starts with the id.
fn id_in(line: &str) -> Ran<Option<String>> {
    if !line.starts_with('{') {
        return Ok(line.split_whitespace().next().map(Into::into));
    }
    let BatchResult { task_id, status } = input::json("a line of stdin", line)?;
    Ok(task_id.filter(|_| status.is_some_and(|status| status.is_success())))
}

fn show_refusal(app: &App, task_id: &str, error: RpcError, is_alone: bool) -> Ran {
    let (console, id) = (&app.console, app.shown_id(task_id));
    let label = if is_alone { String::new() } else { format!("{id}: ") };
    if app.json && !is_alone {
        console.json_line(&serde_json::json!({"taskId": task_id, "error": error}))?;
    }
    let data = error.data.clone().unwrap_or_default();
    if let Some(output) = data.check.and_then(|check| check.output).filter(|output| !output.is_empty()) {
        console.note(&last_lines(&output));
    }
    console.warn(&match data.files.filter(|_| error.is(ErrorKind::CheckoutConflict)) {
        Some(files) => format!(
            "{label}nothing was applied, because your changes and the task's collide in {}\n  \
             have the agent resolve it: dsh-rpc tasks rebase {id}\n  or resolve it yourself:    dsh-rpc tasks apply {id} --markers",
            files.join(", ")
        ),
        None => label + &Failure::from(ClientError::Rpc(error)).1,
    });
    Ok(Exit::Failure)
}

fn show_applied(app: &App, reply: Warned<CheckoutResult>, is_a_dry_run: bool, is_alone: bool) -> Ran {
    let console = &app.console;
    console.pass_on(&reply.warnings);
    if app.json {
        return if is_alone { console.json(&reply) } else { console.json_line(&reply) };
    }
    let CheckoutResult { task_id, files, marked, joined, excluded, check, .. } = reply.result;
    let id = app.shown_id(&task_id);
    let label = if is_alone { String::new() } else { format!("{id}: ") };
    console.lines(files.iter())?;
    for (what, paths) in [("left out", excluded), ("kept both sides' added lines in", joined)] {
        if !paths.is_empty() {
            console.note(&format!("{label}{what}: {}", paths.join(", ")));
        }
    }
    if let Some(check) = check {
        let has_passed =
            matches!(check.verdict, Some(CheckVerdict::Passed | CheckVerdict::Flaky | CheckVerdict::NoWorse));
        console.note(&format!("{label}{}{check}", if has_passed { "on the merged result, " } else { "" }));
    }
    console.note(&match files.len() {
        0 => format!("{label}there was nothing new to apply"),
        count if is_a_dry_run => format!("{label}would apply the changes to {count} file(s); repeat this without --dry-run"),
        count => format!("{label}applied the changes to {count} file(s), uncommitted; to take them back: dsh-rpc tasks undo {id}"),
    });
    if !marked.is_empty() {
        console.note(&format!("{label}conflict markers to resolve: {}", marked.join(", ")));
    }
    Ok(Exit::Success)
}
