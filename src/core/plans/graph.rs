//! From the steps as they are listed to an order in which each follows those that it comes after.

use std::collections::HashMap;

use super::state::Step;
use crate::api::{MOST_STEPS, RpcError, RpcResult, StepParams, bad_params};
use crate::text::{first_chars, one_line};

const LONGEST_ID: usize = 80;
const LONGEST_TITLE: usize = 80;

fn ids_of(steps: &[StepParams]) -> Vec<String> {
    let given = |step: &StepParams| Some(step.id.as_ref()?.trim().to_owned()).filter(|id| !id.is_empty());
    steps.iter().enumerate().map(|(at, step)| given(step).unwrap_or_else(|| (at + 1).to_string())).collect()
}

/// Each step with its place in the caller's list, whose order is kept as far as it can be.
pub fn in_order(listed: &[StepParams]) -> RpcResult<Vec<(usize, Step)>> {
    match listed.len() {
        0 => return Err(bad_params("`steps` is empty; a plan needs at least one")),
        1..=MOST_STEPS => {}
        _ => {
            let message = format!("a plan takes at most {MOST_STEPS} steps; split it in two");
            return Err(bad_params(message).over_limit(MOST_STEPS));
        }
    }
    let ids = ids_of(listed);
    let mut places = HashMap::new();
    for (at, (id, step)) in ids.iter().zip(listed).enumerate() {
        check_shape(id, step).map_err(|why| refusal(id, &why))?;
        if places.insert(id.as_str(), at).is_some() {
            return Err(refusal(id, "another step has the same id; change one"));
        }
    }
    let mut parents = Vec::new();
    for (id, step) in ids.iter().zip(listed) {
        let place = |name: &String| {
            let unknown =
                format!("it comes after \"{}\", and no step has that id", one_line(name, LONGEST_ID));
            places.get(name.trim()).copied().ok_or_else(|| refusal(id, &unknown))
        };
        let mut own = step.after.iter().map(place).collect::<RpcResult<Vec<_>>>()?;
        own.sort_unstable();
        own.dedup();
        parents.push(own);
    }
    let mut order = Vec::new();
    for at in 0..listed.len() {
        visit(at, &parents, &mut Vec::new(), &mut order).map_err(|cycle| {
            let names: Vec<_> = cycle.iter().map(|at| ids[*at].as_str()).collect();
            refusal(
                names[0],
                &format!("it would wait for itself ({}); remove one `after`", names.join(" after ")),
            )
        })?;
    }
    let step_at = |at: usize| {
        let StepParams { title, text, .. } = &listed[at];
        let title = one_line(title.as_ref().or(text.as_ref()).unwrap_or(&ids[at]), LONGEST_TITLE);
        let after =
            parents[at].iter().filter_map(|parent| order.iter().position(|it| it == parent)).collect();
        (at, Step { id: ids[at].clone(), title, after, ..Step::default() })
    };
    Ok(order.iter().copied().map(step_at).collect())
}

/// The error is a cycle, which ends where it begins.
fn visit(
    at: usize,
    parents: &[Vec<usize>],
    path: &mut Vec<usize>,
    order: &mut Vec<usize>,
) -> Result<(), Vec<usize>> {
    if let Some(start) = path.iter().position(|it| *it == at) {
        return Err([&path[start..], &[at]].concat());
    }
    if !order.contains(&at) {
        path.push(at);
        parents[at].iter().try_for_each(|parent| visit(*parent, parents, path, order))?;
        path.pop();
        order.push(at);
    }
    Ok(())
}

fn check_shape(id: &str, step: &StepParams) -> Result<(), String> {
    if id.chars().count() > LONGEST_ID || id.contains(char::is_control) {
        return Err(format!("an id is one line of at most {LONGEST_ID} characters"));
    }
    if let Some(name) = step.unknown.keys().next() {
        return Err(format!(
            "a step has no \"{}\"; it takes `id`, `after`, `text` and the options of a task, and works in the plan's directory",
            first_chars(name, 100)
        ));
    }
    let has_text = step.text.as_ref().is_some_and(|text| !text.trim().is_empty());
    let as_an_ask = StepParams { id: None, after: Vec::new(), task_id: None, title: None, ..step.clone() };
    match (has_text, &step.task_id) {
        (false, None) => Err("it has no `text`".into()),
        (_, Some(_)) if serde_json::json!(as_an_ask) != serde_json::json!(StepParams::default()) => {
            Err("a task that has ended takes no prompt and no options; pass only its `taskId`".into())
        }
        _ if step.options.review => Err("`review` is for the merged result; pass it for the plan".into()),
        _ => Ok(()),
    }
}

impl Step {
    /// Refuses the whole plan, because of this step.
    pub fn refusal(&self, error: RpcError) -> RpcError {
        RpcError { message: refusal(&self.id, &error.message).message, ..error }
    }
}

fn refusal(id: &str, why: &str) -> RpcError {
    bad_params(format!("nothing was started, because of step \"{}\": {why}", one_line(id, LONGEST_ID)))
}
