//! A task's last message against its schema, and a reviewer's against the files too.

use std::sync::Arc;

use serde_json::Value;

use super::check::{check_or_correct, with_a_correction};
use crate::checkouts::Copies;
use crate::core::StepRef;
use crate::core::opinions::Answer;
use crate::engine::blocking::blocking;

/// The value, or the violations and the prompt that asks for a better answer.
pub async fn check_answer(
    copies: Arc<Copies>,
    schema: Value,
    message: impl AsRef<str> + Send + 'static,
    reviewed: Option<StepRef>,
) -> Result<Value, (Vec<String>, String)> {
    let (checked, schema) = blocking(move || (check_or_correct(&schema, message.as_ref()), schema)).await;
    let value = checked?;
    let Some((step, answer)) = reviewed.zip(Answer::read(&value)) else { return Ok(value) };
    let missing = copies.run(move |checkouts| checkouts.missing_places(&step, &answer.places())).await;
    match missing.unwrap_or_else(|error| vec![error.message]) {
        missing if missing.is_empty() => Ok(value),
        missing => Err(with_a_correction(missing, &schema)),
    }
}
