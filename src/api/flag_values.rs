//! Reads the values of flags, as people type them.

use std::num::NonZeroU64;

use serde::de::DeserializeOwned;

use super::Since;
use crate::clock::{iso, millis, parse_duration, parse_moment};

/// In milliseconds.
pub fn age(text: &str) -> Result<u64, &'static str> {
    parse_duration(text).map(millis).ok_or("expected a positive duration, such as 90s, 5m or 7d")
}

pub fn duration(text: &str) -> Result<NonZeroU64, &'static str> {
    NonZeroU64::new(age(text)?).ok_or("expected a positive duration")
}

pub fn since(text: &str) -> Result<Since, &'static str> {
    parse_moment(text)
        .map(|ms| Since::Text(iso(ms)))
        .ok_or("expected a duration such as 7d, a date such as 2026-12-31, today or yesterday")
}

/// A count as counts of tokens are printed: `2000`, `2,000,000`, `200k` or `1.5M`.
pub fn positive(text: &str) -> Result<NonZeroU64, &'static str> {
    const EXPECTED: &str = "expected a positive whole number, such as 2000, 200k or 1.5M";
    let text = text.trim();
    let (digits, exponent) = match (text.strip_suffix(['k', 'K']), text.strip_suffix('M')) {
        (Some(thousands), _) => (thousands, "e3"),
        (_, Some(millions)) => (millions, "e6"),
        _ => (text, ""),
    };
    // `2.000` is two in one country and two thousand in the next, and `1,500k` is as unclear.
    let has_unclear_point =
        exponent.is_empty() && digits.split_once('.').is_some_and(|(_, rest)| is_group(rest));
    let has_unclear_comma =
        digits.contains(',') && !(exponent.is_empty() && digits.split(',').skip(1).all(is_group));
    if has_unclear_point || has_unclear_comma {
        return Err(EXPECTED);
    }
    match (digits.replace(',', "") + exponent).parse::<f64>() {
        Ok(number) if number.fract() == 0.0 => NonZeroU64::new(number as u64).ok_or(EXPECTED),
        _ => Err(EXPECTED),
    }
}

/// Whether these could be the digits after a separator of thousands.
fn is_group(digits: &str) -> bool {
    digits.len() == 3 && digits.bytes().all(|digit| digit.is_ascii_digit())
}

/// Parses one of the API's enums, so that the CLI has no second list of its values.
pub fn by_name<T: DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_read_as_it_is_printed_or_else_refused() {
        let counts =
            [("2M", 2_000_000), ("2,000,000", 2_000_000), (" 18.4k", 18_400), ("1e6", 1_000_000), ("7", 7)];
        for (text, count) in counts {
            assert_eq!(positive(text).map(NonZeroU64::get), Ok(count), "{text}");
        }
        for text in ["2.000", "2.000.000", "2.5", "2,5", "1,500k", "$5", "0", "-3", "inf", "M", ""] {
            assert!(positive(text).is_err(), "{text}");
        }
    }
}
