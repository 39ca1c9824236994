//! Holds `docs/development/host-inventory.md` to what the code does. A real-host test holds it to the host.

use serde_json::json;

use super::events::EventKind;
use super::message::{Message, Sender};

/// The names in the first cell of each row under a heading, with the second cell.
fn rows(heading: &str) -> Vec<(&'static str, &'static str)> {
    let sections = include_str!("../../docs/development/host-inventory.md").split("\n## ");
    let section = sections.into_iter().find(|section| section.starts_with(heading)).unwrap();
    let cells = section
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').collect::<Vec<_>>());
    let rows: Vec<_> = cells
        .flat_map(|cells| cells[1].split('`').skip(1).step_by(2).map(move |name| (name, cells[2].trim())))
        .collect();
    assert!(rows.len() > 20);
    rows
}

#[test]
fn the_events_that_it_calls_read_are_the_ones_that_are() {
    for (name, read) in rows("Events") {
        assert_eq!(!matches!(EventKind::parse(name, "{}"), Ok(EventKind::Other)), read == "Yes", "{name}");
    }
}

#[test]
fn each_source_is_taken_for_what_it_says() {
    for (kind, meaning) in rows("Message sources") {
        let message = json!({"id": "m", "source": {"kind": kind}}).to_string();
        let found = match serde_json::from_str::<Message>(&message).unwrap().sender {
            Sender::Context => "Context",
            sender if sender.instructs() => "An instruction",
            _ => "News",
        };
        assert_eq!(found, meaning, "{kind}");
    }
}
