//! `dsh_ask` with `steps`.

use serde_json::Value;

use super::asking::Draft;
use crate::api::methods as m;
use crate::api::params::{Author, Shape, Warned};
use crate::api::{Place, PlanParams, RpcError, RpcResult, StepParams, TurnResult, bad_params};

impl Draft {
    pub(super) async fn send_as_a_plan(
        self,
        steps: Value,
        jobs: Option<u8>,
    ) -> RpcResult<Warned<TurnResult>> {
        let Self { mcp, params: ask, warning } = self;
        let Value::Array(steps) = steps else { return Err(bad_params("`steps` is a list of objects")) };
        let Place { session_id, project, from, review_of, .. } = &ask.place;
        if [session_id, project, from, review_of].iter().any(|given| given.is_some()) {
            return Err(bad_params(
                "a plan starts from the user's files, in sessions of its own; to build on a task, make {task_id} one of its `steps`",
            ));
        }
        let shape = Shape::of::<StepParams>();
        let read = |step: Value| {
            let Value::Object(step) = step else {
                return Err(bad_params("it is not an object with a `prompt`"));
            };
            let mut step = StepParams::read(step, &shape, Author::Model, |path| mcp.full_path(path))?;
            // An outer prompt is what all the steps have in common.
            if let Some(text) = step.text.as_mut().filter(|_| !ask.work.text.is_empty()) {
                step.title.get_or_insert_with(|| text.clone());
                *text = format!("{}\n\nYour step:\n{text}", ask.work.text);
            }
            Ok(step)
        };
        let refusal = |at: usize, error: RpcError| RpcError {
            message: format!("nothing was started, because of steps[{at}]: {}", error.message),
            ..error
        };
        let steps =
            steps.into_iter().enumerate().map(|(at, step)| read(step).map_err(|error| refusal(at, error)));
        let steps = steps.collect::<RpcResult<_>>()?;
        let mut sent =
            mcp.call_with_warnings::<m::Plan>(PlanParams { steps, jobs, ..PlanParams::like(ask) }).await?;
        sent.warnings.extend(warning);
        Ok(sent)
    }
}
