//! What a copy holds, and what is refused.

use std::path::Path;

use super::super::CheckoutError;
use super::super::git::check_version;
use super::world::*;

#[test]
fn a_copy_starts_as_the_users_files_stand() {
    let world =
        World::with(&[("kept", "1"), ("edited", "1"), ("gone/file", "1"), (".gitignore", "*.env\nout/\n")]);
    let repo = &world.repo;
    write(repo, "staged", "2");
    world.git(repo, &["add", "staged"]);
    for path in ["edited", "new/untracked", "a.env", "b.env", "out/big", "private"] {
        write(repo, path, "2");
    }
    write(repo, ".worktreeinclude", "a.env\n");
    write(repo, ".git/info/exclude", "private\n");
    remove(repo, "gone");

    let copy = world.copy();
    let mut wanted = tree(repo);
    wanted.retain(|path, _| !["b.env", "out/big", "private"].contains(&path.as_str()));
    assert_eq!(tree(&copy), wanted);
    assert_eq!(world.git(&copy, &["status", "--short"]), "");
    let last_commit = world.git(&copy, &["show", "--name-status", "--no-renames", "--format="]);
    assert_eq!(last_commit, "A\t.worktreeinclude\nM\tedited\nD\tgone/file\nA\tnew/untracked\nA\tstaged\n");
    assert_eq!(world.changed(), [""; 0]);
}

#[test]
fn ignored_files_are_changes_only_if_tracked() {
    let world = World::with(&[("out/tracked", "1")]);
    write(&world.repo, ".gitignore", "out/\n*.log\n");
    write(&world.top, "ignore", "*.swp\n");
    world.git(&world.repo, &["config", "core.excludesFile", world.top.join("ignore").to_str().unwrap()]);
    let copy = world.copy();
    for path in ["out/tracked", "out/built", "deep/er/a.log", "deep/er/a.swp", "deep/er/new", "forced.log"] {
        write(&copy, path, "2");
    }
    world.git(&copy, &["add", "--force", "forced.log"]);
    assert_eq!(world.changed(), ["deep/er/new", "forced.log", "out/tracked"]);
}

#[test]
fn the_agents_git_works_and_the_users_is_never_written() {
    let world = World::with(&[("src/a", LINES)]);
    write(&world.repo, "src/a", "stashed");
    world.git(&world.repo, &["stash"]);
    world.git(&world.repo, &["config", "user.name", "A \"B\" C"]);
    world.git(&world.repo, &["update-index", "--split-index"]);
    let before = tree(&world.repo.join(".git"));

    let checkout = world.checkouts.create("t", &world.repo.join("src")).unwrap();
    let directory = Path::new(&checkout.directory);
    assert_eq!(directory, Path::new(&checkout.path).join("src"));
    assert_eq!(Path::new(&checkout.made_for), world.repo.join("src"));
    write(directory, "a", "mine\n");
    assert!(world.git(directory, &["diff"]).contains("+mine"));
    world.commit(directory);
    assert_eq!(world.git(directory, &["log", "--format=%an"]), "A \"B\" C\n测试\n");
    assert_eq!(world.git(directory, &["status", "--short", "--branch"]), "## main\n");

    world.round_trip(Path::new(&checkout.path));
    world.checkouts.discard("t").unwrap();
    assert_eq!(tree(&world.repo.join(".git")), before);
}

#[test]
fn many_files_go_into_one_pack() {
    let world = World::empty();
    (0..700).for_each(|n| write(&world.repo, &format!("{}/{n}", n % 7), n.to_string().repeat(n)));
    assert_eq!(tree(&world.copy()), tree(&world.repo));
    assert_eq!(world.changed(), [""; 0]);
}

#[test]
fn a_directory_that_became_a_link_is_not_read_through() {
    let world = World::with(&[("dir/file", "1")]);
    write(&world.top, "outside/file", "secret");
    remove(&world.repo, "dir");
    link(&world.repo, "dir", world.top.join("outside"));
    assert_eq!(tree(&world.copy()), tree(&world.repo));
}

#[test]
fn a_home_inside_the_repository_is_not_copied_or_written() {
    let world = World::with(&[("a", "1")]);
    // An inherited `GIT_DIR` must be ignored as well.
    let checkouts = world.checkouts_with(&world.repo.join("home"), "GIT_DIR", Path::new("elsewhere"));
    let copy = checkouts.create("t", &world.repo).unwrap().path;
    assert_eq!(tree(Path::new(&copy)).len(), 1);
    write(Path::new(&copy), "home/t/git/hooks/planted", "x");
    assert!(matches!(checkouts.apply_all("t"), Err(CheckoutError::Refused(Refusal::Conflict(_)))));
}

#[test]
fn anything_but_a_working_tree_is_refused() {
    let world = World::empty();
    write(&world.top, "plain/file", "");
    for cwd in [world.top.join("plain"), world.top.join("missing"), world.repo.join(".git")] {
        assert!(
            matches!(world.checkouts.create("t", &cwd), Err(CheckoutError::NotARepository(_))),
            "{cwd:?}"
        );
    }
    assert!(world.checkouts.create("../t", &world.repo).is_err());
    assert_eq!(world.checkouts.ids(), [""; 0]);
}

#[test]
fn a_missing_or_old_git_is_named() {
    let world = World::empty();
    let checkouts = world.checkouts_with(&world.top.join("home"), "PATH", &world.top);
    assert_eq!(checkouts.create("t", &world.repo), Err(CheckoutError::GitMissing));
    let old = check_version("git version 2.25.1\n").unwrap_err().to_string();
    assert!(old.contains("2.25.1") && old.contains("2.32"), "{old}");
    for good in ["2.32.0", "2.47.1.windows.2", "2.39.5 (Apple Git-154)", "3.0.0"] {
        check_version(&format!("git version {good}\n")).unwrap();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_cannot_be_carried_is_refused_by_name() {
    use std::os::unix::ffi::OsStrExt;
    for (name, shown) in [(&b"gbk-\xd6\xd0"[..], "gbk-"), (b"GIT~1", "GIT~1")] {
        let world = World::empty();
        std::fs::write(world.repo.join(std::ffi::OsStr::from_bytes(name)), "").unwrap();
        let outcome = world.checkouts.create("t", &world.repo);
        assert!(
            matches!(&outcome, Err(CheckoutError::Unsupported(why)) if why.contains(shown)),
            "{outcome:?}"
        );
        assert_eq!(world.checkouts.ids(), [""; 0]);
    }
}

#[test]
fn a_large_file_among_small_ones_is_stored_once() {
    let world = World::with(&[("a", "a\n")]);
    write(&world.repo, "large", "x".repeat(9 << 20));
    world.checkouts.create("t", &world.repo).unwrap();
    let copy = world.checkouts.path_of("t");
    write(&copy, "b", "b\n");
    write(&copy, "made", "y".repeat(9 << 20));
    assert_eq!(world.checkouts.changes("t").unwrap().len(), 2);
    // Each is in the store, and in the copy.
    assert_eq!(world.checkouts.0.bytes_on_disk() / (9 << 20), 4);
}
