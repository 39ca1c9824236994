//! Decides between a call and a background host's exit, so that no call is half served.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::api::{Code, ErrorKind, RpcResult};

pub struct Gate(Mutex<Traffic>);

struct Traffic {
    open_calls: usize,
    last_busy: Instant,
    is_closed: bool,
}

pub struct Pass<'a>(&'a Gate);

impl Default for Gate {
    fn default() -> Self {
        Self(Mutex::new(Traffic { open_calls: 0, last_busy: Instant::now(), is_closed: false }))
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut traffic = self.0.0.lock();
        (traffic.open_calls, traffic.last_busy) = (traffic.open_calls - 1, Instant::now());
    }
}

impl Gate {
    pub fn enter(&self) -> RpcResult<Pass<'_>> {
        let mut traffic = self.0.lock();
        if traffic.is_closed {
            let message = "this background DSH is exiting, and did nothing; send the request again";
            return Err(Code::ABORTED.error(message).of_kind(ErrorKind::HostLeaving));
        }
        traffic.open_calls += 1;
        Ok(Pass(self))
    }

    /// Returns whether it is closed. No call comes in while `is_busy` looks.
    pub fn close_if_idle(&self, patience: Duration, is_busy: impl FnOnce() -> bool) -> bool {
        let mut traffic = self.0.lock();
        if traffic.open_calls > 0 || is_busy() {
            traffic.last_busy = Instant::now();
        }
        traffic.is_closed |= traffic.last_busy.elapsed() > patience;
        traffic.is_closed
    }

    pub fn close_unless(&self, objection: impl FnOnce() -> RpcResult<()>) -> RpcResult<()> {
        let mut traffic = self.0.lock();
        objection().inspect(|()| traffic.is_closed = true)
    }
}
