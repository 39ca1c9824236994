//! Turns the machine's effects into calls, and their results into its replies.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::fetching;
use crate::api::{Applied, PendingKind};
use crate::checkouts::Copies;
use crate::config::Config;
use crate::core::policy::presets;
use crate::core::turns::{STOP_REASON, Stopper, Waiting};
use crate::core::{Answer, CallFailure, Effect, Prompt, Reply, TaskId};
use crate::engine::checks::commands::Commands;
use crate::engine::models;
use crate::engine::output_schema;
use crate::host::calls::{self, Guard, Handover, Response};
use crate::host::{Host, HostError};
use crate::ledger::{Durability, Ledger};

#[derive(Clone)]
pub struct EffectRunner {
    pub config: Arc<Config>,
    pub host: Host,
    pub ledger: Ledger,
    pub copies: Arc<Copies>,
    pub commands: Arc<Commands>,
    pub time_zone: Option<String>,
}

impl EffectRunner {
    /// Calls and writes are on their way when this returns, and so keep the order of their effects.
    pub fn begin(&self, effect: Effect) -> Option<BoxFuture<'static, Reply>> {
        let host = &self.host;
        let (task_id, answer) = match effect {
            Effect::Save { entry, binding, sync } => {
                let (task_id, durability) =
                    (entry.record.id.clone(), if sync { Durability::Synced } else { Durability::Relaxed });
                let saved = self.ledger.update(entry, binding, durability);
                (task_id, saved.map(|saved| Answer::Saved(saved.map_err(Into::into))).boxed())
            }
            Effect::PrepareCopy { step, joins, protect } => {
                let (copies, commands, task_id) =
                    (self.copies.clone(), self.commands.clone(), step.task.to_string());
                let prepared = async move {
                    commands.grant_while_empty(&copies.checkouts.path_of(&step.copy)).await;
                    copies.run_slow(move |checkouts| checkouts.begin(&step, joins, protect)).await
                };
                (task_id, prepared.map(Answer::CopyPrepared).boxed())
            }
            Effect::SealCopy(step) => {
                let (copies, task_id) = (self.copies.clone(), step.task.to_string());
                let sealed = async move { copies.run(move |checkouts| checkouts.seal(&step)).await };
                (task_id, sealed.map(Answer::CopySealed).boxed())
            }
            Effect::RunCommand(order) => (
                order.task_id.to_string(),
                self.commands.clone().begin(order).map(|run| Answer::CommandRan(run.into())).boxed(),
            ),
            Effect::AwaitFirstRun(task) => {
                let (commands, task_id) = (self.commands.clone(), task.to_string());
                let ended =
                    async move { Answer::FirstRunEnded(commands.end_of_first_run(&task).await.into()) };
                (task_id, ended.boxed())
            }
            Effect::StopCommand { task_id } => {
                self.commands.stop(&TaskId::new(task_id));
                return None;
            }
            Effect::CreateSession { task_id, call } => (
                task_id,
                host.call(&call).map(|made| Answer::SessionCreated(made.map_err(Into::into))).boxed(),
            ),
            Effect::Prompt(prompt) => (prompt.task_id.clone(), self.clone().prompt(prompt).boxed()),
            Effect::Withdraw { task_id, request_id } => {
                let withdrawn = host.call(&calls::Withdraw(&request_id));
                (task_id, withdrawn.map(|reply| Answer::Withdrawn { succeeded: reply.is_ok() }).boxed())
            }
            Effect::Stop { task_id, session_id, stopper } => (
                task_id,
                self.stop(&session_id, &stopper)
                    .map(|result| Answer::Stopped { stopper, result: result.map_err(Into::into) })
                    .boxed(),
            ),
            Effect::Decline { task_id, item: Waiting { pending, call_id, session_id, seen, .. } } => {
                let response = &match pending.kind {
                    PendingKind::Approval => Response::Approval { call_id, allow: false },
                    PendingKind::Question => Response::Question { answers: None },
                };
                let declined =
                    host.call(&calls::Respond { guard: Guard { session_id: &session_id, seen }, response });
                (
                    task_id,
                    declined.map(|reply| Answer::Declined { id: pending.id, reply: reply.ok() }).boxed(),
                )
            }
            Effect::CheckOutput { task_id, schema, message, reviewed } => {
                let checked = output_schema::check_answer(self.copies.clone(), schema, message, reviewed);
                (task_id, checked.map(Answer::OutputChecked).boxed())
            }
            Effect::Fetch { session_id, watch, fetch } => {
                return Some(
                    fetching::begin(host, fetch)
                        .map(move |fetched| Reply::Fetched { session_id, watch, fetched })
                        .boxed(),
                );
            }
            Effect::Flush { session_id } => {
                let flushed = host.call(&calls::Flush(&session_id));
                return Some(
                    flushed.map(|reply| Reply::Flushed { session_id, succeeded: reply.is_ok() }).boxed(),
                );
            }
            Effect::RestartQueue { session_id, message_id } => {
                host.tell(&calls::RestartQueue { session_id: &session_id, message_id: &message_id });
                return None;
            }
            Effect::RemoveQueued { session_id, message_ids } => {
                host.tell(&calls::RemoveQueued { session_id: &session_id, message_ids: &message_ids });
                return None;
            }
            Effect::GuardReminder { session_id, id } => {
                host.tell(&calls::GuardReminder { session_id: &session_id, id: &id });
                return None;
            }
            Effect::Watch(_) | Effect::Unwatch(_) | Effect::Relay(_) | Effect::Report { .. } => return None,
        };
        Some(answer.map(|answer| Reply::ToTask(task_id, answer)).boxed())
    }

    async fn prompt(self, prompt: Box<Prompt>) -> Answer {
        let refused = |error| Answer::Prompted(Err(CallFailure::Thrown(error)), None);
        let applied = match &prompt.settings {
            // The session's model may have changed while the task was held.
            Some((given, applied)) if given.model.is_none() && given.reasoning_effort.is_some() => {
                match models::select_model(&self.host, given, Some(&prompt.session_id)).await {
                    Ok(selected) => Some(Applied { selected, ..applied.clone() }),
                    Err(error) => return refused(error),
                }
            }
            settings => settings.as_ref().map(|(_, applied)| applied.clone()),
        };
        let allowed_presets = prompt.presets.as_deref();
        let handover = self.host.call(&calls::Prompt {
            session_id: &prompt.session_id,
            request_id: &prompt.request_id,
            mode: prompt.mode,
            content: &prompt.content,
            patience_ms: self.config.host_timeout_ms / 2,
            seen: prompt.seen,
            settings: applied.as_ref(),
            allowed_presets,
            needs: &prompt.needs,
            client_time_zone: self.time_zone.as_deref().filter(|_| prompt.sends_time_zone),
        });
        match handover.await {
            Ok(Handover::Forbidden(preset)) => {
                refused(presets::forbidden(allowed_presets.unwrap_or_default(), preset.as_deref()))
            }
            handover => Answer::Prompted(handover.map_err(Into::into), applied),
        }
    }

    fn stop(&self, session_id: &str, stopper: &Stopper) -> BoxFuture<'static, Result<(), HostError>> {
        let host = &self.host;
        match stopper {
            Stopper::CancelTurn { seen } => host.run(&Guard { session_id, seen: *seen }),
            Stopper::StopSubagents { parent, subagent_ids } => {
                host.run(&calls::StopSubagents { session_id: parent, subagent_ids })
            }
            Stopper::StopJob(id) => host.run(&calls::StopJob { session_id, id, reason: STOP_REASON }),
            Stopper::StopGoal(id) => host.run(&calls::StopGoal { session_id, id }),
            Stopper::DeleteReminder(id) => host.run(&calls::DeleteReminder { session_id, id }),
            Stopper::Elsewhere { session_id, stopper } => self.stop(session_id, stopper),
        }
    }
}
