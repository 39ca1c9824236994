//! `dsh_ask`, for one task or for a list of them.

use std::collections::HashSet;

use futures_util::TryFutureExt;
use rmcp::model::CallToolResponse;
use serde_json::Value;

use super::allowance::Allowance;
use super::backend::{Context, Mcp};
use super::tools::{AskArgs, AttachmentArg};
use super::turn_view::Reading;
use super::watch::{Awaiting, MOST_TASKS, Watch};
use crate::api::dialects::Dialect;
use crate::api::methods as m;
use crate::api::params::{Author, Object, Shape, Warned, parse};
use crate::api::*;
use crate::clock::millis;

/// A task that is ready to be sent.
pub(super) struct Draft {
    /// With the directory that its client stands in.
    pub(super) mcp: Mcp,
    pub(super) params: AskParams,
    /// Says which directory was guessed.
    pub(super) warning: Option<String>,
}

impl Mcp {
    /// Starts each task detached, so that it outlives this call, however that ends.
    pub(super) async fn ask(&self, mut args: Object, context: &Context) -> RpcResult<CallToolResponse> {
        let steps = args.shift_remove("steps").filter(|steps| !steps.is_null());
        if let Some(tasks) = args.shift_remove("tasks").filter(|tasks| !tasks.is_null()) {
            if steps.is_some() {
                return Err(bad_params(
                    "`tasks` give a change each, and `steps` one together; pass only one of them",
                ));
            }
            return self.ask_several(with_defaults(tasks, &args)?, context).await;
        }
        let args = parse_ask(args, steps.is_some())?;
        let (allowance, waits, jobs) =
            (self.allowance(args.timeout_ms)?, args.wait != Some(false), args.jobs);
        let draft = self.draft(args, &allowance, context).await?;
        let Warned { result: started, warnings } = match steps {
            Some(steps) => draft.send_as_a_plan(steps, jobs).await?,
            None if jobs.is_some() => return Err(bad_params("`jobs` is for a plan's `steps`; leave it out")),
            None => draft.send().await?,
        };
        let watch = Watch::of(Awaiting::OwnTask, Vec::from_iter(started.task_id.clone()));
        let reading = Reading { warnings, is_just_started: !waits, ..Reading::default() };
        self.go_on(watch, vec![started], reading, waits.then_some(&allowance), context).await
    }

    async fn ask_several(&self, tasks: Vec<AskArgs>, context: &Context) -> RpcResult<CallToolResponse> {
        let (timeout_ms, wait) = tasks.first().map(|task| (task.timeout_ms, task.wait)).unwrap_or_default();
        let allowance = self.allowance(timeout_ms)?;
        let has_keys = tasks.iter().all(|task| task.idempotency_key.is_some());
        let mut drafts = Vec::new();
        // A client that cuts the call would never hear which tasks have started.
        let time_to_start = self.allowance(None)?;
        for (at, args) in tasks.into_iter().enumerate() {
            let mut draft =
                self.draft(args, &allowance, context).await.map_err(|error| refusal(at, error))?;
            // Several may be meant for one session.
            (draft.params.queue, draft.params.durable) = (true, true);
            drafts.push(draft);
        }
        let asks: Vec<_> = drafts.iter().map(|draft| draft.params.clone()).collect();
        let validate = |at: usize| drafts[at].mcp.call::<m::Validate>(asks[at].clone()).map_ok(drop);
        if let Some((at, error)) = refusals_among(&asks, validate).await.into_iter().next() {
            return Err(refusal(at, error));
        }
        let (mut started, mut warnings, mut is_whole) = (Vec::new(), Vec::new(), true);
        for (at, draft) in drafts.into_iter().enumerate() {
            if time_to_start.left().is_zero() && !started.is_empty() {
                is_whole = false;
                // An outer key is numbered by a task's place in the list, which a shorter list would change.
                let next = if has_keys {
                    "repeat the whole call, which starts only those"
                } else {
                    "ask again for those"
                };
                warnings.push(format!(
                    "this call ran out of time before tasks[{at}] and those after it, so {next}"
                ));
                break;
            }
            match draft.send().await {
                Ok(sent) => {
                    started.push(sent.result);
                    let new: Vec<_> = sent.warnings.into_iter().filter(|it| !warnings.contains(it)).collect();
                    warnings.extend(new);
                }
                Err(error) if started.is_empty() => return Err(error),
                // An error now would make the caller send the earlier ones again.
                Err(error) => {
                    is_whole = false;
                    warnings.push(format!("tasks[{at}] is not among these: {}", error.message));
                }
            }
        }
        let watch = Watch::of(Awaiting::OwnTasks, started.iter().flat_map(|it| it.task_id.clone()).collect());
        let waiting = Some(&allowance).filter(|_| is_whole && wait != Some(false));
        self.go_on(watch, started, Reading { warnings, ..Reading::default() }, waiting, context).await
    }

    async fn go_on(
        &self,
        watch: Watch,
        started: Vec<TurnResult>,
        mut reading: Reading,
        allowance: Option<&Allowance>,
        context: &Context,
    ) -> RpcResult<CallToolResponse> {
        if let Some(allowance) = allowance {
            if Self::can_be_woken(context) {
                return Ok(self.hand_out(&watch, &started, reading.warnings));
            }
            match self.attend(&watch, reading.clone(), allowance, context).await {
                Ok(response) => return Ok(response),
                // The tasks exist. An error here would make the caller send them again.
                Err(error) => reading.warnings.insert(0, format!("the wait was cut short: {error}")),
            }
        }
        Ok(self.view(&watch, &started, reading).await.into())
    }

    async fn draft(&self, args: AskArgs, allowance: &Allowance, context: &Context) -> RpcResult<Draft> {
        let has_a_place = args.session_id.is_some()
            || args.workspace_id.is_some()
            || args.from.is_some()
            || args.review_of.is_some()
            || args.cwd.as_ref().is_some_and(|cwd| std::path::Path::new(cwd).is_absolute());
        let mcp = if has_a_place && args.attachments.is_empty() {
            self.clone()
        } else {
            self.in_first_root(context).await
        };
        let warning = match &args.cwd {
            Some(cwd) => mcp.check_cwd(cwd).map(|()| None)?,
            None => mcp.warning_about_the_default().filter(|_| !has_a_place),
        };
        let attach = |(AttachmentArg::Path(path) | AttachmentArg::Named { path })| Attachment {
            path: mcp.full_path(&path),
        };
        let work = Work {
            text: args.prompt,
            title: args.title,
            mode: Mode::Queue,
            attachments: args.attachments.into_iter().map(attach).collect(),
            settings: Settings {
                model: args.model,
                reasoning_effort: args.reasoning_effort,
                permission_preset: args.permission,
            },
            options: args.options.0,
        };
        let location = Location {
            workspace_id: args.workspace_id,
            cwd: args.cwd.map(|cwd| mcp.full_path(&cwd)),
            agent_preset: args.agent_preset,
        };
        let AskArgs { from, review_of, session_id, project, isolate, .. } = args;
        let params = AskParams {
            work,
            place: Place { from, review_of, session_id, project, isolate, location },
            idempotency_key: args.idempotency_key,
            queue: args.queue,
            durable: args.wait == Some(false),
            wait: Some(false),
            // Making a session is not cut short by a wish to wait only a second for the answer.
            patience: WaitOptions {
                timeout_ms: Some(millis(allowance.total).max(30_000) as f64),
                return_on_pending: false,
            },
        };
        Ok(Draft { mcp, params, warning })
    }
}

impl Draft {
    async fn send(self) -> RpcResult<Warned<TurnResult>> {
        let mut sent = self.mcp.call_with_warnings::<m::Ask>(self.params).await?;
        sent.warnings.extend(self.warning);
        Ok(sent)
    }
}

/// A plan and a review need no prompt of their own.
fn parse_ask(mut args: Object, is_a_plan: bool) -> RpcResult<AskArgs> {
    const NONE: &str = "-";
    let is_given =
        |name: &str| args.get(name).and_then(Value::as_str).is_some_and(|text| !text.trim().is_empty());
    let goes_without = !is_given("prompt") && (is_a_plan || is_given("review_of"));
    if goes_without {
        args.insert("prompt".into(), NONE.into());
    }
    let args: AskArgs = parse(args)?;
    Ok(if goes_without { AskArgs { prompt: String::new(), ..args } } else { args })
}

fn with_defaults(tasks: Value, defaults: &Object) -> RpcResult<Vec<AskArgs>> {
    let Value::Array(tasks) = tasks else { return Err(bad_params("`tasks` is a list of objects")) };
    if tasks.len() > MOST_TASKS {
        return Err(bad_params(format!("`tasks` takes at most {MOST_TASKS}; start them in groups")));
    }
    let (shape, mut prompt_is_used) = (Shape::of::<AskArgs>(), false);
    let is_given =
        |value: &Value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty());
    let mut complete = |at: usize, task: Value| -> RpcResult<AskArgs> {
        let Value::Object(mut own) = task else {
            return Err(bad_params("it is not an object with a `prompt`"));
        };
        shape.adapt(&mut own, Author::Model)?;
        own.retain(|name, value| is_given(value) && name != "wait" && name != "timeout_ms");
        if own.contains_key("tasks") || own.contains_key("steps") {
            return Err(bad_params("`tasks` cannot be nested"));
        }
        prompt_is_used |= !own.contains_key("prompt");
        let mut args = defaults.clone();
        // One key for all would make each a repeat of the first.
        if let Some(Value::String(key)) = args.get_mut("idempotency_key").filter(|key| is_given(key)) {
            key.push_str(&format!(":{at}"));
        }
        args.extend(own);
        parse_ask(args, false)
    };
    let numbered = tasks.into_iter().enumerate();
    let tasks = numbered.map(|(at, task)| complete(at, task).map_err(|error| refusal(at, error)));
    let tasks = tasks.collect::<RpcResult<Vec<_>>>()?;
    let sessions = tasks
        .iter()
        .filter(|task| task.isolate)
        .filter_map(|task| task.session_id.as_ref().or(task.project.as_ref()));
    if has_a_repeat(tasks.iter().filter_map(|task| task.idempotency_key.as_ref())) {
        return Err(bad_params(
            "nothing was started, because two tasks have one `idempotency_key`; give each its own",
        ));
    }
    if has_a_repeat(sessions) {
        return Err(bad_params(
            "nothing was started, because isolated tasks with one `project` or `session_id` would share one copy; leave that out",
        ));
    }
    if defaults.get("prompt").is_some_and(is_given) && !prompt_is_used {
        return Err(bad_params(
            "nothing was started, because no task would see the outer `prompt`; put what they share in each one's own",
        ));
    }
    Ok(tasks)
}

fn has_a_repeat<'a>(mut names: impl Iterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    !names.all(|name| seen.insert(name))
}

fn refusal(at: usize, error: RpcError) -> RpcError {
    let cause = Dialect::Mcp.translate(&error.message);
    RpcError { message: format!("nothing was started, because of tasks[{at}]: {cause}"), ..error }
}
