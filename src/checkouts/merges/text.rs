//! Merges three versions of one file, line by line.

use std::collections::BTreeSet;

use similar::{MergeResolution, TextMerge};

use crate::checkouts::error::Result;
use crate::checkouts::snapshots::{Store, Version};

/// A merge holds three versions in memory.
const LARGEST: u64 = 64 << 20;

pub enum MergedText {
    Clean(Vec<u8>),
    /// With git's conflict markers.
    Marked(Vec<u8>),
    /// A version is binary, or too large.
    Impossible,
}

/// How edits that touch, which git takes for a conflict, are kept apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Adjoining {
    /// Both sides only add lines at one place. Ours come first.
    Additions,
    /// Theirs removes lines, beside which ours has only added others.
    Removal,
}

/// The versions are ours, the base and theirs, and a missing one is empty. `labels` name the first and the last in the markers.
pub fn merge_text(
    store: &Store,
    versions: [Option<&Version>; 3],
    labels: [&str; 2],
    adjoining: Option<Adjoining>,
) -> Result<MergedText> {
    let read = |version: Option<&Version>| version.map_or(Ok(Some(Vec::new())), |it| store.read(it, LARGEST));
    let [ours, base, theirs] = versions.map(read);
    let (Some(ours), Some(base), Some(theirs)) = (ours?, base?, theirs?) else {
        return Ok(MergedText::Impossible);
    };
    let mut texts = [ours, base, theirs];
    if texts.iter().any(|text| text.contains(&0)) {
        return Ok(MergedText::Impossible);
    }
    // Tools often rewrite every line ending of a file, which would collide with any other edit.
    let new_endings = match texts.each_ref().map(|text| uses_crlf(text)) {
        [Some(ours), Some(base), Some(theirs)] if ours != base || theirs != base => Some(!base),
        _ => None,
    };
    if new_endings.is_some() {
        texts = texts.map(|text| with_endings(&text, false));
    }
    let (mut text, has_conflicts) = merge_lines(&texts, labels, adjoining);
    if let Some(crlf) = new_endings {
        text = with_endings(&text, crlf);
    }
    Ok(if has_conflicts { MergedText::Marked(text) } else { MergedText::Clean(text) })
}

/// The merged text, and whether it has markers.
fn merge_lines(texts: &[Vec<u8>; 3], labels: [&str; 2], adjoining: Option<Adjoining>) -> (Vec<u8>, bool) {
    let [ours, base, theirs] = texts.each_ref().map(|text| &text[..]);
    let merge = TextMerge::from_lines(base, ours, theirs);
    let line_end = if uses_crlf(ours) == Some(true) { "\r\n" } else { "\n" };
    let mut text = Vec::with_capacity(ours.len());
    let mut has_markers = false;
    for region in merge.regions() {
        let ours: Vec<&[u8]> = region.ours_range().filter_map(|at| merge.ours_line(at)).collect();
        let theirs: Vec<&[u8]> = region.theirs_range().filter_map(|at| merge.theirs_line(at)).collect();
        match region.resolution() {
            MergeResolution::Conflict => {
                let base: Vec<&[u8]> = region.base_range().filter_map(|at| merge.base_line(at)).collect();
                match adjoining.and_then(|adjoining| keep_apart(adjoining, [&ours, &base, &theirs], line_end))
                {
                    Some(lines) => text.extend(lines),
                    None => {
                        mark(&mut text, [&ours, &theirs], labels, line_end);
                        has_markers = true;
                    }
                }
            }
            MergeResolution::Theirs => text.extend(theirs.concat()),
            _ => text.extend(ours.concat()),
        }
    }
    (text, has_markers)
}

/// `None` if the conflict is of another kind.
fn keep_apart(adjoining: Adjoining, [ours, base, theirs]: [&[&[u8]]; 3], line_end: &str) -> Option<Vec<u8>> {
    if adjoining == Adjoining::Removal {
        let length = Some(base.len()).filter(|length| *length > 0 && theirs.is_empty())?;
        let start = ours.windows(length).position(|lines| lines == base)?;
        return Some([&ours[..start], &ours[start + length..]].concat().concat());
    }
    let theirs = match base {
        [] => theirs,
        // To add to a file whose last line has no ending, both sides have had to give it one.
        [last] if !last.ends_with(b"\n") => {
            let ended = [*last, line_end.as_bytes()].concat();
            let (first, rest) = theirs.split_first()?;
            if *first != ended || *ours.first()? != ended {
                return None;
            }
            rest
        }
        _ => return None,
    };
    // In JSON or YAML, and in many programs, the second would replace the first without a word.
    if !names_defined_by(ours).is_disjoint(&names_defined_by(theirs)) {
        return None;
    }
    let mut text = ours.concat();
    if !text.ends_with(b"\n") {
        text.extend(line_end.bytes());
    }
    text.extend(theirs.concat());
    Some(text)
}

/// What stands before a `:` or an `=` in the outermost of these lines, if that is one word.
fn names_defined_by<'a>(lines: &[&'a [u8]]) -> BTreeSet<&'a [u8]> {
    let written = || lines.iter().filter(|line| !line.trim_ascii().is_empty());
    let depth_of = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let outermost = written().map(|line| depth_of(line)).min();
    let name_in = |line: &&'a [u8]| {
        let name = line[..line.iter().position(|byte| b":=".contains(byte))?].trim_ascii();
        Some(name).filter(|name| !name.is_empty() && !name.iter().any(u8::is_ascii_whitespace))
    };
    written().filter(|line| Some(depth_of(line)) == outermost).filter_map(name_in).collect()
}

/// Writes one conflict as git does. The lines with which both sides begin or end stay outside the markers.
fn mark(text: &mut Vec<u8>, [ours, theirs]: [&[&[u8]]; 2], labels: [&str; 2], line_end: &str) {
    let first = ours.iter().zip(theirs).take_while(|(one, other)| one == other).count();
    let from_the_end = ours[first..].iter().rev().zip(theirs[first..].iter().rev());
    let last = from_the_end.take_while(|(one, other)| one == other).count();
    let parts = [
        (&ours[..first], format!("<<<<<<< {}", labels[0])),
        (&ours[first..ours.len() - last], "=======".into()),
        (&theirs[first..theirs.len() - last], format!(">>>>>>> {}", labels[1])),
    ];
    for (lines, marker) in parts {
        text.extend(lines.concat());
        if text.last().is_some_and(|byte| *byte != b'\n') {
            text.extend(line_end.bytes());
        }
        text.extend(marker.bytes().chain(line_end.bytes()));
    }
    text.extend(ours[ours.len() - last..].concat());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn additions_that_define_one_name_are_not_joined() {
        let is_joined = |ours: &str, theirs: &str| {
            let texts = [ours, "", theirs].map(|added| format!("start\n{added}end\n").into_bytes());
            !merge_lines(&texts, ["", ""], Some(Adjoining::Additions)).1
        };
        let section = |name: &str| format!("  }},\n  \"dependencies\": {{\n    \"{name}\": \"1\"\n");
        assert!(!is_joined(&section("ms"), &section("bytes")));
        assert!(!is_joined("limit = 1\n", "limit = 2\n"));
        assert!(is_joined("    \"ms\": \"1\",\n", "    \"bytes\": \"1\",\n"));
        assert!(is_joined("- fix: one\n", "- fix: two\n"));
    }
}
