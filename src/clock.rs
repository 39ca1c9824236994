//! Times and durations, as the wire carries them and as people write them.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, civil};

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

/// Reads `90s`, `5m`, `1h30m` or `7d`. A bare number is milliseconds.
pub fn parse_duration(text: &str) -> Option<Duration> {
    match text.trim().parse::<f64>() {
        Ok(ms) => Duration::try_from_secs_f64(ms / 1e3).ok(),
        Err(_) => {
            let span = text.trim().parse::<Span>().ok()?;
            span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
        }
    }
}

/// Reads a timestamp, a local date or time, `today`, `yesterday`, or a duration before now, as epoch milliseconds.
pub fn parse_moment(text: &str) -> Option<i64> {
    if let Some(days_ago) = ["today", "yesterday"].iter().position(|day| *day == text) {
        let today = Timestamp::now().to_zoned_datetime(TimeZone::system()).date();
        return parse_moment(&if days_ago == 0 { today } else { today.yesterday().ok()? }.to_string());
    }
    let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    let ago = || Some(now_ms().saturating_sub(millis(parse_duration(text)?).try_into().ok()?));
    let exact = text.parse::<Timestamp>().ok().or_else(|| Some(local()?.timestamp()));
    exact.map(Timestamp::as_millisecond).or_else(ago)
}

/// The date on this computer's calendar, as `2026-12-31`.
pub fn local_day(epoch_ms: i64) -> String {
    Timestamp::from_millisecond(epoch_ms)
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system())
        .date()
        .to_string()
}

/// As `5.2s`, `3m 10s` or `2h 05m`.
pub fn spoken(ms: u64) -> String {
    match ms / 1000 {
        ..60 => format!("{:.1}s", ms as f64 / 1e3),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_takes_units_and_a_bare_number_is_milliseconds() {
        for (text, ms) in
            [("90s", 90_000), ("5m", 300_000), ("1h30m", 5_400_000), ("7d", 604_800_000), ("250", 250)]
        {
            assert_eq!(parse_duration(text).map(millis), Some(ms), "{text}");
        }
        assert_eq!(["soon", "-5s", "NaN", "1mo"].map(parse_duration), [None; 4]);
    }

    #[test]
    fn a_date_is_local_and_a_timestamp_is_exact() {
        assert_eq!(local_day(parse_moment("2026-03-01").unwrap()), "2026-03-01");
        assert_eq!(parse_moment("today"), parse_moment(&local_day(now_ms())));
        assert!(parse_moment("yesterday") < parse_moment("today"));
        assert_eq!(parse_moment("1970-01-01T08:00:01+08:00"), Some(1000));
    }
}
