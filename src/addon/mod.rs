//! The Node-API boundary, and the only module that names napi.
//!
//! Every export has `catch_unwind`, since a panic that reached Node would abort the user's DSH.
//! None is an `async fn`, which would need a global runtime.
#![cfg_attr(test, allow(dead_code, reason = "napi registers its exports only outside tests"))]

mod calls;

use std::sync::Arc;

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Error, Result, Task};
use napi_derive::napi;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::bridge::Bridge;
use crate::config::Config;
use crate::host::{Host, Switchboard};
use crate::text::parse_json;
use calls::{Calls, Dispatch};

#[napi(catch_unwind)]
pub fn version() -> &'static str {
    crate::api::VERSION
}

/// What is wrong with a configuration, if anything.
#[napi(catch_unwind)]
pub fn check_config(json: String) -> Result<Option<String>> {
    Ok(Config::parse(parse_json(&json).map_err(to_js)?).err().map(|error| error.to_string()))
}

/// Runs `dsh-rpc` to its end, and returns the exit code.
#[napi(catch_unwind)]
pub fn run_cli(args: Vec<String>, node: String, package_dir: String) -> u8 {
    crate::cli::run(args, crate::cli::Installation { node: node.into(), package_dir: package_dir.into() })
}

/// Runs `dsh-rpc-mcp` to its end, and returns the exit code.
#[napi(catch_unwind)]
pub fn run_mcp(args: Vec<String>) -> u8 {
    crate::cli::run_mcp(args)
}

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
    pub fn start(&self, environment: String) -> AsyncTask<OffThread> {
        let host = Host::new(Arc::new(self.calls.clone()), self.switchboard.clone());
        let shutdown = self.shutdown.clone();
        self.off_thread(move |bridge| {
            // A stop that overtook this start has found nothing to stop.
            if !shutdown.is_cancelled() {
                *bridge = Some(
                    Bridge::start(parse_json(&environment).map_err(to_js)?, host, shutdown).map_err(to_js)?,
                );
            }
            Ok(None)
        })
    }

    /// The settings panel's payload, or null if the bridge is not running.
    #[napi(catch_unwind)]
    pub fn panel(&self) -> AsyncTask<OffThread> {
        self.off_thread(|bridge| bridge.as_ref().map(Bridge::panel).transpose().map_err(to_js))
    }

    /// Resolves once every thread has ended and every port is closed.
    #[napi(catch_unwind)]
    pub fn stop(&self) -> AsyncTask<OffThread> {
        self.shutdown.cancel();
        let calls = self.calls.clone();
        self.off_thread(move |bridge| {
            drop(bridge.take());
            calls.close();
            Ok(None)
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

    fn off_thread(
        &self,
        work: impl FnOnce(&mut Option<Bridge>) -> Result<Option<String>> + Send + 'static,
    ) -> AsyncTask<OffThread> {
        let bridge = self.bridge.clone();
        AsyncTask::new(OffThread(Some(Box::new(move || work(&mut bridge.lock())))))
    }
}

type Work = Box<dyn FnOnce() -> Result<Option<String>> + Send>;

/// Blocking work, done on Node's thread pool so that the host's JS thread never waits for it.
pub struct OffThread(Option<Work>);

impl Task for OffThread {
    type Output = Option<String>;
    type JsValue = Option<String>;

    fn compute(&mut self) -> Result<Self::Output> {
        let Some(work) = self.0.take() else { return Ok(None) };
        let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        caught.unwrap_or_else(|_| Err(to_js("the dsh-rpc addon panicked; please report it")))
    }

    fn resolve(&mut self, _: Env, output: Self::Output) -> Result<Self::JsValue> {
        Ok(output)
    }
}

fn to_js(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}
