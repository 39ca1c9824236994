//! Who caused something. The simulated host knows, and the machine has to work it out.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use crate::core::task_id_for;

pub const MOST_TASKS: usize = 8;

/// The caller that asks for a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Who {
    Main,
    #[default]
    FirstClient,
    SecondClient,
    /// A command of a sandboxed session.
    Delegate,
}

impl Who {
    pub fn of(task: usize) -> Self {
        [Self::Main, Self::FirstClient, Self::FirstClient, Self::Main, Self::Delegate, Self::SecondClient]
            [task % 6]
    }

    pub fn scope(self) -> Option<&'static str> {
        [None, Some("first"), Some("second"), Some("in:parent")][self as usize]
    }
}

/// A set of tasks, by number, and perhaps the person at DSH's window.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Parties(u32);

impl Parties {
    pub const NOBODY: Self = Self(0);
    /// Also stands for what several parties started together, which is no task's.
    pub const PERSON: Self = Self(1 << MOST_TASKS);

    pub fn task(number: usize) -> Self {
        Self(1 << number)
    }

    pub fn has(self, task: usize) -> bool {
        self.0 & (1 << task) != 0
    }

    pub fn has_other_than(self, task: usize) -> bool {
        self.0 & !(1 << task) != 0
    }

    /// Programs that share the main token are told apart, and the tasks of one named caller are not.
    pub fn has_another_caller_than(self, task: usize) -> bool {
        let is_another =
            |other: usize| other != task && (Who::of(task) == Who::Main || Who::of(other) != Who::of(task));
        self.has(MOST_TASKS) || self.tasks().any(is_another)
    }

    pub fn tasks(self) -> impl Iterator<Item = usize> {
        (0..MOST_TASKS).filter(move |task| self.has(*task))
    }
}

pub fn task_id(number: usize) -> String {
    let plain = format!("t{number}");
    Who::of(number).scope().map_or(plain.clone(), |scope| task_id_for(Some(scope), plain + "-"))
}

pub fn task_number(task_id: &str) -> usize {
    task_id[1..2].parse().unwrap()
}

impl BitOr for Parties {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Parties {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Parties {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let person = self.has(MOST_TASKS).then(|| "person".into());
        write!(formatter, "[{}]", self.tasks().map(task_id).chain(person).collect::<Vec<_>>().join(" "))
    }
}
