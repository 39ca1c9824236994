//! What the agents of a plan, and of a later attempt, are told. The protocol is in the code, and not here.

use crate::api::{AskParams, PlanStep};
use crate::core::gates::{self, Gates};
use crate::text::{first_chars, one_line};

/// Of the steps before a step, or on the other side of a conflict, only the nearest are described.
pub const MOST_STEPS_TOLD: usize = 12;
const LONGEST_TOLD: usize = 2000;
/// All the lines of a plan's text together take about this many characters, apart from those of lost steps.
const ROOM_FOR_LINES: usize = 1600;

/// `earlier` has the title and the last message of the nearest of the `count` steps before this one.
pub fn before_a_step(earlier: &[(String, String)], count: usize, check: Option<&str>) -> String {
    let mut text =
        "(This is one step of a plan, and other agents do the others. Do only this one.".to_owned();
    if let Some(check) = check {
        text += &format!(
            " `{check}` is run on all the steps together. A test that fails without your change is what shows it to be \
             right, so add one if you change behaviour that has none."
        );
    }
    if count > 0 {
        text += &format!(" Your files have the work of {count} earlier step(s). The latest reported:");
    }
    for (title, message) in earlier {
        text += &format!("\n\n## {title}\n{}", cut(message));
    }
    text + ")\n"
}

pub struct Conflict<'a> {
    pub later: &'a AskParams,
    /// Those that changed the same files.
    pub earlier: Vec<&'a AskParams>,
    pub marked: &'a [String],
    /// These have the later step's version, since they cannot hold markers.
    pub yielded: &'a [String],
    pub lockfiles: &'a [String],
}

pub fn request_to_resolve(Conflict { later, earlier, marked, yielded, lockfiles }: &Conflict) -> String {
    let section = |heading: &str, paths: &[String]| match paths {
        [] => String::new(),
        paths => format!("\n\n{heading}\n- {}", paths.join("\n- ")),
    };
    format!(
        "Steps of a plan were done side by side, and have been merged in this copy. They collide. Paths are from the root \
         of the repository.{}{}{}\n\nOnly edit the files: no git operation is in progress. Change nothing else, and say \
         briefly what you chose. The steps are done, so do not carry them out again.\n\nThe earlier steps were for:{}\n\n\
         The later step was for:{}",
        section("Resolve the conflict markers in these files, keeping the intent of both sides:", marked),
        section(
            "These have the later step's version, or are deleted. Redo the earlier change in them, or leave them if you cannot:",
            yielded
        ),
        section("Leave these alone, since they are made again afterwards:", lockfiles),
        purposes(earlier),
        purposes(&[later]),
    )
}

pub fn request_to_repair(steps: &[&AskParams], gates: &Gates) -> String {
    format!(
        "The steps of a plan were done apart, and have been merged in this copy. Together they fail the check.\n\n{}\n\n\
         Keep what each step did, and do not carry any out again. They were for:{}",
        gates::about_the_failure(gates),
        purposes(steps)
    )
}

/// Goes before the original prompt.
pub fn before_a_later_attempt(gates: &Gates) -> String {
    format!(
        "(Another agent has tried the task below, and its files are in your copy. Keep what is right in them, and think \
         afresh about the rest.\n\n{})\n",
        gates::about_the_failure(gates)
    )
}

/// What the plan as a whole was asked to do, for a reviewer.
pub fn whole_request<'a>(steps: impl Iterator<Item = (&'a str, &'a AskParams)>) -> String {
    steps.map(|(id, ask)| format!("Step {id}: {}", ask.work.text)).collect::<Vec<_>>().join("\n\n")
}

/// The plan's own text: a line for each step, with the start of its last message or why it was lost.
pub fn summary(steps: &[PlanStep], messages: &[String]) -> String {
    let room = (ROOM_FOR_LINES / steps.len().max(1)).clamp(40, 300);
    let line = |(step, message): (&PlanStep, &String)| {
        let words = step.why.clone().unwrap_or_else(|| one_line(message, room));
        format!("{} {}: {words}", step.id, step.state()).trim_end_matches([':', ' ']).to_owned()
    };
    steps.iter().zip(messages).map(line).collect::<Vec<_>>().join("\n")
}

fn purposes(steps: &[&AskParams]) -> String {
    let room = (MOST_STEPS_TOLD * LONGEST_TOLD / steps.len().max(1)).min(LONGEST_TOLD);
    steps.iter().map(|ask| format!("\n- {}", one_line(&ask.work.text, room))).collect()
}

fn cut(message: &str) -> String {
    let start = first_chars(message, LONGEST_TOLD);
    if start.len() < message.len() { format!("{start}…") } else { start.into() }
}
