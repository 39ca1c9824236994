//! A whole from its start to its stored ending.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::mpsc::UnboundedReceiver;

use super::conductor::Conductor;
use super::parts::Unstarted;
use crate::api::{AskParams, Ending, Place, Reason, Status, TaskOptions, Work};
use crate::core::opinions::Reviewer;
use crate::engine::admission::request::Request;
use crate::engine::context::Context;
use crate::engine::runtime::wholes::DueWhole;

pub async fn carry_all_out(cx: Arc<Context>, mut due: UnboundedReceiver<DueWhole>) {
    let lifetime = &cx.around.lifetime;
    while let Some(Some(whole)) = lifetime.shutdown.run_until_cancelled(due.recv()).await {
        let work = Box::pin(carry_out(cx.clone(), whole));
        lifetime.workers.spawn(lifetime.shutdown.clone().run_until_cancelled_owned(work));
    }
}

async fn carry_out(cx: Arc<Context>, DueWhole { task, brief }: DueWhole) {
    let has_its_brief = brief.is_some();
    let Some(conductor) = Conductor::new(cx, task, brief.unwrap_or_default()) else { return };
    let unknown = |why: &str| (Status::Unknown, Some(Reason::new(Ending::NoEvidence).with("message", why)));
    let ending = if has_its_brief {
        let work = AssertUnwindSafe(conductor.work()).catch_unwind();
        tokio::select! {
            biased;
            never = conductor.watch_for_a_stop() => never,
            ending = work => ending.unwrap_or_else(|_| unknown("the bridge failed while running it; see its log")),
        }
    } else {
        unknown("its stored prompts are gone")
    };
    conductor.end(ending).await;
}

impl Conductor {
    async fn work(&self) -> (Status, Option<Reason>) {
        let is_a_plan = self.read(|record| record.plan().is_some());
        let (status, reason) = if is_a_plan { self.run_plan().await } else { self.run_attempts().await };
        let is_usable =
            status.is_success() || reason.as_ref().is_some_and(|it| it.kind == Ending::Incomplete);
        if self.brief.ask.work.options.review && is_usable {
            self.have_reviewed().await;
        }
        (status, reason)
    }

    /// Whatever becomes of the review, the whole ends as it would have without one.
    async fn have_reviewed(&self) {
        let Some(standing) = self.step().map(|step| self.cx.copies.checkouts.standing(&step)) else { return };
        let Some(files) = standing.end.filter(|_| standing.checkout.unapplied.files > 0) else { return };
        self.set_phase("reviewing".into());
        self.save().await;
        let Work { settings, options, .. } = self.brief.ask.work.clone();
        let TaskOptions { max_tokens, max_cost, archive, .. } = options;
        let options = TaskOptions { max_tokens, max_cost, archive, ..TaskOptions::default() };
        let ask = AskParams {
            work: Work { settings, options, ..Work::default() },
            place: Place { review_of: Some(self.id().into()), ..Place::default() },
            ..AskParams::default()
        };
        let reviewer = match self.run_part("review", Request::of(ask)).await {
            Ok(reviewer) => Reviewer::Task { id: reviewer.record.id, files },
            Err(Unstarted::Halted(why)) => Reviewer::Nobody(why),
            Err(Unstarted::Refused(error)) => Reviewer::Nobody(error.message),
        };
        self.change(|record, _| record.reviewer = Some(reviewer));
    }
}
