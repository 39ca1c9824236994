//! Reads and writes another program's configuration without harming it.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::error::{Cause, unparsed};
use crate::home;
use crate::text::decode;

/// A file that is missing is empty.
#[derive(Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub text: String,
}

pub fn read(file: &Path) -> Result<Contents, Cause> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Contents::default()),
        bytes => bytes?,
    };
    let text = decode(&bytes).map_err(|error| unparsed(format!("it {error}")))?.into_owned();
    Ok(Contents { bytes, text })
}

/// Writes through a link, as dotfile managers need, and keeps the file's permissions.
pub fn save(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = crate::paths::real(file).unwrap_or_else(|_| file.into());
    let permissions = file.metadata().map(|old| old.permissions());
    home::publish(&file, bytes)?;
    match permissions {
        Ok(old) => std::fs::set_permissions(&file, old),
        Err(_) => Ok(()),
    }
}

/// `text`, with the line endings that `existing` has.
pub fn with_endings_of(existing: &str, text: String) -> String {
    if existing.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
}
