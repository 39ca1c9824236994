//! Merges three versions of one file, line by line.

use crate::checkouts::error::{Context, Result};
use crate::checkouts::files;
use crate::checkouts::store::{Store, Version};

/// A merge holds three versions in memory.
const LARGEST: u64 = 64 << 20;

pub enum Merged {
    Clean(Vec<u8>),
    /// With git's conflict markers.
    Marked(Vec<u8>),
    /// A version is binary, or too large.
    Impossible,
}

/// The versions are ours, the base and theirs. `labels` name the first and the last in the markers.
pub fn merge_text(store: &Store, versions: [&Version; 3], labels: [&str; 2]) -> Result<Merged> {
    let [ours, base, theirs] = versions.map(|version| store.read(version, LARGEST));
    let (Some(ours), Some(base), Some(theirs)) = (ours?, base?, theirs?) else {
        return Ok(Merged::Impossible);
    };
    let mut texts = [ours, base, theirs];
    if texts.iter().any(|text| text.contains(&0)) {
        return Ok(Merged::Impossible);
    }
    // Tools often rewrite every line ending of a file, which would collide with any other edit.
    let new_endings = match texts.each_ref().map(|text| uses_crlf(text)) {
        [Some(ours), Some(base), Some(theirs)] if ours != base || theirs != base => Some(!base),
        _ => None,
    };
    if new_endings.is_some() {
        texts = texts.map(|text| with_endings(&text, false));
    }
    let scratch = tempfile::tempdir_in(&store.path).cannot("write to", &store.path)?;
    let paths = ["ours", "base", "theirs"].map(|name| scratch.path().join(name));
    paths.iter().zip(&texts).try_for_each(|(path, text)| files::write(path, text))?;
    let call = store.call().args([
        "merge-file",
        "--stdout",
        "--quiet",
        "-L",
        labels[0],
        "-L",
        "base",
        "-L",
        labels[1],
    ]);
    let output = call.args(&paths).output()?;
    // The exit code counts the conflicts.
    let conflicts = output.code.filter(|code| (1..=127).contains(code));
    let mut text = output.accept(&[conflicts.unwrap_or(0)])?;
    if let Some(crlf) = new_endings {
        text = with_endings(&text, crlf);
    }
    Ok(if conflicts.is_some() { Merged::Marked(text) } else { Merged::Clean(text) })
}

/// Whether a marker with one of these labels is still there.
pub fn has_markers(store: &Store, version: &Version, [ours, theirs]: [&str; 2]) -> Result<bool> {
    let markers = [format!("<<<<<<< {ours}"), format!(">>>>>>> {theirs}")];
    let text = store.read(version, 2 * LARGEST)?.unwrap_or_default();
    Ok(text.split(|byte| *byte == b'\n').any(|line| markers.iter().any(|it| line.starts_with(it.as_bytes()))))
}

/// `None` if the text has both endings, or no line break.
fn uses_crlf(text: &[u8]) -> Option<bool> {
    let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let mut endings = lines.map(|line| line.ends_with(b"\r\n"));
    endings.next().filter(|first| endings.all(|ending| ending == *first))
}

fn with_endings(text: &[u8], crlf: bool) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) {
            Some(body) => converted.extend([body, if crlf { b"\r\n" } else { b"\n" }].concat()),
            None => converted.extend(line),
        }
    }
    converted
}
