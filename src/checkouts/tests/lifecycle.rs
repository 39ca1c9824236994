//! States, tidying and removal.

use super::super::CheckoutError;
use super::world::*;
use crate::api::CheckoutState as State;

#[test]
fn a_copy_is_tidied_only_once_applied_and_is_made_again_on_reopening() {
    let world = World::with(&[("a", "1")]);
    let (copy, checkouts) = (world.copy(), &world.checkouts);
    write(&copy, "a", "2");
    assert_eq!(world.copy(), copy);
    checkouts.forget("t").unwrap();
    assert_eq!((checkouts.tidy("t", false), checkouts.state("t")), (Ok(false), State::Open));

    assert_eq!(world.apply(), ["a"]);
    assert_eq!((checkouts.tidy("t", false), checkouts.state("t")), (Ok(true), State::Applied));
    assert!(!copy.exists());
    assert_eq!(checkouts.diff_all("t").unwrap().patch, "");

    write(&world.repo, "a", "3");
    assert_eq!(checkouts.reopen("t").unwrap().path, copy.to_str().unwrap());
    checkouts.begin("t", "next", false).unwrap();
    assert_eq!((read(&copy, "a").as_str(), checkouts.describe("t", "next").state), ("3", State::Open));
    assert_eq!((checkouts.tidy("t", false), checkouts.ids()), (Ok(true), vec!["t".to_owned()]));
    checkouts.forget("t").unwrap();
    assert_eq!(checkouts.ids(), [""; 0]);
}

#[test]
fn work_in_a_stash_or_on_another_branch_is_not_tidied_away() {
    let world = World::with(&[("a", "1")]);
    let copy = world.copy();
    write(&copy, "a", "2");
    world.git(&copy, &["stash"]);
    assert_eq!(world.checkouts.tidy("t", false), Ok(false));
    world.git(&copy, &["stash", "pop"]);
    world.git(&copy, &["checkout", "-b", "topic/x"]);
    world.commit(&copy);
    world.git(&copy, &["checkout", "main"]);
    assert_eq!(world.checkouts.tidy("t", false), Ok(false));
    world.git(&copy, &["checkout", "topic/x"]);
    world.apply();
    assert_eq!(world.checkouts.tidy("t", false), Ok(true));
}

#[test]
fn discarding_removes_read_only_and_long_paths_and_is_final() {
    let world = World::with(&[("a", "1")]);
    let (copy, checkouts) = (world.copy(), &world.checkouts);
    write(&copy, &format!("{}file", "a-long-directory-name/".repeat(20)), "1");
    write(&copy, "locked/file", "1");
    chmod(&copy, "locked/file", 0o444);
    chmod(&copy, "locked", 0o555);
    for id in ["t", "t", "unknown"] {
        assert_eq!((checkouts.discard(id), checkouts.state(id)), (Ok(()), State::Discarded));
    }
    assert!(!copy.exists());
    assert_eq!(checkouts.reopen("t"), Err(CheckoutError::Refused(Refusal::Discarded)));
    assert_eq!(checkouts.apply_all("t"), Err(CheckoutError::Refused(Refusal::Discarded)));
    assert_eq!(checkouts.diff_all("t"), Err(CheckoutError::Refused(Refusal::Discarded)));
}

#[test]
fn a_copy_deleted_by_hand_deletes_none_of_the_users_files() {
    let world = World::with(&[("a", "1")]);
    std::fs::remove_dir_all(world.copy()).unwrap();
    assert_eq!(world.apply(), [""; 0]);
    assert_eq!(read(&world.repo, "a"), "1");
}

#[test]
fn changes_can_be_read_after_the_origin_has_gone() {
    let world = World::with(&[("a", "1\n")]);
    write(&world.copy(), "a", "2\n");
    remove(&world.repo, "");
    assert!(world.checkouts.diff_all("t").unwrap().patch.contains("-1\n+2\n"));
    assert!(matches!(world.checkouts.apply_all("t"), Err(CheckoutError::RepositoryGone(_))));
}
