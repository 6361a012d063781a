//! T3's thread tools, carried out by a thread's own fake provider.

use contracts::{
    Provider,
    t3::{
        self, Refusal,
        model::ThreadId,
        tools::{DelegateTask, Target, ThreadCall, ThreadSend},
    },
};
use harness::{
    Error, Result,
    director::Director,
    driver::settings::instance_id,
    operation::{CallTool, Delegate, Operation, Reply, SendMessage},
    report::words::NO_EVIDENCE,
};
use rmcp::model::CallToolRequestParams;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{passing, service::Service, thread_tools::Backend};

/// Makes `call` as the thread `from`. A message or a child goes through the director, to be named, held and exported.
pub async fn act(director: &Director, from: &str, call: ThreadCall, name: Option<String>) -> Result<Reply> {
    let is_directed = |id: &ThreadId| director.identify(&id.0).is_ok_and(|(_, known)| known == *id);
    let operation = match call {
        ThreadCall::Send(ThreadSend { thread_id, message, mode, client_request_id }) if is_directed(&thread_id) => {
            let send = SendMessage {
                from: Some(from.to_owned()),
                to: thread_id.0,
                mode: mode.unwrap_or_default(),
                message: Some(message),
                name,
                request_id: client_request_id,
                ..SendMessage::default()
            };
            Operation::Send(send)
        }
        ThreadCall::Delegate(ref input @ DelegateTask { ref task, ref target, .. }) => {
            let mut options = fields(input);
            options.shift_remove("task");
            let provider = target.as_ref().and_then(provider_of);
            let delegate = Delegate { from: from.to_owned(), name, task: Some(task.clone()), provider, options };
            Operation::Delegate(delegate)
        }
        _ => Operation::Call(CallTool {
            name: None,
            from: from.to_owned(),
            tool: call.tool().to_owned(),
            args: fields(&call),
        }),
    };
    director.perform(operation).await
}

fn fields(object: impl Serialize) -> Map<String, Value> {
    if let Value::Object(fields) = json!(object) { fields } else { Map::new() }
}

fn provider_of(target: &Target) -> Option<Provider> {
    Provider::ALL.iter().copied().find(|&provider| match &target.provider_instance_id {
        Some(id) => *id == instance_id(provider),
        None => target.driver_kind.as_deref() == Some(t3::driver(provider)),
    })
}

/// An error as a caller sees it. T3's refusals stay as they are, and the codes of ours begin with `understudy_`.
pub fn refusal(error: Error) -> Refusal {
    let code = match &error {
        Error::Refused { code, message, .. } => return Refusal::new(code, message),
        Error::Unsupported(_) => "understudy_unsupported",
        Error::Expired { .. } => "understudy_expired",
        Error::Unexpected(_) => "understudy_unexpected",
        Error::Invalid(_) | Error::Cut(_) | Error::Script(_) => "understudy_invalid",
        Error::Target(_) => "understudy_target",
        _ => "understudy_harness",
    };
    Refusal::new(code, error.to_string())
}

impl Backend for Service {
    type Caller = ThreadId;

    async fn call(&self, caller: ThreadId, call: ThreadCall) -> Result<Value, Refusal> {
        let director = self.director().await.map_err(refusal)?;
        act(director, &caller.0, call, None).await.map(as_t3_gives_it).map_err(refusal)
    }
}

impl Service {
    /// None unless the call has an argument that only the build's own tool knows.
    pub async fn pass_on(&self, caller: &ThreadId, call: CallToolRequestParams) -> Option<Result<Value, Refusal>> {
        let director = self.director().await.ok()?;
        let operation = passing::operation(director, &caller.0, &call.name, call.arguments?, None)?;
        Some(director.perform(operation).await.map(as_t3_gives_it).map_err(refusal))
    }

    /// What goes with each verdict and export.
    pub fn caveat(&self) -> Option<&'static str> {
        self.config.target.is_builtin().then_some(NO_EVIDENCE)
    }
}

fn as_t3_gives_it(reply: Reply) -> Value {
    match reply {
        Reply::Call(result) => result.0.into(),
        named => {
            let mut result = fields(named);
            result.shift_remove("name");
            result.into()
        }
    }
}
