//! The protocol's requests.

use hyper::http::request::Parts;
use rmcp::model::*;
use rmcp::{ErrorData, ServerHandler};

use super::backend::Context;
use super::backend::Mcp;
use super::tools;
use crate::api::{Code, VERSION};
use crate::core::Caller;

const INSTRUCTIONS: &str = "\
DeepSeek Harness (DSH) is a separate, much cheaper coding agent on this computer, with its own model, shell and file tools. \
Delegating to it with dsh_ask pays for bulky, self-contained work: reading or summarising many files, a mechanical edit \
across a codebase, writing tests or docs, or running a build until it passes. That work then stays out of your context. \
Also use it when the user asks for DSH or DeepSeek. Do small edits, and work that rests on your conversation, yourself. \
DSH sees nothing of that conversation, so the prompt must stand alone. Pass cwd, the absolute project directory. \
A task can take many minutes. A result that says it is still going is no failure: make the call that it names \
(dsh_wait), as often as needed. Never ask again, which would do the work twice. \
To run several at once, call dsh_ask for each with wait: false, and with isolate: true if they edit files; \
then dsh_wait with their task_ids, and dsh_diff and dsh_apply for each. \
Correct a running task with dsh_steer, and follow up a finished one with dsh_ask and its session_id. \
Follow each result's advice, and check its refusals before you trust an answer that says the work is done.";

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
        let call = mcp.run_tool(&request.name, request.arguments.unwrap_or_default(), &context);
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
        self.for_request(&context).native_task(&request.task_id).await.map(GetTaskResult::new)
    }

    /// No input is ever requested, so there is none to take.
    async fn update_task(&self, request: UpdateTaskParams, context: Context) -> Result<(), ErrorData> {
        self.for_request(&context).native_task(&request.task_id).await.map(drop)
    }

    async fn cancel_task(&self, request: CancelTaskParams, context: Context) -> Result<(), ErrorData> {
        self.for_request(&context).cancel_native_task(request.task_id).await
    }
}
