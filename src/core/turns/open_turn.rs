//! The turn that is running, and the tasks that have a part in it.

use super::action::Action;
use super::open_calls::OpenCalls;
use crate::core::task_ids::have_one_caller;
use crate::host::Retry;
use crate::text::one_line;

pub struct OpenTurn {
    pub number: u32,
    pub start_seq: i64,
    pub started_at: i64,
    pub calls: OpenCalls,
    /// Kept because a steer can bring a task in at any step, and the whole turn is then its answer.
    pub history: Vec<Action>,
    pub members: Vec<Member>,
    inputs: Vec<Input>,
    /// The last message called no tool, so the turn goes on only if there is new input.
    pub has_answered: bool,
    /// In words, while the host repeats a request that the model has failed.
    pub retrying: Option<String>,
}

pub struct Member {
    pub task_id: String,
    /// The turn is part of the task's answer. One that an unawaited leftover opened is not.
    pub counts: bool,
    /// What the model says now is a reply to this task.
    pub is_addressed: bool,
    /// The turn took one of the task's own prompts.
    pub prompted: bool,
    /// The task's messages that the turn has claimed and the model has not seen yet.
    pub unanswered: Vec<String>,
}

/// A claimed message, by the tasks that caused it.
pub struct Input {
    pub message_id: String,
    pub task_ids: Vec<String>,
    pub instructs: bool,
    /// The task whose id it bears, even if the fold does not follow that task.
    pub prompted_by: Option<String>,
}

impl OpenTurn {
    pub fn new(session_id: &str, number: u32, start_seq: i64, started_at: i64) -> Self {
        let (history, members, inputs) = Default::default();
        let calls = OpenCalls::new(session_id);
        Self {
            number,
            start_seq,
            started_at,
            calls,
            history,
            members,
            inputs,
            has_answered: false,
            retrying: None,
        }
    }

    pub fn handle_retry(&mut self, Retry { retry, max_retries, failure }: &Retry) {
        let most = max_retries.map(|most| format!(" of {most}")).unwrap_or_default();
        self.retrying =
            Some(format!("the model failed ({}); retry {retry}{most}", one_line(&failure.code, 40)));
    }

    pub fn member(&self, task_id: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.task_id == task_id)
    }

    pub fn handle_input(&mut self, input: Input) {
        if std::mem::take(&mut self.has_answered) {
            self.members.iter_mut().for_each(|member| member.is_addressed = false);
        }
        self.inputs.push(input);
    }

    /// The message is back in the inbox, and the model never saw it.
    pub fn handle_return(&mut self, message_id: &str) {
        self.inputs.retain(|input| input.message_id != message_id);
        let inputs = &self.inputs;
        self.members.retain(|member| {
            member.unanswered.iter().all(|id| id != message_id)
                || inputs.iter().any(|input| input.task_ids.contains(&member.task_id))
        });
    }

    /// It took in something that this task did not cause.
    pub fn is_shared(&self, task_id: &str) -> bool {
        self.foreign_inputs(task_id).next().is_some()
    }

    /// It took an instruction from a person or another caller, who now has a say in it.
    pub fn is_contested(&self, task_id: &str) -> bool {
        let is_of_the_same_caller =
            |input: &Input| input.prompted_by.as_ref().is_some_and(|other| have_one_caller(task_id, other));
        self.foreign_inputs(task_id).any(|input| input.instructs && !is_of_the_same_caller(input))
    }

    /// The task that the turn works for: what the turn starts is this one's.
    pub fn owner(&self) -> Option<&Member> {
        let uncontested = || self.members.iter().filter(|member| !self.is_contested(&member.task_id));
        uncontested().find(|member| member.counts).or_else(|| uncontested().next())
    }

    fn foreign_inputs(&self, task_id: &str) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |input| input.task_ids.iter().all(|id| id != task_id))
    }
}
