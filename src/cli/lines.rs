//! The file that a batch or a plan reads: a JSON object on each line, one JSON array, or plain lines.

use serde_json::Value;

use super::exit::{Exit, Failure, Ran};
use crate::api::params::Object;
use crate::text::parse_written_json;

pub const PLACEHOLDER: &str = "{}";
const MOST_PROBLEMS_SHOWN: usize = 20;

/// A line's number, and what is wrong with it.
pub type Problem = (usize, String);

pub fn check_template(template: Option<&str>) -> Ran<()> {
    if template.is_some_and(|template| !template.contains(PLACEHOLDER)) {
        return Err(Failure(Exit::Usage, format!("--template needs {PLACEHOLDER} where each line is to go")));
    }
    Ok(())
}

/// Each line that says something, with its number.
pub fn entries(text: &str, is_plain: bool) -> Result<Vec<(usize, String)>, Problem> {
    let lines = text.lines().flat_map(|line| line.trim_end().split('\r')).map(str::trim);
    let mut entries: Vec<_> =
        (1..).zip(lines.map(String::from)).filter(|(_, text)| !text.is_empty()).collect();
    if is_plain {
        return Ok(entries);
    }
    entries.retain(|(_, text)| !["```", "//", "#"].iter().any(|start| text.starts_with(start)));
    match entries.first() {
        Some((_, text)) if text.starts_with('[') => items_of_array(&entries),
        _ => Ok(entries),
    }
}

pub fn object_in(line: &str) -> Result<Object, String> {
    let advice = match line.starts_with(['{', '}', '"']) {
        true => "put each object on one line, or make the file one JSON array",
        false => "for plain text, pass --template",
    };
    parse_written_json(line).map_err(|error| format!("it is not a JSON object ({error}); {advice}"))
}

pub fn refusal(problems: &[Problem]) -> Failure {
    let shown = problems.iter().take(MOST_PROBLEMS_SHOWN);
    let shown: String = shown.map(|(line, why)| format!("\n  line {line}: {why}")).collect();
    Failure(Exit::Usage, format!("nothing was run, because of {} bad line(s):{shown}", problems.len()))
}

/// The items of a file that is one JSON array, each as a line that is numbered by its place.
fn items_of_array(lines: &[(usize, String)]) -> Result<Vec<(usize, String)>, Problem> {
    // The blank lines are put back, so that an error has the number that an editor shows.
    let mut all = Vec::new();
    for (number, line) in lines {
        all.resize(number.saturating_sub(1), "");
        all.push(line);
    }
    let items: Vec<Value> = parse_written_json(&all.join("\n"))
        .map_err(|mistake| (mistake.line, format!("the file is no valid JSON array ({mistake})")))?;
    Ok((1..).zip(items.iter().map(Value::to_string)).collect())
}
