//! Stands in for the engine, the agents and the check around one plan.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use crate::api::StepParams;
use crate::core::ids::Snapshot;
use crate::core::meter::Meter;
use crate::core::plans::{Action, Delta, FirstRun, Halt, Merged, Offered, Plan, StepState, in_order};
use crate::core::simulation::Random;
use crate::core::{Options, Pool, Record, Spent};

pub const TOKENS_OF_A_REQUEST: u64 = 10;
/// Stands for a repair among the steps of a snapshot.
pub const MENDED: usize = usize::MAX;
const MOST_EVENTS: usize = 20_000;

pub type Files = BTreeSet<usize>;

pub fn files_of(snapshot: &Snapshot) -> Files {
    serde_json::from_str(snapshot).unwrap()
}

fn snapshot_of(files: &Files) -> Snapshot {
    Snapshot::new(serde_json::to_string(files).unwrap())
}

/// What a step does, whenever it runs.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub requests: u64,
    pub fails: bool,
    pub changes_nothing: bool,
    /// The check fails on files that have it together with all of these.
    pub breaks_with: Option<Files>,
    pub collides_with: Option<usize>,
    pub resists_resolving: bool,
}

/// A task in the ledger. It outlasts a crash.
#[derive(Debug, Default)]
pub struct Task {
    pub from: Files,
    requests_left: u64,
    spent: u64,
    is_in_a_request: bool,
    /// Whether it completed, once it has ended.
    pub ending: Option<bool>,
}

#[derive(Default)]
pub struct World {
    pub plan: Plan,
    pub scripts: Vec<Script>,
    pub tasks: BTreeMap<String, Task>,
    /// The plan's change, and what the check last said of exactly those files.
    pub change: Files,
    pub last_run: Option<(Files, bool)>,
    pub offers_checked: usize,
    pub is_base_red: bool,
    pub is_flaky: bool,
    pub budget: Option<NonZeroU64>,
    pub was_disturbed: bool,
    pub most_running: usize,
    stored: String,
    under_way: Vec<Action>,
    meter: Meter,
    is_cancelled: bool,
}

impl World {
    pub fn new(random: &mut Random) -> Self {
        let count = 1 + random.below(10) as usize;
        let is_calm = random.below(4) == 0;
        let chance = |random: &mut Random, one_in| !is_calm && random.below(one_in) == 0;
        let mut listed: Vec<_> = (0..count)
            .map(|at| StepParams {
                id: Some(at.to_string()),
                text: Some("work".into()),
                after: (0..at).filter(|_| random.below(4) == 0).map(|parent| parent.to_string()).collect(),
                ..StepParams::default()
            })
            .collect();
        (1..count).for_each(|at| listed.swap(at, random.below(at as u64 + 1) as usize));
        let other = |random: &mut Random, at: usize| (at > 0).then(|| random.below(at as u64) as usize);
        let script = |random: &mut Random, at: usize| Script {
            requests: 1 + random.below(3),
            fails: chance(random, 10),
            changes_nothing: random.below(10) == 0,
            breaks_with: chance(random, 8)
                .then(|| other(random, at).filter(|_| random.below(2) == 0).into_iter().collect()),
            collides_with: other(random, at).filter(|_| random.below(4) == 0),
            resists_resolving: chance(random, 3),
        };
        let plan = Plan {
            base: snapshot_of(&Files::new()),
            steps: in_order(&listed).unwrap().into_iter().map(|(_, step)| step).collect(),
            jobs: 1 + random.below(4) as usize,
            first_run: (random.below(5) > 0).then_some(FirstRun::Due),
            may_repair: random.below(2) == 0,
            ..Plan::default()
        };
        let mut world = Self {
            scripts: (0..count).map(|at| script(random, at)).collect(),
            is_base_red: chance(random, 12),
            is_flaky: chance(random, 6),
            budget: NonZeroU64::new(random.below(200)).filter(|_| chance(random, 4)),
            stored: serde_json::to_string(&plan).unwrap(),
            was_disturbed: !is_calm,
            plan,
            ..Self::default()
        };
        world.meter.open_pool("plan", &[]);
        world
    }

    pub fn spent(&self) -> u64 {
        self.tasks.values().map(|task| task.spent).sum()
    }

    /// Until the plan is over.
    pub fn run(&mut self, random: &mut Random) {
        for _ in 0..MOST_EVENTS {
            if self.is_cancelled || self.is_spent() {
                self.plan.halt(Halt { why: "halted".into(), may_check: !self.is_cancelled });
            }
            let actions = self.plan.advance();
            if self.was_disturbed && random.below(60) == 0 {
                self.crash(random);
                continue;
            }
            self.stored = serde_json::to_string(&self.plan).unwrap();
            for action in actions {
                if !self.under_way.contains(&action) {
                    self.under_way.push(action);
                }
            }
            if self.under_way.is_empty() {
                return self.plan.end();
            }
            self.is_cancelled |= self.was_disturbed && random.below(300) == 0;
            let at = random.below(self.under_way.len() as u64) as usize;
            if self.go_on_with(self.under_way[at].clone(), random) {
                self.under_way.swap_remove(at);
            }
        }
        panic!("the plan does not end");
    }

    /// What was not stored is lost, and some of the agents with it.
    fn crash(&mut self, random: &mut Random) {
        self.plan = serde_json::from_str(&self.stored).unwrap();
        self.under_way.clear();
        for task in self.tasks.values_mut().filter(|task| task.ending.is_none() && task.spent > 0) {
            if random.below(2) == 0 {
                task.ending = Some(false);
            }
        }
        let spent =
            |(key, task): (&String, &Task)| (key.clone(), Spent { tokens: task.spent, ..Spent::default() });
        self.meter = Meter::default();
        self.meter.open_pool("plan", &self.tasks.iter().map(spent).collect::<Vec<_>>());
    }

    fn pools(&self) -> Vec<Pool> {
        vec![Pool { id: "plan".into(), tokens: self.budget, cost: None }]
    }

    fn is_spent(&self) -> bool {
        self.meter.stop_for_pools(&self.pools()).is_some()
    }

    /// Returns whether the action has come to an end.
    fn go_on_with(&mut self, action: Action, random: &mut Random) -> bool {
        match action {
            Action::RunFirst => {
                self.plan.first_run = Some(match self.plan.first_run {
                    Some(FirstRun::Due) if random.below(2) == 0 => FirstRun::Running,
                    _ if self.is_base_red => FirstRun::Failed,
                    _ => FirstRun::Passed,
                });
            }
            Action::Run { step, from } => {
                let script = self.scripts[step].clone();
                let Some(ending) = self.work(&format!("step-{step}"), &from, script.requests) else {
                    return false;
                };
                let mut files = files_of(&from);
                files.extend(Some(step).filter(|_| !script.changes_nothing));
                self.plan.steps[step].state = match ending {
                    None => StepState::Skipped("halted".into()),
                    Some(true) if !script.fails => StepState::Done(Delta { from, to: snapshot_of(&files) }),
                    Some(_) => StepState::Failed("failed".into()),
                };
            }
            Action::Merge { step, onto, among, versions } => return self.merge(step, onto, among, &versions),
            Action::Offer { files, checks } => {
                self.change = files_of(&files);
                let mut offered = Offered::Unchecked;
                if checks {
                    let passes = self.check(&files, random) || self.check(&files, random);
                    self.last_run = Some((files_of(&files), passes));
                    self.offers_checked += 1;
                    offered = if passes { Offered::Accepted } else { Offered::Failed };
                }
                self.plan.offer = Some((files, offered));
            }
            Action::Repair(files) => {
                let Some(ending) = self.work("repair", &files, 2) else { return false };
                let mut mended = self.tasks.get("repair").map(|task| task.from.clone()).unwrap_or_default();
                mended.insert(MENDED);
                let succeeds = ending == Some(true) && mended.len().is_multiple_of(2);
                self.plan.note_repair(files, succeeds.then(|| snapshot_of(&mended)));
            }
            Action::Try(files) => {
                let passes = self.check(&files, random);
                self.plan.trials.insert(files, passes);
            }
        }
        true
    }

    fn merge(&mut self, step: usize, onto: Snapshot, among: Vec<usize>, versions: &[Delta]) -> bool {
        let (script, mut files) = (self.scripts[step].clone(), files_of(&onto));
        let collides = |version: &&Delta| {
            script
                .collides_with
                .is_some_and(|other| files.contains(&other) && !files_of(&version.from).contains(&other))
        };
        let clean = versions.iter().find(|version| !collides(version));
        let mut resolved_among = None;
        if clean.is_none() {
            let Some(ending) = self.work(&format!("resolve-{step}-{onto}"), &onto, 1) else { return false };
            if ending != Some(true) || script.resists_resolving {
                self.plan.note_merge(step, onto, Err("markers remain".into()));
                return true;
            }
            resolved_among = Some(among);
        }
        let Delta { from, to } = clean.or(versions.last()).unwrap();
        files.extend(files_of(to).difference(&files_of(from)));
        self.plan.note_merge(
            step,
            onto,
            Ok(Merged { files: snapshot_of(&files), joined: Vec::new(), resolved_among }),
        );
        true
    }

    /// Takes the task under `key` a little further. Gives its ending once it has one, or none if it never started.
    fn work(&mut self, key: &str, from: &Snapshot, requests: u64) -> Option<Option<bool>> {
        let must_stop = self.is_cancelled || self.is_spent();
        if !self.tasks.contains_key(key) {
            if must_stop || self.plan.halt.is_some() {
                return Some(None);
            }
            self.tasks.insert(
                key.into(),
                Task { from: files_of(from), requests_left: requests, ..Task::default() },
            );
        }
        let in_requests =
            self.tasks.values().filter(|task| task.is_in_a_request && task.ending.is_none()).count();
        self.most_running = self.most_running.max(in_requests);
        let record = Record {
            id: key.into(),
            options: Options { pools: self.pools(), ..Options::default() },
            ..Record::default()
        };
        let task = self.tasks.get_mut(key)?;
        assert_eq!(task.from, files_of(from), "{key} is asked for again, from other files");
        match task.ending {
            Some(ending) => return Some(Some(ending)),
            None if task.is_in_a_request => {
                task.is_in_a_request = false;
                task.requests_left -= 1;
                task.spent += TOKENS_OF_A_REQUEST;
                self.meter.note(&record, Spent { tokens: task.spent, ..Spent::default() });
            }
            None if task.requests_left == 0 || must_stop => task.ending = Some(task.requests_left == 0),
            None => task.is_in_a_request = true,
        }
        None
    }

    pub fn is_sound(&self, files: &Files) -> bool {
        let breaks = |step: &usize| {
            self.scripts[*step].breaks_with.as_ref().is_some_and(|others| others.is_subset(files))
        };
        files.contains(&MENDED) || !(self.is_base_red || files.iter().any(breaks))
    }

    fn check(&self, files: &Snapshot, random: &mut Random) -> bool {
        self.is_sound(&files_of(files)) && !(self.is_flaky && random.below(3) == 0)
    }
}
