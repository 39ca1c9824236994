//! Seeded mixes of all that a user and an agent do, with the bridge killed at each step of what it does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::CheckoutError;
use super::cuts::{Cut, cut_short};
use super::world::*;
use crate::api::CheckoutState;

const FILES: [&str; 3] = ["a", "dir/b", "untracked"];

#[derive(Clone, Debug)]
enum Act {
    /// Adds a line of its own to a file, at the start or at the end.
    UserWrites(&'static str, bool),
    AgentWrites(&'static str, bool),
    UsersGit(&'static [&'static [&'static str]]),
    AgentsGit(&'static [&'static [&'static str]]),
    FollowUp,
    /// Of the task that is this many back.
    Apply(usize),
    ApplyAndUndo,
    Undo(usize),
    Rebase,
    Tidy,
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let users: &[&[&[&str]]] = &[
        &[&["add", "--all"]],
        &[&["add", "--all"], &["commit", "--allow-empty", "--message", "x"]],
        &[&["commit", "--all", "--amend", "--allow-empty", "--no-edit"], &["gc", "--quiet"]],
    ];
    let agents: &[&[&[&str]]] = &[
        &[&["checkout", "--", "."], &["clean", "-fd"]],
        &[&["stash", "--include-untracked"]],
        &[&["reset", "--hard"]],
        &[&["reset", "--hard", "start"]],
        &[&["checkout", "--force", "--detach", "start"]],
        &[&["add", "--all"], &["commit", "--allow-empty", "--message", "x"]],
    ];
    let place = || (select(&FILES[..]), any::<bool>());
    let act = prop_oneof![
        4 => place().prop_map(|(path, at_the_end)| Act::UserWrites(path, at_the_end)),
        4 => place().prop_map(|(path, at_the_end)| Act::AgentWrites(path, at_the_end)),
        2 => select(users).prop_map(Act::UsersGit),
        4 => select(agents).prop_map(Act::AgentsGit),
        2 => Just(Act::FollowUp),
        2 => (0..2usize).prop_map(Act::Apply),
        2 => Just(Act::ApplyAndUndo),
        1 => (0..2usize).prop_map(Act::Undo),
        2 => Just(Act::Rebase),
        1 => Just(Act::Tidy),
    ];
    vec(act, 6..16)
}

struct Run {
    world: World,
    copy: PathBuf,
    /// Every line that the user has written.
    lines: BTreeSet<String>,
}

impl Run {
    fn add_line(root: &Path, path: &str, line: &str, at_the_end: bool) {
        let old = std::fs::read_to_string(root.join(path)).unwrap_or_default();
        write(root, path, if at_the_end { format!("{old}{line}\n") } else { format!("{line}\n{old}") });
    }

    fn check_nothing_is_lost(&self) {
        let text: Vec<u8> = tree(&self.world.repo).into_values().flat_map(|(_, bytes)| bytes).collect();
        let text = String::from_utf8(text).unwrap();
        let lost: Vec<_> = self.lines.iter().filter(|line| !text.lines().any(|it| it == *line)).collect();
        assert!(lost.is_empty() && !text.contains("<<<"), "{lost:?} are not in {text}");
    }

    /// Kills `call` at its first step, starts again, kills it at its second, and so on until it ends.
    fn despite_kills<T>(&self, call: impl Fn() -> Result<T, CheckoutError>) -> Option<T> {
        for step in 0.. {
            let mut result = None;
            if !cut_short(Cut::Kill, step, || result = Some(call())) {
                use Refusal::*;
                return match result.unwrap() {
                    Err(CheckoutError::Refused(
                        Conflict(_) | Unresolved(_) | EditedSince(_) | NotApplied | AppliedWith(_),
                    )) => None,
                    other => Some(other.unwrap()),
                };
            }
            self.world.checkouts.0.settle().unwrap();
            assert_eq!(self.world.checkouts.0.half_applied(), []);
            self.check_nothing_is_lost();
        }
        unreachable!()
    }

    fn follow_up(&self, task: &str) {
        self.despite_kills(|| self.world.checkouts.begin("t", task, false));
    }

    fn act(&mut self, number: usize, act: &Act) {
        let (world, checkouts, name) = (&self.world, &self.world.checkouts, format!("t{number}"));
        let task = |back: usize| {
            checkouts.tasks_of("t").into_iter().rev().take(back + 1).next_back().unwrap_or_default()
        };
        let needs_a_task = checkouts.describe("t", &task(0)).state != CheckoutState::Open
            || !self.copy.join(".git").exists();
        if matches!(act, Act::AgentWrites(..) | Act::AgentsGit(_)) && needs_a_task {
            self.follow_up(&name);
        }
        match *act {
            Act::UserWrites(path, at_the_end) => {
                Self::add_line(&world.repo, path, &format!("user {number}"), at_the_end);
                self.lines.insert(format!("user {number}"));
            }
            Act::AgentWrites(path, at_the_end) => {
                Self::add_line(&self.copy, path, &format!("agent {number}"), at_the_end)
            }
            Act::UsersGit(commands) => commands.iter().for_each(|it| drop(world.git(&world.repo, it))),
            Act::AgentsGit(commands) => commands.iter().for_each(|it| drop(world.git(&self.copy, it))),
            Act::FollowUp => self.follow_up(&name),
            Act::Apply(back) => drop(self.despite_kills(|| checkouts.apply("t", &applying(&task(back))))),
            Act::Undo(back) => drop(self.despite_kills(|| checkouts.undo("t", &undoing(&task(back))))),
            Act::ApplyAndUndo => {
                let (before, is_pending) = (tree(&world.repo), !world.changed().is_empty());
                if self.despite_kills(|| checkouts.apply_all("t")).is_some() && is_pending {
                    self.despite_kills(|| checkouts.undo("t", &undoing(&task(0))));
                }
                assert_eq!(tree(&world.repo), before);
            }
            Act::Rebase => {
                let before = tree(&world.repo);
                let marked = self.despite_kills(|| checkouts.rebase("t")).unwrap().marked;
                assert_eq!(tree(&world.repo), before);
                for path in marked {
                    self.follow_up(&name);
                    let is_no_marker = |line: &&str| !line.starts_with(['<', '=', '>']);
                    write(
                        &self.copy,
                        &path,
                        read(&self.copy, &path)
                            .split_inclusive('\n')
                            .filter(is_no_marker)
                            .collect::<String>(),
                    );
                }
            }
            Act::Tidy => drop(self.despite_kills(|| checkouts.tidy("t", false))),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_line_of_the_users_is_lost_and_an_undo_is_exact(acts in acts()) {
        let world = World::with(&[("a", LINES), ("dir/b", LINES)]);
        world.git(&world.repo, &["tag", "start"]);
        let mut run = Run { copy: world.checkouts.path_of("t"), world, lines: BTreeSet::new() };
        run.act(100, &Act::UserWrites("a", false));
        run.act(101, &Act::UserWrites("untracked", false));
        run.world.copy();
        for (number, act) in acts.iter().enumerate() {
            run.act(number, act);
            run.check_nothing_is_lost();
        }
        run.world.checkouts.discard("t").unwrap();
        run.world.checkouts.forget("t").unwrap();
        prop_assert_eq!(run.world.checkouts.ids(), [""; 0]);
    }
}
