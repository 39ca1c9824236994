//! `dsh_diff` and `dsh_apply`, for one task or several.

use futures_util::FutureExt;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use super::advice::{about_files, in_words};
use super::backend::Mcp;
use super::tools::{ApplyArgs, DiffArgs};
use super::turn_view::{NextCall, PAGE_BYTES, wait_call};
use super::watch::Watch;
use crate::api::dialects::Dialect;
use crate::api::methods as m;
use crate::api::params::Warned;
use crate::api::*;
use crate::core::gates::output::within;
use crate::core::review::advice::advise;
use crate::text::first_chars;

const MOST_NAMES: usize = 20;
const OUTPUT_BYTES: usize = 700;
const LONGEST_REBASE_MS: f64 = 3_600_000.0;
const ON_CONFLICT: &str = "To have DSH resolve a collision, call dsh_apply for that task with rebase: true.";

/// What happened to a task, and any advice, which other tasks may share.
type Told = (String, Option<String>);

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Apply,
    Discard,
    Undo,
    Rebase,
    Recheck,
}

fn tasks_in(task_id: Option<String>, task_ids: Vec<String>) -> RpcResult<Watch> {
    if task_id.is_none() && task_ids.is_empty() {
        return Err(bad_params("`task_id` is required"));
    }
    Watch::named(task_id, task_ids, None)
}

impl Mcp {
    pub(super) async fn diff(&self, args: DiffArgs) -> RpcResult<String> {
        let DiffArgs { task_id, task_ids, paths, stat, only, offset } = args;
        let tasks = tasks_in(task_id, task_ids)?;
        let (mut patches, mut warnings, mut files) = (String::new(), String::new(), 0);
        let mut unread = 0;
        for task_id in &tasks.ids {
            if tasks.is_a_list() {
                patches += &format!("— {}\n", self.label(task_id).await);
            }
            let params = DiffParams {
                task_id: task_id.clone(),
                paths: paths.clone(),
                stat,
                only,
                fold: true,
                applied: false,
            };
            match self.call_with_warnings::<m::DiffTask>(params).await {
                Ok(diff) => {
                    patches += &diff.result.patch;
                    patches.extend(diff.result.files.iter().filter(|_| stat).map(|file| format!("{file}\n")));
                    files += diff.result.files.len();
                    warnings += &lines_of(&diff.warnings);
                }
                Err(error) if tasks.is_a_list() => {
                    (patches, unread) = (patches + &lines_of(&[error.message]), unread + 1)
                }
                Err(error) => return Err(error),
            }
        }
        if unread == tasks.ids.len() {
            return Err(bad_params(format!("no diff could be read.\n{patches}")));
        }
        if files == 0 {
            let nothing =
                if unread == 0 { "Nothing has changed" } else { "In the others, nothing has changed" };
            return Ok(format!("{patches}{warnings}{nothing} since the copy was made or last applied."));
        }
        let mut arguments = match tasks.is_a_list() {
            true => json!({"task_ids": tasks.ids}),
            false => json!({"task_id": tasks.ids.concat()}),
        };
        let rest = &patches[first_chars(&patches, offset).len()..];
        // Room is left for the last line.
        let room = PAGE_BYTES.saturating_sub(250 + warnings.len() + arguments.to_string().len());
        let page = &rest[..rest.floor_char_boundary(room.max(1000))];
        let next = if page.len() < rest.len() {
            for (name, value) in [("paths", json!(paths)), ("stat", stat.into()), ("only", only.into())] {
                if value != json!([]) && value != false {
                    arguments[name] = value;
                }
            }
            arguments["offset"] = (offset + page.chars().count()).into();
            format!("The diff is cut here. Next, call dsh_diff with {arguments}")
        } else if tasks.is_a_list() {
            "Call dsh_apply with the task_ids that you want".into()
        } else {
            format!(
                "To take these changes, call dsh_apply with {arguments}; to drop them, add \"discard\":true"
            )
        };
        Ok(format!("{page}\n{warnings}[{files} file(s) changed. {next}]"))
    }

    /// A check can take longer than a client waits. The work then goes on, and the same call fetches its result.
    pub(super) async fn apply(&self, args: ApplyArgs) -> RpcResult<CallToolResult> {
        let allowance = self.allowance(None)?;
        let arguments = json!(args);
        let name = format!("{:?} {arguments}", self.caller.scope());
        let work = match self.memory.applies.take(&name) {
            Some(under_way) => under_way,
            None => {
                let (action, tasks) = args.action_and_tasks()?;
                let mcp = self.clone();
                let running = tokio::spawn(async move { mcp.act_on_each(action, tasks, args).await });
                let cut = |_| {
                    CallToolResult::error(vec![ContentBlock::text("The call was cut short; see dsh_tasks.")])
                };
                running.map(move |result| result.unwrap_or_else(cut)).boxed().shared()
            }
        };
        if let Ok(result) = tokio::time::timeout(allowance.left(), work.clone()).await {
            return Ok(result);
        }
        self.memory.applies.set(&name, work);
        let next_call = NextCall { tool: "dsh_apply", arguments };
        let text = format!("It is still at work, and goes on by itself. For its result, {next_call}");
        let mut result = CallToolResult::success(vec![ContentBlock::text(&text)]);
        result.structured_content = Some(json!({"finished": false, "advice": text, "next_call": next_call}));
        Ok(result)
    }
}

impl ApplyArgs {
    fn action_and_tasks(&self) -> RpcResult<(Action, Watch)> {
        let Self { discard, undo, rebase, recheck, check, .. } = *self;
        let asked = [
            (discard, Action::Discard),
            (undo, Action::Undo),
            (rebase, Action::Rebase),
            (recheck, Action::Recheck),
        ];
        let action = match asked.iter().filter(|(is_asked, _)| *is_asked).collect::<Vec<_>>()[..] {
            [] => Action::Apply,
            [(_, action)] if !check || *action == Action::Recheck => *action,
            _ => {
                return Err(bad_params(
                    "pass only one of `discard`, `undo`, `rebase`, `recheck` and `check`",
                ));
            }
        };
        let mut tasks = tasks_in(self.task_id.clone(), self.task_ids.clone())?;
        if action == Action::Undo {
            // A later apply may rest on an earlier one.
            tasks.ids.reverse();
        }
        Ok((action, tasks))
    }
}

impl Mcp {
    /// A refusal is one task's alone, so the others go on.
    async fn act_on_each(&self, action: Action, tasks: Watch, args: ApplyArgs) -> CallToolResult {
        let outcomes = match action {
            Action::Apply => self.apply_together(&tasks, args).await,
            _ => {
                let mut outcomes = Vec::new();
                for task_id in &tasks.ids {
                    outcomes.push(self.act(action, task_id.clone(), &args).await);
                }
                outcomes
            }
        };
        let (mut lines, mut advice, mut done) = (Vec::new(), Vec::new(), 0);
        for (task_id, outcome) in tasks.ids.iter().zip(outcomes) {
            done += usize::from(outcome.is_ok());
            let (line, next) = outcome.unwrap_or_else(|error| refusal(&error));
            lines.push(if tasks.is_a_list() {
                format!("{}: {line}", self.label(task_id).await)
            } else {
                line
            });
            advice.extend(next.filter(|next| !advice.contains(next)));
        }
        let count = tasks.is_a_list().then(|| format!("Done for {done} of {} tasks.", tasks.ids.len()));
        let text = count.into_iter().chain(lines).chain(advice).collect::<Vec<_>>().join("\n");
        let blocks = vec![ContentBlock::text(text)];
        if done == 0 { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) }
    }

    async fn apply_together(&self, tasks: &Watch, args: ApplyArgs) -> Vec<RpcResult<Told>> {
        let ApplyArgs { exclude, check, check_with, no_check, force, allow_old_failures, .. } = args;
        let params = ApplyParams {
            task_ids: tasks.ids.clone(),
            exclude,
            check,
            check_with,
            no_check,
            force,
            allow_old_failures,
            ..ApplyParams::default()
        };
        let tell = |item| match item {
            CheckoutItem::Done(done) => Ok((applied(*done), None)),
            CheckoutItem::Refused { error, .. } => Err(error),
        };
        match self.call_with_warnings::<m::ApplyTask>(params).await {
            Ok(results) => results.into_items().into_iter().map(tell).collect(),
            Err(error) => vec![Err(error); tasks.ids.len()],
        }
    }

    async fn act(&self, action: Action, task_id: String, args: &ApplyArgs) -> RpcResult<Told> {
        Ok(match action {
            Action::Apply => return Err(Code::INTERNAL.error("tasks are applied together")),
            Action::Discard => {
                self.call::<m::DiscardTask>(DiscardParams { task_id, ..DiscardParams::default() }).await?;
                ("The copy and its unapplied changes are discarded.".into(), None)
            }
            Action::Undo => {
                let undone = self.call::<m::UndoTask>(UndoParams { task_id, force: args.force }).await?;
                (format!("Taken back out of the user's files: {}", names(&undone.files)), None)
            }
            Action::Rebase => self.rebase(task_id).await?,
            Action::Recheck => {
                let turn = self
                    .call::<m::CheckTask>(CheckParams { task_id, command: args.check_with.clone() })
                    .await?;
                let verdict = turn.verdict_line().unwrap_or_default();
                let output = turn.failed_output().map(|output| format!("\n{}", within(output, OUTPUT_BYTES)));
                (
                    verdict + &output.unwrap_or_default(),
                    advise(&turn).map(|standing| in_words(standing, false)),
                )
            }
        })
    }

    /// It waits for the agent that resolves a collision, and shows only the files that collided.
    async fn rebase(&self, task_id: String) -> RpcResult<Told> {
        let rehearsal =
            ApplyParams { task_id: task_id.clone(), dry_run: true, force: true, ..ApplyParams::default() };
        let collided = self.call::<m::ApplyTask>(rehearsal).await.err().and_then(|error| error.data?.files);
        let patience = WaitOptions { timeout_ms: Some(LONGEST_REBASE_MS), return_on_pending: true };
        let turn = self
            .call::<m::RebaseTask>(RebaseParams { task_id: task_id.clone(), wait: None, patience })
            .await?;
        let Some(new) = turn.task_id.clone().filter(|id| *id != task_id) else {
            let how = match turn.check.map(|check| check.is_accepted()) {
                None | Some(true) => "",
                Some(false) => " with recheck: true, since the check has yet to pass",
            };
            return Ok((
                "The copy now rests on the user's present files.".into(),
                Some(format!("Next, call dsh_apply{how}.")),
            ));
        };
        let Some(standing) = advise(&turn).filter(|standing| standing.trust.may_be_applied()) else {
            let what = if turn.outcome.status.is_open() { "is resolving" } else { "has tried to resolve" };
            return Ok((
                format!(
                    "A new task {what} the collision, and takes this one's place. Next, {}",
                    wait_call(&new)
                ),
                None,
            ));
        };
        let params = DiffParams {
            task_id: new.clone(),
            paths: collided.unwrap_or_default(),
            fold: true,
            ..DiffParams::default()
        };
        let diff =
            self.call::<m::DiffTask>(params).await.ok().filter(|diff| diff.patch.len() <= PAGE_BYTES / 4);
        let mut sentences = vec![format!(
            "DSH has resolved the collision, and {} takes this task's place.",
            json!({"task_id": new})
        )];
        sentences.extend(turn.verdict_line().map(|line| format!("Its {line}.")));
        sentences.push(in_words(standing, diff.is_some()));
        sentences.extend(diff.iter().flat_map(|diff| about_files(&turn, standing.trust, &diff.files)));
        let patch =
            diff.map(|diff| format!("\n\nThe files that collided:\n{}", diff.patch)).unwrap_or_default();
        Ok((sentences.join(" ") + &patch, None))
    }

    async fn label(&self, task_id: &str) -> String {
        let title =
            self.call::<m::GetTask>(TaskRef::id(task_id)).await.ok().and_then(|turn| turn.labels.title);
        title.map_or_else(|| task_id.into(), |title| format!("{task_id} ({title})"))
    }
}

fn applied(Warned { result, warnings }: Warned<CheckoutResult>) -> String {
    let mut line = lines_of(&warnings);
    line += &match result.files.len() {
        0 => "There was nothing new to apply.".into(),
        count => {
            format!("Applied to {count} of the user's files, and not committed: {}", names(&result.files))
        }
    };
    line.extend(result.check.map(|check| match check.verdict {
        Some(CheckVerdict::Passed | CheckVerdict::Flaky | CheckVerdict::NoWorse) => {
            format!(" (on the merged result, {check})")
        }
        _ => format!(" ({check})"),
    }));
    for (what, paths) in [("Left out", result.excluded), ("Kept both sides' added lines in", result.joined)] {
        if !paths.is_empty() {
            line += &format!(" {what}: {}.", paths[..paths.len().min(MOST_NAMES)].join(", "));
        }
    }
    line
}

fn refusal(error: &RpcError) -> Told {
    let data = error.data.clone().unwrap_or_default();
    if let (Some(files), Some(NextStep::Rebase)) = (&data.files, data.next) {
        let files = files[..files.len().min(MOST_NAMES)].join(", ");
        let why = match error.kind() {
            Some(ErrorKind::CheckoutUnresolved) => "its changes have conflict markers",
            _ => "it collides with the user's files",
        };
        return (format!("Nothing was applied, because {why} in {files}."), Some(ON_CONFLICT.into()));
    }
    // The caller has seen a failure of the task's own, but not one of the merged result.
    let run = data.check.and_then(|check| check.output).filter(|_| data.next != Some(NextStep::FollowUp));
    let output = run.map(|output| format!("\n{}", within(&output, OUTPUT_BYTES))).unwrap_or_default();
    (Dialect::Mcp.translate(&error.message) + &output, None)
}

fn names(files: &[FileChange]) -> String {
    let more = (files.len() > MOST_NAMES).then_some("…");
    files.iter().take(MOST_NAMES).map(|file| file.path.as_str()).chain(more).collect::<Vec<_>>().join(", ")
}

fn lines_of(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("[{}]\n", Dialect::Mcp.translate(warning))).collect()
}
