//! Applying while the user goes on working.

use std::path::Path;
use std::thread;

use super::world::*;

#[test]
fn the_users_work_from_before_and_since_is_kept() {
    let world = World::with(&[("a", LINES), ("same", "1"), ("both-delete", "1")]);
    write(&world.repo, "a", LINES.replace('1', "before"));
    let copy = world.copy();
    write(&copy, "a", read(&copy, "a").replace('5', "task"));
    write(&world.repo, "a", read(&world.repo, "a").replace('9', "since"));
    chmod(&world.repo, "a", 0o755);
    let kind = tree(&world.repo)["a"].0;
    for root in [&copy, &world.repo] {
        write(root, "same", "2");
        remove(root, "both-delete");
    }
    write(&world.repo, "new", "since");

    assert_eq!(world.apply(), ["a", "both-delete", "same"]);
    assert_eq!(tree(&world.repo)["a"], (kind, b"before\n2\n3\n4\ntask\n6\n7\n8\nsince\n".to_vec()));
    assert_eq!(read(&world.repo, "new"), "since");
    assert_eq!(world.git(&world.repo, &["diff", "--cached"]), "");
}

#[test]
fn many_edits_of_the_users_are_stored_in_one_pack() {
    let world = World::with(&[("a", "1")]);
    let write_all =
        |text: &str| (0..250).for_each(|n| write(&world.repo, &n.to_string(), format!("{text} {n}")));
    write_all("before");
    write(&world.copy(), "a", "2");
    write_all("since");
    assert_eq!(world.apply(), ["a"]);
    let stored = tree(&world.top.join("主目录/checkouts/.stores"));
    assert!(stored.len() < 50, "{} files", stored.len());
}

#[test]
fn other_line_endings_do_not_collide() {
    let world = World::with(&[("a", &LINES.replace('\n', "\r\n"))]);
    write(&world.copy(), "a", LINES.replace('1', "task"));
    write(&world.repo, "a", read(&world.repo, "a").replace('9', "user"));
    world.apply();
    assert_eq!(read(&world.repo, "a"), LINES.replace('1', "task").replace('9', "user"));
}

#[test]
fn a_conflict_names_every_file_and_changes_nothing() {
    let world = World::with(&[
        ("clean", "1"),
        ("lines", "1"),
        ("binary", "\0"),
        ("x", "1"),
        ("y", "1"),
        ("dir/a", "1"),
    ]);
    let (copy, repo) = (&world.copy(), &world.repo);
    let before = tree(repo);
    ["x", "dir"].iter().for_each(|path| remove(copy, path));
    ["clean", "lines", "binary", "added", "y", "dir", "file/a"]
        .iter()
        .for_each(|path| write(copy, path, "task"));
    ["lines", "binary", "added", "x", "dir/b", "file"].iter().for_each(|path| write(repo, path, "user"));
    remove(repo, "y");
    assert_eq!(world.conflicts(), ["added", "binary", "dir", "file/a", "lines", "x", "y"]);

    world.git(repo, &["checkout", "."]);
    world.git(repo, &["clean", "--force"]);
    assert_eq!(tree(repo), before);
    world.round_trip(copy);
}

#[test]
fn after_a_follow_up_only_the_new_changes_are_brought() {
    let world = World::with(&[("a", LINES)]);
    let copy = world.copy();
    write(&copy, "a", LINES.replace('1', "first"));
    write(&copy, "unwanted", "1");
    world.apply();
    remove(&world.repo, "unwanted");
    write(&world.repo, "a", LINES.replace('1', "reworded"));
    assert_eq!(world.apply(), [""; 0]);

    world.checkouts.begin("t", "next", false).unwrap();
    write(&copy, "a", read(&copy, "a").replace('9', "second"));
    assert_eq!(world.apply(), ["a"]);
    assert_eq!(read(&world.repo, "a"), LINES.replace('1', "reworded").replace('9', "second"));
    assert!(!world.repo.join("unwanted").exists());
}

#[test]
fn concurrent_applies_all_land() {
    let world = &World::with(&[("a", LINES)]);
    let ids = ["1", "5", "9"];
    for id in ids {
        let copy = world.checkouts.create(id, &world.repo).unwrap().path;
        write(Path::new(&copy), "a", LINES.replace(id, "task"));
    }
    thread::scope(|scope| {
        for id in ids.iter().chain(&ids) {
            scope.spawn(move || world.checkouts.apply_all(id).unwrap());
        }
    });
    assert_eq!(read(&world.repo, "a"), LINES.replace(['1', '5', '9'], "task"));
}

#[test]
fn the_users_gc_loses_nothing() {
    let world = World::with(&[("a", LINES)]);
    write(&world.copy(), "a", LINES.replace('1', "task"));
    write(&world.repo, "a", LINES.replace('9', "user"));
    world.git(&world.repo, &["commit", "--all", "--amend", "--no-edit"]);
    world.git(&world.repo, &["reflog", "expire", "--expire=now", "--all"]);
    world.git(&world.repo, &["gc", "--prune=now"]);
    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("-1\n+task\n"));
    world.apply();
    assert_eq!(read(&world.repo, "a"), LINES.replace('1', "task").replace('9', "user"));
}

#[cfg(unix)]
#[test]
fn the_users_permissions_are_kept() {
    let mode = |root: &Path| super::super::disk::platform::mode(&root.join("key").metadata().unwrap());
    let world = World::with(&[("key", "1")]);
    chmod(&world.repo, "key", 0o400);
    let copy = world.copy();
    remove(&copy, "key");
    write(&copy, "key", "2");
    write(&copy, "new/key", "3");
    chmod(&copy, "new/key", 0o600);
    world.apply();
    assert_eq!(mode(&world.repo.join("new")), 0o600);
    assert_eq!((mode(&world.repo), read(&world.repo, "key").as_str()), (0o400, "2"));
}
