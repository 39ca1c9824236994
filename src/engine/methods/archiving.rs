//! Puts sessions away. Nothing is deleted: DSH's window can bring an archived session back.

use crate::api::{
    ArchiveParams, CleanParams, CleanResult, Code, ErrorKind, RpcResult, SessionCancelResult, SessionList,
    TASK_PREFIX,
};
use crate::clock::since;
use crate::core::Caller;
use crate::engine::admission::permissions;
use crate::engine::background;
use crate::engine::context::Context;
use crate::engine::copies::upkeep;
use crate::engine::runtime::lookup;
use crate::host::calls::{Archive, PromptIds, Sessions};
use crate::ledger::{Filter, SessionFacts};

pub async fn archive(
    cx: &Context,
    ArchiveParams { session_id }: ArchiveParams,
) -> RpcResult<SessionCancelResult> {
    background::check_may_keep(cx, "archive a session")?;
    let busy = || {
        Code::BUSY
            .error("this session is at work; wait for it, or cancel its task")
            .of_kind(ErrorKind::SessionActive)
    };
    lookup::catch_up(cx).await;
    let latest = cx
        .around
        .ledger
        .list(Filter { session_id: Some(session_id.clone()), ..Filter::default() }, 500)
        .await;
    let is_running =
        cx.around.host.call(&Sessions).await?.iter().any(|it| it.session_id == session_id && it.running);
    if is_running || latest.iter().flatten().any(|task| task.status.is_open()) {
        return Err(busy().with(|data| data.session_id = Some(session_id)));
    }
    cx.around.host.call(&Archive(&session_id)).await?;
    Ok(SessionCancelResult { accepted: true, session_id })
}

pub async fn clean(
    cx: &Context,
    caller: &Caller,
    CleanParams { older_than_ms, dry_run }: CleanParams,
) -> RpcResult<CleanResult> {
    background::check_may_keep(cx, "archive sessions")?;
    let copies = if caller.scope().is_none() { Some(upkeep::tidy_all(cx, dry_run).await?) } else { None };
    let (host, ledger) = (&cx.around.host, &cx.around.ledger);
    let mut idle = host.call(&Sessions).await?;
    permissions::keep_own(cx, caller, &mut idle).await?;
    idle.retain(|it| {
        !it.running && !it.archived && it.updated_at.is_some_and(|at| since(at) >= older_than_ms)
    });
    let facts = ledger.session_facts(idle.iter().map(|it| it.session_id.clone()).collect()).await?;
    let mut items = Vec::new();
    for (mut session, SessionFacts { latest_task_id, usage, is_made_by_the_bridge, is_in_use }) in
        idle.into_iter().zip(facts)
    {
        let id = &session.session_id;
        let is_in_use = is_in_use || session.cwd.as_deref().is_some_and(|cwd| awaits_review(cx, cwd));
        if !is_made_by_the_bridge || is_in_use || has_a_persons_input(cx, id).await.unwrap_or(true) {
            continue;
        }
        // One that has just gone back to work is refused by the host, and left out.
        if dry_run || host.run(&Archive(id)).await.is_ok() {
            (session.archived, session.latest_task_id, session.usage) = (!dry_run, latest_task_id, usage);
            items.push(session);
        }
    }
    Ok(CleanResult { archived: SessionList { total: items.len(), items }, copies })
}

fn awaits_review(cx: &Context, directory: &str) -> bool {
    cx.copies.id_of(directory).is_some_and(|id| !cx.copies.checkouts.awaiting_review(&id).is_empty())
}

async fn has_a_persons_input(cx: &Context, session_id: &str) -> RpcResult<bool> {
    for id in cx.around.host.call(&PromptIds(session_id)).await? {
        let id = id.unwrap_or_default();
        if !id.starts_with(TASK_PREFIX) && !cx.around.ledger.was_id_used(id).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
