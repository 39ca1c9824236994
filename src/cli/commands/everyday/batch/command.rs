//! `dsh-rpc batch`: one task for each line, a few at a time.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU64;

use futures_util::future::OptionFuture;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};
use uuid::Uuid;

use super::file::{Item, Reader};
use crate::api::dialects::Dialect;
use crate::api::flag_values::duration;
use crate::api::params::Warned;
use crate::cli::flags::WorkFlags;
use crate::cli::output::results::exit_for;
use crate::cli::prelude::*;
use crate::cli::{input, lines};
use crate::client::{ClientError, ClientResult};

/// Room for what a request holds besides its params.
const ENVELOPE_BYTES: usize = 128;
const MOST_LINES: usize = 10_000;
const LONGEST_WAIT_MS: u64 = 3_600_000;

/// Run one task for each line of a file
#[derive(clap::Args)]
#[command(after_help = example("batch files.txt --template \"Review {}\" -j 4 --idempotency-key review-1"))]
pub struct Args {
    /// Each line is a JSON object of ask params, with an optional id; `-` reads them from stdin
    file: std::path::PathBuf,
    /// Take each line as plain text, and put it in place of {} in this prompt
    #[arg(long, value_name = "PROMPT")]
    template: Option<String>,
    /// How many tasks run at once
    #[arg(short = 'j', long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=100))]
    jobs: u8,
    /// Run the lines that ended in error again
    #[arg(long, requires = "idempotency_key")]
    retry_failed: bool,
    /// Give each task a private copy of the git repository
    #[arg(long)]
    isolate: bool,
    /// Run them all in this session, one after another
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Run them all in the lasting session with this label, one after another
    #[arg(long, value_name = "LABEL")]
    project: Option<String>,
    /// Stop waiting for a task after this long, and start no more [default: wait until it ends]
    #[arg(long, alias = "timeout-ms", value_name = "TIME", value_parser = duration)]
    timeout: Option<NonZeroU64>,
    #[command(flatten)]
    work: WorkFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.batch(self).await
    }
}

#[derive(Serialize)]
struct LineResult {
    id: Value,
    #[serde(flatten)]
    result: Option<Warned<TurnResult>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<RpcError>,
}

impl LineResult {
    fn in_words(&self) -> String {
        let id = self.id.as_str().map_or_else(|| self.id.to_string(), Into::into);
        let Some(Warned { result, .. }) = &self.result else {
            let why = self.error.as_ref().map(|error| Dialect::Cli.translate(&error.message));
            return format!("{id} · refused\n  {}", why.unwrap_or_default());
        };
        let (outcome, task) = (&result.outcome, short_id(result.task_id.as_deref().unwrap_or_default()));
        let text = outcome.explanation().unwrap_or_else(|| result.final_text.to_string());
        let body: String = text
            .lines()
            .map(Into::into)
            .chain(outcome.notes())
            .chain(result.verdict_line())
            .map(|it| format!("\n  {it}"))
            .collect();
        format!("{id} · {} · task {task}{body}", outcome.status)
    }
}

impl App {
    async fn batch(&self, args: Args) -> Ran {
        lines::check_template(args.template.as_deref())?;
        let text = input::text(&args.file).await?;
        // A batch without a name gets one, so that it too can be picked up.
        let name = args
            .work
            .idempotency_key
            .clone()
            .unwrap_or_else(|| format!("batch-{}", short_id(&Uuid::new_v4().to_string())));
        let (work, _stdin) = args.work.work(&[]).await?;
        let mut place = Place {
            session_id: None,
            from: None,
            review_of: None,
            project: args.project.clone(),
            isolate: args.isolate,
            location: args.work.location.location(),
        };
        if let Some(session) = &args.session {
            place.session_id = Some(self.session_id(session.clone()).await?);
        }
        let patience =
            WaitOptions { timeout_ms: args.timeout.map(|ms| ms.get() as f64), return_on_pending: false };
        let defaults = AskParams {
            work,
            place,
            queue: true,
            durable: args.work.durable,
            patience,
            ..AskParams::default()
        };
        let items = self
            .checked(&text, Reader { defaults: &defaults, template: args.template.as_deref(), name: &name })
            .await?;

        let rerun = if args.work.idempotency_key.is_some() {
            "the same command".into()
        } else {
            format!("it with --idempotency-key {name}")
        };
        let how_to_finish = format!("to finish the batch with nothing run twice, repeat {rerun}");
        self.console.on_interruption(how_to_finish.clone());
        self.run_all(items, &args, &rerun, &how_to_finish).await
    }

    async fn run_all(&self, items: Vec<Item>, args: &Args, rerun: &str, how_to_finish: &str) -> Ran {
        let (total, mut counts, mut replayed, mut worst) = (items.len(), BTreeMap::new(), 0, Exit::Success);
        let mut usage = Usage::default();
        self.console.count_to(total);
        // The lines of one session run in the file's order, since a lock is given in the order of asking.
        let thread = |ask: &AskParams| ask.place.session_id.clone().or(ask.place.project.clone());
        let threads: HashMap<_, _> =
            items.iter().filter_map(|item| Some((thread(&item.ask)?, Mutex::new(())))).collect();
        // A task that has outlasted --timeout goes on, and so still counts towards -j.
        let has_timed_out = Cell::new(false);
        let places = Semaphore::new(args.jobs.into());
        let run = async |item: Item| {
            let _turn =
                OptionFuture::from(thread(&item.ask).and_then(|it| threads.get(&it)).map(Mutex::lock)).await;
            // Only now, so that a line which waits for its session keeps no other line from running.
            let _place = places.acquire().await;
            if has_timed_out.get() {
                return None;
            }
            let ending = self.run_line(item.ask, args.retry_failed).await;
            has_timed_out.update(|had| had || ending.as_ref().is_ok_and(|reply| reply.result.timed_out));
            Some((item.id, ending))
        };
        let mut endings = stream::iter(items).map(run).buffer_unordered(total);
        while let Some(ending) = endings.next().await {
            let Some((id, ending)) = ending else {
                *counts.entry("not started".to_owned()).or_insert(0) += 1;
                continue;
            };
            let (exit, result, error) = match ending {
                Ok(reply) => (exit_for(&reply.result, args.work.unattended), Some(reply), None),
                Err(ClientError::Rpc(error)) if error.code != Code::ABORTED => {
                    (Exit::Failure, None, Some(error))
                }
                Err(error) => return Err(Failure(Exit::Unreachable, format!("{error}\n{how_to_finish}"))),
            };
            worst = worst.max(exit);
            if exit == Exit::Failure {
                let status =
                    result.as_ref().map_or("refused".into(), |it| it.result.outcome.status.to_string());
                *counts.entry(status).or_insert(0) += 1;
            }
            replayed += usize::from(result.as_ref().is_some_and(|reply| reply.result.replayed));
            result.iter().for_each(|reply| usage += reply.result.outcome.usage);
            let ending = LineResult { id, result, error };
            match self.console.width().filter(|_| !self.json) {
                Some(_) => self.console.line(ending.in_words()),
                None => self.console.json_line(&ending),
            }?;
            self.console.count_one(in_words(&counts));
        }
        self.console.stop_spinning();
        let advice = [
            (
                replayed > 0,
                format!(
                    "{replayed} came from an earlier run with this key; for other work, choose a new key"
                ),
            ),
            (
                counts.contains_key("error"),
                format!("to run those that ended in error again, repeat {rerun} and add --retry-failed"),
            ),
            (has_timed_out.get(), how_to_finish.into()),
        ];
        advice.iter().filter(|(applies, _)| *applies).for_each(|(_, advice)| self.console.note(advice));
        let completed = total - counts.values().sum::<usize>();
        let summary = format!("{completed} of {total} completed; {}", in_words(&counts));
        let cost = usage.cost.map(|cost| format!("; cost {cost}")).unwrap_or_default();
        self.console.note(&(summary.trim_end_matches([';', ' ']).to_owned() + &cost));
        Ok(worst)
    }

    async fn checked(&self, text: &str, reader: Reader<'_>) -> Ran<Vec<Item>> {
        let read_lines = reader.read(text);
        if read_lines.len() > MOST_LINES {
            return Err(Failure(
                Exit::Usage,
                format!("a batch takes at most {MOST_LINES} lines; split the file"),
            ));
        }
        let client = &self.client;
        let largest =
            client.call::<m::Ping>(&NoParams {}).await?.result.overview.config.max_body_bytes as usize;
        let is_too_large =
            |item: &Item| serde_json::json!(item.ask).to_string().len() + ENVELOPE_BYTES > largest;
        let too_large =
            format!("it is larger than `maxBodyBytes`, {largest}; put the text in a file, and name that");
        let (mut items, mut problems) = (Vec::new(), Vec::new());
        for read in read_lines {
            match read {
                Ok(item) if is_too_large(&item) => problems.push((item.line, too_large.clone())),
                Ok(item) => items.push(item),
                Err(problem) => problems.push(problem),
            }
        }
        // A line whose key has been used is settled when its turn comes.
        let asks: Vec<_> =
            items.iter().map(|item| AskParams { idempotency_key: None, ..item.ask.clone() }).collect();
        let unreachable = Cell::new(None);
        let validate = async |at: usize| match client.call::<m::Validate>(&asks[at]).await {
            Ok(_) => Ok(()),
            Err(ClientError::Rpc(error)) => Err(error),
            Err(error) => {
                unreachable.set(Some(error));
                Ok(())
            }
        };
        let refusals = refusals_among(&asks, &validate).await;
        unreachable.take().map_or(Ok(()), Err)?;
        problems.extend(refusals.into_iter().map(|(at, error)| (items[at].line, error.message)));
        problems.sort();
        match problems.len() {
            0 if items.is_empty() => Err(Failure(Exit::Usage, "the batch has no lines".into())),
            0 => Ok(items),
            _ => Err(lines::refusal(&problems)),
        }
    }

    /// Each retry of a line has a key of its own, and the last that exists stands for the line.
    async fn run_line(&self, mut ask: AskParams, retries: bool) -> ClientResult<Warned<TurnResult>> {
        let (first_key, is_patient) =
            (ask.idempotency_key.clone().unwrap_or_default(), ask.patience.timeout_ms.is_none());
        ask.patience.timeout_ms.get_or_insert(LONGEST_WAIT_MS as f64);
        let mut attempt = 1;
        loop {
            let (failed_earlier, reply) = match self.client.call::<m::Ask>(&ask).await {
                Ok(reply) if is_patient && reply.result.timed_out => continue,
                Err(ClientError::Rpc(error)) if is_patient && error.code == Code::QUEUE_TIMEOUT => continue,
                // A line that ended in error may have been mended since.
                Err(ClientError::Rpc(error)) if error.is(ErrorKind::TaskKeyReused) => {
                    let key = TaskRef { task_id: None, idempotency_key: ask.idempotency_key.clone() };
                    let earlier = self.client.call::<m::GetTask>(&key).await?;
                    (earlier.result.outcome.status == Status::Error, Err(error.into()))
                }
                reply => {
                    let reply = reply?;
                    (reply.result.replayed && reply.result.outcome.status == Status::Error, Ok(reply))
                }
            };
            attempt += 1;
            ask.idempotency_key = Some(format!("{first_key}:{attempt}"));
            let next = TaskRef { task_id: None, idempotency_key: ask.idempotency_key.clone() };
            if !failed_earlier || !(retries || self.client.call::<m::GetTask>(&next).await.is_ok()) {
                return reply;
            }
        }
    }
}

fn in_words(counts: &BTreeMap<String, usize>) -> String {
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}
