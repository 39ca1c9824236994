//! Reads and writes another program's configuration without harming it.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use crate::home;
use crate::text::decode;

pub fn unparsed(why: impl ToString) -> String {
    format!(
        "it was left untouched, because it cannot be parsed: {}. Mend it, or edit it by hand",
        why.to_string().trim()
    )
}

pub fn parse_object(text: &str) -> Result<Value, String> {
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
        .map(Value::Object)
        .map_err(unparsed)
}

pub fn read(file: &Path) -> Result<String, String> {
    match std::fs::read(file) {
        Ok(bytes) => Ok(decode(&bytes).map_err(|error| unparsed(format!("it {error}")))?.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error.to_string()),
    }
}

/// Writes through a link, as dotfile managers need, and keeps the file's permissions.
pub fn save(file: &Path, text: &str) -> Result<(), String> {
    let file = crate::paths::real(file).unwrap_or_else(|_| file.into());
    let permissions = file.metadata().map(|old| old.permissions());
    let restore = |()| permissions.map_or(Ok(()), |old| std::fs::set_permissions(&file, old));
    home::publish(&file, text.as_bytes()).and_then(restore).map_err(|error| error.to_string())
}

/// `text`, with the line endings that `existing` has.
pub fn with_endings_of(existing: &str, text: String) -> String {
    if existing.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
}
