use std::sync::Arc;

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::calls::{Calls, Dispatch};
use super::promise::{Settler, off_thread, to_js};
use crate::bridge::Bridge;
use crate::host::Switchboard;
use crate::text::parse_json;

/// One activation of the plugin.
#[napi]
pub struct Activation {
    calls: Arc<Calls>,
    switchboard: Arc<Switchboard>,
    shutdown: CancellationToken,
    bridge: Arc<Mutex<Option<Bridge>>>,
}

#[napi]
impl Activation {
    /// `dispatch(id, op, args)` must not throw, and must later call `settle` with that id.
    #[napi(constructor, catch_unwind)]
    pub fn new(dispatch: Dispatch) -> Self {
        let (switchboard, shutdown, bridge) = Default::default();
        Self { calls: Arc::new(Calls::new(dispatch)), switchboard, shutdown, bridge }
    }

    #[napi(catch_unwind)]
    pub fn start<'env>(&self, env: &'env Env, environment: String) -> Result<Object<'env>> {
        let (adapter, switchboard) = (Arc::new(self.calls.clone()), self.switchboard.clone());
        let (bridge, shutdown) = (self.bridge.clone(), self.shutdown.clone());
        off_thread(env, move || {
            let mut bridge = bridge.lock();
            // A stop that overtook this start has found nothing to stop.
            if !shutdown.is_cancelled() {
                let environment = parse_json(&environment).map_err(to_js)?;
                *bridge = Some(Bridge::start(environment, adapter, switchboard, shutdown).map_err(to_js)?);
            }
            Ok(())
        })
    }

    /// The answer to a request of the page's, or null if the bridge is not running.
    #[napi(catch_unwind)]
    pub fn page<'env>(&self, env: &'env Env, request: String) -> Result<Object<'env>> {
        let (mut settler, promise) = Settler::new(env)?;
        // It is locked only while it starts or stops.
        if let Some(Some(bridge)) = self.bridge.try_lock().as_deref() {
            bridge.answer_page(request, move |reply| settler.settle(Ok(Some(reply))));
        }
        Ok(promise)
    }

    /// What sandboxed commands must not read, as JSON. Null if the bridge is not running.
    #[napi(catch_unwind)]
    pub fn secrets(&self) -> Option<String> {
        serde_json::to_string(&self.bridge.try_lock()?.as_ref()?.secrets).ok()
    }

    /// The token with which a session's commands can delegate, under that session's limits.
    #[napi(catch_unwind)]
    pub fn session_credential(&self, session_id: String) -> Option<String> {
        Some(self.bridge.try_lock()?.as_ref()?.token.for_session(&session_id))
    }

    /// Resolves once every thread has ended and every port is closed.
    #[napi(catch_unwind)]
    pub fn stop<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        self.shutdown.cancel();
        let (bridge, calls) = (self.bridge.clone(), self.calls.clone());
        off_thread(env, move || {
            *bridge.lock() = None;
            calls.close();
            Ok(())
        })
    }

    #[napi(catch_unwind)]
    pub fn settle(&self, id: u32, reply: String) {
        self.calls.settle(id, reply);
    }

    #[napi(catch_unwind)]
    pub fn deliver(&self, session_id: String, notices: String) {
        self.switchboard.deliver(session_id, notices);
    }
}
