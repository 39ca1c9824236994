//! The commands that list, start and stop hosts.

use std::time::Duration;

use super::app::App;
use super::exit::{Exit, Failure, Ran};
use crate::api::methods as m;
use crate::api::{NoParams, StopParams};
use crate::client::Client;
use crate::home::{Endpoint, Home};

const LONGEST_EXIT: Duration = Duration::from_secs(30);

impl App {
    pub(super) fn instances(&self) -> Ran {
        let live = Home::from_env().live_instances();
        let line = |it: &Endpoint| {
            let mark = if it.background { "  background" } else { "" };
            format!("{}  {}  {}{mark}", it.pid, it.profile.as_deref().unwrap_or("-"), it.url)
        };
        if self.json { self.console.json(&live) } else { self.console.lines(live.iter().map(line)) }
    }

    pub(super) async fn start(&self) -> Ran {
        let was_closed = self.client.finds_dsh_closed();
        self.client.start_host().await?;
        let print = |ping: crate::api::PingResult| {
            let place = if ping.host.background { " in the background" } else { "" };
            let state = if was_closed { "now" } else { "already" };
            self.console.line(format!("DSH is {state} running{place}, with pid {}", ping.overview.pid))
        };
        self.show::<m::Ping>(NoParams {}, print).await
    }

    pub(super) async fn start_here(&self) -> Ran {
        Client { relay: None, ..self.client.clone() }.start_host().await?;
        Ok(Exit::Success)
    }

    pub(super) async fn stop(&self, force: bool) -> Ran {
        let Some((host, client)) = self.background_host() else {
            let own = if Home::from_env().has_users_own_host() { "; your own DSH is left alone" } else { "" };
            return self.console.line(format!("no DSH is running in the background{own}"));
        };
        if !host.leaving {
            client.call::<m::StopHost>(&StopParams { force }).await?;
        }
        let gone = async {
            while Home::from_env().is_live(&host) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let stuck =
            |_| Failure(Exit::Failure, format!("DSH has not exited; end the process {} yourself", host.pid));
        tokio::time::timeout(LONGEST_EXIT, gone).await.map_err(stuck)?;
        self.console.line(format!("stopped the background DSH with pid {}", host.pid))
    }

    pub(super) async fn window(&self) -> Ran {
        let none = || {
            Failure(Exit::Failure, "no DSH is running in the background; use your own DSH's window".into())
        };
        let window = self.background_host().ok_or_else(none)?.1.call::<m::OpenWindow>(&NoParams {}).await?;
        if self.json { self.console.json(&window) } else { self.console.line(window.result.url) }
    }

    /// With a client that calls no other.
    fn background_host(&self) -> Option<(Endpoint, Client)> {
        let host = Home::from_env().live_instances().into_iter().find(|instance| instance.background)?;
        let client = Client { url: Some(host.url.clone()), ..self.client.clone() };
        Some((host, client))
    }
}
