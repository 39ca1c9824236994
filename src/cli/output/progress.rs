//! What a command shows while it waits for a task.

use std::io::IsTerminal;

use console::truncate_str;
use serde_json::{Map, Value};

use crate::api::{Frame, Pending, PendingKind, Status, StreamLine, TaskFrame, doing, short_id};
use crate::cli::app::App;
use crate::cli::exit::Ran;
use crate::text::first_chars;

#[derive(Default)]
pub struct Progress {
    /// The answer is printed as it is written.
    pub streams: bool,
    /// Every line of the stream is printed as it is.
    pub echoes: bool,
    /// The caller does not have the task's id yet.
    pub is_new: bool,
    /// The caller has seen the start of the answer before.
    pub is_resumed: bool,
    /// Tells this task's lines from another's.
    pub label: String,
    /// Whether the text that has been printed ends a line, once there is any.
    pub ends_a_line: Option<bool>,
    pub announced: Vec<String>,
    pub phase: Option<String>,
}

impl Progress {
    pub fn show(&mut self, app: &App, line: &StreamLine) -> Ran<()> {
        let console = &app.console;
        if self.echoes {
            console.json_line(line)?;
        }
        let frame = match line {
            StreamLine::Progress { frame, own: true } => frame,
            StreamLine::Session(session) if self.streams || (app.verbose && !self.echoes) => {
                console.note(&format!("new session {}", app.shown_id(&session.session_id)));
                return Ok(());
            }
            _ => return Ok(()),
        };
        match frame {
            Frame::Text { text } if self.streams => {
                self.ends_a_line = Some(text.ends_with('\n'));
                console.text(text)?;
            }
            Frame::TextDiscarded { length } if self.streams => console.note(&format!(
                "the model's connection broke: the last {length} characters above are discarded, and it starts that message again"
            )),
            Frame::Tool { name, detail } => app.show_tool_call(&self.label, name, detail),
            Frame::Event { event } if app.verbose && !(self.streams && std::io::stdout().is_terminal()) => {
                let [kind, tool] = [&event["type"], &event["data"]["name"]].map(|text| text.as_str().unwrap_or_default());
                console.note(format!("· {kind} {tool}").trim_end());
            }
            Frame::Task(task) => self.show_standing(app, task),
            _ => {}
        }
        Ok(())
    }

    fn show_standing(&mut self, app: &App, task: &TaskFrame) {
        let id = app.shown_id(&task.task_id);
        app.console.resume_with(format!("tasks wait {id}"));
        // A caller that kills this command outright would otherwise ask again.
        if std::mem::take(&mut self.is_new) && !app.console.is_watched() {
            app.console.note(&format!("task {id}"));
        }
        for item in task.pending.iter().filter(|item| !self.announced.contains(&item.id)) {
            app.announce(item, task.session_id.as_deref());
        }
        self.announced = task.pending.iter().map(|item| item.id.clone()).collect();
        // Without a spinner, each phase gets a line.
        let has_a_spinner = !self.streams && app.console.is_watched();
        if std::mem::replace(&mut self.phase, task.phase.clone()) != task.phase
            && !has_a_spinner
            && !self.echoes
        {
            task.phase.iter().for_each(|phase| app.console.note(&format!("{}{phase}", self.label)));
        }
        if !self.streams && !self.echoes {
            let doing = doing(
                task.status != Status::Queued,
                task.phase.as_deref(),
                task.activity.as_deref(),
                &task.pending,
            );
            app.console.spin(&format!("{doing} · {id}"));
        }
    }
}

impl App {
    pub fn show_tool_call(&self, label: &str, name: &str, detail: &str) {
        let line = format!("{label}{name}  {detail}");
        let width =
            if self.console.is_watched() { console::Term::stderr().size().1.into() } else { usize::MAX };
        self.console.note(truncate_str(&line, width, "…").trim_end());
    }

    pub fn announce(&self, item: &Pending, session_id: Option<&str>) {
        const OF_A_STEP: &str = "the session of its step";
        let (id, session) = (&item.id, session_id.unwrap_or(OF_A_STEP));
        if self.console.is_watched() {
            let place = session_id.map_or(OF_A_STEP.into(), |id| format!("session {}", short_id(id)));
            return self.console.note(&format!("waiting for {}", in_words(item, &place)));
        }
        let commands = match item.kind {
            PendingKind::Approval => format!("dsh-rpc approve {id}, or dsh-rpc reject {id}"),
            PendingKind::Question => format!("dsh-rpc answer {id} <answer>"),
        };
        let how = format!("respond in DSH, in {session}; or, if approvals.mode is delegate: {commands}");
        self.console.note(&format!("waiting for {item}\n  {how}"));
        item.hint.iter().for_each(|hint| self.console.note(&format!("  {hint}")));
    }
}

/// An approval or a question for a person to read, with the command that responds to it.
pub fn in_words(item: &Pending, place: &str) -> String {
    const LONGEST_VALUE: usize = 2000;
    let shown = |value: &Value| {
        let whole = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let start = first_chars(&whole, LONGEST_VALUE);
        let cut = if start.len() < whole.len() { "… (cut; DSH shows all of it)" } else { "" };
        format!("{}{cut}", start.replace('\n', "\n    "))
    };
    let question = |question: &Value| {
        let options = question["options"].as_array().into_iter().flatten();
        options
            .fold(shown(&question["question"]), |text, it| format!("{text}\n    - {}", shown(&it["label"])))
    };
    let (heading, mut lines, command): (_, Vec<_>, _) = match item.kind {
        PendingKind::Approval => {
            let arguments = serde_json::from_str::<Map<_, _>>(&item.arguments).map_or_else(
                |_| vec![shown(&item.arguments.as_str().into())],
                |all| all.iter().map(|(name, value)| format!("{name}: {}", shown(value))).collect(),
            );
            (format!("approval of {}", item.tool_name), arguments, format!("approve {} (or reject)", item.id))
        }
        PendingKind::Question => {
            let questions = item.questions.iter().flatten().map(question).collect();
            ("an answer".into(), questions, format!("answer {} <answer>", item.id))
        }
    };
    lines
        .push(format!("Respond in DSH ({place}), or, if approvals.mode is delegate:\n    dsh-rpc {command}"));
    lines.extend(item.hint.clone());
    format!("{heading}\n  {}", lines.join("\n  "))
}
