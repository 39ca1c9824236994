//! Calls from the addon's threads to the JS thread.
//!
//! JavaScript settles each by its id. Awaiting a napi `Promise` instead has a far worse tail
//! latency, and a callback that fails to return one is fatal to the process.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use napi::Status;
use napi::bindgen_prelude::FnArgs;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::host::{Adapter, HostError};

type Args = FnArgs<(u32, &'static str, String)>;

/// Not error-first, and weak, so that it never keeps a host from exiting.
pub type Dispatch = ThreadsafeFunction<Args, (), Args, Status, false, true>;

pub struct Calls(Mutex<Option<Open>>);

struct Open {
    dispatch: Dispatch,
    last_id: u32,
    waiting: HashMap<u32, oneshot::Sender<String>>,
}

/// Forgets its call when the caller stops waiting, so a host that never answers leaks nothing.
struct Claim(Arc<Calls>, u32);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.take(self.1);
    }
}

impl Calls {
    pub fn new(dispatch: Dispatch) -> Self {
        Self(Mutex::new(Some(Open { dispatch, last_id: 0, waiting: HashMap::new() })))
    }

    pub fn settle(&self, id: u32, reply: String) {
        if let Some(caller) = self.take(id) {
            let _ = caller.send(reply);
        }
    }

    /// Lets go of the callback, which refers back to the activation and would keep both for ever.
    pub fn close(&self) {
        self.0.lock().take();
    }

    fn take(&self, id: u32) -> Option<oneshot::Sender<String>> {
        self.0.lock().as_mut()?.waiting.remove(&id)
    }
}

impl Adapter for Arc<Calls> {
    fn send(&self, op: &'static str, args: String) -> BoxFuture<'static, Result<String, HostError>> {
        let (caller, reply) = oneshot::channel();
        let id = self.0.lock().as_mut().map_or(0, |open| {
            let id = open.last_id.wrapping_add(1);
            open.last_id = id;
            if open.dispatch.call((id, op, args).into(), ThreadsafeFunctionCallMode::NonBlocking)
                == Status::Ok
            {
                open.waiting.insert(id, caller);
            }
            id
        });
        let claim = Claim(self.clone(), id);
        async move {
            let _claim = claim;
            reply.await.map_err(|_| HostError::Unloaded)
        }
        .boxed()
    }
}
