//! A hand-made host, for the faults that the real one cannot be made to produce on cue.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::core::turns::tests::Simulation;
use crate::host::{Adapter, HostError, Switchboard};

pub const SESSION: &str = "session";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The call is never carried out, and never answered.
    HangBefore,
    /// It is carried out, and nothing more is heard from the host.
    HangAfter,
    ThrowBefore,
    ThrowAfter,
    /// The plugin begins to unload, and the closing adapter throws.
    Unload,
}

/// It has one session, which `create` also gives.
#[derive(Default)]
pub struct Fake {
    pub session: Mutex<Simulation>,
    pub switchboard: Arc<Switchboard>,
    pub fault: Mutex<Option<(&'static str, Fault)>>,
    pub faulted: Notify,
    pub shutdown: CancellationToken,
    pub prompts: Mutex<Vec<String>>,
    /// Whether a turn of ours runs to its end as soon as it is prompted.
    pub answers_at_once: Mutex<bool>,
}

impl Fake {
    /// Changes the session, and tells its watchers.
    pub fn act(&self, change: impl FnOnce(&mut Simulation)) {
        let mut session = self.session.lock();
        let before = session.log.len();
        change(&mut session);
        self.deliver(&session.log[before..]);
    }

    pub fn deliver(&self, events: &[Value]) {
        let notices = Value::from_iter(events.iter().map(|event| json!({"event": event})));
        self.switchboard.deliver(SESSION.into(), notices.to_string());
    }

    fn perform(&self, op: &str, args: &Value, session: &mut Simulation) -> Value {
        match op {
            "create" => return json!({"sessionId": SESSION}),
            "load" => return json!({"running": session.running(), "archived": false}),
            "read" => {
                let from = args["from"].as_u64().unwrap_or(0) as usize;
                return json!({"from": from, "events": session.log[from..], "turn": session.turns.len(), "running": session.running()});
            }
            "prompt" => {
                let id = args["requestId"].as_str().unwrap();
                self.prompts.lock().push(id.into());
                session.prompt(id, false);
                if *self.answers_at_once.lock() && session.claimed_by.contains_key(id) {
                    session.step();
                    session.end("completed");
                }
                return json!("accepted");
            }
            "removeQueued" => args["messageIds"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|id| session.discard(id.as_str().unwrap())),
            "restartQueue" => session.restart_queue(),
            _ => {}
        }
        Value::Null
    }
}

impl Adapter for Fake {
    fn send(&self, op: &'static str, args: String) -> BoxFuture<'static, Result<String, HostError>> {
        let args = serde_json::from_str(&args).unwrap();
        let fault = self.fault.lock().take_if(|(faulty, _)| *faulty == op).map(|(_, fault)| fault);
        let mut value = Value::Null;
        match fault {
            None => self.act(|session| value = self.perform(op, &args, session)),
            Some(Fault::HangAfter | Fault::ThrowAfter) => {
                drop(self.perform(op, &args, &mut self.session.lock()))
            }
            Some(Fault::Unload) => self.shutdown.cancel(),
            Some(Fault::HangBefore | Fault::ThrowBefore) => {}
        }
        let reply = match fault {
            None => json!({"ok": value}),
            Some(Fault::ThrowBefore | Fault::ThrowAfter | Fault::Unload) => {
                json!({"error": {"message": "thrown"}})
            }
            Some(Fault::HangBefore | Fault::HangAfter) => {
                self.faulted.notify_one();
                return std::future::pending().boxed();
            }
        };
        std::future::ready(Ok(reply.to_string())).boxed()
    }
}
