//! `dsh_wait`, and the waiting that `dsh_ask` does, for a client that keeps its call open.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::model::{CallToolResponse, InputRequiredResult, InputResponses, ProgressNotificationParam};

use super::allowance::{Allowance, LOOK_EVERY};
use super::backend::{Context, Mcp};
use super::eliciting::{Channel, pending};
use super::tools::WaitArgs;
use super::turn_view::Reading;
use super::watch::{Awaiting, Watch};
use crate::api::methods as m;
use crate::api::*;
use crate::clock::millis;

/// How often a client that asked for progress gets some.
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

impl Mcp {
    pub(super) async fn wait(&self, args: WaitArgs, context: &Context) -> RpcResult<CallToolResponse> {
        let mut watch = Watch::named(args.task_id, args.task_ids, args.session_id)?;
        if args.any && watch.is_a_list() {
            watch.awaiting = Awaiting::Any;
        }
        let allowance = self.allowance(args.timeout_ms)?;
        let is_open_ended =
            args.timeout_ms.is_none() && args.offset == 0 && watch.awaiting != Awaiting::Session;
        if is_open_ended && Self::can_be_woken(context) {
            let turns = self.standing(&watch).await?;
            if !watch.is_over(&turns) {
                return Ok(self.hand_out(&watch, &turns, Vec::new()));
            }
        }
        self.attend(&watch, Reading { offset: args.offset, ..Reading::default() }, &allowance, context).await
    }

    /// The client repeats a call that asked for the person's input. It must not start anything again.
    pub(super) async fn resume(
        &self,
        name: &str,
        responses: InputResponses,
        context: &Context,
    ) -> RpcResult<CallToolResponse> {
        let watch = Watch::from_name(name);
        self.take_responses(&self.standing(&watch).await?, responses).await;
        let reading =
            Reading { warnings: self.memory.warnings(name), follows_a_form: true, ..Reading::default() };
        self.attend(&watch, reading, &self.allowance(None)?, context).await
    }

    /// Waits until there is something for the model. What only needs the person goes to them meanwhile.
    pub(super) async fn attend(
        &self,
        watch: &Watch,
        reading: Reading,
        allowance: &Allowance,
        context: &Context,
    ) -> RpcResult<CallToolResponse> {
        let mut has_asked = reading.follows_a_form;
        loop {
            // The bridge ends a wait only once for each pending item, so one that an earlier wait left open is looked for here.
            let may_have_forms = watch.awaiting != Awaiting::Session
                && Self::shows_forms(context)
                && Channel::of(context).is_some();
            let mut turns = if may_have_forms { self.standing(watch).await? } else { Vec::new() };
            let is_left_open =
                has_asked && pending(&turns).next().is_some() && !self.is_with_the_person(&turns);
            if !is_left_open && self.forms(&turns, context).await.is_empty() {
                turns = tokio::select! {
                    turns = self.wait_for_news(watch, allowance) => turns?,
                    never = self.report_progress(watch, allowance, context) => never,
                };
            }
            if !watch.is_over(&turns) && allowance.left() > LOOK_EVERY {
                let forms = self.forms(&turns, context).await;
                match Channel::of(context).filter(|_| !forms.is_empty()) {
                    Some(Channel::Result) => {
                        let name = watch.name();
                        self.memory.keep_warnings(&name, reading.warnings);
                        return Ok(CallToolResponse::InputRequired(InputRequiredResult::new(
                            Some(forms),
                            Some(name),
                        )));
                    }
                    Some(Channel::Request) => {
                        let responses = self.ask_the_person(watch, forms, allowance, context).await;
                        self.take_responses(&turns, responses).await;
                        has_asked = true;
                        continue;
                    }
                    None if self.is_with_the_person(&turns) => continue,
                    None => {}
                }
            }
            turns.iter_mut().for_each(|turn| turn.duration_ms = millis(allowance.started.elapsed()));
            return Ok(self.view(watch, &turns, reading).await.into());
        }
    }

    pub(super) async fn standing(&self, watch: &Watch) -> RpcResult<Vec<TurnResult>> {
        let mut turns = Vec::new();
        for task_id in &watch.ids {
            turns.push(self.call::<m::GetTask>(TaskRef::id(task_id)).await?);
        }
        Ok(turns)
    }

    async fn wait_for_news(&self, watch: &Watch, allowance: &Allowance) -> RpcResult<Vec<TurnResult>> {
        let patience =
            WaitOptions { timeout_ms: Some(millis(allowance.left()) as f64), return_on_pending: true };
        let wait = async |id: &String| match watch.awaiting {
            Awaiting::Session => {
                self.call::<m::WaitSession>(SessionWaitParams { session_id: id.clone(), patience }).await
            }
            _ => self.call::<m::WaitTask>(TaskWaitParams { task: TaskRef::id(id), patience }).await,
        };
        let mut waits = FuturesUnordered::new();
        for id in &watch.ids {
            waits.push(wait(id));
        }
        while let Some(turn) = waits.next().await.transpose()? {
            if !watch.is_a_list() {
                return Ok(vec![turn]);
            }
            // One that comes back unfinished has run out of time, or needs a decision.
            if turn.outcome.status.is_open() || watch.awaiting == Awaiting::Any {
                break;
            }
        }
        drop(waits);
        self.standing(watch).await
    }

    async fn report_progress(&self, watch: &Watch, allowance: &Allowance, context: &Context) -> ! {
        loop {
            let Some(token) = context.meta.get_progress_token() else { std::future::pending().await };
            tokio::time::sleep(PROGRESS_EVERY).await;
            let doing = match watch.awaiting {
                Awaiting::Session => None,
                _ => self.standing(watch).await.ok().map(|turns| super::list_view::doing(&turns)),
            };
            let progress = ProgressNotificationParam::new(token, allowance.started.elapsed().as_secs_f64());
            // A client that has gone is noticed through the request's cancellation.
            let _ =
                context.peer.notify_progress(progress.with_message(doing.unwrap_or("working".into()))).await;
        }
    }
}
