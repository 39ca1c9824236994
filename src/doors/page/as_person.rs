//! The service, as the person calls it.

use std::sync::Arc;

use crate::api::methods::{ListTasks, Method};
use crate::api::{Code, RpcResult, TaskList, TaskListParams};
use crate::core::{Caller, Role};
use crate::engine::Service;
use crate::text::parse_own_json;

pub struct AsPerson {
    pub service: Arc<Service>,
    pub caller: Caller,
}

impl AsPerson {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, caller: Caller::of(Role::Person) }
    }

    pub async fn call<M: Method>(&self, params: M::Params) -> RpcResult<M::Result> {
        let params = serde_json::to_value(params).and_then(serde_json::from_value).unwrap_or_default();
        let json = self.service.call(&self.caller, M::ID, params).await?;
        parse_own_json(json.as_bytes()).map_err(|error| Code::INTERNAL.error(error.to_string()))
    }

    pub async fn list(&self, params: TaskListParams, limit: u64) -> RpcResult<TaskList> {
        let params = TaskListParams { limit: limit.try_into().ok(), ..params };
        self.call::<ListTasks>(params).await
    }
}
