//! Groups of flags, and the params that they stand for.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;

use super::exit::{Exit, Failure, Ran};
use crate::api::{Attachment, Location, Mode, Policy, Settings, Until, WaitOptions, Work};
use crate::home::absolute;
use crate::text::{decode, parse_json};

/// More than any `maxBodyBytes` in use. An endless pipe is refused here, not by running out of memory.
const LARGEST_INPUT: u64 = 64 << 20;

#[derive(Args)]
pub struct WaitFlags {
    /// Stop waiting after this long; the turn goes on [default: 600000]
    #[arg(long, alias = "timeout-ms", value_name = "MS", value_parser = positive)]
    timeout: Option<NonZeroU64>,
    /// Return as soon as an approval or a question is waiting
    #[arg(long)]
    return_on_pending: bool,
}

#[derive(Args)]
pub struct LocationFlags {
    /// The directory of a new session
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
    /// The prompt; a lone `-` reads it from stdin
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    pub location: LocationFlags,
    #[command(flatten)]
    settings: SettingFlags,
    /// What lists call the task [default: the start of the prompt]
    #[arg(long)]
    title: Option<String>,
    /// queue (the next turn), or steer (join the running one)
    #[arg(long, value_parser = by_name::<Mode>)]
    mode: Option<Mode>,
    /// Makes a retry return the first attempt's task instead of running again
    #[arg(long, value_name = "KEY")]
    pub idempotency_key: Option<String>,
    /// Attach an image or a file; repeatable
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Require an answer that satisfies this JSON Schema
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// turn; settled (also its subagents, goals and slow commands); or all (also its background jobs)
    #[arg(long, value_parser = by_name::<Until>)]
    until: Option<Until>,
    /// Reject approvals and decline questions at once
    #[arg(long)]
    deny_approvals: bool,
    /// --until settled --deny-approvals, and exit with 4 if a completed task has refusals
    #[arg(long)]
    pub unattended: bool,
    /// Cancel the task past this many tokens
    #[arg(long, value_name = "N", value_parser = positive)]
    max_tokens: Option<NonZeroU64>,
    /// Cancel the task after this long
    #[arg(long, value_name = "MS", value_parser = positive)]
    max_duration_ms: Option<NonZeroU64>,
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
    pub async fn work(&self) -> Ran<Work> {
        let text = text_or_stdin(self.words.join(" ")).await?;
        if text.trim().is_empty() {
            return Err(Failure(Exit::Usage, "the prompt is empty".into()));
        }
        let output_schema = match &self.output_schema {
            Some(path) => {
                let name = path.display().to_string();
                Some(json(&name, &read(&name, tokio::fs::File::open(path).await).await?)?)
            }
            None => None,
        };
        let policy = Policy {
            until: self.until.unwrap_or(if self.unattended { Until::Settled } else { Until::Turn }),
            deny_approvals: self.deny_approvals || self.unattended,
            max_tokens: self.max_tokens,
            max_duration_ms: self.max_duration_ms,
            output_schema,
        };
        let attachments = self.attach.iter().map(|path| Attachment { path: full_path(path) }).collect();
        Ok(Work {
            text,
            title: self.title.clone(),
            mode: self.mode.unwrap_or_default(),
            attachments,
            settings: self.settings.settings(),
            policy,
        })
    }
}

fn full_path(path: &Path) -> String {
    absolute(path).to_string_lossy().into()
}

pub async fn text_or_stdin(text: String) -> Ran<String> {
    if text == "-" { read("stdin", Ok(tokio::io::stdin())).await } else { Ok(text) }
}

/// The same text whichever program saved it, so that a retry with one key is one request.
async fn read(name: &str, source: std::io::Result<impl AsyncReadExt + Unpin>) -> Ran<String> {
    let unreadable = |why: String| Failure(Exit::Usage, format!("{name} {why}"));
    let mut bytes = Vec::new();
    let reading = async { source?.take(LARGEST_INPUT + 1).read_to_end(&mut bytes).await };
    if reading.await.map_err(|error| unreadable(format!("cannot be read: {error}")))? as u64 > LARGEST_INPUT {
        return Err(unreadable(format!(
            "is over {} MiB; name the file in the prompt instead",
            LARGEST_INPUT >> 20
        )));
    }
    Ok(decode(&bytes).map_err(|error| unreadable(error.to_string()))?.replace("\r\n", "\n"))
}

pub fn json<T: DeserializeOwned>(name: &str, text: &str) -> Ran<T> {
    parse_json(text).map_err(|error| Failure(Exit::Usage, format!("{name} is not valid JSON: {error}")))
}

pub fn positive(text: &str) -> Result<NonZeroU64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    number.and_then(|number| NonZeroU64::new(number as u64)).ok_or("expected a positive number")
}

/// Parses one of the API's enums, so that the CLI has no second list of its values.
pub fn by_name<T: DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}
