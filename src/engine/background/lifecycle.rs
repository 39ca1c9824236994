//! The life of a host that a client started: it exits once it is idle, or no longer needed.

use std::time::Duration;

use tokio::time::sleep;

use super::gate::{Gate, Pass};
use crate::api::{Code, ErrorKind, RpcResult, StopParams, Stopping, Window};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::runtime::housekeeping;
use crate::host::calls::{Activity, Exit, WindowUrl};

const CHECK_EVERY: Duration = Duration::from_millis(250);
/// A client that has already chosen this host gets a refusal in this time, and not a broken connection.
const LAST_CALLS: Duration = Duration::from_millis(300);

/// The host stays for as long as the pass does.
pub fn enter(cx: &Context) -> RpcResult<Option<Pass<'_>>> {
    cx.gate.as_ref().map(Gate::enter).transpose()
}

pub async fn exit_when_done(cx: &Context) {
    let Some(gate) = &cx.gate else { return };
    loop {
        sleep(CHECK_EVERY).await;
        let home = cx.around.home.clone();
        let hosts = blocking(move || home.live_instances()).await;
        // One of another profile that was there first is not what this host stands in for.
        let is_replaced = hosts.iter().any(|it| {
            !it.background
                && (it.profile == cx.around.environment.profile || it.started_at > cx.around.owner.started_at)
        });
        if hosts.len() > 1 {
            housekeeping::cancel_queued_of_removed(cx).await;
        }
        let activity = cx.around.host.call(&Activity).await;
        let is_in_use =
            activity.is_ok_and(|it| it.has_running_session || (it.has_open_window && !is_replaced));
        // Never at once, since a session is idle for a moment between its turns.
        let patience = if is_replaced {
            CHECK_EVERY
        } else {
            Duration::from_millis(cx.around.config.background_idle_ms)
        };
        if gate.close_if_idle(patience, || is_in_use || cx.runner.open_tasks() > 0) {
            break;
        }
    }
    tracing::info!("the background host is exiting");
    let (home, pid) = (cx.around.home.clone(), cx.around.owner.pid);
    let _ = blocking(move || home.mark_leaving(pid)).await;
    sleep(LAST_CALLS).await;
    cx.around.host.tell(&Exit);
}

pub fn stop(cx: &Context, StopParams { force }: StopParams) -> RpcResult<Stopping> {
    gate(cx)?.close_unless(|| match cx.runner.open_tasks() {
        open @ 1.. if !force => Err(Code::BUSY.error(format!(
            "{open} task(s) have not ended; wait for them, cancel them, or pass `force: true` to interrupt them"
        ))),
        _ => Ok(()),
    })?;
    Ok(Stopping { pid: cx.around.owner.pid })
}

pub async fn window(cx: &Context) -> RpcResult<Window> {
    gate(cx)?;
    Ok(Window { url: cx.around.host.call(&WindowUrl).await? })
}

/// For what DSH keeps in its store of workspaces, of which a background host has only a copy.
pub fn check_may_keep(cx: &Context, action: &str) -> RpcResult<()> {
    let refusal = || {
        Code::BUSY
            .error(format!("a background DSH cannot {action}; open DSH, and try again"))
            .of_kind(ErrorKind::HostBackground)
    };
    cx.gate.as_ref().map_or(Ok(()), |_| Err(refusal()))
}

fn gate(cx: &Context) -> RpcResult<&Gate> {
    cx.gate
        .as_ref()
        .ok_or_else(|| Code::FORBIDDEN.error("this DSH is the user's own, and not a background one"))
}
