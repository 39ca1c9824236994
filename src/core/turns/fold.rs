//! Follows one session, and routes each of its events to the tasks that caused it.
//!
//! A turn is a task's when it claims one of the task's messages from the inbox. `user/message`
//! would be too late: a turn can take a prompt and end without ever logging one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::account::{Account, Part, Place, is_interruption};
use super::action::{Action, Finding, Kind, Started};
use super::inbox::Inbox;
use super::open_calls::OpenCalls;
use super::open_turn::{Input, Member, OpenTurn};
use crate::api::{Ending, Reason, Until};
use crate::core::Prices;
use crate::host::calls::LiveWork;
use crate::host::{
    ApprovalDecided, ApprovalQuestion, Event, EventKind, GoalChange, GoalOperation, Message, Reminded,
    Sender, Splice, WorkflowAgent,
};

/// The id of a later prompt of a task. The host would ignore a repeat of the task's own.
pub fn request_id(task_id: &str, label: &str) -> String {
    format!("{task_id}:{label}")
}

/// Feed it whole batches, and only then ask about a task: restarting a parked queue logs a discard
/// and a reinsertion together, and half of that looks like an abort.
///
/// An event costs the same however many tasks are queued.
#[derive(Default)]
pub struct Fold {
    pub(super) session_id: String,
    prices: Arc<Prices>,
    /// The last `seq` handled.
    pub seen: i64,
    /// The `seq` after the last moment with no open turn and an empty inbox.
    pub quiet_point: i64,
    pub last_turn: u32,
    pub(super) inbox: Inbox,
    pub(super) turn: Option<OpenTurn>,
    /// The tasks whose answer the last turn was part of.
    last_members: Vec<String>,
    /// Boxed, because a map makes room for four, and most sessions have one task.
    accounts: HashMap<String, Box<Account>>,
    /// The tasks that have had a turn, and so may have leftovers.
    pub(super) started: BTreeSet<String>,
    touched: BTreeSet<String>,
    /// An account that takes the turn with this number, whoever prompted it.
    observer: Option<(u32, String)>,
}

impl Fold {
    pub fn new(session_id: &str, prices: Arc<Prices>) -> Self {
        Self { session_id: session_id.into(), prices, seen: -1, ..Self::default() }
    }

    /// `from` is the `seq` of the first event to come, which must be at a quiet point.
    pub fn begin_at(&mut self, from: i64, last_turn: u32) {
        (self.seen, self.quiet_point, self.last_turn) = (from - 1, from, last_turn);
    }

    /// The same tasks, about which nothing is known yet.
    pub fn blank(&self) -> Self {
        let mut blank = Self::new(&self.session_id, self.prices.clone());
        for (task_id, account) in &self.accounts {
            blank.track(task_id, account.until);
        }
        blank
    }

    pub fn track(&mut self, task_id: &str, until: Until) {
        self.accounts
            .entry(task_id.into())
            .or_insert_with(|| Account::new(until, self.prices.clone()).into());
    }

    pub fn observe_turn(&mut self, name: &str, number: u32) {
        self.track(name, Until::Turn);
        self.observer = Some((number, name.into()));
    }

    pub fn forget(&mut self, task_id: &str) {
        self.accounts.remove(task_id);
        self.started.remove(task_id);
        self.touched.remove(task_id);
        self.turn.iter_mut().for_each(|turn| turn.members.retain(|member| member.task_id != task_id));
    }

    pub fn handle_event(&mut self, event: &Event) {
        self.seen = event.seq;
        match &event.kind {
            EventKind::TurnStart(start) => self.handle_turn_start(start.turn, event),
            EventKind::Spliced(splice) => self.handle_splice(splice, event),
            _ => {}
        }
        self.tell_members(event);
        let session_id = self.session_id.clone();
        match &event.kind {
            EventKind::TurnEnd(end) => {
                let period = self.turn.as_ref().map_or(event.time, |turn| turn.started_at)..=event.time;
                self.handle_turn_end(end.reason.as_ref());
                for task_id in self.last_members.clone() {
                    let account = self.touch(&task_id).filter(|account| account.transcript.has_calls());
                    account.into_iter().for_each(|it| it.findings.push(Finding::ToolsRan(period.clone())));
                }
                if is_interruption(end) {
                    self.tell_started(|account| account.handle_host_death(&session_id, event.time));
                }
            }
            EventKind::JobSettled(job) => {
                self.tell_started(|account| account.handle_job_settled(job, &session_id))
            }
            EventKind::WorkflowAgentStarted(agent) => self.handle_workflow_agent(agent, event.time),
            EventKind::GoalChanged(change) => self.handle_goal_change(change),
            // After a cancel, the list of changed files outlasts its turn.
            EventKind::FilesChanged if self.turn.is_none() => {
                for task_id in self.last_members.clone() {
                    let finding = Finding::FilesChanged { session_id: session_id.clone(), seq: event.seq };
                    self.touch(&task_id)
                        .into_iter()
                        .for_each(|account| account.findings.push(finding.clone()));
                }
            }
            EventKind::Unreadable => {
                self.accounts.values_mut().for_each(|account| account.is_unreadable |= !account.is_done());
                self.touched.extend(self.accounts.keys().cloned());
            }
            _ => {}
        }
        if self.turn.is_none() && self.inbox.messages().next().is_none() {
            self.quiet_point = event.seq + 1;
        }
    }

    pub fn handle_subagent_event(&mut self, id: &str, event: &Event) {
        let session_id = self.session_id.clone();
        self.tell_started(|account| account.handle_subagent_event(id, event, &session_id));
    }

    /// Returns whether some task still expects this subagent's report.
    pub fn handle_subagent_stopped(&mut self, id: &str) -> bool {
        let mut owes_report = false;
        self.tell_started(|account| {
            let subagent = account.leftovers.get(id).filter(|it| it.running && !it.kind.is_recipient());
            let Some(subagent) = subagent else { return false };
            owes_report |= subagent.owes_report();
            account.leftovers.end(id);
            true
        });
        owes_report
    }

    /// `session_id` is this fold's session, or one that a reminder has started.
    pub fn handle_live_work(&mut self, live: &LiveWork, session_id: &str) {
        self.tell_started(|account| {
            account.handle_live_work(live, session_id);
            true
        });
    }

    pub fn handle_reminded(&mut self, reminded: &Reminded) {
        self.tell_started(|account| account.handle_reminded(reminded));
    }

    pub fn handle_questions(&mut self, questions: &[Value]) {
        self.change_calls(|calls| calls.handle_questions(questions));
    }

    pub fn handle_asked_by_question(&mut self, asked: &ApprovalQuestion) {
        self.change_calls(|calls| calls.handle_asked_by_question(asked));
    }

    pub fn handle_decided_by_question(&mut self, decision: &ApprovalDecided) {
        self.change_calls(|calls| calls.handle_decided_by_question(decision));
    }

    pub fn assume_questions_were_asked(&mut self) {
        self.change_calls(OpenCalls::assume_questions_were_asked);
    }

    /// The tasks about which something has been learnt since the last call.
    pub fn take_touched(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.touched)
    }

    pub fn take_findings(&mut self) -> Vec<(String, Finding)> {
        let mut findings = Vec::new();
        for task_id in &self.touched {
            let of_task = self.accounts.get_mut(task_id).into_iter().flat_map(|it| it.findings.drain(..));
            findings.extend(of_task.map(|finding| (task_id.clone(), finding)));
        }
        findings
    }

    pub fn account(&self, task_id: &str) -> Option<&Account> {
        self.accounts.get(task_id).map(Box::as_ref)
    }

    pub fn account_mut(&mut self, task_id: &str) -> Option<&mut Account> {
        self.accounts.get_mut(task_id).map(Box::as_mut)
    }

    /// An account that is about to change in a way that its task must hear of.
    pub fn touch(&mut self, task_id: &str) -> Option<&mut Account> {
        let account = self.accounts.get_mut(task_id)?;
        self.touched.insert(task_id.into());
        Some(account)
    }

    /// The tasks whose answer the open turn is part of.
    pub fn answering(&self) -> impl Iterator<Item = &String> {
        let members = self.turn.iter().flat_map(|turn| &turn.members);
        members.filter(|member| member.counts).map(|member| &member.task_id)
    }

    fn handle_turn_start(&mut self, number: u32, event: &Event) {
        if self.turn.is_some() {
            self.handle_turn_end(None);
        }
        self.last_turn = number;
        self.turn = Some(OpenTurn::new(&self.session_id, number, event.seq, event.time));
        if let Some((_, name)) = self.observer.clone().filter(|(wanted, _)| *wanted == number) {
            self.join(&name, true, true);
        }
    }

    fn handle_splice(&mut self, splice: &Splice, event: &Event) {
        for message in self.inbox.handle_splice(splice) {
            if splice.outcome.is_none() {
                self.handle_claim(&message);
                continue;
            }
            for task_id in self.owners(&message) {
                self.touch(&task_id)
                    .and_then(|account| account.handle_removal(&message.id, Place::Discarded));
            }
        }
        for message in &splice.inserted {
            self.turn.iter_mut().for_each(|turn| turn.handle_return(&message.id));
            if let Some((task_id, request_id)) = prompt_of(message) {
                let Some(account) = self.touch(task_id) else { continue };
                account.handle_insertion(message, Some(request_id), event.time);
                account.spans.push(event.seq);
            } else {
                self.tell_started(|account| account.handle_insertion(message, None, event.time));
            }
            for task_id in self.owners(message) {
                let is_answering = self.answering().any(|id| *id == task_id);
                self.touch(&task_id).into_iter().for_each(|account| account.in_counted_turn = is_answering);
            }
        }
    }

    fn handle_claim(&mut self, message: &Message) {
        let mut task_ids = self.owners(message);
        let observer = self.observer.as_ref().map(|(_, name)| name.clone());
        let Some(turn) = self.turn.as_mut().filter(|_| message.sender != Sender::Context) else { return };
        let owners = task_ids.clone();
        task_ids.extend(observer.clone());
        let input = |task_ids, instructs, prompted_by| Input {
            message_id: message.id.clone(),
            task_ids,
            instructs,
            prompted_by,
        };
        let prompted_by = prompt_of(message).map(|(task_id, _)| task_id.into()).or(owners.first().cloned());
        turn.handle_input(input(task_ids, message.sender.instructs(), prompted_by));
        if self.inbox.was_edited(message) {
            turn.handle_input(input(Vec::from_iter(observer.clone()), true, None));
        }
        for member in turn.members.iter_mut().filter(|member| Some(&member.task_id) == observer.as_ref()) {
            member.is_addressed = true;
        }
        for task_id in owners {
            let Some(account) = self.accounts.get_mut(&task_id) else { continue };
            let awaits_follow_up = account.awaits_follow_up(&self.session_id);
            // A correction that outlasts a stopped or failed turn must not give its task a new ending.
            let is_stale = account.ended_badly() && prompt_of(message).is_some_and(|(_, id)| id != task_id);
            let Some(own) = account.handle_removal(&message.id, Place::Claimed) else { continue };
            let by_prompt = own.is_prompt && !is_stale;
            if let Some(member) = self.join(&task_id, by_prompt || awaits_follow_up, by_prompt) {
                member.unanswered.push(own.id);
            }
        }
    }

    fn join(&mut self, task_id: &str, counts: bool, by_prompt: bool) -> Option<&mut Member> {
        let (turn, account) = (self.turn.as_mut()?, self.accounts.get_mut(task_id)?);
        self.started.insert(task_id.into());
        if counts && turn.member(task_id).is_none_or(|member| !member.counts) {
            account.first_turn.get_or_insert((turn.number, turn.started_at));
            account.in_counted_turn = true;
            account.spans.push(turn.start_seq);
            // A subagent's report can land in anyone's turn. What came before it is theirs.
            let part = Part { session_id: &self.session_id, time: 0, counts, owns: false, pays: false };
            for action in turn.history.iter().filter(|_| by_prompt) {
                account.transcript.record(action, false);
                account.handle_action(action, part);
            }
        }
        if turn.member(task_id).is_none() {
            let (task_id, unanswered) = (task_id.into(), Vec::new());
            turn.members.push(Member {
                task_id,
                counts,
                is_addressed: true,
                prompted: by_prompt,
                unanswered,
            });
        }
        let member = turn.members.iter_mut().find(|member| member.task_id == task_id)?;
        (member.counts, member.prompted) = (member.counts || counts, member.prompted || by_prompt);
        member.is_addressed = true;
        Some(member)
    }

    fn tell_members(&mut self, event: &Event) {
        let Some(turn) = &mut self.turn else { return };
        let actions = turn.calls.handle_event(event);
        match event.kind {
            EventKind::Retried(ref retry) => turn.handle_retry(retry),
            EventKind::AssistantMessage(_) => {
                turn.retrying = None;
                turn.has_answered = true;
                turn.members.iter_mut().for_each(|member| member.unanswered.clear());
            }
            EventKind::ToolCall(_) => turn.has_answered = false,
            _ => {}
        }
        let owner = turn.owner().map(|member| &member.task_id);
        let payer = owner.or(turn.members.iter().find(|member| member.counts).map(|member| &member.task_id));
        for Member { task_id, counts, is_addressed, .. } in &turn.members {
            let Some(account) = self.accounts.get_mut(task_id) else { continue };
            let (owns, pays) = (owner == Some(task_id), payer == Some(task_id));
            let part = Part { session_id: &self.session_id, time: event.time, counts: *counts, owns, pays };
            if *counts {
                account.spans.push(event.seq);
                account.last_event_at = Some(event.time);
                account.shared |= turn.is_shared(task_id);
                account.contested |= turn.is_contested(task_id);
            }
            // The rest of a turn that a leftover's news has joined is its owner's affair.
            for action in actions.iter().filter(|_| *counts || !turn.is_contested(task_id)) {
                match action {
                    Action::MovedTo(directory) => account.directory = Some(directory.clone()),
                    _ if *counts => account.transcript.record(action, *is_addressed),
                    _ => {}
                }
                account.handle_action(action, part);
            }
            self.touched.insert(task_id.clone());
        }
        for action in &actions {
            let Action::Messaged { id, delivered: true } = action else { continue };
            for task_id in self.started.iter().filter(|task_id| owner != Some(task_id)) {
                if self.accounts.get_mut(task_id).is_some_and(|it| it.handle_foreign_message(id)) {
                    self.touched.insert(task_id.clone());
                }
            }
        }
        turn.history.extend(actions);
    }

    fn handle_turn_end(&mut self, reason: Option<&Reason>) {
        let kind = reason.map(|reason| &reason.kind);
        let members = self.turn.take().map(|turn| turn.members).unwrap_or_default();
        self.last_members.clear();
        for Member { task_id, prompted, .. } in members.into_iter().filter(|member| member.counts) {
            let Some(account) = self.touch(&task_id) else { continue };
            account.in_counted_turn = false;
            // The host drops a round that a prompt has overtaken, and starts another later.
            if kind != Some(&Ending::Blocked) || prompted || account.leftovers.goal().is_none() {
                account.ending = Some(reason.cloned());
            }
            self.last_members.push(task_id);
        }
        self.tell_started(|account| {
            // Whoever's turn it was, a goal does not outlast an ending like these.
            let goal = account
                .leftovers
                .goal()
                .filter(|_| !matches!(kind, Some(Ending::Completed | Ending::Blocked)));
            let unanswered = account.leftovers.running().filter(|it| it.kind.is_recipient());
            let (goal, unanswered): (_, Vec<_>) =
                (goal.map(|it| it.id.clone()), unanswered.map(|it| it.id.clone()).collect());
            goal.iter().for_each(|id| account.handle_stopped(id));
            // The call was cut short. The subagent's own log says whether the message arrived.
            for id in &unanswered {
                let part = Part { session_id: "", time: 0, counts: false, owns: true, pays: false };
                account.handle_action(&Action::Messaged { id: id.clone(), delivered: true }, part);
            }
            goal.is_some() || !unanswered.is_empty()
        });
    }

    /// A workflow in the background starts its agents during anyone's turn, or none.
    fn handle_workflow_agent(
        &mut self,
        WorkflowAgent { run_id, child_id, label }: &WorkflowAgent,
        time: i64,
    ) {
        let session_id = self.session_id.clone();
        self.tell_started(|account| {
            let adopted_by_chance = account.leftovers.remove(child_id).is_some();
            if account.leftovers.get(run_id).is_none() {
                return adopted_by_chance;
            }
            let counts = account.in_counted_turn || account.awaits_follow_up(&session_id);
            let part = Part { session_id: &session_id, time, counts, owns: true, pays: true };
            let agent = Started {
                id: child_id.clone(),
                kind: Kind::Subagent { reports: false },
                label: label.clone(),
            };
            account.handle_action(&Action::Started(agent), part);
            true
        });
    }

    fn handle_goal_change(&mut self, GoalChange { operation, goal }: &GoalChange) {
        self.tell_started(|account| {
            match operation {
                GoalOperation::Pause | GoalOperation::Clear => account.handle_stopped(&goal.id),
                GoalOperation::Complete | GoalOperation::Block => _ = account.leftovers.end(&goal.id),
                GoalOperation::Create | GoalOperation::Resume | GoalOperation::Edit => return false,
            }
            true
        });
    }

    /// `tell` returns whether the news concerned that account.
    fn tell_started(&mut self, mut tell: impl FnMut(&mut Account) -> bool) {
        for task_id in &self.started {
            if self.accounts.get_mut(task_id).is_some_and(|account| tell(account)) {
                self.touched.insert(task_id.clone());
            }
        }
    }

    fn change_calls(&mut self, change: impl FnOnce(&mut OpenCalls)) {
        let Some(turn) = &mut self.turn else { return };
        change(&mut turn.calls);
        self.touched.extend(turn.members.iter().map(|member| member.task_id.clone()));
    }

    /// The tasks that sent or caused a message that has been in the inbox.
    pub(super) fn owners(&self, message: &Message) -> Vec<String> {
        let has_it =
            |id: &&str| self.account(id).is_some_and(|it| it.messages.iter().any(|own| own.id == message.id));
        match prompt_of(message) {
            Some((task_id, _)) => [task_id].into_iter().filter(has_it).map(Into::into).collect(),
            None => self.started.iter().map(String::as_str).filter(has_it).map(Into::into).collect(),
        }
    }
}

/// The task that a prompt names, and its request id.
fn prompt_of(message: &Message) -> Option<(&str, &str)> {
    let Sender::User(Some(request_id)) = &message.sender else { return None };
    Some((request_id.split(':').next()?, request_id))
}
