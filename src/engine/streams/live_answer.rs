//! Spells out a task's answer and tool calls from the host's events, so that no client has to.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::{Frame, ToolCall};
use crate::host::{Event, EventKind};

/// Its text frames add up to the result's `text`.
#[derive(Default)]
pub struct LiveAnswer {
    /// The current message's deltas. `None` for one whose start was missed, which is left to its event.
    streamed: Option<String>,
    /// How many bytes of the current message have been sent.
    sent: usize,
    /// How many characters that made, with the separator before it.
    sent_length: usize,
    has_sent_a_message: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    chunk: Option<Box<Delta>>,
}

impl LiveAnswer {
    pub fn handle_delta<J>(&mut self, delta: &RawValue) -> Option<Frame<J>> {
        match serde_json::from_str(delta.get()).ok()? {
            Delta { kind, .. } if kind == "start" => {
                // Whatever was sent of a message that never came belongs to a failed attempt.
                let length = self.sent_length;
                (self.streamed, self.sent, self.sent_length) = (Some(String::new()), 0, 0);
                (length > 0).then_some(Frame::TextDiscarded { length })
            }
            Delta { chunk: Some(chunk), .. } if chunk.kind == "text-delta" => {
                let message = self.streamed.take()? + &chunk.text;
                let frame = self.rest_of(&message);
                self.streamed = Some(message);
                frame
            }
            _ => None,
        }
    }

    pub fn handle_event<J>(&mut self, event: &Event) -> Option<Frame<J>> {
        match &event.kind {
            EventKind::AssistantMessage(said) => {
                let frame = self.rest_of(&said.message.content.text());
                self.has_sent_a_message |= self.sent > 0;
                (self.streamed, self.sent, self.sent_length) = (None, 0, 0);
                frame
            }
            EventKind::ToolCall(call) => {
                Some(Frame::Tool { name: call.name.clone(), detail: ToolCall::detail(&call.arguments) })
            }
            _ => None,
        }
    }

    fn rest_of<J>(&mut self, message: &str) -> Option<Frame<J>> {
        let rest = message
            .get(self.sent..)
            .filter(|rest| !rest.is_empty() && (self.sent > 0 || !rest.trim().is_empty()))?;
        let separator = if self.sent == 0 && self.has_sent_a_message { "\n\n" } else { "" };
        let text = format!("{separator}{rest}");
        (self.sent, self.sent_length) = (message.len(), self.sent_length + text.chars().count());
        Some(Frame::Text { text })
    }
}
