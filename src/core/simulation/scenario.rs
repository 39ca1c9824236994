//! The character of one seed. Most seeds leave most troubles out, so that the rest are not drowned.

use super::parties::MOST_TASKS;
use super::random::Random;
use crate::config::ApprovalMode;
use crate::core::rules::Rules;

/// Work that nobody stops outlasts every excuse for not having stopped it.
pub const LONGEST_WORK_MS: u64 = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// It returns at once, and starts nothing.
    Read,
    Command,
    /// The host moves it to the background.
    SlowCommand,
    BackgroundJob,
    Approval,
    Subagent,
    SendMessage,
    Goal,
}

#[derive(Debug)]
pub struct Scenario {
    pub asks: usize,
    pub person_acts: usize,
    /// Callers and the person begin within this time.
    pub span_ms: u64,
    pub longest_step_ms: u64,
    pub tools: Vec<Tool>,
    /// After this many, the model only answers, so that every history ends.
    pub most_tool_calls: u32,
    pub outages: u32,
    pub clock_jumps: u32,
    // These are percentages.
    pub tool_use: u64,
    pub in_the_first_session: u64,
    /// The sessions that tasks go on in lie in private copies.
    pub sessions_are_copies: bool,
    /// Most tasks have a check, or a set-up command.
    pub has_gates: bool,
    pub cancels: u64,
    pub budgets: u64,
    pub durables: u64,
    pub corrections: u64,
    pub model_errors: u64,
    pub failed_calls: u64,
    pub failed_saves: u64,
    /// Of the saves that hold an ending, as when long answers fill the disk.
    pub failed_endings: u64,
    pub delays: u64,
    pub lost_batches: u64,
    /// Nothing fails after this time, so every task can end.
    pub calm_at: u64,
    approval_mode: ApprovalMode,
    most_held: usize,
    pub most_running: Option<usize>,
}

impl Scenario {
    pub fn draw(seed: u64, random: &mut Random) -> Self {
        use Tool::*;
        let span_ms = random.pick(&[30, 300, 3000, 60_000]);
        let tools =
            [Read, Command, SlowCommand, BackgroundJob, Approval, Subagent, Subagent, SendMessage, Goal];
        Self {
            asks: 1 + random.index(MOST_TASKS - 2),
            person_acts: random.pick(&[0, 0, 2, 6]),
            span_ms,
            longest_step_ms: random.pick(&[20, 20, 500, 20_000, 100_000]),
            tools: tools.into_iter().filter(|_| random.chance(55)).collect(),
            most_tool_calls: random.pick(&[2, 5, 10, 10, 30]),
            outages: random.pick(&[0, 0, 1, 1, 3]),
            clock_jumps: random.pick(&[0, 0, 0, 2]),
            tool_use: random.pick(&[60, 60, 90]),
            in_the_first_session: random.pick(&[92, 92, 92, 15]),
            sessions_are_copies: seed % 4 == 1,
            has_gates: seed % 3 == 2,
            cancels: random.pick(&[0, 20, 60]),
            budgets: random.pick(&[0, 0, 40]),
            model_errors: random.pick(&[0, 0, 15]),
            failed_calls: random.pick(&[0, 0, 5, 30]),
            failed_saves: random.pick(&[0, 0, 0, 10, 40]),
            failed_endings: random.pick(&[0, 0, 0, 90]),
            delays: random.pick(&[0, 0, 5, 25]),
            lost_batches: random.pick(&[0, 0, 5, 30]),
            calm_at: span_ms + random.pick(&[1000, 100_000]),
            approval_mode: random.pick(&[ApprovalMode::Off, ApprovalMode::Off, ApprovalMode::Delegate]),
            most_held: random.pick(&[2, 20, 20]),
            most_running: random.pick(&[None, None, Some(1), Some(3)]),
            durables: random.pick(&[0, 50, 100]),
            corrections: random.pick(&[0, 0, 40]),
        }
    }

    pub fn rules(&self) -> Rules {
        Rules {
            prices: Default::default(),
            pending_hint: None,
            most_preparing: 1,
            configured_presets: None,
            // Every simulated fault passes, however many times in a row it strikes.
            failing_patience_ms: 3_600_000,
            longest_patience_ms: 3_600_000,
            approval_mode: self.approval_mode,
            approval_deadline_ms: 2000,
            most_held: self.most_held,
            most_running: self.most_running,
            most_open: MOST_TASKS,
            most_unsent_bytes: 1 << 20,
        }
    }
}
