//! T3's thread tools as an MCP server, over any back end.
//!
//! ```text
//! POST /mcp ─► bearer token ─► caller ─► ThreadTools ─► Backend::call(caller, typed call)
//! ```

mod http;

use std::sync::Arc;

use contracts::t3::{
    MCP_SERVER, Refusal,
    tools::{self as input, ThreadCall},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::schema_for_type,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use schemars::JsonSchema;
use serde_json::{Value, json};

pub(crate) use self::http::{MAX_BODY, guard, route};
pub use self::http::{bearer, caller, mount};

/// What carries out the thread tools.
pub trait Backend: Send + Sync + 'static {
    /// Whom a bearer token stands for.
    type Caller: Clone + Send + Sync + 'static;

    /// Returns T3's result for `call`. The future is dropped if the caller cancels.
    fn call(&self, caller: Self::Caller, call: ThreadCall) -> impl Future<Output = Result<Value, Refusal>> + Send;
}

/// The handler for [`tools`]. Give it to [`mount`], which tells it who calls.
pub struct ThreadTools<B>(pub Arc<B>);

impl<B> Clone for ThreadTools<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<B: Backend> ServerHandler for ThreadTools<B> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(MCP_SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = caller(&context).ok_or_else(|| ErrorData::invalid_request("the caller is unknown", None))?;
        let call = parse(request)?;
        let outcome = context.ct.run_until_cancelled(self.0.call(caller, call)).await;
        Ok(reply(outcome.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?).into())
    }
}

pub(crate) fn parse(request: CallToolRequestParams) -> Result<ThreadCall, ErrorData> {
    ThreadCall::parse(&request.name, request.arguments.unwrap_or_default().into())
        .map_err(|error| ErrorData::invalid_params(error.to_string(), None))
}

/// A tool's outcome as T3 sends it.
pub fn reply(outcome: Result<Value, Refusal>) -> CallToolResult {
    match outcome {
        Ok(result) => CallToolResult::structured(result),
        Err(refusal) => CallToolResult::error(vec![ContentBlock::text(json!(refusal).to_string())]),
    }
}

/// The thread tools, with T3's input schemas.
pub fn tools() -> Vec<Tool> {
    let looks = || ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    // Reading a finished task's result uses up its wake.
    let collects = || looks().read_only(false);
    let stops = || ToolAnnotations::new().read_only(false).destructive(true).idempotent(false).open_world(false);
    let prompts = || stops().open_world(true);
    vec![
        tool::<input::ThreadSend>(
            "t3_thread_send",
            "Send a message to a thread, as this thread. An idle thread starts a run. For a busy one, `mode` says \
             whether the message is queued, steered into the running turn, or restarts it. Returns the run's id and \
             the `delivery`.",
            prompts(),
        ),
        tool::<input::DelegateTask>(
            "delegate_task",
            "Start a child thread on a task. Returns `taskId` and `childThreadId`. When the child finishes, this \
             thread is woken, unless it has already read the result.",
            prompts(),
        ),
        tool::<input::TaskStatus>(
            "task_status",
            "Get the status of a task that this thread delegated, and its summary if it has finished.",
            collects(),
        ),
        tool::<input::TaskCancel>("task_cancel", "Interrupt a task that this thread delegated.", stops()),
        tool::<input::ThreadList>(
            "t3_thread_list",
            "List the threads of this project, a page at a time. `currentThreadId` is the caller's own.",
            looks(),
        ),
        tool::<input::ThreadRead>(
            "t3_thread_read",
            "Read a thread's status, its recent runs and a page of its messages.",
            collects(),
        ),
        tool::<input::ThreadWait>(
            "t3_thread_wait",
            "Wait until a thread's run has ended. If the time runs out, `timedOut` is true and the run goes on.",
            looks(),
        ),
        tool::<input::ThreadInterrupt>(
            "t3_thread_interrupt",
            "Ask a thread's active run to stop. Its queued messages start afterwards.",
            stops(),
        ),
    ]
}

fn tool<T: JsonSchema + 'static>(name: &'static str, description: &'static str, hints: ToolAnnotations) -> Tool {
    let mut schema = Arc::unwrap_or_clone(schema_for_type::<T>());
    // The Rust type's name means nothing to a caller.
    schema.remove("title");
    Tool::new(name, description, schema).annotate(hints)
}

#[cfg(test)]
mod tests;
