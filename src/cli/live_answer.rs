//! Spells out an answer from a task's frames, so that it ends up reading as the result's `text`.

use serde::Deserialize;

use crate::api::Frame;
use crate::host::Content;

#[derive(Default)]
pub struct LiveAnswer {
    /// The current message's deltas. `None` for one whose start was missed, which is left to its event.
    streamed: Option<String>,
    /// How much of the current message has been shown.
    shown: usize,
    shown_any: bool,
    ends_in_newline: bool,
    /// The caller has seen the start of the answer before.
    resuming: bool,
}

impl LiveAnswer {
    pub fn resuming(resuming: bool) -> Self {
        Self { resuming, ..Self::default() }
    }

    pub fn next_text(&mut self, frame: &Frame) -> String {
        match frame {
            Frame::AssistantStream { frame } if frame["type"] == "start" => {
                (self.streamed, self.shown) = (Some(String::new()), 0);
                String::new()
            }
            Frame::AssistantStream { frame } if frame["chunk"]["type"] == "text-delta" => {
                let Some(mut message) = self.streamed.take() else { return String::new() };
                message += frame["chunk"]["text"].as_str().unwrap_or_default();
                let text = self.rest_of(&message);
                self.streamed = Some(message);
                text
            }
            Frame::Event { event } if event["type"] == "assistant/message" => {
                let message = Content::deserialize(&event["data"]["message"]).map(|content| content.text());
                let text = self.rest_of(&message.unwrap_or_default());
                (self.streamed, self.shown) = (None, 0);
                text
            }
            _ => String::new(),
        }
    }

    /// What is left to print once the result is known.
    pub fn ending(mut self, answer: &str) -> String {
        let unseen = if self.shown_any || self.resuming { String::new() } else { self.rest_of(answer) };
        unseen + if self.shown_any && !self.ends_in_newline { "\n" } else { "" }
    }

    fn rest_of(&mut self, message: &str) -> String {
        let rest = message.get(self.shown..).unwrap_or_default();
        if rest.is_empty() || (self.shown == 0 && rest.trim().is_empty()) {
            return String::new();
        }
        let separator = if self.shown == 0 && self.shown_any { "\n\n" } else { "" };
        (self.shown, self.shown_any, self.ends_in_newline) = (message.len(), true, rest.ends_with('\n'));
        format!("{separator}{rest}")
    }
}
