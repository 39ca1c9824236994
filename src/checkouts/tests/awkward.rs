//! Repositories and orders of review that are rare, and in which work could go missing unnoticed.

use super::super::Source;
use super::world::*;
use crate::api::{CheckoutState, DiffParams};

/// Gives the copy a follow-up that adds the file `two`.
fn with_two_steps() -> World {
    let world = World::with(&[("a", LINES)]);
    let copy = world.copy();
    write(&copy, "one", "1");
    world.checkouts.begin("t", "next", false).unwrap();
    write(&copy, "two", "2");
    world
}

fn start_from(world: &World, id: &str) -> std::path::PathBuf {
    world.checkouts.reserve(id, id, Source::Task(&step("t", "t"))).unwrap();
    world.checkouts.begin(id, id, false).unwrap();
    world.checkouts.path_of(id)
}

#[test]
fn tidying_up_spares_a_nested_repository_and_an_edit_that_git_was_told_to_overlook() {
    let world = World::with(&[("conf", "committed")]);
    world.git(&world.repo, &["update-index", "--assume-unchanged", "conf"]);
    write(&world.repo, "conf", "the user's own");
    write(&world.repo, "lib/draft", "mine");
    world.git(&world.repo.join("lib"), &["init", "--quiet"]);
    let copy = world.copy();
    world.git(&copy, &["reset", "--hard"]);
    world.git(&copy, &["clean", "-fd"]);
    assert_eq!(world.changed(), [""; 0]);
}

#[test]
fn a_step_that_was_undone_is_not_taken_for_applied() {
    let world = with_two_steps();
    let apply = |task| paths(world.checkouts.apply("t", &applying(task)).unwrap().files);
    let undo = |task| world.checkouts.undo("t", &undoing(task)).unwrap();
    assert_eq!([apply("t"), apply("next")], [["one"], ["two"]]);
    undo("t");
    assert_eq!([apply("next"), apply("t")].concat(), ["one"]);
    undo("t");
    undo("next");
    assert_eq!(apply("next"), ["one", "two"]);
}

#[test]
fn a_step_is_still_its_own_after_a_rebase() {
    let world = with_two_steps();
    write(&world.repo, "a", "user");
    world.checkouts.rebase("t").unwrap();
    let only = DiffParams { task_id: "next".into(), only: true, stat: true, ..DiffParams::default() };
    assert_eq!(paths(world.checkouts.diff("t", &only).unwrap().files), ["two"]);
}

#[test]
fn a_file_that_was_added_by_force_outlasts_a_rebase_and_a_chain() {
    let world = World::with(&[(".gitignore", ".built")]);
    let copy = world.copy();
    write(&copy, ".built/x", "1");
    world.git(&copy, &["add", "--force", ".built/x"]);
    world.checkouts.rebase("t").unwrap();
    start_from(&world, "child");
    assert_eq!([world.changed(), paths(world.checkouts.changes("child").unwrap())], [[".built/x"]; 2]);
}

#[test]
fn a_task_can_rework_what_its_applied_parent_wrote() {
    let world = World::with(&[("a", "1")]);
    let copy = world.copy();
    ["a", "added"].iter().for_each(|path| write(&copy, path, "parent"));
    let child = start_from(&world, "child");
    write(&child, "a", "child");
    remove(&child, "added");
    world.apply();
    world.checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!(paths(world.checkouts.changes("child").unwrap()), ["a"]);
    world.apply();
    world.checkouts.apply_all("child").unwrap();
    assert_eq!((read(&world.repo, "a").as_str(), world.repo.join("added").exists()), ("child", false));
}

#[test]
fn what_a_parent_wrote_after_the_fork_still_awaits_review() {
    let world = World::with(&[("a", "1")]);
    let copy = world.copy();
    write(&copy, "a", "2");
    start_from(&world, "child");
    write(&copy, "late", "1");
    world.checkouts.apply_all("child").unwrap();
    assert_eq!(
        (world.checkouts.tidy("t", false), world.checkouts.state("t")),
        (Ok(false), CheckoutState::Open)
    );
}

#[test]
fn a_stash_that_a_rebase_set_aside_keeps_its_copy() {
    let world = World::with(&[("a", "1")]);
    let copy = world.copy();
    for text in ["first", "second"] {
        write(&copy, "a", text);
        world.git(&copy, &["stash"]);
        write(&copy, "b", text);
        world.checkouts.rebase("t").unwrap();
    }
    world.apply();
    assert_eq!(world.checkouts.tidy("t", false), Ok(false));
    assert!(
        ["1.git", "2.git"].iter().all(|name| copy
            .with_file_name("earlier")
            .join(name)
            .join("refs/stash")
            .exists())
    );
}

#[test]
fn a_rebase_gets_past_two_renames_and_a_file_where_a_directory_is() {
    let world = World::with(&[("a", LINES)]);
    let copy = world.copy();
    for (root, renamed, added) in [(&copy, "tasks", "docs/x"), (&world.repo, "users", "docs")] {
        remove(root, "a");
        write(root, renamed, LINES);
        write(root, added, added);
    }
    assert_eq!(world.checkouts.rebase("t").unwrap().yielded, ["users", "docs/x"]);
    assert_eq!(world.apply(), ["tasks"]);
}

#[test]
fn a_patch_is_whole_with_a_renamed_crlf_file_beside_one_in_gbk() {
    let world = World::with(&[("a", "two\r\n")]);
    let copy = world.copy();
    std::fs::remove_file(copy.join("a")).unwrap();
    write(&copy, "b c", "one\ntwo\r\n");
    write(&copy, "中", b"\xd6\xd0\n");
    world.round_trip(&copy);
}
