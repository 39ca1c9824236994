//! `dsh.sessions.wait`: follows the running turn, or returns the last one, whoever prompted it.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{sleep, timeout_at};

use super::task_wait::Wait;
use crate::api::{Code, Outcome, RpcResult, SessionWaitParams, Status, TaskLabels, TurnResult};
use crate::bounded_channel::Overflow;
use crate::clock::now_ms;
use crate::core::{Caller, SessionWatch, WatchOutput};
use crate::engine::context::Context;
use crate::engine::runtime::fetching;
use crate::engine::runtime::lookup;
use crate::host::Feed;
use crate::host::calls::Flush;

const OBSERVER: &str = "";
/// A read that fails this often in a row ends the call. No status rests on it.
const MOST_FAILED_READS: u32 = 3;

pub async fn wait(cx: &Context, caller: &Caller, params: SessionWaitParams) -> RpcResult<TurnResult> {
    let SessionWaitParams { session_id, patience } = params;
    let wait = Wait::begin(cx, caller, patience);
    lookup::check_session_is_ours(cx, &session_id).await?;
    let _waiter = cx.waiters.begin(caller, false, Some(&session_id))?;
    // A watch of its own, because the turn may have begun before its session's owner did.
    let mut watch = Box::new(SessionWatch::of_last_turn(
        &session_id,
        OBSERVER,
        cx.around.config.prices.clone(),
        cx.runner.now().uptime,
    ));
    let mut cursor = None;
    let expired = timeout_at(wait.deadline, follow(cx, &mut watch, &wait, &mut cursor))
        .await
        .ok()
        .transpose()?
        .is_none();
    let cursor = cursor.ok_or_else(|| {
        Code::HOST.error("DSH did not open the session in time; check that it is responsive")
    })?;
    let account = watch.fold.account(OBSERVER).filter(|account| account.has_started());
    let outcome = match account {
        None => Outcome { status: Status::Idle, ..Outcome::not_started() },
        Some(account) if account.is_done() => {
            cx.around.host.call(&Flush(&session_id)).await?;
            account.outcome()
        }
        Some(_) => watch.fold.progress(OBSERVER),
    };
    let until = account
        .and_then(|account| account.last_event_at)
        .filter(|_| !outcome.status.is_open())
        .unwrap_or_else(now_ms);
    let labels = TaskLabels {
        directory: account.and_then(|account| account.directory.clone()).or_else(|| watch.cwd.clone()),
        elapsed_ms: outcome.turn_started_at.map_or(0, |start| until.abs_diff(start)),
        ..TaskLabels::default()
    };
    let expired = expired && outcome.status.is_open();
    Ok(TurnResult { session_id: Some(session_id), cursor, labels, ..wait.turn_result(outcome, expired) })
}

async fn follow(
    cx: &Context,
    watch: &mut SessionWatch,
    wait: &Wait<'_>,
    cursor: &mut Option<i64>,
) -> RpcResult<()> {
    let (host, now) = (&cx.around.host, || cx.runner.now().uptime);
    let (mut feed, mut batches) = Feed::new(host);
    let mut fetches = FuturesUnordered::new();
    loop {
        while let Some(output) = watch.poll_output(now()) {
            match output {
                WatchOutput::Watch(id) => feed.watch(&id),
                WatchOutput::Unwatch(id) => feed.unwatch(&id),
                WatchOutput::Fetch(fetch) => fetches.push(fetching::begin(host, fetch)),
                WatchOutput::Folded(_) | WatchOutput::GuardReminder { .. } => {}
            }
        }
        if let Some(failure) =
            watch.failure().filter(|it| it.cause.is_not_found() || it.count >= MOST_FAILED_READS)
        {
            return Err(failure.cause.error().clone());
        }
        *cursor = cursor.or(watch.is_open().then_some(watch.fold.seen));
        if fetches.is_empty() && watch.is_current() && is_worth_returning(watch, wait) {
            return Ok(());
        }
        let pause =
            watch.poll_timeout().map_or(Duration::MAX, |at| Duration::from_millis(at.saturating_sub(now())));
        tokio::select! {
            biased;
            batch = batches.recv() => match batch {
                Ok(batch) => watch.handle_batch(batch, now()),
                Err(Overflow) => watch.read_everything_again(),
            },
            Some(fetched) = fetches.next() => watch.handle_fetched(fetched, now()),
            () = sleep(pause) => {}
        }
    }
}

fn is_worth_returning(watch: &SessionWatch, wait: &Wait) -> bool {
    let pending: Vec<_> = watch.fold.waiting(OBSERVER).into_iter().map(|waiting| waiting.pending).collect();
    watch.fold.account(OBSERVER).is_none_or(|account| !account.has_started() || account.is_done())
        || wait.has_news(&pending)
}
