use super::world::{Files, MENDED, TOKENS_OF_A_REQUEST, World};
use crate::api::{Status, StepOutcome};
use crate::core::simulation::{Random, seeds};

fn steps_that_are(world: &World, wanted: StepOutcome) -> Files {
    let report = world.plan.report();
    (0..report.len()).filter(|at| report[*at].outcome == Some(wanted)).collect()
}

fn check_guarantees(world: &World) {
    let (plan, merged) = (&world.plan, steps_that_are(world, StepOutcome::Merged));
    assert!(plan.report().iter().all(|step| step.outcome.is_some()), "a step has no outcome");
    let brought: Files = world.change.iter().copied().filter(|step| *step != MENDED).collect();
    assert_eq!(brought, merged, "the result holds other steps than those that it calls merged");

    for at in 0..plan.steps.len() {
        let Some(task) = world.tasks.get(&format!("step-{at}")) else { continue };
        let ancestors = plan.ancestors_of(at);
        let has_completed = |step: &usize| world.tasks[&format!("step-{step}")].ending == Some(true);
        assert!(ancestors.iter().all(has_completed), "step {at} ran before its parents");
        let needed: Files =
            ancestors.into_iter().filter(|step| !world.scripts[*step].changes_nothing).collect();
        assert_eq!(task.from, needed, "step {at} did not start from the work of the steps before it");
        assert!(
            !merged.contains(&at) || needed.is_subset(&merged),
            "step {at} is merged without its parents"
        );
        assert!(
            !steps_that_are(world, StepOutcome::Skipped).contains(&at),
            "step {at} ran, and is called skipped"
        );
    }
    if let Some(budget) = world.budget {
        let in_flight = world.most_running as u64 * TOKENS_OF_A_REQUEST;
        assert!(
            world.spent() < budget.get() + in_flight,
            "the budget was passed by more than the requests in flight"
        );
    }
    if plan.ending(None, None).0 == Status::Completed && plan.first_run.is_some() && !world.change.is_empty()
    {
        assert_eq!(
            world.last_run,
            Some((world.change.clone(), true)),
            "it completed without a pass on its files"
        );
    }
    if !world.was_disturbed {
        assert_eq!(plan.ending(None, None).0, Status::Completed);
        assert!(world.offers_checked <= 1, "a sound plan was checked more than once");
    }
    // Whatever it has left out for the check, what remains must pass.
    if plan.first_run.is_some() && plan.halt.is_none() && !world.is_base_red {
        assert!(world.is_sound(&world.change), "it offers a failing result, although its base passes");
    }
}

#[test]
fn random_plans_keep_their_guarantees() {
    let (mut completed, mut with_a_step_left_out, mut all) = (0, 0, 0);
    for seed in seeds() {
        let mut random = Random(seed);
        let mut world = World::new(&mut random);
        let played = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            world.run(&mut random);
            check_guarantees(&world);
        }));
        assert!(played.is_ok(), "seed {seed}: {:#?}", world.plan);
        completed += usize::from(world.plan.ending(None, None).0 == Status::Completed);
        with_a_step_left_out += usize::from(!steps_that_are(&world, StepOutcome::LeftOut).is_empty());
        all += 1;
    }
    // Neither losing every step nor never meeting a fault may satisfy it.
    assert!(
        completed >= all / 4 && with_a_step_left_out >= all / 20,
        "{completed}, {with_a_step_left_out} of {all}"
    );
}
