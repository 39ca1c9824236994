//! The protocol's requests.

use hyper::http::request::Parts;
use rmcp::model::*;
use rmcp::{ErrorData, ServerHandler};

use super::backend::Context;
use super::backend::Mcp;
use super::tools;
use crate::api::{Code, VERSION};
use crate::core::Caller;

/// The first three sentences stand alone, since Codex shows only 250 characters.
const INSTRUCTIONS: &str = "\
DSH is a much cheaper coding agent on this computer. Hand it bulky, self-contained work with dsh_ask: a full prompt, cwd, \
and for edits isolate: true and a check such as npm test. Follow each result's advice, and never ask twice for one job. \
It pays when the work is large and its description small, and whenever the user asks for DSH or DeepSeek. Do small edits, \
and work that rests on your conversation, yourself: DSH sees none of it. Give one large task, not many small ones. If parts \
depend on each other or share files, give them as steps: they come back as one merged, checked change. When the behaviour \
matters, write a failing test first. With review: true a second agent holds the change against your prompt, so that you \
need not read it. The bridge runs the check itself, so do not run it again. A task can take many minutes, and one that is \
still going has not failed.";

impl Mcp {
    /// Over HTTP the listener has identified the caller, and there may be no handshake to give its name.
    fn for_request(&self, context: &Context) -> Self {
        let name = context.client_info().map(|client| client.name);
        let caller = match context.extensions.get::<Parts>().and_then(|head| head.extensions.get::<Caller>())
        {
            Some(identified) => identified.clone(),
            None => self.caller.clone().named(name.as_deref()),
        };
        Self { caller, ..self.clone() }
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
        let mcp = self.for_request(&context);
        let call = async {
            match request.request_state {
                Some(name) => mcp.resume(&name, request.input_responses.unwrap_or_default(), &context).await,
                None => mcp.run_tool(&request.name, request.arguments.unwrap_or_default(), &context).await,
            }
        };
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

    async fn get_task(&self, request: GetTaskParams, context: Context) -> Result<GetTaskResult, ErrorData> {
        self.for_request(&context).native_task(&request.task_id, &context).await.map(GetTaskResult::new)
    }

    async fn update_task(&self, request: UpdateTaskParams, context: Context) -> Result<(), ErrorData> {
        self.for_request(&context).update_native_task(&request.task_id, request.input_responses).await
    }

    async fn cancel_task(&self, request: CancelTaskParams, context: Context) -> Result<(), ErrorData> {
        self.for_request(&context).cancel_native_task(&request.task_id).await
    }
}
