//! What a task leaves in its copy is never run or followed.

use std::path::Path;

use super::world::*;

#[test]
fn hooks_filters_and_configuration_are_not_run() {
    let world = World::with(&[("a", LINES)]);
    let ran = world.top.join("ran");
    let command = format!("touch '{}'; cat", ran.display());
    // The user's own filter must not be switched on by the task's attributes either.
    world.git(&world.repo, &["config", "--global", "filter.users.clean", &command]);
    let copy = world.copy();
    world.git(&copy, &["init", "nested"]);
    for root in [copy.clone(), copy.join("nested")] {
        for key in ["core.fsmonitor", "filter.x.clean", "diff.external", "diff.x.textconv", "merge.x.driver"]
        {
            world.git(&root, &["config", key, &command]);
        }
        for hook in ["post-index-change", "reference-transaction", "post-checkout"] {
            write(&root, &format!(".git/hooks/{hook}"), format!("#!/bin/sh\n{command}\n"));
            chmod(&root, &format!(".git/hooks/{hook}"), 0o755);
        }
        write(&root, ".gitattributes", "* filter=x diff=x merge=x\na filter=users\n");
        write(&root, "a", LINES.replace('1', "task"));
    }
    write(&world.repo, "a", LINES.replace('9', "user"));

    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("+task"));
    assert_eq!(world.checkouts.tidy("t", false), Ok(false));
    world.checkouts.reopen("t").unwrap();
    assert_eq!(world.apply(), [".gitattributes", "a", "nested/.gitattributes", "nested/a"]);
    assert_eq!(world.checkouts.tidy("t", false), Ok(true));
    assert!(!ran.exists() && !world.repo.join("nested/.git").exists());
}

#[test]
fn links_are_carried_but_never_followed() {
    let world = World::with(&[("dir/file", "1")]);
    let outside = world.top.join("outside");
    write(&outside, "file", "secret");
    let copy = world.copy();
    ["dir", ".git"].iter().for_each(|path| remove(&copy, path));
    link(&copy, "dir", &outside);
    link(&copy, ".git", &outside);
    assert!(!world.checkouts.diff_all("t").unwrap().patch.contains("secret"));
    assert_eq!(world.apply(), ["dir", "dir/file"]);
    world.checkouts.discard("t").unwrap();
    assert_eq!(read(&outside, "file"), "secret");
}

#[test]
fn nothing_is_written_through_a_link_in_the_users_tree() {
    let world = World::with(&[("dir/file", "1")]);
    let (copy, outside) = (world.copy(), world.top.join("outside"));
    write(&outside, "file", "1");
    remove(&world.repo, "dir");
    link(&world.repo, "dir", &outside);
    link(&world.repo, "meta", world.repo.join(".git"));
    ["dir/file", "dir/new", "meta/hooks/pre-commit"].iter().for_each(|path| write(&copy, path, "task"));
    assert_eq!(world.conflicts(), ["dir/file", "dir/new", "meta/hooks/pre-commit"]);
    assert_eq!(tree(&outside).into_values().collect::<Vec<_>>(), [("file", b"1".to_vec())]);
}

#[test]
fn no_name_for_the_git_directory_is_written() {
    let world = World::with(&[("a", "1")]);
    world.git(&world.repo, &["init", "--separate-git-dir", "meta"]);
    let copy = world.copy();
    for name in [".GIT", "git~1", ".git. ", ".g\u{200c}it", "sub/.git"] {
        write(&copy, &format!("{name}/hooks/pre-commit"), "x");
    }
    assert_eq!(world.changed(), [""; 0]);
    write(&copy, "meta/hooks/pre-commit", "x");
    assert_eq!(world.conflicts(), ["meta/hooks/pre-commit"]);
}

#[test]
fn a_follow_up_never_starts_in_a_link() {
    let world = World::with(&[("src/a", "1")]);
    let copy = world.checkouts.create("t", &world.repo.join("src")).unwrap().path;
    remove(Path::new(&copy), "src");
    link(Path::new(&copy), "src", &world.repo);
    assert!(world.checkouts.reopen("t").is_err());
}

#[test]
fn a_filter_in_the_users_repository_is_not_run_since_a_task_may_have_put_it_there() {
    let world = World::with(&[("a", "1\n"), (".gitattributes", "* filter=x=y\n")]);
    let ran = world.top.join("ran");
    world.git(&world.repo, &["config", "filter.x=y.clean", &format!("touch '{}'; cat", ran.display())]);
    write(&world.repo, "a", "2\n");
    write(&world.copy(), "a", "3\n");
    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("-2\n+3\n"));
    assert!(!ran.exists());
    world.git(&world.repo, &["add", "a"]);
    assert!(ran.exists(), "the trap was real");
}

#[cfg(unix)]
#[test]
fn a_git_that_hangs_is_stopped() {
    let world = World::with(&[("a", "1")]);
    assert!(std::process::Command::new("mkfifo").arg(world.repo.join("pipe")).status().unwrap().success());
    let git = super::super::git::Git::find(&std::env::vars_os().collect()).unwrap();
    let mut call = git.at(&world.repo).args(["hash-object", "pipe"]);
    call.patience = std::time::Duration::from_millis(50);
    assert_eq!(call.run(), Err(super::super::CheckoutError::Timeout(0)));
}
