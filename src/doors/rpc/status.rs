//! The status route.

use serde::Serialize;

use super::server::Server;
use super::stats::{Calls, Tally};
use crate::api::{ActiveRun, Overview, PingResult, RunState};
use crate::clock::{iso, since};

/// Needs no token to read, so it holds no token, session id, prompt or argument.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    overview: Overview,
    path: String,
    started_at: String,
    served_for_ms: u64,
    endpoint_path: String,
    active_runs: Vec<AnonymousRun>,
    calls: Calls,
    routes: Routes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnonymousRun {
    run: String,
    prompt: bool,
    state: RunState,
    age_ms: u64,
    has_session: bool,
}

#[derive(Serialize)]
struct Routes {
    rpc: String,
    stream: String,
    health: String,
    status: String,
    mcp: String,
}

impl Server {
    /// Counts a call that came by another door.
    pub fn count(&self, method: &'static str) -> Tally<'_> {
        self.stats.begin(method)
    }

    pub fn status(&self) -> Status {
        let path = &self.config.path;
        let PingResult { overview, state, active_runs, .. } = self.service.ping();
        let anonymous = |run: ActiveRun| AnonymousRun {
            run: run.run_id.chars().take(8).collect(),
            prompt: run.prompt,
            state: run.state,
            age_ms: run.age_ms,
            has_session: run.session_id.is_some(),
        };
        let [stream, health, status, mcp] =
            ["stream", "health", "status", "mcp"].map(|route| format!("{path}/{route}"));
        Status {
            overview,
            path: path.clone(),
            started_at: iso(self.activated_at),
            served_for_ms: since(self.activated_at),
            endpoint_path: state.endpoint_path,
            active_runs: active_runs.into_iter().map(anonymous).collect(),
            calls: self.stats.snapshot(),
            routes: Routes { rpc: path.clone(), stream, health, status, mcp },
        }
    }
}
