//! `create`, `apply` and `rebase`, cut short at each step in turn.

use std::io::ErrorKind;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use super::super::CheckoutError;
use super::super::disk::faults::FAULT;
use super::world::*;
use crate::api::CheckoutState as State;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// Unwinds, which is as abrupt as a kill, since nothing is cleaned up on drop.
    Kill,
    /// This write fails, and so does every later one.
    FullDisk,
    /// Only this write fails, as when another program holds the file.
    Refusal,
}

/// Runs `call`, with `at_step` told each step's number. Returns how many steps it began.
fn watched(mut at_step: impl FnMut(usize) -> std::io::Result<()> + 'static, call: impl FnOnce()) -> usize {
    let count = std::rc::Rc::new(std::cell::Cell::new(0));
    let counter = count.clone();
    FAULT.set(Some(Box::new(move || at_step(counter.replace(counter.get() + 1)))));
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    FAULT.set(None);
    assert!(outcome.err().is_none_or(|payload| payload.is::<Cut>()));
    count.get()
}

/// False once `step` is past the last one.
pub fn cut_short(cut: Cut, step: usize, call: impl FnOnce()) -> bool {
    let fault = move |now| match cut {
        Cut::Kill if now == step => panic::resume_unwind(Box::new(cut)),
        Cut::FullDisk if now >= step => Err(ErrorKind::StorageFull.into()),
        Cut::Refusal if now == step => Err(ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    };
    watched(fault, call) > step
}

#[test]
fn create_can_be_repeated_after_any_cut() {
    let world = World::with(&[("a", "1"), ("dir/b", "2")]);
    let before = tree(&world.repo);
    for cut in [Cut::Kill, Cut::FullDisk] {
        let mut step = 0;
        while cut_short(cut, step, || drop(world.checkouts.create("t", &world.repo))) {
            assert_eq!((&tree(&world.copy()), &tree(&world.repo)), (&before, &before), "{cut:?} at {step}");
            assert_eq!(world.changed(), [""; 0]);
            remove(&world.top, "主目录");
            step += 1;
        }
        assert!(step > 4);
        remove(&world.top, "主目录");
    }
}

/// A merge, an addition and both kinds of swap. Returns the copy, and the tree that applying should give.
fn ready_to_apply() -> (World, PathBuf, Tree) {
    let world = World::empty();
    ["a", "dir/inner", "file"].iter().for_each(|path| write(&world.repo, path, LINES));
    let copy = world.copy();
    ["dir", "file"].iter().for_each(|path| remove(&copy, path));
    ["a", "dir", "file/inner"].iter().for_each(|path| write(&copy, path, LINES.replace('1', "task")));
    write(&world.repo, "a", LINES.replace('9', "user"));
    let mut wanted = tree(&copy);
    wanted.get_mut("a").unwrap().1 = LINES.replace('1', "task").replace('9', "user").into();
    (world, copy, wanted)
}

/// Calls `check` with the user's tree from before and the wanted one, after each cut.
fn each_cut_of_apply(cut: Cut, check: impl Fn(&World, &Tree, &Tree)) {
    for step in 0.. {
        let (world, copy, wanted) = ready_to_apply();
        let (before, tasks) = (tree(&world.repo), tree(&copy));
        if !cut_short(cut, step, || drop(world.checkouts.apply_all("t"))) {
            return assert!(step > 12);
        }
        println!("{cut:?} at {step}");
        assert_eq!(tree(&copy), tasks);
        check(&world, &before, &wanted);
    }
}

fn repeat(world: &World, _: &Tree, wanted: &Tree) {
    world.checkouts.tidy("t", false).unwrap();
    world.apply();
    assert_eq!((&tree(&world.repo), world.checkouts.state("t")), (wanted, State::Applied));
}

#[test]
fn apply_can_be_repeated_after_a_kill() {
    each_cut_of_apply(Cut::Kill, repeat);
}

#[test]
fn apply_can_be_repeated_after_a_full_disk() {
    each_cut_of_apply(Cut::FullDisk, repeat);
}

#[test]
fn a_refused_write_leaves_all_or_nothing() {
    each_cut_of_apply(Cut::Refusal, |world, before, wanted| {
        assert!([before, wanted].contains(&&tree(&world.repo)))
    });
}

#[test]
fn discarding_after_a_kill_leaves_all_or_nothing() {
    each_cut_of_apply(Cut::Kill, |world, before, wanted| {
        world.checkouts.discard("t").unwrap();
        assert!([before, wanted].contains(&&tree(&world.repo)));
    });
}

#[test]
fn a_follow_up_has_a_working_git_after_a_kill_during_a_rebase() {
    for step in 0.. {
        let (world, copy, wanted) = ready_to_apply();
        if !cut_short(Cut::Kill, step, || drop(world.checkouts.rebase("t"))) {
            return assert!(step > 8);
        }
        world.checkouts.begin("t", "next", false).unwrap();
        assert_eq!(world.git(&copy, &["rev-parse", "--git-dir"]).trim(), ".git", "at {step}");
        world.checkouts.apply("t", &applying("next")).unwrap();
        assert_eq!(tree(&world.repo), wanted, "at {step}");
    }
}

#[test]
fn an_edit_made_after_a_kill_is_kept() {
    let (world, ..) = ready_to_apply();
    let repo = world.repo.clone();
    let kill = move |_| {
        if read(&repo, "a").contains("task") { panic::resume_unwind(Box::new(Cut::Kill)) } else { Ok(()) }
    };
    watched(kill, || drop(world.checkouts.apply_all("t")));
    assert_eq!(world.checkouts.state("t"), State::Applying);
    write(&world.repo, "a", read(&world.repo, "a").replace('5', "later"));
    world.apply();
    assert_eq!(read(&world.repo, "a"), "task\n2\n3\n4\nlater\n6\n7\n8\nuser\n");
}

#[test]
fn a_file_saved_during_an_apply_is_kept() {
    let (world, ..) = ready_to_apply();
    let (repo, mut wanted) = (world.repo.clone(), tree(&world.repo));
    let save = move |_| {
        if repo.join(".dsh-rpc-apply").exists() {
            write(&repo, "a", "saved");
        }
        Ok(())
    };
    watched(save, || {
        assert_eq!(
            world.checkouts.apply_all("t"),
            Err(CheckoutError::Refused(Refusal::Conflict(vec!["a".into()])))
        )
    });
    wanted.get_mut("a").unwrap().1 = "saved".into();
    assert_eq!(tree(&world.repo), wanted);
}
