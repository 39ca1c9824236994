//! Results as lines of text, where the CLI and MCP word them alike.

use std::fmt::{Display, Formatter, Result};

use super::{
    Change, ChangeSize, CheckoutState, FileChange, Model, ModelCatalog, NamedClient, Outcome, Pending,
    PendingKind, PermissionCatalog, RefusalCause, RpcError, Session, ToolCall, TurnResult, Workspace,
};
use crate::text::{first_chars, one_line};

/// Longer lists are cut, and say so.
const MOST_NOTES_OF_A_KIND: usize = 50;

pub const STALE: &str = "stale: DSH is closed or its plugin is off, so an unfinished task shows its last status; open DSH, or run `dsh-rpc start`";

const WORK_ASIDE: &str = "set aside: the agent left a stash or another branch in its copy, which no apply brings; \
    ask a follow-up to restore that work";

pub fn half_applied(task_id: &str) -> String {
    format!(
        "half applied: your files may hold only some of the changes; finish with `dsh-rpc tasks apply {task_id}`"
    )
}

impl Display for Session {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (state, blank) =
            (if self.running { "running" } else { "idle" }, if self.blank { ",blank" } else { "" });
        write!(out, "{}  {state}{blank}  {}", self.session_id, self.cwd.as_deref().unwrap_or_default())
    }
}

impl Display for NamedClient {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Self {
            name,
            directories,
            permission_presets,
            max_running,
            max_tokens_per_day,
            max_cost_per_day,
            approve,
        } = self;
        let limits = [
            Some(if directories.is_empty() { "any directory".into() } else { directories.join(", ") }),
            Some(permission_presets.join(", ")),
            max_running.map(|most| format!("{most} at once")),
            max_tokens_per_day.map(|most| format!("{most} tokens a day")),
            max_cost_per_day.map(|most| format!("{most} a day")),
            approve.then(|| "decides its approvals".into()),
        ];
        write!(out, "{name}  {}", limits.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

impl Display for Change {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, "{} (+{} -{})", self.path, self.added, self.deleted)
    }
}

impl FileChange {
    pub fn name(&self) -> String {
        self.from.as_ref().map_or_else(|| self.path.clone(), |from| format!("{from} => {}", self.path))
    }
}

impl Display for FileChange {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, "{} (+{} -{})", self.name(), self.added, self.deleted)
    }
}

impl Display for ChangeSize {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Self { files, added, deleted } = self;
        write!(out, "{files} file{} +{added} -{deleted}", if *files == 1 { "" } else { "s" })
    }
}

impl Display for Workspace {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Self { name, status, sessions, .. } = self;
        let path = name.path.as_deref().unwrap_or("(no directory)");
        write!(out, "{}  {}  [{status}, {sessions} sessions]\n  {path}", name.id, name.title)
    }
}

impl Display for Pending {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let arguments = first_chars(&self.arguments, 2000);
        let cut = if arguments.len() < self.arguments.len() { "… (cut; DSH shows all of it)" } else { "" };
        match self.kind {
            PendingKind::Approval => {
                write!(out, "approval {} for {} {arguments}{cut}", self.id, self.tool_name)?
            }
            PendingKind::Question => {
                write!(out, "question {}: {}", self.id, serde_json::json!(self.questions))?
            }
        }
        self.reason.iter().try_for_each(|reason| write!(out, " ({})", first_chars(reason, 500)))
    }
}

impl ToolCall {
    /// The one argument that says most about a call, such as its command or its path.
    pub fn detail(arguments: &str) -> String {
        const TELLING: [&str; 11] = [
            "command",
            "pattern",
            "file_path",
            "url",
            "queries",
            "objective",
            "description",
            "title",
            "message",
            "name",
            "path",
        ];
        let arguments: serde_json::Value = serde_json::from_str(arguments).unwrap_or_default();
        let telling =
            TELLING.iter().find_map(|name| arguments[name].as_str().or(arguments[name][0].as_str()));
        one_line(telling.unwrap_or_default(), 200)
    }
}

impl PermissionCatalog {
    /// `separator` goes before a description.
    pub fn lines(&self, separator: &str) -> Vec<String> {
        let line = |option: &super::PermissionOption| {
            let mark = if self.default_preset.as_ref() == Some(&option.value) { '*' } else { ' ' };
            let description = option.description.as_ref().map(|text| format!("{separator}{text}"));
            format!("{mark} {}  {}{}", option.value, option.name, description.unwrap_or_default())
        };
        self.options.iter().map(line).collect()
    }
}

impl ModelCatalog {
    pub fn lines(&self) -> Vec<String> {
        let line = |provider: &str, model: &Model| {
            let is_default =
                self.default.as_ref().is_some_and(|it| it.provider == provider && it.model == model.id);
            let efforts: Vec<_> =
                model.reasoning.iter().flat_map(|it| &it.efforts).map(|effort| effort.id.as_str()).collect();
            format!(
                "{} {provider}/{}  efforts: [{}]",
                if is_default { '*' } else { ' ' },
                model.id,
                efforts.join(", ")
            )
        };
        self.groups.iter().flat_map(|group| group.models.iter().map(|model| line(&group.id, model))).collect()
    }
}

impl RpcError {
    /// The message, with any data as JSON beneath.
    pub fn in_full(&self) -> String {
        self.data
            .iter()
            .fold(self.message.clone(), |text, data| format!("{text}\n{}", serde_json::json!(data)))
    }
}

impl TurnResult {
    /// The outcome's notes, and what only the task's surroundings tell.
    pub fn notes(&self) -> Vec<String> {
        let is_half_applied =
            self.checkout.as_ref().is_some_and(|copy| copy.state == CheckoutState::Applying);
        let mut notes = self.outcome.notes();
        let problem = self.checkout.as_ref().and_then(|copy| copy.problem.as_ref());
        notes.extend(
            problem.map(|why| format!("not recorded: its changes are only in its copy, because {why}")),
        );
        if self.checkout.as_ref().is_some_and(|copy| copy.has_work_aside) {
            notes.push(WORK_ASIDE.into());
        }
        notes.extend(list("both sides' added lines kept", &self.joined, Clone::clone));
        notes.extend((self.attempts.len() > 1).then(|| format!("attempts: {}", self.attempts.len())));
        notes.extend(self.labels.stale.then(|| STALE.into()));
        notes.extend(self.task_id.as_deref().filter(|_| is_half_applied).map(half_applied));
        notes
    }

    /// What the set-up or the check printed, if the task fails by it.
    pub fn failed_output(&self) -> Option<&str> {
        let before_the_agent =
            self.outcome.reason.as_ref().and_then(|reason| reason.detail.get("output")?.as_str());
        let failed = self.check.as_ref().filter(|check| check.verdict.is_some() && !check.is_accepted());
        let output = before_the_agent.or(failed.and_then(|check| check.output.as_deref()));
        output.filter(|output| !output.is_empty() && !self.outcome.status.is_open())
    }

    pub fn summary(&self, ms: u64) -> String {
        let Outcome { turn, status, tools, .. } = &self.outcome;
        let (session, seconds) = (self.session_id.as_deref().unwrap_or("none"), ms as f64 / 1e3);
        let tools = if tools.is_empty() { String::new() } else { format!(" · {} tool calls", tools.len()) };
        if !self.steps.is_empty() {
            return format!("plan of {} steps · {status} · {seconds:.1}s", self.steps.len());
        }
        format!("session {session} · turn {turn} · {status} · {seconds:.1}s{tools}")
    }
}

impl Outcome {
    pub fn doing(&self) -> String {
        doing(self.turn > 0, self.phase.as_deref(), self.activity.as_deref(), &self.pending)
    }

    /// What the answer alone would not tell, a line each.
    pub fn notes(&self) -> Vec<String> {
        let why = |cause| match cause {
            RefusalCause::Sandbox => "the sandbox denied it",
            RefusalCause::Approval => "its approval was rejected",
            RefusalCause::NoSandbox => "no sandbox is available to run it in",
        };
        let shared = self
            .shared_turn
            .then(|| "shared: something that this task did not cause joined its turn".to_owned());
        let mut notes = Vec::from_iter(shared);
        notes.extend(list("refused", &self.refusals, |item| format!("{} ({})", item.name, why(item.cause))));
        notes.extend(list("changed", &self.changes, ToString::to_string));
        notes.extend(self.change_count.map(|all| {
            format!("changed: {all} files in all, of which DSH lists only {}", self.changes.len())
        }));
        notes.extend(list("artifact", &self.artifacts, |item| item.path.clone()));
        notes.extend(list("still running", &self.background, |item| {
            format!("{} ({})", first_chars(&item.label, 200), item.id)
        }));
        notes.extend(list("lost on this DSH", &self.lost, ToString::to_string));
        notes
    }
}

fn list<T>(label: &str, items: &[T], show: impl Fn(&T) -> String) -> Vec<String> {
    let shown = items.iter().take(MOST_NOTES_OF_A_KIND).map(|item| format!("{label}: {}", show(item)));
    let rest = items.len().checked_sub(MOST_NOTES_OF_A_KIND).filter(|rest| *rest > 0);
    shown
        .chain(rest.map(|rest| format!("{label}: {rest} more, which `dsh-rpc tasks get --json` lists")))
        .collect()
}

/// What an unfinished task is doing, in a few words.
pub fn doing(has_started: bool, phase: Option<&str>, activity: Option<&str>, pending: &[Pending]) -> String {
    match (pending.first().map(|item| item.kind), phase, activity) {
        (Some(PendingKind::Approval), ..) => "waiting for an approval".into(),
        (Some(PendingKind::Question), ..) => "waiting for an answer".into(),
        (None, Some(phase), Some(activity)) => format!("{phase}: {activity}"),
        (None, Some(phase), None) => phase.into(),
        (None, None, _) if has_started => activity.unwrap_or("working").into(),
        (None, None, _) => "queued".into(),
    }
}

/// The first eight characters of an id's random part.
pub fn short_id(id: &str) -> &str {
    first_chars(id.trim_start_matches(super::TASK_PREFIX).trim_start_matches("session-"), 8)
}

/// Whether it is more than the start of a task's id.
pub fn is_a_whole_id(id: &str) -> bool {
    const UUID_LENGTH: usize = 36;
    id.trim_start_matches(super::TASK_PREFIX).len() >= UUID_LENGTH
}

/// As `950`, `12.3k` or `4.5M`.
pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}
