//! All of the CLI's output. On a terminal the model's text is shown, never obeyed.

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::api::dialects::Dialect;
use crate::cli::exit::{Exit, Failure, Ran};
use crate::stdio::Blocking;
use crate::text::inert;

pub struct Console {
    pub program: &'static str,
    spinner: OnceCell<ProgressBar>,
    /// The arguments of the commands that would pick up what is being waited for.
    resumptions: RefCell<Vec<String>>,
    /// What to say instead of them.
    parting_advice: OnceCell<String>,
    /// An answer is being streamed, and a note would land in the middle of its line.
    is_mid_line: Cell<bool>,
}

impl Console {
    pub fn new(program: &'static str) -> Self {
        Self {
            program,
            spinner: OnceCell::new(),
            resumptions: RefCell::default(),
            parting_advice: OnceCell::new(),
            is_mid_line: Cell::new(false),
        }
    }

    /// The width of stdout, if it is a terminal.
    pub fn width(&self) -> Option<usize> {
        io::stdout().is_terminal().then(|| console::Term::stdout().size().1.into())
    }

    pub fn is_watched(&self) -> bool {
        io::stderr().is_terminal()
    }

    /// For text that has been through [`inert`], and has colours of our own.
    pub fn styled(&self, text: &str) -> Ran {
        self.write_out(text)
    }

    pub fn text(&self, text: &str) -> Ran {
        self.write_out(&if io::stdout().is_terminal() { inert(text) } else { text.into() })
    }

    pub fn line(&self, text: impl AsRef<str>) -> Ran {
        self.text(&format!("{}\n", text.as_ref()))
    }

    pub fn lines(&self, lines: impl IntoIterator<Item = impl ToString>) -> Ran {
        self.text(&lines.into_iter().map(|line| line.to_string() + "\n").collect::<String>())
    }

    pub fn json(&self, value: &impl Serialize) -> Ran {
        self.write_out(&(serde_json::to_string_pretty(value).unwrap_or_default() + "\n"))
    }

    pub fn json_line(&self, value: &impl Serialize) -> Ran {
        self.write_out(&(serde_json::to_string(value).unwrap_or_default() + "\n"))
    }

    /// A line on stderr.
    pub fn note(&self, text: &str) {
        let text = if io::stderr().is_terminal() { inert(text) } else { text.into() };
        let line = format!("{}{text}\n", if self.is_mid_line.take() { "\n" } else { "" });
        self.above_spinner(|| _ = Blocking(io::stderr()).write_all(line.as_bytes()));
    }

    /// The bridge's warnings.
    pub fn pass_on(&self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(&Dialect::Cli.translate(warning)));
    }

    pub fn warn(&self, text: &str) {
        self.note(&format!("{}: {text}", self.program));
    }

    /// Shows the elapsed time and `activity`, if stderr is a terminal.
    pub fn spin(&self, activity: &str) {
        if io::stderr().is_terminal() {
            let start = || {
                let style = ProgressStyle::with_template("{spinner} {elapsed} · {wide_msg}");
                let spinner = ProgressBar::new_spinner()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                spinner.enable_steady_tick(Duration::from_millis(100));
                spinner
            };
            self.spinner.get_or_init(start).set_message(inert(activity));
        }
    }

    /// The same, with `lines` beneath it, as many as fit.
    pub fn spin_over(&self, activity: &str, mut lines: Vec<String>) {
        let (room, width) = (self.room_for_lines(), usize::from(console::Term::stderr().size().1));
        if lines.len() > room {
            let more = lines.len() - (room - 1);
            lines.splice(room - 1.., [format!("  and {more} more")]);
        }
        let cut = |line: &String| {
            format!("\n{}", console::truncate_str(&inert(line), width.saturating_sub(1), "…"))
        };
        self.spin("");
        if let (Some(spinner), Ok(style)) =
            (self.spinner.get(), ProgressStyle::with_template("{spinner} {elapsed} · {msg}"))
        {
            spinner.set_style(style);
            spinner.set_message(inert(activity) + &lines.iter().map(cut).collect::<String>());
        }
    }

    pub fn room_for_lines(&self) -> usize {
        usize::from(console::Term::stderr().size().0).saturating_sub(3).max(2)
    }

    /// Shows a progress bar, if stderr is a terminal.
    pub fn count_to(&self, total: usize) {
        if self.is_watched() {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} · {elapsed} {wide_msg}");
            let bar = ProgressBar::new(total as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            self.spinner.get_or_init(|| bar).enable_steady_tick(Duration::from_millis(500));
        }
    }

    pub fn count_one(&self, message: String) {
        if let Some(bar) = self.spinner.get() {
            bar.set_message(message);
            bar.inc(1);
        }
    }

    pub fn on_interruption(&self, advice: String) {
        self.parting_advice.get_or_init(|| advice);
    }

    pub fn stop_spinning(&self) {
        self.spinner.get().inspect(|spinner| spinner.finish_and_clear());
    }

    pub fn resume_with(&self, arguments: String) {
        let mut resumptions = self.resumptions.borrow_mut();
        if !resumptions.contains(&arguments) {
            resumptions.push(arguments);
        }
    }

    pub fn how_to_resume(&self) -> Option<String> {
        let commands: Vec<_> =
            self.resumptions.borrow().iter().map(|args| format!("\n  dsh-rpc {args}")).collect();
        (!commands.is_empty())
            .then(|| format!("what DSH has accepted goes on. Pick it up with:{}", commands.concat()))
    }

    pub fn interrupted(&self) -> Failure {
        Failure(
            Exit::Interrupted,
            self.parting_advice
                .get()
                .cloned()
                .or_else(|| self.how_to_resume())
                .map_or_else(String::new, |how| format!("stopped waiting; {how}")),
        )
    }

    pub fn finish(&self, ran: Ran) -> Exit {
        self.stop_spinning();
        ran.unwrap_or_else(|Failure(exit, why)| {
            if !why.is_empty() {
                self.warn(&why);
            }
            exit
        })
    }

    fn write_out(&self, text: &str) -> Ran {
        let mut out = Blocking(io::stdout());
        self.is_mid_line.set(text.chars().next_back().map_or(self.is_mid_line.get(), |last| last != '\n'));
        match self.above_spinner(|| out.write_all(text.as_bytes()).and_then(|()| out.flush())) {
            Ok(()) => Ok(Exit::Success),
            // As in `| head -1`: the reader has what it wanted, and the exit code is still the task's.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Exit::Success),
            Err(error) => Err(Failure(Exit::Failure, format!("cannot write to stdout: {error}"))),
        }
    }

    fn above_spinner<T>(&self, write: impl FnOnce() -> T) -> T {
        match self.spinner.get().filter(|spinner| !spinner.is_finished()) {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}
