//! Gives each caller its own tools, and ends a call that nobody waits for.

use std::sync::Arc;

use contracts::t3::Refusal;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;

use crate::{
    acting::refusal,
    keys::{Caller, Holder},
    passing,
    service::{Service, Toolset},
    sessions::Withdrawn,
    thread_tools::{self, Backend},
    tools::{self, Call},
};

const INSTRUCTIONS: &str = "\
understudy runs a T3 Code server whose agents are scripted fakes, and lets you act as any of its threads. Every turn \
is held open until you finish it, so you choose the order of events, and a tool returns once its effect has been seen.

1. start_thread {name: \"T\"}, then start_thread {name: \"C\"}. Both are now in a held turn.
2. t3_thread_send {from: \"C\", threadId: \"T\", message: \"hello\", mode: \"queue\"}, or delegate_task {from: \"T\", \
task: \"review\", as: \"K\"}. Only a thread in a held turn can act; send_message starts a turn on an idle one.
3. finish_turn {thread: \"T\"}. The queued run starts, and is held.
4. observe_thread {thread: \"T\"} shows each run's status, clock and sender, and expect judges them.
5. export_scenario {id: \"my-bug\"} gives YAML that `understudy run` replays, expecting what you observed.

With a thread's own token you have only T3's thread tools, and always act as that thread.";

const THROUGH_TAKE_STEP: &str = "

A tool that is not listed is called through take_step, as in take_step {step: \"observe_thread\", with: {thread: \"T\"}}.";

#[derive(Clone)]
pub struct Handler {
    pub service: Arc<Service>,
    /// The caller, where the transport has only one. Otherwise each request's token tells.
    pub only: Option<Caller>,
}

impl Handler {
    fn caller(&self, context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
        let caller = self.only.clone().or_else(|| thread_tools::caller::<Holder>(context).map(|holder| holder.caller));
        caller.ok_or_else(|| ErrorData::invalid_request("the caller is unknown", None))
    }

    async fn outcome(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Result<Value, Refusal>, ErrorData> {
        Ok(match self.caller(context)? {
            Caller::Thread(thread) => match thread_tools::parse(request.clone()) {
                Ok(call) => self.service.call(thread, call).await,
                Err(problem) => self.service.pass_on(&thread, request).await.ok_or(problem)?,
            },
            Caller::Controller => {
                let call = Call { service: self.service.clone(), context: context.clone() };
                let tool = tools::find(&request.name).map_err(|problem| ErrorData::invalid_params(problem, None))?;
                tool.call(call, request.arguments.unwrap_or_default()).await.map_err(refusal)
            }
        })
    }
}

impl Handler {
    /// A picture goes as an image, and not as text. A thread gets T3's own result, however long.
    fn reply(&self, mut outcome: Result<Value, Refusal>, caller: &Caller) -> CallToolResult {
        let png = outcome.as_mut().ok().and_then(|result| result.as_object_mut()?.shift_remove("png"));
        if *caller == Caller::Controller {
            outcome = outcome.map(|result| self.service.long_replies.limit(result));
        }
        let mut reply = thread_tools::reply(outcome);
        reply.content.extend(png.as_ref().and_then(Value::as_str).map(|png| ContentBlock::image(png, "image/png")));
        reply
    }

    fn instructions(&self) -> String {
        let mut words = INSTRUCTIONS.to_owned();
        if self.service.config.tools == Toolset::Core {
            words += THROUGH_TAKE_STEP;
        }
        self.service.caveat().into_iter().chain([&*words]).collect::<Vec<_>>().join("\n\n")
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("understudy", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = match self.caller(&context)? {
            Caller::Controller => tools::controller_tools(self.service.config.tools),
            Caller::Thread(_) => thread_tools::tools(),
        };
        // A build that cannot be read says why when a tool is called.
        if let Ok(Some(build)) = self.service.config.target.described() {
            tools.iter_mut().for_each(|tool| passing::add_arguments(tool, &build.contracts));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let withdrawn = thread_tools::caller::<Withdrawn>(&context).unwrap_or_default();
        let ended = |why: &'static str| Err(ErrorData::internal_error(why, None));
        tokio::select! {
            biased;
            () = context.ct.cancelled() => ended("the call was cancelled"),
            () = withdrawn.cancelled() => ended("the call was cancelled"),
            () = self.service.closing.cancelled() => ended("the server is shutting down"),
            outcome = self.outcome(request, &context) => Ok(self.reply(outcome?, &self.caller(&context)?).into()),
        }
    }
}
