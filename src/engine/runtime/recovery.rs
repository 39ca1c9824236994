//! Takes up the tasks that an unload or a crash left without an owner.

use std::collections::{HashMap, HashSet};

use super::wholes::DueWhole;
use crate::api::{ErrorKind, RpcResult};
use crate::core::{Entry, Owner};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::home::Presence;
use crate::host::calls::Load;
use crate::ledger::{Lookup, Orphan};

/// Hands the machine every task that needs an owner and has none. It does not wait for the outcome:
/// a session's owner sends no new prompt until its old ones have been dealt with.
pub async fn take_over_orphans(cx: &Context) -> RpcResult<()> {
    let (ledger, us) = (&cx.around.ledger, &cx.around.owner);
    let mut has_own = cx.runner.takeover.lock().await;
    let mut verdicts = HashMap::new();
    let mut unowned = Vec::new();
    let mut orphans = ledger.orphans(has_own.then_some(us)).await?;
    orphans.sort_by_key(|orphan| orphan.position);
    for Orphan { id, session_id, owner, .. } in orphans {
        let place = (owner.clone(), session_id);
        let is_at_work = match verdicts.get(&place) {
            Some(verdict) => *verdict,
            None => owner != *us && is_at_work(cx, &owner, place.1.as_deref()).await,
        };
        verdicts.insert(place, is_at_work);
        if !is_at_work && cx.runner.live(&id).is_none() {
            unowned.push((id, owner));
        }
    }
    if !unowned.is_empty() {
        // Read first: a task that was taken over without its spec would be lost.
        let mut specs = ledger.specs(unowned.iter().map(|(id, _)| id.clone()).collect()).await?;
        let entries = match ledger.take_over(unowned.clone(), us.clone()).await {
            Ok(taken) => taken,
            Err(_) => read_as_taken(cx, unowned).await?,
        };
        let metered = entries
            .iter()
            .filter_map(|it| Some((&it.record.options.allowance.as_ref()?.day, &it.record.scope)));
        for (day, scope) in metered.collect::<HashSet<_>>() {
            // The tasks are this host's by now, and must be taken up whatever the ledger says.
            let _ = read_meter(cx, day, scope).await;
        }
        tracing::info!(tasks = entries.len(), "recovering");
        let (wholes, tasks): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| it.record.whole.is_some());
        let mut due = Vec::new();
        for entry in wholes {
            let id = entry.record.id.clone();
            let earlier = ledger.spent_in_pool(id.clone()).await.unwrap_or_default();
            cx.runner.drive(|machine, _| machine.handle_open_pool(&id, &earlier));
            let brief = specs.remove(&id).and_then(|spec| spec.brief);
            due.push(DueWhole { task: cx.runner.add_whole(entry, None), brief });
        }
        cx.runner.adopt(tasks, specs);
        due.into_iter().for_each(|whole| _ = cx.due_wholes.send(whole));
    }
    *has_own = true;
    Ok(())
}

/// A ledger that cannot be written still gives a true status, from memory.
async fn read_as_taken(cx: &Context, tasks: Vec<(String, Owner)>) -> RpcResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for (id, _) in tasks {
        entries.extend(cx.around.ledger.find(Lookup::Id(id)).await?.filter(Entry::needs_an_owner));
    }
    entries.iter_mut().for_each(|entry| entry.record.pass_to(&cx.around.owner));
    Ok(entries)
}

async fn is_at_work(cx: &Context, owner: &Owner, session_id: Option<&str>) -> bool {
    let (home, owner) = (cx.around.home.clone(), owner.clone());
    match (blocking(move || home.presence(owner.pid, &owner.started_at)).await, session_id) {
        (Presence::Live, _) => true,
        // Its plugin may merely be switched off. A running host keeps its hold on the session.
        (Presence::Absent, Some(id)) => {
            cx.around.host.call(&Load(id)).await.is_err_and(|it| it.is(ErrorKind::SessionWriterHeld))
        }
        _ => false,
    }
}

/// Tells the machine what earlier activations and other hosts have spent, and returns the total.
pub async fn read_meter(cx: &Context, day: &str, scope: &str) -> RpcResult<crate::core::Spent> {
    let tasks = cx.around.ledger.spent_on_day(day.into(), scope.into()).await?;
    Ok(cx.runner.drive(|machine, _| machine.handle_spending(day, scope, &tasks)))
}
