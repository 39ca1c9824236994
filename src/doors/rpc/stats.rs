//! Counts calls, in memory. It is told only a method's name and outcome, never its arguments.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use crate::api::params::Warned;
use crate::api::{Code, RpcResult, Status, TurnResult};
use crate::clock::{iso, millis, now_ms};
use crate::text::first_chars;

const RECENT_CALLS: usize = 12;

pub struct Stats {
    log_requests: bool,
    calls: Mutex<Calls>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Calls {
    total: u64,
    errors: u64,
    last_call_at: Option<Time>,
    last_error_at: Option<Time>,
    #[serde(serialize_with = "busiest_first")]
    by_method: HashMap<&'static str, MethodCalls>,
    recent: VecDeque<Recent>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct MethodCalls {
    count: u64,
    errors: u64,
    last_ms: u64,
    last_at: Time,
}

#[derive(Clone, Serialize)]
struct Recent {
    method: &'static str,
    ms: u64,
    ok: bool,
    code: Option<Code>,
    /// A call can succeed in reporting a task that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    at: Time,
}

/// What a call gave back.
pub trait Reply {
    /// The status of the task or turn that it reports, if it does.
    fn status(&self) -> Option<Status> {
        None
    }
}

impl Reply for () {}

impl Reply for Warned<TurnResult> {
    fn status(&self) -> Option<Status> {
        Some(self.result.outcome.status.clone())
    }
}

/// JSON. A `TurnResult` has only its ids before its status, so a long answer is not read again.
impl Reply for String {
    fn status(&self) -> Option<Status> {
        let head = first_chars(self.strip_prefix(r#"{"sessionId":"#)?, 400);
        Some(Status::named(head.split_once(r#""status":""#)?.1.split_once('"')?.0))
    }
}

/// Formatted only when someone looks.
#[derive(Clone, Copy, Default)]
struct Time(i64);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&iso(self.0))
    }
}

fn busiest_first<S: Serializer>(
    methods: &HashMap<&'static str, MethodCalls>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut methods: Vec<_> = methods.iter().collect();
    methods.sort_by_key(|(name, calls)| (std::cmp::Reverse(calls.count), *name));
    serializer.collect_map(methods)
}

/// Counts its call when dropped, as aborted if the caller left before the end.
pub struct Tally<'a> {
    stats: &'a Stats,
    method: &'static str,
    started: Instant,
    code: Option<Code>,
    status: Option<Status>,
}

impl Stats {
    pub fn new(log_requests: bool) -> Self {
        Self { log_requests, calls: Mutex::default() }
    }

    pub fn begin(&self, method: &'static str) -> Tally<'_> {
        Tally { stats: self, method, started: Instant::now(), code: Some(Code::ABORTED), status: None }
    }

    pub fn snapshot(&self) -> Calls {
        self.calls.lock().clone()
    }
}

impl Tally<'_> {
    pub fn finish<T: Reply>(mut self, result: RpcResult<T>) -> RpcResult<T> {
        self.code = result.as_ref().err().map(|error| error.code);
        self.status = result.as_ref().ok().and_then(Reply::status);
        result
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        let (method, code, ms, at) = (self.method, self.code, millis(self.started.elapsed()), Time(now_ms()));
        if self.stats.log_requests {
            tracing::info!(method, ms, outcome = code.map_or("ok", Code::name), "call");
        }
        let failed = u64::from(code.is_some());
        let mut calls = self.stats.calls.lock();
        calls.total += 1;
        calls.errors += failed;
        calls.last_call_at = Some(at);
        calls.last_error_at = code.map(|_| at).or(calls.last_error_at);
        let of_method = calls.by_method.entry(method).or_default();
        *of_method = MethodCalls {
            count: of_method.count + 1,
            errors: of_method.errors + failed,
            last_ms: ms,
            last_at: at,
        };
        calls.recent.truncate(RECENT_CALLS - 1);
        calls.recent.push_front(Recent {
            method,
            ms,
            ok: code.is_none(),
            code,
            status: self.status.take(),
            at,
        });
    }
}
