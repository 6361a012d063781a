//! T3's thread tools for the controller, who says which thread calls.

use contracts::t3::tools::ThreadCall;
use futures::FutureExt;
use harness::{
    Error, Result,
    operation::{Delegated, Reply, Sent},
};
use rmcp::model::{JsonObject, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Declared, operations::WithAccess, parse, schemas};
use crate::{acting::act, keys::Caller, passing, thread_tools};

/// The arguments that are not T3's.
#[derive(Deserialize, JsonSchema)]
struct Ours {
    /// The name or id of the thread that calls. It must be in a held turn.
    from: String,
    /// A new name for the message or the child, by which other tools know it.
    #[serde(default, rename = "as")]
    name: Option<String>,
}

pub fn tools() -> Vec<Declared> {
    thread_tools::tools().into_iter().map(with_from).collect()
}

fn with_from(mut tool: Tool) -> Declared {
    let (names, output, more) = match &*tool.name {
        "t3_thread_send" => (true, schemas::output::<Sent>(), " A run that it starts is held."),
        "delegate_task" => (
            true,
            schemas::output::<WithAccess<Delegated>>(),
            " The child's first turn is held, so in mode `wait` another call must finish it. `mcp` lets a client act \
             as the child.",
        ),
        _ => (false, schemas::output::<JsonObject>(), ""),
    };
    let extra: &[&str] = if names { &["from", "as"] } else { &["from"] };

    let (ours, mut input) = (schemas::input::<Ours>(), Value::from((*tool.input_schema).clone()));
    extra.iter().for_each(|&name| input["properties"][name] = ours["properties"][name].clone());
    let required = [&ours["required"], &input["required"]].into_iter().filter_map(Value::as_array).flatten();
    input["required"] = required.cloned().collect();
    input.as_object_mut().map(|input| input.shift_remove("$schema"));
    tool.input_schema = input.as_object().cloned().unwrap_or_default().into();
    let by_name =
        if input["properties"].get("threadId").is_some() { " `threadId` may be a thread's name." } else { "" };
    let own = tool.description.unwrap_or_default();
    tool.description = Some(format!("T3's tool, called by the thread `from`. {own}{more}{by_name}").into());

    let name = tool.name.clone();
    let run = move |call, arguments| run(call, name.to_string(), extra, arguments).boxed();
    Declared { tool: tool.with_raw_output_schema(output.into()), run: Box::new(run) }
}

async fn run(call: Call, tool: String, extra: &[&str], mut arguments: JsonObject) -> Result<Value> {
    let Ours { from, name } = parse(extra.iter().filter_map(|&name| arguments.shift_remove_entry(name)).collect())?;
    let director = call.director().await?;
    // Any other `threadId` is left for the target to refuse.
    if let Some(thread) = arguments.get_mut("threadId")
        && let Some((_, id)) = thread.as_str().and_then(|thread| director.identify(thread).ok())
    {
        *thread = json!(id);
    }
    let reply = match ThreadCall::parse(&tool, arguments.clone().into()) {
        Ok(input) => act(director, &from, input, name).await?,
        Err(error) => {
            let operation = passing::operation(director, &from, &tool, arguments, name);
            director.perform(operation.ok_or_else(|| Error::Invalid(error.to_string()))?).await?
        }
    };
    Ok(match reply {
        Reply::Delegate(result) => {
            json!(WithAccess {
                mcp: call.service.access(Caller::Thread(result.result.child_thread_id.clone())),
                result
            })
        }
        other => json!(other),
    })
}
