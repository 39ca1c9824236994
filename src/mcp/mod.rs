//! The MCP server. One implementation serves stdio, where it reaches the bridge as a client, and
//! `<path>/mcp`, where it is inside the bridge.

mod calls;
mod http;
mod native_tasks;
mod stdio;
mod tools;
mod turn_view;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

pub use http::HttpDoor;
pub use stdio::serve_stdio;

use crate::api::methods::{Method, MethodId};
use crate::api::params::Object;
use crate::api::{Code, RpcResult, VERSION};

/// Clients cut a call after as little as 60 s.
pub const DEFAULT_WAIT_MS: u64 = 50_000;
/// For clients whose own limit is longer, or can be set. A 20-minute task then takes two calls.
pub const LONG_WAIT_MS: u64 = 600_000;

const INSTRUCTIONS: &str = "\
DeepSeek Harness (DSH) is a separate coding agent on this computer, with its own model, shell and file tools. \
Delegate to it with dsh_ask when the user asks for DSH or DeepSeek, or for self-contained work or a second opinion. \
It sees nothing of your conversation, so the prompt must stand alone. Pass cwd, the absolute project directory. \
A task can take many minutes. A result that says it is still going is no failure: make the call that it names \
(dsh_wait), as often as needed. Never ask again, which would do the work twice. \
Check refusals before you trust an answer that says the work is done.";

/// The bridge's methods, however they are reached.
pub trait Backend: Send + Sync {
    /// The result is JSON.
    fn send(&self, method: MethodId, params: Object) -> BoxFuture<'_, RpcResult<String>>;
}

#[derive(Clone)]
struct Mcp {
    backend: Arc<dyn Backend>,
    wait_ms: u64,
}

impl Mcp {
    async fn call<M: Method>(&self, params: M::Params) -> RpcResult<M::Result> {
        let mismatch = |error: serde_json::Error| Code::INTERNAL.error(error.to_string());
        let params = serde_json::to_value(params).and_then(serde_json::from_value).map_err(mismatch)?;
        serde_json::from_str(&self.backend.send(M::ID, params).await?).map_err(mismatch)
    }
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
            .with_server_info(Implementation::new("dsh-rpc", VERSION).with_title("DeepSeek Harness"))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.run_tool(&request.name, request.arguments.unwrap_or_default(), &context);
        let cancelled = || Err(Code::ABORTED.error("the wait was cancelled; the task goes on"));
        let result = context.ct.run_until_cancelled(Box::pin(call)).await.unwrap_or_else(cancelled);
        Ok(result
            .unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.in_full())]).into()))
    }

    // Clients ask for these three whatever the capabilities say.
    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::default())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::default())
    }

    async fn get_task(&self, request: GetTaskParams, _: Context) -> Result<GetTaskResult, ErrorData> {
        self.native_task(&request.task_id).await.map(GetTaskResult::new)
    }

    /// No input is ever requested, so there is none to take.
    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        self.native_task(&request.task_id).await.map(drop)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        self.cancel_native_task(request.task_id).await
    }
}

type Context = RequestContext<RoleServer>;
