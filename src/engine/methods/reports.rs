//! What the bridge says about itself. `ping` does not need the JS thread.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::api::{
    ApprovalMode, ApprovalSettings, Diagnosis, Feature, FeatureState, HostFacts, Identity, Loss, Overview,
    PingResult, StateFiles, is_untested_host,
};
use crate::clock::since;
use crate::core::Caller;
use crate::engine::context::{Context, Surroundings};
use crate::host::calls::{Examine, ProbeSandbox};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskTally {
    task_counts: BTreeMap<String, u32>,
    tasks_waiting: usize,
    ledger_problem: Option<String>,
}

pub fn ping(cx: &Context, caller: &Caller) -> PingResult {
    let Surroundings { config, environment, home, owner, origin, token_source, token_path, .. } = &cx.around;
    let roll = cx.waiters.roll(caller);
    let is_left_to_the_person = config.approvals.mode == ApprovalMode::Delegate && !caller.may_approve();
    PingResult {
        overview: Overview {
            ok: true,
            identity: Identity::ours(),
            origin: origin.clone(),
            pid: owner.pid,
            node: environment.node.clone(),
            token_source: *token_source,
            config: config.public(),
        },
        uptime_ms: since(environment.process_started_at),
        state: StateFiles {
            token_source: *token_source,
            token_path: token_path.to_string_lossy().into(),
            endpoint_path: home.endpoint_path().to_string_lossy().into(),
        },
        approvals: ApprovalSettings {
            mode: if is_left_to_the_person { ApprovalMode::Off } else { config.approvals.mode },
        },
        host: HostFacts {
            version: environment.host_version.clone(),
            untested: environment.host_version.as_deref().is_some_and(is_untested_host),
            background: environment.is_background,
        },
        active_runs: cx.runner.inspect(|machine| roll.describe(machine)),
    }
}

pub async fn diagnose(cx: &Context, caller: &Caller) -> Diagnosis {
    let Surroundings { config, environment, home, host, ledger, .. } = &cx.around;
    let (features, guard) = tokio::join!(examine(cx, true), host.call(&ProbeSandbox));
    let check_trial = match guard {
        Ok(_) => Some(cx.commands.try_the_sandbox(caller.path.as_deref()).await),
        Err(_) => None,
    };
    Diagnosis {
        features,
        check_trial,
        host_version: environment.host_version.clone(),
        ledger_problem: ledger.problem().map(|problem| problem.to_string()),
        sandbox_problem: guard.as_ref().err().map(|problem| problem.to_string()),
        guard: guard.unwrap_or_default(),
        unknown_config_keys: config.unknown_keys.clone(),
        log_path: home.log_path().to_string_lossy().into(),
    }
}

async fn examine(cx: &Context, tries_calls: bool) -> Vec<FeatureState> {
    let unexamined = |error| vec![FeatureState { feature: Feature::Tasks, cause: Some(format!("{error}")) }];
    let patience_ms = cx.around.config.host_timeout_ms / 2;
    cx.around.host.call(&Examine { tries_calls, patience_ms }).await.unwrap_or_else(unexamined)
}

/// What is known to be lost, without trying any call.
pub async fn losses(cx: &Context) -> Vec<Loss> {
    let states = examine(cx, false).await.into_iter();
    states.filter_map(|state| Some(state.feature.lost(state.cause?))).collect()
}

pub async fn tally(cx: &Context) -> TaskTally {
    TaskTally {
        task_counts: cx.around.ledger.counts_by_status().await.unwrap_or_default(),
        tasks_waiting: cx
            .runner
            .all_live()
            .iter()
            .filter(|task| !task.is_a_whole() && task.look(|it| !it.pending().is_empty()))
            .count(),
        ledger_problem: cx.around.ledger.problem().map(|problem| problem.to_string()),
    }
}
