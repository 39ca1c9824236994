//! What has become of each task that a call names. One task's refusal does not stop the others.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::params::Warned;
use crate::api::{
    CheckoutItem, CheckoutResult, CheckoutResults, MOST_STEPS, RpcError, RpcResult, bad_params,
};
use crate::checkouts::root::Checkouts;
use crate::core::Record;

type TaskResult = RpcResult<Warned<CheckoutResult>>;

pub struct Results {
    is_a_list: bool,
    /// In the caller's order, each once.
    ids: Vec<String>,
    by_id: BTreeMap<String, TaskResult>,
}

impl Results {
    pub fn for_tasks(task_id: &str, task_ids: &[String]) -> RpcResult<Self> {
        let mut ids = match (task_id, task_ids.len()) {
            ("", 0) => return Err(bad_params("`taskId` is required")),
            (one, 0) => vec![one.to_owned()],
            ("", 1..=MOST_STEPS) => task_ids.iter().map(|id| id.trim().to_owned()).collect(),
            ("", _) => {
                let message = format!("`taskIds` takes at most {MOST_STEPS}; pass them in groups");
                return Err(bad_params(message).over_limit(MOST_STEPS));
            }
            _ => return Err(bad_params("`taskId` and `taskIds` exclude each other; pass one")),
        };
        let mut seen = BTreeSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        Ok(Self { is_a_list: !task_ids.is_empty(), ids, by_id: BTreeMap::new() })
    }

    pub fn ids(&self) -> Vec<String> {
        self.ids.clone()
    }

    /// The first word on a task stands.
    pub fn set(&mut self, task_id: &str, result: TaskResult) {
        self.by_id.entry(task_id.into()).or_insert(result);
    }

    /// Sorts the tasks that were found by the root of their repository, and notes why the others were not.
    pub fn by_repository(
        &mut self,
        checkouts: &Checkouts,
        found: Vec<RpcResult<Record>>,
    ) -> BTreeMap<String, Vec<Record>> {
        let mut repositories = BTreeMap::<_, Vec<_>>::new();
        for (id, found) in self.ids().iter().zip(found) {
            match found {
                Ok(record) => {
                    let origin = record.step().and_then(|step| checkouts.origin_of(&step.copy));
                    repositories.entry(origin.unwrap_or_default()).or_default().push(record);
                }
                Err(error) => self.set(id, Err(error)),
            }
        }
        repositories
    }

    pub fn finish(mut self) -> RpcResult<Warned<CheckoutResults>> {
        let mut take = |id: &String| self.by_id.remove(id).unwrap_or_else(|| Err(RpcError::unloading()));
        if let ([id], false) = (&self.ids[..], self.is_a_list) {
            let Warned { result, warnings } = take(id)?;
            return Ok(Warned { result: CheckoutResults::One(result.into()), warnings });
        }
        let (mut items, mut joined) = (Vec::new(), BTreeSet::new());
        for id in &self.ids {
            items.push(match take(id) {
                Ok(done) => {
                    joined.extend(done.result.joined.iter().cloned());
                    CheckoutItem::Done(done.into())
                }
                Err(error) => CheckoutItem::Refused { task_id: id.clone(), error },
            });
        }
        Ok(CheckoutResults::Several { items, joined: Vec::from_iter(joined) }.into())
    }
}
