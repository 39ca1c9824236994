//! A session's log as the conversation that a person would see.

use serde_json::Value;

use super::{History, LogRecord};

pub enum Remark {
    User(String),
    Assistant(String),
    Tool { name: String, arguments: String },
    TurnEnded { turn: u64, kind: String },
}

impl History {
    pub fn conversation(&self) -> impl Iterator<Item = Remark> {
        self.records.iter().filter_map(remark)
    }
}

fn remark(LogRecord { kind, data, .. }: &LogRecord) -> Option<Remark> {
    let string = |value: &Value| value.as_str().map(str::to_owned);
    let text = |message: &Value| {
        let blocks = message["content"].as_array()?.iter().filter(|block| block["type"] == "text");
        let text = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        (!text.trim().is_empty()).then_some(text)
    };
    Some(match kind.as_str() {
        "user/message" if data["source"]["kind"] == "user" => Remark::User(text(data)?),
        "assistant/message" => Remark::Assistant(text(&data["message"])?),
        "tool/call" => Remark::Tool { name: string(&data["name"])?, arguments: string(&data["arguments"])? },
        "turn/end" => {
            Remark::TurnEnded { turn: data["turn"].as_u64()?, kind: string(&data["reason"]["kind"])? }
        }
        _ => return None,
    })
}
