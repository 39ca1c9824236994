//! Decides which waiting task goes to the host next, when only so many may be with it at once.
//!
//! Clients take turns, and each client's tasks keep their order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Whose line a task stands in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub scope: String,
    pub client: Option<String>,
}

/// What a task wants of the scheduler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demand {
    #[default]
    Nothing,
    /// Only the cap keeps it from being sent.
    Waiting,
    Running,
}

pub struct Ticket {
    pub task_id: String,
    pub line: Line,
    /// It stands behind the tasks with a lower one.
    pub number: u64,
    /// The most tasks of its scope that may run.
    pub most_running: Option<usize>,
}

#[derive(Default)]
pub struct Scheduler {
    lines: BTreeMap<Line, Waiters>,
    running: BTreeSet<String>,
    running_by_scope: HashMap<String, usize>,
    /// When each line was last served. It is forgotten once nothing runs or waits.
    served: BTreeMap<Line, u64>,
    grants: u64,
}

type Waiters = BTreeMap<u64, (String, Option<usize>)>;

impl Scheduler {
    pub fn set(&mut self, Ticket { task_id, line, number, most_running }: Ticket, demand: Demand) {
        let in_scope = self.running_by_scope.entry(line.scope.clone()).or_default();
        *in_scope -= usize::from(self.running.remove(&task_id));
        if self
            .lines
            .get_mut(&line)
            .is_some_and(|waiters| waiters.remove(&number).is_some() && waiters.is_empty())
        {
            self.lines.remove(&line);
        }
        match demand {
            Demand::Waiting => {
                _ = self.lines.entry(line).or_default().insert(number, (task_id, most_running))
            }
            Demand::Running => {
                *in_scope += usize::from(self.running.insert(task_id));
                self.grants += 1;
                self.served.insert(line, self.grants);
            }
            Demand::Nothing if self.running.is_empty() && self.lines.is_empty() => *self = Self::default(),
            Demand::Nothing => {}
        }
    }

    /// The task that may go now. Set it `Running` before asking again.
    pub fn next(&self, most_running: Option<usize>) -> Option<String> {
        if most_running.is_some_and(|most| self.running.len() >= most) {
            return None;
        }
        let has_room =
            |line: &Line, most: usize| self.running_by_scope.get(&line.scope).is_none_or(|it| *it < most);
        let heads =
            self.lines.iter().filter_map(|(line, waiters)| Some((line, waiters, waiters.values().next()?)));
        let allowed = heads.filter(|(line, _, (_, most))| most.is_none_or(|most| has_room(line, most)));
        allowed
            .min_by_key(|(line, waiters, _)| self.rank(line, waiters))
            .map(|(.., (task_id, _))| task_id.clone())
    }

    /// 1 for the task that goes next, if no other client joins first.
    pub fn position(&self, Ticket { line, number, .. }: &Ticket) -> Option<usize> {
        let own = self.lines.get(line).filter(|waiters| waiters.contains_key(number))?;
        let (rounds, rank) = (own.range(..number).count(), self.rank(line, own));
        let ahead = |(other, waiters): (&Line, &Waiters)| {
            waiters.len().min(rounds + usize::from(self.rank(other, waiters) < rank))
        };
        Some(1 + self.lines.iter().map(ahead).sum::<usize>())
    }

    fn rank(&self, line: &Line, waiters: &Waiters) -> (Option<u64>, Option<u64>) {
        (self.served.get(line).copied(), waiters.keys().next().copied())
    }
}

#[test]
fn clients_take_turns_and_positions_foretell_it() {
    let ids = ["a0", "a1", "a2", "a3", "b4", "b5", "c6"];
    let ticket = |id: &str| Ticket {
        task_id: id.into(),
        line: Line { scope: String::new(), client: Some(id[..1].into()) },
        number: id[1..].parse().unwrap(),
        most_running: None,
    };
    let mut scheduler = Scheduler::default();
    scheduler.set(ticket("a0"), Demand::Running);
    ids[1..].iter().for_each(|id| scheduler.set(ticket(id), Demand::Waiting));
    let order = ["b4", "c6", "a1", "b5", "a2", "a3"];
    assert_eq!(order.map(|id| scheduler.position(&ticket(id)).unwrap()), [1, 2, 3, 4, 5, 6]);
    for (running, id) in (1..).zip(order) {
        assert_eq!(
            (scheduler.next(Some(running)), scheduler.next(Some(running + 1))),
            (None, Some(id.into()))
        );
        scheduler.set(ticket(id), Demand::Running);
    }
}
