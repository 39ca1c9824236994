//! Groups of flags, and the params that they stand for.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::Args;

use super::exit::{Exit, Failure, Ran};
use super::input::{self, STDIN, SavedStdin};
use crate::api::flag_values::{by_name, duration};
use crate::api::{Attachment, Location, Mode, Settings, TaskOptions, WaitOptions, Work};
use crate::home::absolute;

#[derive(Args)]
pub struct WaitFlags {
    /// Stop waiting after this long, such as 90s; the task goes on [default: 10m]
    #[arg(long, alias = "timeout-ms", value_name = "TIME", value_parser = duration)]
    timeout: Option<NonZeroU64>,
    /// Return as soon as an approval or a question is waiting
    #[arg(long)]
    return_on_pending: bool,
}

#[derive(Args)]
pub struct LocationFlags {
    /// The directory of a new session [default: the current one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The workspace of a new session
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// The agent preset of a new session
    #[arg(long)]
    preset: Option<String>,
}

#[derive(Args)]
pub struct SettingFlags {
    /// provider/model, or a model id that only one provider has
    #[arg(long)]
    model: Option<String>,
    /// The reasoning effort
    #[arg(long)]
    effort: Option<String>,
    /// A preset from `dsh-rpc permissions`
    #[arg(long, value_name = "PRESET")]
    permission: Option<String>,
}

#[derive(Args)]
pub struct WorkFlags {
    #[command(flatten)]
    pub location: LocationFlags,
    #[command(flatten)]
    settings: SettingFlags,
    /// What lists call the task, and DSH a new session [default: the start of the prompt]
    #[arg(long)]
    title: Option<String>,
    /// queue (the next turn), or steer (join the running one)
    #[arg(long, value_parser = by_name::<Mode>)]
    mode: Option<Mode>,
    /// Makes a retry return the first attempt's task instead of running again
    #[arg(long, value_name = "KEY")]
    pub idempotency_key: Option<String>,
    /// Attach an image or a file, or stdin with `-`; repeatable
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Require an answer that satisfies this JSON Schema
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    #[command(flatten)]
    options: TaskOptions,
    /// --until settled --deny-approvals, and exit with 4 if a completed task has refusals
    #[arg(long)]
    pub unattended: bool,
    /// Store the prompt, so that a task that has to queue outlasts a restart of DSH
    #[arg(long)]
    pub durable: bool,
}

impl WaitFlags {
    pub fn patience(&self) -> WaitOptions {
        WaitOptions {
            timeout_ms: self.timeout.map(|ms| ms.get() as f64),
            return_on_pending: self.return_on_pending,
        }
    }
}

impl LocationFlags {
    pub fn location(&self) -> Location {
        let cwd = self.cwd.as_deref().map(full_path);
        Location { cwd, workspace_id: self.workspace.clone(), agent_preset: self.preset.clone() }
    }
}

impl SettingFlags {
    pub fn settings(&self) -> Settings {
        let (model, reasoning_effort) = (self.model.clone(), self.effort.clone());
        Settings { model, reasoning_effort, permission_preset: self.permission.clone() }
    }
}

impl WorkFlags {
    pub fn reads_stdin(&self, words: &[String]) -> bool {
        self.readers_of_stdin(words) > 0
    }

    fn readers_of_stdin(&self, words: &[String]) -> usize {
        let files = self.attach.iter().chain(&self.output_schema).filter(|path| *path == Path::new(STDIN));
        files.count() + usize::from(input::names_stdin(words))
    }

    /// Keep the second value until the bridge has taken the task.
    pub async fn work(&self, words: &[String]) -> Ran<(Work, Option<SavedStdin>)> {
        if self.readers_of_stdin(words) > 1 {
            return Err(Failure(Exit::Usage, "`-` can stand for stdin only once".into()));
        }
        let text = if words.is_empty() { String::new() } else { input::prompt(words).await? };
        let output_schema = match &self.output_schema {
            Some(path) => Some(input::json(&path.display().to_string(), &input::text(path).await?)?),
            None => None,
        };
        let mut paths = self.attach.clone();
        let mut saved = None;
        if let Some(path) = paths.iter_mut().find(|path| *path == Path::new(STDIN)) {
            path.clone_from(&saved.insert(SavedStdin::save(self.idempotency_key.as_deref()).await?).0);
        }
        let deny_approvals = self.options.deny_approvals || self.unattended;
        let options = TaskOptions { deny_approvals, output_schema, ..self.options.clone() };
        let attachments = paths.iter().map(|path| Attachment { path: full_path(path) }).collect();
        Ok((
            Work {
                text,
                title: self.title.clone(),
                mode: self.mode.unwrap_or_default(),
                attachments,
                settings: self.settings.settings(),
                options,
            },
            saved,
        ))
    }
}

pub fn full_path(path: &Path) -> String {
    absolute(path).to_string_lossy().into()
}

#[derive(Clone, Copy, clap::Args)]
pub struct AnswerFlags {
    /// Print only the task's own last message, without the narration before it
    #[arg(long = "final")]
    pub final_only: bool,
}

#[derive(clap::Args)]
pub struct EndFlags {
    #[command(flatten)]
    pub answer: AnswerFlags,
    #[command(flatten)]
    pub wait: WaitFlags,
    /// Exit with 4 if a completed task has refusals
    #[arg(long)]
    pub unattended: bool,
}
