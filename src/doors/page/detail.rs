//! One task and its diff, cut to what a browser can draw.

use serde::Serialize;

use super::as_person::AsPerson;
use super::markdown::{self, Node};
use super::trust::{self, Trustable};
use crate::api::methods::GetTask;
use crate::api::{FileChange, RpcResult, TaskDiff, TaskRef, TurnResult};
use crate::home::Home;
use crate::text::first_chars;

const LONGEST_ANSWER: usize = 100_000;
const MOST_LINES: usize = 5000;
const LONGEST_LINE: usize = 2000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Detail {
    #[serde(flatten)]
    task: TurnResult,
    answer: Vec<Node>,
    tokens: u64,
    has_ended: bool,
    is_cut: bool,
    can_cancel: bool,
    needs_verdict: bool,
    trustable: Option<Trustable>,
}

pub async fn task(person: &AsPerson, home: Home, task_id: &str) -> RpcResult<Detail> {
    let mut task = person.call::<GetTask>(TaskRef::id(task_id)).await?;
    task.final_text = "".into();
    let outcome = &mut task.outcome;
    let shown = first_chars(&outcome.text, LONGEST_ANSWER);
    let is_cut = shown.len() < outcome.text.len();
    let answer = markdown::parse(shown);
    outcome.text = "".into();
    outcome.reasoning.clear();
    outcome.tools.retain(|call| outcome.refusals.iter().any(|refusal| refusal.call_id == call.call_id));
    Ok(Detail {
        answer,
        has_ended: !outcome.status.is_open(),
        tokens: outcome.usage.total(),
        is_cut,
        can_cancel: outcome.status.is_open() || !outcome.background.is_empty(),
        needs_verdict: outcome.status.needs_verdict(),
        trustable: trust::trustable(home, outcome).await?,
        task,
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    files: Vec<FileChange>,
    sections: Vec<Section>,
    snapshot: String,
    is_cut: bool,
}

/// One file's part of a diff.
#[derive(Serialize)]
struct Section {
    name: String,
    lines: Vec<(LineKind, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum LineKind {
    File,
    Note,
    Added,
    Deleted,
    Context,
}

pub fn diff(TaskDiff { files, patch, snapshot }: TaskDiff) -> Diff {
    let mut all = classify(&patch);
    let (mut sections, mut is_cut) = (Vec::<Section>::new(), false);
    for (kind, line) in all.by_ref().take(MOST_LINES) {
        let shown = first_chars(line, LONGEST_LINE);
        is_cut |= shown.len() < line.len();
        match sections.last_mut().filter(|_| kind != LineKind::File) {
            Some(section) => section.lines.push((kind, shown.into())),
            None => sections.push(Section { name: shown.into(), lines: Vec::new() }),
        }
    }
    Diff { files, sections, snapshot, is_cut: is_cut || all.next().is_some() }
}

/// Leaves out what only git reads: hashes, repeated names and binary data.
fn classify(patch: &str) -> impl Iterator<Item = (LineKind, &str)> {
    enum Part {
        Header,
        Hunks,
        Binary,
    }
    let mut part = Part::Header;
    patch.lines().filter_map(move |line| {
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        if let Some(names) = line.strip_prefix("diff --git ") {
            part = Part::Header;
            return Some((LineKind::File, file_name(names)));
        }
        let kind = match part {
            Part::Binary => return None,
            // The line of a folded file, which the page draws from `files`.
            _ if starts(&["["]) => return None,
            Part::Header if starts(&["index ", "--- ", "+++ "]) => return None,
            Part::Hunks if starts(&["+"]) => LineKind::Added,
            Part::Hunks if starts(&["-"]) => LineKind::Deleted,
            Part::Hunks if starts(&[" "]) => LineKind::Context,
            _ => LineKind::Note,
        };
        if starts(&["@@"]) {
            part = Part::Hunks;
        } else if starts(&["GIT binary patch"]) {
            part = Part::Binary;
        }
        Some((kind, line))
    })
}

/// `a/x b/x` gives `x`. A rename keeps both names.
fn file_name(names: &str) -> &str {
    let same = || {
        let (old, new) = names.split_at_checked(names.len() / 2)?;
        old.strip_prefix("a/").filter(|old| new.strip_prefix(" b/") == Some(old))
    };
    same().unwrap_or(names)
}

#[cfg(test)]
mod tests {
    use super::LineKind::*;
    use super::*;

    #[test]
    fn a_changed_line_that_looks_like_a_header_is_shown() {
        let patch =
            "diff --git a/说 明 b/说 明\nindex 1..2\n--- a/说 明\n+++ b/说 明\n@@ -1 +1 @@\n--- x\n+++ y\n";
        let lines: Vec<_> = classify(patch).collect();
        assert_eq!(lines, [(File, "说 明"), (Note, "@@ -1 +1 @@"), (Deleted, "--- x"), (Added, "+++ y")]);
    }
}
