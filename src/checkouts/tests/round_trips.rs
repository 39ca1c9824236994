//! What a real repository holds comes back byte for byte, by the patch and by `apply`.

use std::fs;

use super::super::CheckoutError;
use super::world::*;
use crate::api::FileChange;

#[test]
fn binary_and_gbk_files_give_a_utf8_patch() {
    let world = World::with(&[("text", "a\nb\n"), ("image", "\0\x01")]);
    write(&world.repo, "gbk", b"\xd6\xd0\n");
    let copy = world.copy();
    write(&copy, "text", "a\n中文\ndiff --git a/x b/x\n");
    write(&copy, "image", (0..600_000).map(|n| (n % 251) as u8).collect::<Vec<_>>());
    write(&copy, "gbk", b"\xd6\xd0\n\xce\xc4\n");

    let diff = world.checkouts.diff_all("t").unwrap();
    let change = |path: &str, added, deleted, binary| FileChange {
        path: path.into(),
        from: None,
        folded: None,
        added,
        deleted,
        binary,
    };
    assert_eq!(
        diff.files,
        [change("gbk", 1, 0, false), change("image", 0, 0, true), change("text", 2, 1, false)]
    );
    assert!(diff.patch.contains("+中文"));
    world.round_trip(&copy);
}

#[test]
fn crlf_survives_autocrlf() {
    let world = World::empty();
    world.git(&world.repo, &["config", "core.autocrlf", "true"]);
    for (path, bytes) in
        [("crlf", &b"a\r\nb\r\n"[..]), ("gbk", b"\xd6\xd0\r\n"), ("lf", b"a\n"), ("mixed", b"a\r\nb\n")]
    {
        write(&world.repo, path, bytes);
    }
    world.commit(&world.repo);
    let copy = world.copy();
    assert_eq!(tree(&copy), tree(&world.repo));
    assert_eq!(world.git(&copy, &["status", "--short"]), "");
    write(&copy, "crlf", "a\r\nc\r\n");
    write(&copy, "gbk", b"\xd6\xd0\r\n\xce\xc4\r\n");
    world.round_trip(&copy);

    write(&copy, "lf", "a\nb\n");
    write(&copy, "mixed", "a\r\nb\nc\r\n");
    write(&copy, "crlf", "a\nc\nd\n");
    assert!(world.checkouts.changes("t").unwrap().iter().all(|file| (file.added, file.deleted) == (1, 0)));
    world.apply();
    assert_eq!(tree(&world.repo), tree(&copy));
}

#[test]
fn deletions_renames_modes_swaps_and_links() {
    let names = ["gone/deep/file", "old", "Case", "run", "file", "dir/inner", "to-link"];
    let world = World::with(&names.map(|name| (name, name)));
    link(&world.repo, "from-link", "old");
    link(&world.repo, "moved-link", "old");
    let copy = world.copy();
    ["gone", "file", "dir", "to-link", "from-link", "moved-link"].iter().for_each(|path| remove(&copy, path));
    fs::rename(copy.join("old"), copy.join("new")).unwrap();
    fs::rename(copy.join("Case"), copy.join("case")).unwrap();
    chmod(&copy, "run", 0o755);
    ["file/inner", "dir", "from-link/inner"].iter().for_each(|path| write(&copy, path, "swapped"));
    write(&copy, "empty", "");
    link(&copy, "to-link", "new");
    link(&copy, "moved-link", "nowhere");
    world.round_trip(&copy);
    assert!(!world.repo.join("gone").exists());
}

#[test]
fn chinese_odd_and_long_names() {
    let long = format!("{}file", "a-long-directory-name/".repeat(14));
    let mut names = vec!["文档/说明 书.md", "-rf", "$(touch x);'&", "[a]", "#!", "😀", &long];
    if cfg!(unix) {
        names.extend(["line\nbreak", "tab\there", "quote\"", "back\\slash", ":(top)magic", "*", "space "]);
    }
    let world = World::empty();
    names.iter().for_each(|name| write(&world.repo, name, "1\n"));
    let copy = world.copy();
    for name in &names {
        write(&copy, name, "2\n");
        write(&copy, &format!("{name}.new"), "3\n");
    }
    assert!(world.checkouts.changes("t").unwrap().iter().all(|file| file.added == 1));
    world.round_trip(&copy);
}

#[test]
fn submodules_and_nested_repositories_are_plain_files() {
    let (world, library) =
        (World::with(&[("a", "1")]), World::with(&[("lib", LINES), (".gitignore", "out\n")]));
    for name in ["sub", "unused"] {
        world.git(&world.repo, &["submodule", "add", library.repo.to_str().unwrap(), name]);
    }
    world.commit(&world.repo);
    world.git(&world.repo, &["submodule", "deinit", "unused"]);
    world.git(&world.repo, &["init", "nested"]);
    write(&world.repo, "nested/file", "1");
    write(&world.repo, "sub/untracked", "1");

    let copy = world.copy();
    assert_eq!(tree(&copy), tree(&world.repo));
    assert_eq!(world.git(&copy, &["status", "--short"]), "");
    ["sub/lib", "sub/new", "nested/file"].iter().for_each(|path| write(&copy, path, "2\n"));
    world.round_trip(&copy);
    assert!(world.repo.join("sub/.git").exists());
}

#[test]
fn a_filter_such_as_lfs_is_used_for_the_patch_alone() {
    let world = World::empty();
    world.git(&world.repo, &["config", "--global", "filter.big.clean", "tr a-z A-Z"]);
    world.git(&world.repo, &["config", "--global", "filter.big.smudge", "tr A-Z a-z"]);
    world.git(&world.repo, &["config", "--global", "filter.big.required", "true"]);
    write(&world.repo, ".gitattributes", "*.bin filter=big -text\n");
    write(&world.repo, "data.bin", "old\n");
    world.commit(&world.repo);
    let copy = world.copy();
    assert_eq!(read(&copy, "data.bin"), "old\n");
    assert_eq!(world.git(&copy, &["status", "--short"]), "");
    write(&copy, "data.bin", "new\n");
    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("+NEW"));
    world.round_trip(&copy);
}

#[test]
fn a_repository_with_no_commit() {
    let world = World::empty();
    let copy = world.copy();
    write(&copy, "first", "1");
    world.commit(&copy);
    world.round_trip(&copy);
}

#[test]
fn a_sha256_repository_with_a_detached_head() {
    let world = World::empty();
    remove(&world.repo, ".git");
    world.git(&world.repo, &["init", "--object-format=sha256"]);
    write(&world.repo, "image", "\0a");
    world.commit(&world.repo);
    world.git(&world.repo, &["checkout", "--detach"]);
    let copy = world.copy();
    write(&copy, "image", "\0b");
    world.commit(&copy);
    world.round_trip(&copy);
}

#[test]
fn a_linked_worktree_is_its_own_origin() {
    let mut world = World::with(&[("a", "1")]);
    world.git(&world.repo, &["worktree", "add", "../linked"]);
    let main = std::mem::replace(&mut world.repo, world.top.join("linked"));
    let copy = world.copy();
    write(&copy, "a", "2");
    world.commit(&copy);
    assert_eq!(world.git(&copy, &["branch", "--show-current"]), "linked\n");
    world.round_trip(&copy);
    assert_eq!(read(&main, "a"), "1");
}

#[test]
fn a_patch_past_the_limit_is_refused_but_can_be_applied() {
    let world = World::empty();
    write(&world.copy(), "huge", ("x".repeat(1023) + "\n").repeat(64 << 10));
    assert_eq!(world.checkouts.diff_all("t").err(), Some(CheckoutError::TooLarge { limit: 64 << 20 }));
    assert_eq!(world.apply(), ["huge"]);
}
