//! Approvals and questions: what is pending, and who may respond.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::api::{
    AnswerParams, ApprovalParams, Code, Decision, Pending, PendingKind, PendingList, PendingParams,
    Responded, RpcResult, TaskFrame, TaskPending, TaskRef, bad_params,
};
use crate::config::ApprovalMode;
use crate::core::Caller;
use crate::core::turns::Waiting;
use crate::engine::context::Context;
use crate::engine::runtime::live_task::LiveTask;
use crate::engine::runtime::lookup::{self, Found, locate};
use crate::host::calls::{Guard, Guarded, Respond, Response};

pub async fn list(cx: &Context, caller: &Caller, params: PendingParams) -> RpcResult<PendingList> {
    let mut pending = Vec::new();
    let tasks = match params.task_id {
        Some(id) => {
            let found = locate(cx, caller, &TaskRef::id(&id)).await?;
            if found.entry.outcome.status.is_open() {
                found.ours()?;
            }
            Vec::from_iter(found.live)
        }
        None => {
            lookup::catch_up(cx).await;
            for Found { entry, .. } in visible_elsewhere(cx, caller).await {
                let hint =
                    "another DSH runs this task; `dsh-rpc window` opens it, if it is the background one";
                pending.extend(entry.outcome.pending.iter().map(|item| TaskPending {
                    pending: Pending { hint: Some(hint.into()), ..item.clone() },
                    task_id: entry.record.id.clone(),
                    session_id: entry.record.session_id.clone().unwrap_or_default(),
                }));
            }
            visible_tasks(cx, caller)
        }
    };
    for TaskFrame { task_id, session_id, pending: items, .. } in
        tasks.iter().filter_map(|task| task.look(|it| it.frame.clone()))
    {
        let label = |pending| TaskPending {
            pending,
            task_id: task_id.clone(),
            session_id: session_id.clone().unwrap_or_default(),
        };
        pending.extend(items.into_iter().map(label));
    }
    Ok(PendingList { pending })
}

pub async fn resolve(cx: &Context, caller: &Caller, params: ApprovalParams) -> RpcResult<Responded> {
    let allow = params.decision == Decision::AllowOnce;
    let response = |item: &Waiting| Ok(Response::Approval { call_id: item.call_id.clone(), allow });
    respond(cx, caller, &params.approval_id, PendingKind::Approval, response).await
}

pub async fn answer(cx: &Context, caller: &Caller, params: AnswerParams) -> RpcResult<Responded> {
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
    respond(cx, caller, &params.question_id, PendingKind::Question, response).await
}

async fn respond(
    cx: &Context,
    caller: &Caller,
    id: &str,
    kind: PendingKind,
    response: impl Fn(&Waiting) -> RpcResult<Response>,
) -> RpcResult<Responded> {
    if cx.around.config.approvals.mode != ApprovalMode::Delegate {
        return Err(
            Code::FORBIDDEN.error("respond in DSH's own window, or set `approvals.mode` to `delegate`")
        );
    }
    lookup::catch_up(cx).await;
    let gone =
        || Code::NOT_FOUND.error(format!("nothing is waiting under the id {id}; it may have been decided"));
    let deadline = Instant::now() + cx.around.config.host_timeout();
    loop {
        let Some((task, item, may_respond)) = find_waiting(cx, visible_tasks(cx, caller), id, kind) else {
            for task in visible_elsewhere(cx, caller).await {
                if task.entry.outcome.pending.iter().any(|item| item.id == id) {
                    task.ours()?;
                }
            }
            let outsider =
                caller.scope().filter(|_| find_waiting(cx, cx.runner.all_live(), id, kind).is_some());
            return Err(outsider.map_or_else(gone, |_| caller.refusal("may respond only for its own tasks")));
        };
        let session_id = task.look(|state| state.frame.clone()?.session_id);
        let refuse = |why: &str| Code::FORBIDDEN.error(why).about_task(&task.id, session_id.as_deref());
        if !may_respond {
            return Err(refuse("this turn is not the caller's alone to decide; respond in DSH's own window"));
        }
        let guard = Guard { session_id: &item.session_id, seen: item.seen };
        match cx.around.host.call(&Respond { guard, response: &response(&item)? }).await? {
            Guarded::Done => {
                // So that the caller's next call does not find it pending still.
                let decided = task.until(|state| state.pending().iter().all(|pending| pending.id != id));
                let _ = timeout(Duration::from_secs(5), decided).await;
                return Ok(Responded { accepted: true, task_id: task.id.clone() });
            }
            Guarded::Gone => return Err(refuse("only DSH's own window has this request now; respond there")),
            Guarded::Stale if Instant::now() > deadline => {
                return Err(Code::BUSY.error("the session keeps changing; respond in DSH's own window"));
            }
            Guarded::Stale => sleep(Duration::from_millis(20)).await,
        }
    }
}

fn visible_tasks(cx: &Context, caller: &Caller) -> Vec<Arc<LiveTask>> {
    let mut tasks = cx.runner.all_live();
    // A plan only repeats what its steps wait for.
    tasks.retain(|task| !task.is_a_whole());
    if caller.scope().is_some() {
        tasks.retain(|task| cx.runner.entry(task).is_some_and(|entry| caller.may_see(&entry.record)));
    }
    tasks
}

async fn visible_elsewhere(cx: &Context, caller: &Caller) -> Vec<Found> {
    let mut tasks = lookup::elsewhere(cx, None).await;
    tasks.retain(|task| task.entry.record.whole.is_none() && caller.may_see(&task.entry.record));
    tasks
}

/// Several tasks can share a turn, and at most one of them may respond.
fn find_waiting(
    cx: &Context,
    among: Vec<Arc<LiveTask>>,
    id: &str,
    kind: PendingKind,
) -> Option<(Arc<LiveTask>, Waiting, bool)> {
    let of_task = |task: Arc<LiveTask>| {
        let waiting = cx.runner.inspect(|machine| machine.waiting(&task.id));
        let (item, may_respond) =
            waiting.into_iter().find(|(it, _)| it.pending.id == id && it.pending.kind == kind)?;
        Some((task, item, may_respond))
    };
    among.into_iter().filter_map(of_task).max_by_key(|(_, _, may_respond)| *may_respond)
}
