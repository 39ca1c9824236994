//! The service, as the person calls it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::methods::MethodId;
use crate::api::{Code, RpcResult, TaskList, TaskListParams};
use crate::core::Caller;
use crate::engine::Service;
use crate::text::parse_own_json;

pub struct Desk {
    pub service: Arc<Service>,
    pub person: Caller,
}

impl Desk {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, person: Caller::default() }
    }

    pub async fn call<T: DeserializeOwned>(&self, method: MethodId, params: Value) -> RpcResult<T> {
        let params = serde_json::from_value(params).unwrap_or_default();
        let json = self.service.call(&self.person, method, params).await?;
        parse_own_json(json.as_bytes()).map_err(|error| Code::INTERNAL.error(error.to_string()))
    }

    pub async fn list(&self, params: TaskListParams, limit: u64) -> RpcResult<TaskList> {
        let params = TaskListParams { limit: limit.try_into().ok(), ..params };
        self.call(MethodId::ListTasks, serde_json::json!(params)).await
    }
}
