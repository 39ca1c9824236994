//! Wall-clock time in the two forms that the wire uses.

use std::time::Duration;

use jiff::Timestamp;

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// ISO-8601 in UTC with milliseconds, as JavaScript writes it.
pub fn iso(epoch_ms: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(epoch_ms).unwrap_or_default())
}

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// Milliseconds since `epoch_ms`, or zero if the clock has been set back.
pub fn since(epoch_ms: i64) -> u64 {
    u64::try_from(now_ms().saturating_sub(epoch_ms)).unwrap_or(0)
}
