//! How much a caller may have: of the bridge's room, of tokens and money, and of further delegation.

use super::caller::Caller;
use crate::api::{Code, ErrorKind, RpcResult, TaskOptions};
use crate::core::{Allowance, Spent, Stop};

/// The most tasks in a chain of which each delegates the next.
const DEEPEST: u8 = 3;

/// How much of one of the bridge's limits is in use, with the request that is being decided.
#[derive(Clone, Copy, Default)]
pub struct Share {
    /// By the caller's own scope.
    pub own: usize,
    /// By every caller that is held to a scope.
    pub of_all_scopes: usize,
}

impl Share {
    /// One scope may fill half of a limit, and all of them three quarters, so that the main token always has room.
    pub fn check(self, limit: usize, what: &str) -> RpcResult<()> {
        let (for_one, for_all) = (limit.div_ceil(2), limit - limit / 4);
        let share = match self {
            Self { own, .. } if own > for_one => for_one,
            Self { of_all_scopes, .. } if of_all_scopes > for_all => for_all,
            _ => return Ok(()),
        };
        let message =
            format!("this caller has used up its share of {what}; wait for some of its tasks to end");
        Err(Code::BUSY.error(message).of_kind(ErrorKind::ClientLimit).over_limit(share))
    }
}

pub fn allowance(caller: &Caller, today: impl FnOnce() -> String) -> Option<Allowance> {
    let (tokens, cost) =
        caller.client().map(|client| (client.max_tokens_per_day, client.max_cost_per_day))?;
    (tokens.is_some() || cost.is_some()).then(|| Allowance { day: today(), tokens, cost })
}

pub fn check_some_is_left(caller: &Caller, allowance: &Allowance, spent: Spent) -> RpcResult<()> {
    let remedy = "wait for tomorrow, or ask the person for a higher limit";
    match allowance.stop_at(spent) {
        Some(Stop::MaxTokensPerDay(tokens)) => {
            let limit = format!("may use {tokens} tokens a day, and has used {}; {remedy}", spent.tokens);
            Err(caller.refusal(&limit).with(|data| data.limit = Some(tokens.get())))
        }
        Some(Stop::MaxCostPerDay(cost)) => {
            Err(caller
                .refusal(&format!("may spend {cost} a day, and has spent about {}; {remedy}", spent.cost)))
        }
        _ => Ok(()),
    }
}

/// How many tasks lie above a new one of this caller's.
pub fn depth(caller: &Caller) -> RpcResult<u8> {
    let depth = caller.parent.as_ref().map_or(0, |parent| parent.depth);
    if depth >= DEEPEST {
        let message = format!("tasks may be nested only {DEEPEST} deep; do this work in the present session");
        return Err(Code::FORBIDDEN
            .error(message)
            .of_kind(ErrorKind::TaskTooDeep)
            .over_limit(DEEPEST.into()));
    }
    Ok(depth)
}

/// A delegated task has no looser budgets or approval rule than the task that delegates it.
pub fn inherit(caller: &Caller, asked: TaskOptions) -> TaskOptions {
    let Some(parent) = caller.parent.as_ref().map(|parent| &parent.options) else { return asked };
    TaskOptions {
        deny_approvals: asked.deny_approvals || parent.deny_approvals,
        max_tokens: asked.max_tokens.into_iter().chain(parent.max_tokens).min(),
        max_cost: asked.max_cost.into_iter().chain(parent.max_cost).min(),
        max_duration_ms: asked.max_duration_ms.into_iter().chain(parent.max_duration_ms).min(),
        ..asked
    }
}
