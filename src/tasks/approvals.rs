//! Approvals and questions: what is pending, and who may respond.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::task::Task;
use crate::api::{
    AnswerParams, ApprovalParams, Code, Decision, PendingKind, PendingList, PendingParams, Responded,
    RpcResult, TaskPending, TaskRef, bad_params,
};
use crate::config::ApprovalMode;
use crate::host::HostError;
use crate::host::calls::{Guard, Guarded, Respond, Response};
use crate::ledger::Record;
use crate::turns::Waiting;

impl Engine {
    pub(super) fn approval_mode(&self, record: &Record) -> ApprovalMode {
        match record {
            Record { desktop: Some(_), .. } => ApprovalMode::Off,
            _ if record.policy.deny_approvals => ApprovalMode::Deny,
            _ => self.config.approvals.mode,
        }
    }

    pub async fn list_pending(self: &Arc<Self>, params: PendingParams) -> RpcResult<PendingList> {
        self.recovered.cancelled().await;
        let tasks = match params.task_id {
            Some(id) => self.ours(&self.locate(&TaskRef::id(&id)).await?)?.into_iter().collect(),
            None => self.live_tasks(),
        };
        let of_task = |task: Arc<Task>| {
            let frame = task.state.borrow().frame();
            let (task_id, session_id) = (frame.task_id, frame.session_id.unwrap_or_default());
            let label = move |pending| TaskPending {
                pending,
                task_id: task_id.clone(),
                session_id: session_id.clone(),
            };
            frame.pending.into_iter().map(label)
        };
        Ok(PendingList { pending: tasks.into_iter().flat_map(of_task).collect() })
    }

    pub fn tasks_waiting_for_a_person(&self) -> usize {
        self.live_tasks().iter().filter(|task| !task.state.borrow().pending().is_empty()).count()
    }

    pub async fn resolve_approval(&self, params: ApprovalParams) -> RpcResult<Responded> {
        let allow = params.decision == Decision::AllowOnce;
        let response = |item: &Waiting| Ok(Response::Approval { call_id: item.call_id.clone(), allow });
        self.respond(&params.approval_id, PendingKind::Approval, response).await
    }

    pub async fn answer_question(&self, params: AnswerParams) -> RpcResult<Responded> {
        let response = |item: &Waiting| {
            let questions = item.pending.questions.iter().flatten();
            let asked: Vec<_> = questions.filter_map(|question| question["id"].as_str()).collect();
            if params.answers.is_empty()
                || params.answers.iter().any(|answer| !asked.contains(&answer.id.as_str()))
            {
                return Err(bad_params(format!(
                    "`answers` must answer these question ids: {}",
                    asked.join(", ")
                )));
            }
            Ok(Response::Question { answers: Some(params.answers.clone()) })
        };
        self.respond(&params.question_id, PendingKind::Question, response).await
    }

    async fn respond(
        &self,
        id: &str,
        kind: PendingKind,
        response: impl Fn(&Waiting) -> RpcResult<Response>,
    ) -> RpcResult<Responded> {
        if self.config.approvals.mode != ApprovalMode::Delegate {
            return Err(
                Code::FORBIDDEN.error("respond in DSH's own window, or set `approvals.mode` to `delegate`")
            );
        }
        self.recovered.cancelled().await;
        let gone = || {
            Code::NOT_FOUND.error(format!("nothing is waiting under the id {id}; it may have been decided"))
        };
        loop {
            let (task, item) = self.find_waiting(id, kind).ok_or_else(gone)?;
            let refuse =
                |why: &str| Code::FORBIDDEN.error(why).about_task(&task.id, task.session_id().as_deref());
            if item.shared || task.record(|record| self.approval_mode(record)) != ApprovalMode::Delegate {
                return Err(refuse(
                    "this turn is not the caller's alone to decide; respond in DSH's own window",
                ));
            }
            let mut changes = task.state.subscribe();
            match self.send_response(&item, &response(&item)?).await? {
                Guarded::Done => {
                    // So that the caller's next call does not find it pending still.
                    task.until(|state| state.pending().iter().all(|pending| pending.id != id)).await;
                    return Ok(Responded { accepted: true, task_id: task.id.clone() });
                }
                Guarded::Gone => {
                    return Err(refuse("only DSH's own window has this request now; respond there"));
                }
                Guarded::Stale => {
                    _ = tokio::time::timeout(Duration::from_millis(50), changes.changed()).await
                }
            }
        }
    }

    fn find_waiting(&self, id: &str, kind: PendingKind) -> Option<(Arc<Task>, Waiting)> {
        self.live_tasks().into_iter().find_map(|task| {
            let fold = task.state.borrow().fold.clone()?;
            let item =
                fold.lock().waiting().into_iter().find(|w| w.pending.id == id && w.pending.kind == kind)?;
            Some((task, item))
        })
    }

    pub(super) async fn send_response(
        &self,
        item: &Waiting,
        response: &Response,
    ) -> Result<Guarded, HostError> {
        self.host
            .call(&Respond { guard: Guard { session_id: &item.session_id, seen: item.seen }, response })
            .await
    }
}
