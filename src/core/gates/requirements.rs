//! Which commands a task has: those that it was asked for with, or else its defaults.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::api::{Mode, RpcResult, TaskOptions, bad_params, is_default};
use crate::core::globs;

const DEFAULT_ROUNDS: u8 = 2;
const MOST_ROUNDS: u8 = 10;
const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;
const LONGEST_TIMEOUT_MS: u64 = 24 * 60 * 60 * 1000;
/// Windows takes no longer value of an environment variable, which is how a command reaches its shell.
const LONGEST_COMMAND: usize = 16_000;
const MOST_ATTEMPTS: u8 = 5;
const MOST_PARALLEL: u64 = 64;
const MOST_GLOBS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub text: String,
    /// A command from one of the repository's files runs at its root, and any other in the task's directory.
    pub runs_at_the_root: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Requirements {
    pub setup: Option<Command>,
    pub check: Option<Command>,
    pub protect: Vec<String>,
    pub rounds: Option<u8>,
    pub timeout_ms: Option<NonZeroU64>,
    /// How many checks its repository runs at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel: Option<NonZeroU64>,
    /// The `PATH` of the caller, which the commands search before DSH's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers_path: Option<String>,
    /// A named client or a sandboxed session has had a say in it, so no trust covers it.
    #[serde(skip_serializing_if = "is_default")]
    pub stays_confined: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub allows_old_failures: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub skips_the_proof: bool,
}

impl Requirements {
    /// What the caller has named. It is refused if the task could not keep to it.
    pub fn asked_for(options: &TaskOptions, mode: Mode) -> RpcResult<Self> {
        let command =
            |text: &Option<String>| text.clone().map(|text| Command { text, runs_at_the_root: false });
        let requirements = Self {
            setup: command(&options.setup),
            check: command(&options.check),
            protect: options.protect.clone(),
            rounds: options.check_rounds,
            timeout_ms: options.check_timeout_ms,
            allows_old_failures: options.allow_old_failures,
            skips_the_proof: options.no_proof,
            ..Self::default()
        };
        if options.no_check && requirements.checks() {
            return Err(bad_params("`noCheck` excludes `check` and `protect`; pass one or the other"));
        }
        if options.no_setup && requirements.setup.is_some() {
            return Err(bad_params("`noSetup` and `setup` exclude each other; pass one"));
        }
        if options.attempts.is_some_and(|attempts| !(1..=MOST_ATTEMPTS).contains(&attempts)) {
            return Err(bad_params(format!("`attempts` is from 1 to {MOST_ATTEMPTS}")));
        }
        if (options.retry_model.is_some() || options.retry_effort.is_some()) && options.attempts < Some(2) {
            return Err(bad_params(
                "`retryModel` and `retryEffort` are for later attempts; pass `attempts: 2` too",
            ));
        }
        if mode == Mode::Steer && !requirements.is_empty() {
            return Err(bad_params("a steer has no work of its own to check or set up; leave `mode` out"));
        }
        requirements.check_limits().map_err(bad_params).map(|()| requirements)
    }

    pub fn check_limits(&self) -> Result<(), String> {
        if self.rounds.is_some_and(|rounds| rounds > MOST_ROUNDS) {
            return Err(format!("`checkRounds` is at most {MOST_ROUNDS}"));
        }
        if self.timeout_ms() > LONGEST_TIMEOUT_MS {
            return Err("`checkTimeoutMs` is at most a day".into());
        }
        if self
            .setup
            .iter()
            .chain(&self.check)
            .any(|it| it.text.len() > LONGEST_COMMAND || it.text.contains('\0'))
        {
            return Err(format!(
                "a command is text of at most {LONGEST_COMMAND} bytes; put it in a script, and name that"
            ));
        }
        for command in self.setup.iter().chain(&self.check).filter(|_| cfg!(windows)) {
            super::cmd::line_for(&command.text)
                .map_err(|why| format!("`{}` cannot be run: {why}", command.text))?;
        }
        if self.parallel.is_some_and(|parallel| parallel.get() > MOST_PARALLEL) {
            return Err(format!("`checkParallel` is at most {MOST_PARALLEL}"));
        }
        if self.protect.len() > MOST_GLOBS {
            return Err(format!("`protect` takes at most {MOST_GLOBS} globs"));
        }
        globs::compile("protect", &self.protect).map(drop)
    }

    /// Fills in what is missing. Protection only ever grows.
    pub fn or(self, defaults: Self) -> Self {
        let mut protect = defaults.protect;
        protect.retain(|glob| !self.protect.contains(glob));
        Self {
            setup: self.setup.or(defaults.setup),
            check: self.check.or(defaults.check),
            protect: [self.protect, protect].concat(),
            rounds: self.rounds.or(defaults.rounds),
            timeout_ms: self.timeout_ms.or(defaults.timeout_ms),
            parallel: self.parallel.or(defaults.parallel),
            callers_path: self.callers_path.or(defaults.callers_path),
            stays_confined: self.stays_confined || defaults.stays_confined,
            allows_old_failures: self.allows_old_failures || defaults.allows_old_failures,
            skips_the_proof: self.skips_the_proof || defaults.skips_the_proof,
        }
    }

    pub fn checks(&self) -> bool {
        self.check.is_some() || !self.protect.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.checks() && self.setup.is_none()
    }

    pub fn most_rounds(&self) -> u8 {
        self.rounds.unwrap_or(DEFAULT_ROUNDS)
    }

    pub fn timeout_ms(&self) -> u64 {
        self.timeout_ms.map_or(DEFAULT_TIMEOUT_MS, NonZeroU64::get)
    }
}
