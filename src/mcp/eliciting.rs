//! Brings a pending approval to the person, as a form in their client. MCP calls that elicitation.

use hyper::http::request::Parts;
use rmcp::model::*;
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::allowance::{Allowance, LOOK_EVERY};
use super::backend::{Context, Mcp};
use super::memory::Heard;
use super::watch::Watch;
use crate::api::methods::ResolveApproval;
use crate::api::params::Object;
use crate::api::{ApprovalMode, ApprovalParams, Decision, Pending, PendingKind, TurnResult};
use crate::text::first_chars;

const MOST_SHOWN: usize = 2000;
const LINE_WIDTH: usize = 70;

/// How a form reaches a client whose call is still open.
#[derive(Clone, Copy)]
pub enum Channel {
    /// As the call's result, after which the client repeats the call.
    Result,
    /// As a request of the server's. Over HTTP no session would bring the response back.
    Request,
}

#[derive(Deserialize)]
struct Filled {
    decision: Decision,
}

impl Channel {
    pub fn of(context: &Context) -> Option<Self> {
        match Mcp::has_a_handshake(context) {
            true => context.extensions.get::<Parts>().is_none().then_some(Self::Request),
            false => Some(Self::Result),
        }
    }
}

pub fn pending(turns: &[TurnResult]) -> impl Iterator<Item = (&TurnResult, &Pending)> {
    let of_tasks = turns.iter().filter(|turn| turn.task_id.is_some());
    of_tasks.flat_map(|turn| turn.outcome.pending.iter().map(move |item| (turn, item)))
}

impl Mcp {
    pub(super) fn shows_forms(context: &Context) -> bool {
        let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
        elicitation.is_some_and(|it| it.form.is_some() || it.url.is_none())
    }

    /// One for each item that the person has not been asked about, by its id.
    pub(super) async fn forms(&self, turns: &[TurnResult], context: &Context) -> InputRequests {
        let unheard: Vec<_> =
            pending(turns).filter(|(_, item)| self.memory.heard.get(&item.id).is_none()).collect();
        if !Self::shows_forms(context) || unheard.is_empty() {
            return InputRequests::new();
        }
        let may_decide = self.approval_mode().await == ApprovalMode::Delegate;
        // A delegated question is the model's to answer, since it wrote the prompt.
        let for_the_person =
            unheard.into_iter().filter(|(_, item)| !may_decide || item.kind == PendingKind::Approval);
        for_the_person
            .filter_map(|(turn, item)| Some((item.id.clone(), form(turn, item, may_decide)?)))
            .collect()
    }

    pub(super) fn is_with_the_person(&self, turns: &[TurnResult]) -> bool {
        let mut items = pending(turns).peekable();
        items.peek().is_some()
            && items.all(|(_, item)| self.memory.heard.get(&item.id) == Some(Heard::Person))
    }

    /// Only a decision that was filled in counts. A client that has no person closes every form by itself.
    pub(super) async fn take_responses(&self, turns: &[TurnResult], responses: InputResponses) {
        for (_, item) in pending(turns) {
            let Some(response) = responses.get(&item.id) else { continue };
            let result = ElicitResult::deserialize(response).ok();
            if result.as_ref().is_some_and(|it| it.action == ElicitationAction::Decline) {
                self.memory.declined.set(&item.id, ());
            }
            let accepted = result.filter(|it| it.action == ElicitationAction::Accept);
            let is_heard = match accepted {
                None => false,
                Some(_) if self.approval_mode().await != ApprovalMode::Delegate => true,
                Some(accepted) => match accepted.content.map(serde_json::from_value) {
                    Some(Ok(Filled { decision })) => self
                        .call::<ResolveApproval>(ApprovalParams { approval_id: item.id.clone(), decision })
                        .await
                        .is_ok(),
                    _ => false,
                },
            };
            self.memory.heard.set(&item.id, if is_heard { Heard::Person } else { Heard::Nobody });
        }
    }

    /// Shows the first form, and takes it back if it is decided elsewhere or the call runs out of time.
    pub(super) async fn ask_the_person(
        &self,
        watch: &Watch,
        mut forms: InputRequests,
        allowance: &Allowance,
        context: &Context,
    ) -> InputResponses {
        let Some((id, InputRequest::Elicitation(form))) = forms.pop_first() else {
            return InputResponses::new();
        };
        let unanswered = InputResponses::from([(id.clone(), json!({"action": "cancel"}))]);
        let sent = context
            .peer
            .send_cancellable_request(ServerRequest::ElicitRequest(form), PeerRequestOptions::no_options());
        let Ok(mut request) = sent.await else { return unanswered };
        while allowance.left() > LOOK_EVERY {
            match tokio::time::timeout(LOOK_EVERY, &mut request.rx).await {
                Ok(Ok(Ok(response))) => return [(id, json!(response))].into(),
                Ok(_) => return unanswered,
                Err(_) => {}
            }
            let turns = self.standing(watch).await.unwrap_or_default();
            if pending(&turns).all(|(_, item)| item.id != id) {
                break;
            }
        }
        let _ = request.cancel(None).await;
        InputResponses::new()
    }
}

/// A client may cut a line that is wider than its window, and the end of a command matters too.
fn in_lines(arguments: &str) -> String {
    let fields = serde_json::from_str::<Object>(arguments).unwrap_or_default();
    let field = |(name, value): (&String, &Value)| {
        format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into))
    };
    let text = if fields.is_empty() {
        arguments.into()
    } else {
        fields.iter().map(field).collect::<Vec<_>>().join("\n")
    };
    let characters = text.lines().map(|line| line.chars().collect::<Vec<_>>());
    characters
        .flat_map(|line| line.chunks(LINE_WIDTH).map(String::from_iter).collect::<Vec<_>>())
        .collect::<Vec<_>>()
        .join("\n")
}

fn form(turn: &TurnResult, item: &Pending, may_decide: bool) -> Option<InputRequest> {
    let (title, directory) =
        (turn.labels.title.as_deref().unwrap_or_default(), turn.labels.directory.as_deref());
    let shown = first_chars(&item.arguments, MOST_SHOWN);
    let cut = if shown.len() < item.arguments.len() { "… (cut; DSH's window shows all of it)" } else { "" };
    let need = match item.kind {
        PendingKind::Approval => format!("It asks to use {}:\n{}{cut}", item.tool_name, in_lines(shown)),
        PendingKind::Question => {
            let questions = item.questions.iter().flatten().filter_map(|it| it["question"].as_str());
            format!("It asks:\n{}", first_chars(&questions.collect::<Vec<_>>().join(" "), MOST_SHOWN))
        }
    };
    // Claude Code shows only the first three lines, and says that there are more.
    let lines = [
        Some(format!(
            "DSH's task \"{title}\" waits for you{}. {need}",
            if may_decide { "" } else { " in DSH's window" }
        )),
        directory.map(|directory| format!("It works in {directory}.")),
        item.hint.as_ref().filter(|_| !may_decide).map(|hint| format!("{hint}.")),
        (!may_decide).then(|| "Respond there. Nothing that you choose here decides it.".into()),
    ];
    let decision =
        json!({"type": "string", "title": "Decision", "enum": [Decision::Reject, Decision::AllowOnce]});
    let schema = match may_decide {
        true => json!({"type": "object", "properties": {"decision": decision}, "required": ["decision"]}),
        false => json!({"type": "object", "properties": {}}),
    };
    Some(InputRequest::Elicitation(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
        requested_schema: serde_json::from_value(schema).ok()?,
    })))
}
