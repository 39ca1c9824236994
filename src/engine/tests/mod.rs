//! The engine against a hand-made host, on paused time.

mod fake;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::admission::admit as admission;
use super::admission::request::Request;
use super::context::{Context, Surroundings};
use super::methods::{asks, tasks};
use super::runtime::{lookup, recovery};
use crate::api::{
    Code, Ending, RpcResult, Status, TaskListParams, TaskRef, TokenSource, TurnResult, WaitOptions, params,
};
use crate::config::Config;
use crate::core::{Caller, Options, Owner};
use crate::home::Home;
use crate::host::{Environment, Host};
use crate::ledger::Ledger;
use crate::lifetime::Lifetime;
use fake::{Fake, Fault, SESSION};

/// The calls of one caller.
struct Engine(Arc<Context>, Caller);

impl Engine {
    async fn get(&self, task: &TaskRef) -> RpcResult<TurnResult> {
        tasks::get(&self.0, &self.1, task).await
    }

    async fn wait(&self, task: &TaskRef) -> RpcResult<TurnResult> {
        tasks::wait(&self.0, &self.1, task, WaitOptions::default(), None).await
    }

    async fn cancel(&self, task_id: &str) -> RpcResult<TurnResult> {
        tasks::cancel(&self.0, &self.1, task_id).await
    }
}

struct World {
    dir: TempDir,
    host: Arc<Fake>,
}

impl World {
    fn new() -> Self {
        let host = Fake { answers_at_once: true.into(), ..Fake::default() };
        Self { dir: tempfile::tempdir().unwrap(), host: Arc::new(host) }
    }

    /// Runs one host process. When `life` returns, everything stops dead, as in a crash.
    fn run<T>(&self, pid: u32, life: impl AsyncFnOnce(&Engine) -> T) -> T {
        let runtime: Runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let around = Surroundings {
            config: Arc::default(),
            environment: Environment::default(),
            host: Host::new(
                self.host.clone(),
                self.host.switchboard.clone(),
                Config::default().host_timeout(),
                self.host.shutdown.clone(),
            ),
            ledger: Ledger::open(&self.dir.path().join("ledger.sqlite")),
            home: Home::at(self.dir.path()),
            owner: Owner { pid, ..Owner::default() },
            lifetime: Lifetime { shutdown: self.host.shutdown.clone(), ..Lifetime::default() },
            origin: String::new(),
            token_source: TokenSource::File,
            token_path: self.dir.path().into(),
        };
        runtime.block_on(async {
            let (gone, due) =
                (tokio::sync::mpsc::unbounded_channel().0, tokio::sync::mpsc::unbounded_channel().0);
            let engine = Engine(Context::new(around, gone, due), Caller::default());
            recovery::take_over_orphans(&engine.0).await.unwrap();
            life(&engine).await
        })
    }

    fn fail(&self, op: &'static str, fault: Fault) {
        *self.host.fault.lock() = Some((op, fault));
    }

    fn executions(&self) -> usize {
        self.host.session.lock().claimed_by.keys().filter(|id| id.starts_with("rpc-")).count()
    }
}

async fn ask(engine: &Engine, mut extra: Value) -> RpcResult<TurnResult> {
    extra["text"] = json!("hello");
    asks::ask(&engine.0, &engine.1, params::parse(serde_json::from_value(extra).unwrap())?, None)
        .await
        .map(|it| it.result)
}

fn keyed() -> Value {
    json!({"idempotencyKey": "key"})
}

#[test]
fn a_crash_at_each_step_of_the_handover_leaves_one_execution_at_most() {
    // The step, whether the host was busy or slow, and what the first task is found to be.
    let cuts = [
        ("create", Fault::HangBefore, "idle", "never-started"),
        ("create", Fault::HangAfter, "idle", "never-started"),
        ("read", Fault::HangBefore, "idle", "never-started"),
        ("prompt", Fault::HangBefore, "idle", "never-started"),
        ("prompt", Fault::HangAfter, "busy", "never-started"),
        ("prompt", Fault::HangAfter, "slow", "interrupted"),
        ("prompt", Fault::HangAfter, "idle", "completed"),
    ];
    for (op, fault, host_is, found) in cuts {
        let world = World::new();
        *world.host.answers_at_once.lock() = host_is != "slow";
        if host_is == "busy" {
            world.host.act(|session| session.prompt("theirs", false));
        }
        world.fail(op, fault);
        world.run(1, async |engine| {
            tokio::select! {
                result = ask(engine, keyed()) => panic!("{op} was not cut: {result:?}"),
                () = world.host.faulted.notified() => {}
            }
        });
        world.host.act(|session| session.end("interrupted"));

        let (first, retry) = world.run(2, async |engine| {
            let listed = tasks::list(&engine.0, &engine.1, TaskListParams::default()).await.unwrap().items;
            let first = engine.get(&TaskRef::id(&listed[0].task_id)).await.unwrap();
            (first, ask(engine, keyed()).await.unwrap())
        });
        let cut = format!("{op} {fault:?} {host_is}");
        assert_eq!(first.outcome.reason.unwrap().kind.to_string(), found, "{cut}");
        assert_eq!(retry.replayed, found != "never-started", "{cut}");
        assert_eq!(
            retry.outcome.status,
            if found == "interrupted" { Status::Interrupted } else { Status::Completed },
            "{cut}"
        );
        assert_eq!(world.executions(), 1, "{cut}");
    }
}

#[test]
fn a_prompt_call_that_throws_is_judged_by_the_log() {
    let world = World::new();
    world.run(1, async |engine| {
        world.fail("prompt", Fault::ThrowBefore);
        assert_eq!(ask(engine, keyed()).await.unwrap_err().message, "thrown");
        world.fail("prompt", Fault::ThrowAfter);
        let result = ask(engine, keyed()).await.unwrap();
        assert_eq!((result.outcome.status, result.replayed), (Status::Completed, false));
    });
    assert_eq!(world.host.prompts.lock().len(), 1);
}

#[test]
fn a_prompt_call_that_is_never_answered_is_withdrawn_and_frees_its_key() {
    let world = World::new();
    world.fail("prompt", Fault::HangBefore);
    world.run(1, async |engine| {
        assert!(ask(engine, keyed()).await.unwrap().outcome.never_started());
        assert_eq!(world.executions(), 0);
        assert!(!ask(engine, keyed()).await.unwrap().replayed);
    });
    assert_eq!(world.executions(), 1);
}

#[test]
fn a_prompt_call_that_takes_effect_unanswered_is_found_in_the_log() {
    let world = World::new();
    world.fail("prompt", Fault::HangAfter);
    world.run(1, async |engine| {
        assert_eq!(ask(engine, keyed()).await.unwrap().outcome.status, Status::Completed);
    });
    assert_eq!(world.executions(), 1);
}

#[test]
fn a_host_that_never_answers_does_not_outlast_the_deadline() {
    for (op, extra) in
        [("load", json!({"sessionId": SESSION, "timeoutMs": 5000})), ("create", json!({"timeoutMs": 5000}))]
    {
        let world = World::new();
        world.fail(op, Fault::HangBefore);
        world.run(1, async |engine| {
            let started = tokio::time::Instant::now();
            assert_eq!(ask(engine, extra).await.unwrap_err().code, Code::QUEUE_TIMEOUT);
            assert!(started.elapsed() <= Duration::from_secs(6));
        });
    }
}

#[test]
fn a_call_that_an_unload_cuts_is_reported_as_the_unload_and_not_as_a_fault_of_the_host() {
    for op in ["load", "permissions", "currentPreset", "read", "prompt"] {
        let world = World::new();
        world.fail(op, Fault::Unload);
        let asked = world.run(1, async |engine| ask(engine, json!({"sessionId": SESSION})).await);
        assert_eq!(asked.unwrap_err().code, Code::ABORTED, "{op}");
    }
}

#[test]
fn one_deadline_spans_queueing_and_running() {
    let world = World::new();
    *world.host.answers_at_once.lock() = false;
    world.run(1, async |engine| {
        let with = |timeout_ms| json!({"sessionId": SESSION, "queue": true, "timeoutMs": timeout_ms});
        let later = async |after_ms, timeout_ms| {
            tokio::time::sleep(Duration::from_millis(after_ms)).await;
            ask(engine, with(timeout_ms)).await
        };
        let (first, expired, third) = tokio::join!(later(0, 10_000), later(1000, 2000), later(2000, 12_000));
        assert!(first.unwrap().timed_out);
        assert_eq!(expired.unwrap_err().code, Code::QUEUE_TIMEOUT);
        assert_eq!(
            third.map(|result| (result.outcome.status, result.duration_ms)).unwrap(),
            (Status::Timeout, 12_000)
        );
    });
    assert_eq!(world.host.prompts.lock().len(), 2);
}

#[test]
fn events_that_go_missing_are_read_from_the_log() {
    let world = World::new();
    *world.host.answers_at_once.lock() = false;
    world.run(1, async |engine| {
        let task = TaskRef::id(&ask(engine, json!({"wait": false})).await.unwrap().task_id.unwrap());
        world.host.session.lock().step();
        world.host.act(|session| session.end("completed"));
        let result = engine.wait(&task).await.unwrap();
        assert_eq!((result.outcome.status, &*result.outcome.text), (Status::Completed, "said at 3"));
    });
}

#[test]
fn an_ending_whose_notice_is_lost_is_found_by_reading() {
    let world = World::new();
    *world.host.answers_at_once.lock() = false;
    world.run(1, async |engine| {
        let task = TaskRef::id(&ask(engine, json!({"wait": false})).await.unwrap().task_id.unwrap());
        world.host.session.lock().end("completed");
        assert_eq!(engine.wait(&task).await.unwrap().outcome.status, Status::Completed);
    });
}

#[test]
fn a_cancel_that_the_host_ignores_is_reported_as_a_request() {
    let world = World::new();
    *world.host.answers_at_once.lock() = false;
    world.run(1, async |engine| {
        let task_id = ask(engine, json!({"wait": false})).await.unwrap().task_id.unwrap();
        let result = engine.cancel(&task_id).await.unwrap();
        assert_eq!(
            (result.outcome.status, result.cancel_requested, result.duration_ms),
            (Status::Running, true, 5000)
        );
        world.host.act(|session| session.end("completed"));
        let result = engine.wait(&TaskRef::id(&task_id)).await.unwrap();
        assert_eq!(result.outcome.status, Status::Completed);
    });
}

#[test]
fn a_desktop_task_whose_stop_is_never_confirmed_is_unknown() {
    let world = World::new();
    *world.host.answers_at_once.lock() = false;
    let options = Options { stop_timeout_ms: Some(30_000), ..Options::default() };
    let request = Request { id: Some("id".into()), options, ..Request::default() };
    let outcome = world.run(1, async |engine| {
        let application = crate::engine::admission::application::Application {
            caller: Caller::default(),
            request,
            follower: None,
            stays: false,
        };
        let admitted = admission::admit(&engine.0, application.into(), Default::default()).await.unwrap();
        admitted.found.live.unwrap().until(|state| state.is_admitted()).await;
        engine.cancel("id").await.unwrap();
        engine.wait(&TaskRef::id("id")).await.unwrap().outcome
    });
    assert_eq!((outcome.status, outcome.reason.unwrap().kind), (Status::Unknown, Ending::StopUnconfirmed));
}

#[test]
fn recovery_checks_an_answer_but_never_sends_the_correction() {
    let world = World::new();
    let request = json!({"idempotencyKey": "key", "outputSchema": {"type": "object"}});
    world.fail("prompt", Fault::HangAfter);
    world.run(1, async |engine| {
        tokio::select! {
            result = ask(engine, request.clone()) => panic!("{result:?}"),
            () = world.host.faulted.notified() => {}
        }
    });
    let result = world.run(2, async |engine| ask(engine, request).await.unwrap());
    assert_eq!(result.outcome.reason.unwrap().kind, Ending::InvalidOutput);
    assert_eq!(world.host.prompts.lock().len(), 1);
}

/// Stored digests are compared with new ones after every upgrade.
#[test]
fn the_digest_of_a_request_never_changes() {
    let world = World::new();
    let digest = world.run(1, async |engine| {
        let task_id = ask(engine, json!({"sessionId": SESSION, "maxTokens": 5, "mode": "queue"}))
            .await
            .unwrap()
            .task_id
            .unwrap();
        lookup::locate(&engine.0, &engine.1, &TaskRef::id(&task_id)).await.unwrap().entry.record.digest
    });
    let canonical = r#"[{"maxTokens":5,"text":"hello"},{"sessionId":"session"}]"#;
    assert_eq!(digest, hex::encode(<sha2::Sha256 as sha2::Digest>::digest(canonical)));
}

#[test]
fn a_reload_in_mid_recovery_does_not_forget_the_crash() {
    let world = World::new();
    world.host.act(|session| session.prompt("theirs", false));
    let task_id =
        world.run(1, async |engine| ask(engine, json!({"wait": false})).await.unwrap().task_id.unwrap());
    world.host.act(|session| session.end("interrupted"));
    world.fail("removeQueued", Fault::HangBefore);
    world.run(2, async |_| world.host.faulted.notified().await);
    let result = world.run(2, async |engine| engine.get(&TaskRef::id(&task_id)).await.unwrap());
    assert!(result.outcome.never_started());
    assert_eq!(world.executions(), 0);
}
