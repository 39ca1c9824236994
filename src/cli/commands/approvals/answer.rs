use serde_json::Value;

use crate::cli::input::json;
use crate::cli::prelude::*;

/// Answer a question (needs approvals.mode: delegate)
#[derive(clap::Args)]
#[command(after_help = example("answer QUESTION_ID blue"))]
pub struct Args {
    /// From `dsh-rpc pending`
    question_id: String,
    /// One option's label or free text for each question, in order; or one JSON array of {id, selected, custom}
    #[arg(required = true)]
    answers: Vec<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { question_id, answers: given } = self;
        let answers = match &given[..] {
            [list] if list.starts_with("[{") => json("the answers argument", list)?,
            _ => {
                let waiting =
                    app.client.call::<m::ListPending>(&PendingParams { task_id: None }).await?.result.pending;
                let item = waiting.into_iter().find(|item| item.pending.id == question_id);
                let gone = || {
                    Failure(
                        Exit::Failure,
                        format!("no question {question_id} is waiting; see `dsh-rpc pending`"),
                    )
                };
                let questions = item.and_then(|item| item.pending.questions).ok_or_else(gone)?;
                if questions.len() != given.len() {
                    return Err(Failure(
                        Exit::Usage,
                        format!("give {} answer(s), one for each question", questions.len()),
                    ));
                }
                questions.iter().zip(given).map(answer_to).collect()
            }
        };
        let line = format!("answered {question_id}");
        app.show::<m::AnswerQuestion>(AnswerParams { question_id, answers }, |_| app.console.line(line)).await
    }
}

fn answer_to((question, given): (&Value, String)) -> Answer {
    let id = question["id"].as_str().unwrap_or_default().into();
    if question["options"].as_array().into_iter().flatten().any(|option| option["label"] == *given) {
        Answer { id, selected: vec![given], custom: None }
    } else {
        Answer { id, selected: Vec::new(), custom: Some(given) }
    }
}
