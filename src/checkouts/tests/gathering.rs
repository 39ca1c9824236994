use sha2::{Digest, Sha256};

use super::world::{World, step, write};

#[test]
fn a_plan_takes_in_a_copy_that_shares_its_lock() {
    let world = World::with(&[("a", "a\n")]);
    let mut names = (0..).map(|number| format!("t{number}"));
    let id = names.find(|name| Sha256::digest(name)[0] == Sha256::digest("plan")[0]).unwrap();
    world.checkouts.create(&id, &world.repo).unwrap();
    write(&world.checkouts.path_of(&id), "b", "b\n");

    let (checkouts, plan) = (&world.checkouts.0, step("plan", "plan"));
    let base = checkouts.begin_gathering(&plan, &world.repo).unwrap();
    let files = checkouts.gather(&plan.copy, &step(&id, &id), true).unwrap();
    let given = checkouts.gather_given(&plan.copy, &[step(&id, &id)]).unwrap().remove(0).unwrap();
    assert_eq!([given.delta.from, given.delta.to], [base, files]);
}
