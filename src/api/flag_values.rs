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

pub fn positive(text: &str) -> Result<NonZeroU64, &'static str> {
    // As counts of tokens are printed.
    let text = text.trim().replace(['k', 'K'], "e3").replace('M', "e6");
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    number.and_then(|number| NonZeroU64::new(number as u64)).ok_or("expected a positive number")
}

/// Parses one of the API's enums, so that the CLI has no second list of its values.
pub fn by_name<T: DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}
