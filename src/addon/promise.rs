//! Promises that the addon's own threads settle, so that no thread of the host's ever waits for them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::Object;
use napi::{Env, Error, JsDeferred, Result};

type Text = Option<String>;
type Resolver = Box<dyn FnOnce(Env) -> Result<Text>>;

/// Dropping it resolves the promise with null, so that nobody waits for ever.
pub struct Settler(Option<JsDeferred<Text, Resolver>>);

impl Settler {
    pub fn new(env: &Env) -> Result<(Self, Object<'_>)> {
        env.create_deferred().map(|(deferred, promise)| (Self(Some(deferred)), promise))
    }

    pub fn settle(&mut self, result: Result<Text>) {
        match (self.0.take(), result) {
            (Some(deferred), Ok(text)) => deferred.resolve(Box::new(|_| Ok(text))),
            (Some(deferred), Err(error)) => deferred.reject(error),
            (None, _) => {}
        }
    }
}

impl Drop for Settler {
    fn drop(&mut self) {
        self.settle(Ok(None));
    }
}

/// Does blocking work on a thread of its own.
pub fn off_thread(env: &Env, work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<Object<'_>> {
    let (mut settler, promise) = Settler::new(env)?;
    let run = move || {
        let caught = catch_unwind(AssertUnwindSafe(work));
        settler.settle(
            caught
                .unwrap_or_else(|_| Err(to_js("the dsh-rpc addon panicked; please report it")))
                .map(|()| None),
        );
    };
    std::thread::Builder::new().name("dsh-rpc-life".into()).spawn(run).map_err(to_js)?;
    Ok(promise)
}

pub fn to_js(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}
