//! Any edits to any tree come back exactly.

use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::disk::names;
use super::world::*;

#[derive(Clone, Debug)]
enum Edit {
    Write(Vec<u8>, u32),
    Link,
    Remove,
}

/// Few names, so that edits often meet, and files and directories swap.
fn edits() -> impl Strategy<Value = Vec<(String, Edit)>> {
    let path = vec(select(&["a", "b c", "中"][..]), 1..4).prop_map(|names| names.join("/"));
    let pieces: &[&[u8]] = &[b"one\n", b"two\r\n", b"\xd6\xd0\n", "文\n".as_bytes(), b"\0", b"end"];
    let write = (vec(select(pieces.to_vec()), 0..5), select(&[0o644, 0o755][..]));
    let write = write.prop_map(|(pieces, mode)| Edit::Write(pieces.concat(), mode));
    vec((path, prop_oneof![4 => write, 1 => Just(Edit::Link), 2 => Just(Edit::Remove)]), 0..8)
}

fn make(root: &Path, edits: &[(String, Edit)]) {
    for (path, edit) in edits {
        names::parents(path)
            .filter(|parent| !root.join(parent).is_dir())
            .for_each(|parent| remove(root, parent));
        remove(root, path);
        match edit {
            Edit::Write(bytes, mode) => {
                write(root, path, bytes);
                chmod(root, path, *mode);
            }
            Edit::Link => {
                std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
                link(root, path, "nowhere");
            }
            // Git cannot put a file where empty directories are nested.
            Edit::Remove => {
                names::parents(path).rev().for_each(|parent| drop(std::fs::remove_dir(root.join(parent))))
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_users_tree_becomes_the_copys(committed in edits(), uncommitted in edits(), tasks in vec(edits(), 1..3)) {
        let world = World::empty();
        make(&world.repo, &committed);
        world.commit(&world.repo);
        make(&world.repo, &uncommitted);
        let copy = world.copy();
        prop_assert_eq!(tree(&copy), tree(&world.repo));
        for task in &tasks {
            make(&copy, task);
            world.round_trip(&copy);
        }
    }
}
