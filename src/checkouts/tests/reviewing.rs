//! Steps, undo, rebase and chains, and agents that tidy up.

use std::fs;
use std::path::Path;

use super::super::{CheckoutError, Source};
use super::world::*;
use crate::api::{ApplyParams, CheckoutState, DiffParams};

#[test]
fn no_tidying_up_removes_the_users_uncommitted_work() {
    let ways: [&[&[&str]]; 7] = [
        &[&["checkout", "--", "."], &["clean", "-fdx"]],
        &[&["restore", "--staged", "--worktree", "."]],
        &[&["stash", "--include-untracked"]],
        &[&["reset", "--hard"]],
        &[&["reset", "--hard", "HEAD~1"]],
        &[&["reset", "HEAD~1"], &["stash", "--include-untracked"]],
        &[&["checkout", "--force", "other"]],
    ];
    for commands in ways {
        let world = World::with(&[("a", LINES), ("b", "1"), ("deleted", "1")]);
        world.git(&world.repo, &["branch", "other"]);
        write(&world.repo, "a", LINES.replace('1', "user"));
        ["b", "untracked"].iter().for_each(|path| write(&world.repo, path, "user"));
        remove(&world.repo, "deleted");
        let (mut wanted, copy) = (tree(&world.repo), world.copy());
        commands.iter().for_each(|command| drop(world.git(&copy, command)));
        write(&copy, "a", read(&copy, "a").replace('9', "task"));
        world.checkouts.rebase("t").unwrap();
        assert_eq!(world.apply(), ["a"], "{commands:?}");
        wanted.get_mut("a").unwrap().1 = LINES.replace('1', "user").replace('9', "task").into();
        assert_eq!(tree(&world.repo), wanted, "{commands:?}");
    }
}

#[test]
fn a_reset_to_an_older_commit_does_not_revert_the_users_later_ones() {
    for how in ["--no-amend", "--amend"] {
        let world = World::with(&[("a", LINES), ("deleted", "1")]);
        world.git(&world.repo, &["tag", "pushed"]);
        write(&world.repo, "a", LINES.replace('1', "user"));
        write(&world.repo, "added", "user");
        remove(&world.repo, "deleted");
        world.git(&world.repo, &["add", "--all"]);
        world.git(&world.repo, &["commit", how, "--message", "not pushed"]);
        let (mut wanted, copy) = (tree(&world.repo), world.copy());
        world.git(&copy, &["reset", "--hard", "pushed"]);
        write(&copy, "a", LINES.replace('9', "task"));
        assert_eq!(world.apply(), ["a"]);
        wanted.get_mut("a").unwrap().1 = LINES.replace('1', "user").replace('9', "task").into();
        assert_eq!(tree(&world.repo), wanted, "{how}");
    }
}

#[test]
fn writing_over_work_that_a_reset_has_dropped_is_a_conflict() {
    let world = World::with(&[("a", LINES)]);
    write(&world.repo, "a", LINES.replace('1', "user"));
    write(&world.repo, "untracked", "user\n");
    let (before, copy) = (tree(&world.repo), world.copy());
    world.git(&copy, &["reset", "--hard", "HEAD~1"]);
    write(&copy, "a", LINES.replace('1', "task"));
    write(&copy, "untracked", "task\n");
    let files = vec!["a".to_owned(), "untracked".into()];
    assert_eq!(
        world.checkouts.apply_all("t").unwrap_err(),
        CheckoutError::Refused(Refusal::Unresolved(files.clone()))
    );
    assert_eq!(tree(&world.repo), before);

    assert_eq!(world.checkouts.rebase("t").unwrap().marked, files);
    assert!(read(&copy, "untracked").contains("task\n=======\nuser\n"));
    files.iter().for_each(|path| write(&copy, path, "resolved"));
    assert_eq!(world.apply(), ["a", "untracked"]);
}

#[test]
fn an_agent_that_amends_the_last_commit_may_rewrite_what_that_held() {
    for is_committed in [true, false] {
        let world = World::with(&[("a", LINES)]);
        write(&world.repo, "a", LINES.replace('1', "user"));
        write(&world.repo, "scratch", "user");
        is_committed.then(|| world.commit(&world.repo));
        let copy = world.copy();
        write(&copy, "a", LINES.replace('1', "task"));
        remove(&copy, "scratch");
        world.git(&copy, &["commit", "--all", "--amend", "--no-edit", "--allow-empty"]);
        world.round_trip(&copy);
    }
}

#[test]
fn an_agent_may_still_remove_uncommitted_work_on_purpose() {
    let world = World::with(&[("a", "1")]);
    ["a", "scratch"].iter().for_each(|path| write(&world.repo, path, "debugging"));
    let copy = world.copy();
    write(&copy, "a", "1");
    remove(&copy, "scratch");
    world.commit(&copy);
    world.round_trip(&copy);
}

#[test]
fn what_was_applied_is_not_reverted_by_a_follow_up_that_tidies_up() {
    let world = World::with(&[("a", "1")]);
    let copy = world.copy();
    write(&copy, "a", "2");
    world.apply();
    world.checkouts.begin("t", "next", false).unwrap();
    world.git(&copy, &["checkout", "--", "."]);
    assert_eq!(world.changed(), [""; 0]);
}

#[test]
fn each_step_is_applied_and_undone_by_itself() {
    let world = World::with(&[("a", LINES)]);
    let (copy, checkouts, before) = (world.copy(), &world.checkouts, tree(&world.repo));
    write(&copy, "one", "1");
    checkouts.begin("t", "second", false).unwrap();
    write(&copy, "two", "2");
    let files = |task: &str, only| {
        paths(
            checkouts
                .diff("t", &DiffParams { task_id: task.into(), only, stat: true, ..DiffParams::default() })
                .unwrap()
                .files,
        )
    };
    assert_eq!(
        [files("t", false), files("second", true), files("second", false)],
        [&["one"][..], &["two"], &["one", "two"]]
    );
    assert_eq!(checkouts.awaiting_review("t"), ["second"]);

    assert_eq!(paths(checkouts.apply("t", &applying("t")).unwrap().files), ["one"]);
    assert_eq!((files("second", false), world.repo.join("two").exists()), (vec!["two".to_owned()], false));
    checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!(
        (tree(&world.repo), world.apply()),
        (before.clone(), vec!["one".to_owned(), "two".to_owned()])
    );
    assert_eq!(
        checkouts.undo("t", &undoing("t")),
        Err(CheckoutError::Refused(Refusal::AppliedWith(crate::core::TaskId::new("second"))))
    );
    assert_eq!((checkouts.state("t"), checkouts.awaiting_review("t").len()), (CheckoutState::Applied, 0));

    checkouts.discard("t").unwrap();
    checkouts.undo("t", &undoing("second")).unwrap();
    assert_eq!(
        (tree(&world.repo), checkouts.undo("t", &undoing("second"))),
        (before, Err(CheckoutError::Refused(Refusal::NotApplied)))
    );
    assert_eq!(world.apply(), ["one", "two"]);
}

#[test]
fn an_undo_keeps_later_edits_or_changes_nothing() {
    let world = World::with(&[("a", LINES), ("b", "1")]);
    let copy = world.copy();
    write(&copy, "a", LINES.replace('1', "task"));
    write(&copy, "b", "task");
    world.apply();
    write(&world.repo, "a", read(&world.repo, "a").replace('9', "user"));
    write(&world.repo, "b", "user");
    let edited = tree(&world.repo);
    assert_eq!(
        world.checkouts.undo("t", &undoing("t")),
        Err(CheckoutError::Refused(Refusal::EditedSince(vec!["b".into()])))
    );
    assert_eq!(tree(&world.repo), edited);
    write(&world.repo, "b", "task");
    world.checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!([read(&world.repo, "a"), read(&world.repo, "b")], [LINES.replace('9', "user"), "1".into()]);
}

#[test]
fn a_rename_on_either_side_carries_the_others_edit() {
    let other = LINES.replace('\n', " other\n");
    let world = World::with(&[("a", LINES), ("b", &other)]);
    let copy = world.copy();
    for (renamer, editor, name) in [(&copy, &world.repo, "a"), (&world.repo, &copy, "b")] {
        fs::rename(renamer.join(name), renamer.join(format!("new-{name}"))).unwrap();
        write(editor, name, read(editor, name).replace('5', "edit"));
    }
    let before = tree(&world.repo);
    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("rename from a\nrename to new-a\n"));
    world.apply();
    let texts: Vec<_> = tree(&world.repo).into_iter().map(|(path, (_, bytes))| (path, bytes)).collect();
    assert_eq!(
        texts,
        [
            ("new-a".into(), LINES.replace('5', "edit").into()),
            ("new-b".to_owned(), other.replace('5', "edit").into_bytes())
        ]
    );
    world.checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!(tree(&world.repo), before);
}

#[test]
fn a_rebase_leaves_conflicts_for_the_agent_and_they_block_an_apply() {
    let world = World::with(&[("a", LINES), ("image", "\0")]);
    let (copy, checkouts) = (world.copy(), &world.checkouts);
    for (root, who) in [(&copy, "task"), (&world.repo, "user")] {
        write(root, "a", LINES.replace('5', who));
        write(root, "image", format!("\0{who}"));
        write(root, who, who);
    }
    let before = tree(&world.repo);
    let conflicts = checkouts.rebase("t").unwrap();
    assert_eq!([conflicts.marked, conflicts.yielded], [["a"], ["image"]]);
    assert!(
        read(&copy, "a").contains("<<<<<<< your change\ntask\n=======\nuser\n>>>>>>> the user's change\n")
    );
    assert_eq!(checkouts.apply_all("t"), Err(CheckoutError::Refused(Refusal::Unresolved(vec!["a".into()]))));
    assert_eq!(tree(&world.repo), before);
    assert_eq!(world.git(&copy, &["status", "--short"]), " M a\n?? task\n");

    checkouts.begin("t", "resolver", false).unwrap();
    write(&copy, "a", LINES.replace('5', "both"));
    assert_eq!(paths(checkouts.apply("t", &applying("t")).unwrap().files), ["a", "task"]);
    assert_eq!(tree(&world.repo), tree(&copy));
}

#[test]
fn a_dry_run_a_stale_snapshot_and_another_branch_change_nothing() {
    let world = World::with(&[("a", "1\n")]);
    let (copy, checkouts, before) = (world.copy(), &world.checkouts, tree(&world.repo));
    write(&copy, "a", "2\n");
    let snapshot = Some(checkouts.diff_all("t").unwrap().snapshot);
    let reviewed = ApplyParams { snapshot, ..applying("t") };
    assert_eq!(
        paths(checkouts.apply("t", &ApplyParams { dry_run: true, ..reviewed.clone() }).unwrap().files),
        ["a"]
    );
    write(&copy, "a", "3\n");
    assert_eq!(checkouts.apply("t", &reviewed).unwrap_err(), Refusal::Changed.into());
    world.git(&world.repo, &["switch", "--create", "other"]);
    assert!(matches!(checkouts.apply_all("t"), Err(CheckoutError::Refused(Refusal::Moved { .. }))));
    assert_eq!(tree(&world.repo), before);

    write(&world.repo, "a", "4\n");
    assert_eq!(
        checkouts.apply("t", &ApplyParams { force: true, markers: true, ..applying("t") }).unwrap().marked,
        ["a"]
    );
    assert_eq!(read(&world.repo, "a"), "<<<<<<< yours\n4\n=======\n3\n>>>>>>> the task's\n");
    checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!(read(&world.repo, "a"), "4\n");
}

#[test]
fn a_copy_can_start_from_anothers_result_and_brings_both() {
    let world = World::with(&[("a", "1")]);
    let checkouts = &world.checkouts;
    write(&world.copy(), "first", "1");
    write(&world.repo, "a", "since");
    let child = checkouts.reserve("u", "u", Source::Task(&step("t", "t"))).unwrap().path;
    write(&world.repo, "too-late", "1");
    checkouts.begin("u", "u", false).unwrap();
    let child = Path::new(&child);
    assert_eq!((tree(child).len(), read(child, "a")), (2, "since".into()));
    write(child, "second", "2");
    assert_eq!(paths(checkouts.apply_all("u").unwrap()), ["first", "second"]);
    assert_eq!(checkouts.awaiting_review("t"), [""; 0]);
    checkouts.undo("u", &undoing("u")).unwrap();
    assert_eq!(checkouts.awaiting_review("t"), ["t"]);
}

#[test]
fn secrets_installs_and_borrowed_folders_are_no_changes() {
    let world = World::with(&[(".gitignore", ".env\nnode_modules/\nout/\n*.local.md\n")]);
    let utf16: Vec<u8> = "\u{feff}# mine\r.env\r".encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(&world.repo, ".worktreeinclude", utf16);
    [".env", "AGENTS.local.md", "out/x/AGENTS.md"].iter().for_each(|path| write(&world.repo, path, "secret"));
    let (copy, checkouts) = (world.copy(), &world.checkouts);
    assert_eq!(
        Vec::from_iter(tree(&copy).into_keys()),
        [".env", ".gitignore", ".worktreeinclude", "AGENTS.local.md"]
    );
    link(&copy, "node_modules", world.repo.join("node_modules"));
    write(&copy, "sub/node_modules/y/index.js", "installed");
    assert_eq!((world.changed().len(), checkouts.tidy("t", true)), (0, Ok(true)));

    write(&copy, "out/report.txt", "found");
    assert_eq!(checkouts.tidy("t", false), Ok(false));
    assert_eq!(checkouts.describe("t", "t").ignored, [copy.join("out/report.txt").to_str().unwrap()]);
    write(&copy, ".gitignore", "node_modules/\nout/\n");
    world.git(&copy, &["add", ".env"]);
    assert_eq!(world.changed(), [".gitignore"]);
}

#[test]
fn a_link_out_of_the_repository_leads_to_the_same_place() {
    let world = World::with(&[("dir/a", "1")]);
    write(&world.top, "beside/file", "there");
    link(&world.repo, "dir/out", "../../beside/file");
    assert_eq!((read(&world.copy(), "dir/out"), world.changed().len()), ("there".into(), 0));
}

#[test]
fn a_repository_in_the_middle_of_a_merge_is_refused() {
    let world = World::with(&[("a", "1")]);
    world.git(&world.repo, &["switch", "--create", "other"]);
    world.commit(&world.repo);
    world.git(&world.repo, &["switch", "main"]);
    world.git(&world.repo, &["merge", "--no-ff", "--no-commit", "other"]);
    assert!(world.checkouts.create("t", &world.repo).unwrap_err().to_string().contains("middle of a merge"));
    assert_eq!(world.checkouts.ids(), [""; 0]);
}

#[test]
fn a_file_that_is_being_rewritten_does_not_fail_a_copy() {
    let world = &World::with(&[("busy", "1")]);
    std::thread::scope(|scope| {
        let copies = scope.spawn(|| {
            (0..8).try_for_each(|n| world.checkouts.create(&format!("t{n}"), &world.repo).map(drop))
        });
        for length in (1..9).cycle().take_while(|_| !copies.is_finished()) {
            write(&world.repo, "busy", "x".repeat(length << 14));
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        copies.join().unwrap().unwrap();
    });
}

#[test]
fn collecting_garbage_drops_only_what_no_copy_needs() {
    let world = World::with(&[("a", LINES)]);
    write(&world.copy(), "a", LINES.replace('1', "task"));
    write(&world.repo, "a", LINES.replace('9', "user"));
    world.apply();
    world.checkouts.discard("t").unwrap();
    let store =
        fs::read_dir(world.top.join("主目录/checkouts/.stores")).unwrap().next().unwrap().unwrap().path();
    let mut noise = vec![0; 17 << 20];
    getrandom::fill(&mut noise).unwrap();
    write(&world.top, "stray", noise);
    let stray = world.git(&store, &["hash-object", "-w", world.top.join("stray").to_str().unwrap()]);
    let age = || {
        for entry in super::super::disk::files::walk(&store, |_| true) {
            chmod(&store, entry.path().to_str().unwrap(), 0o644);
            let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3 * 24 * 60 * 60);
            fs::File::options().write(true).open(entry.path()).unwrap().set_modified(long_ago).unwrap();
        }
    };
    age();
    world.checkouts.0.collect_garbage(std::time::Duration::ZERO).unwrap();
    assert!(!world.git(&store, &["cat-file", "--batch-check", "--batch-all-objects"]).contains(stray.trim()));
    world.checkouts.undo("t", &undoing("t")).unwrap();
    assert_eq!(read(&world.repo, "a"), LINES.replace('9', "user"));

    world.checkouts.forget("t").unwrap();
    age();
    world.checkouts.0.collect_garbage(std::time::Duration::ZERO).unwrap();
    assert!(!store.exists());
}
