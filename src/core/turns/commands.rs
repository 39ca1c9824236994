//! The agent's latest shell commands, and how each ended.

use std::collections::VecDeque;

use serde::Deserialize;

use crate::api::{ShellCommand, ToolCall};
use crate::text::first_chars;

pub const SHELLS: [&str; 2] = ["bash", "pwsh"];
const MOST_COMMANDS: usize = 20;
const LONGEST_COMMAND: usize = 500;

/// Each with the id of its tool call.
#[derive(Default)]
pub struct Commands(VecDeque<(String, ShellCommand)>);

#[derive(Deserialize)]
struct Arguments {
    command: String,
}

impl Commands {
    pub fn handle_call(&mut self, call: &ToolCall) {
        if SHELLS.contains(&call.name.as_str())
            && let Ok(Arguments { command }) = serde_json::from_str(&call.arguments)
        {
            self.0.drain(..self.0.len().saturating_sub(MOST_COMMANDS - 1));
            let command = first_chars(&command, LONGEST_COMMAND).into();
            self.0.push_back((call.call_id.clone(), ShellCommand { command, exit_code: None }));
        }
    }

    pub fn handle_exit(&mut self, call_id: &str, code: i32) {
        if let Some((_, command)) = self.0.iter_mut().rfind(|(id, _)| id == call_id) {
            command.exit_code = Some(code);
        }
    }

    pub fn list(&self) -> Vec<ShellCommand> {
        self.0.iter().map(|(_, command)| command.clone()).collect()
    }
}

/// Reads a note of the host's, such as `exit code: 1` or `[Command finished with exit code 1]`.
pub fn exit_code_in(note: &str) -> Option<i32> {
    let rest = note.split_once("exit code")?.1.trim_start_matches([':', ' ']);
    rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}
