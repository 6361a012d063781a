//! A tool for each operation, with the arguments that it has in a scenario.

use contracts::t3::model::ThreadId;
use futures::FutureExt;
use harness::{history::Place, operation::*};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Declared, declare, parse, schemas, tool};
use crate::keys::{Access, Caller};

/// A result about a thread, and the way to act as that thread.
#[derive(Serialize, JsonSchema)]
pub struct WithAccess<T> {
    #[serde(flatten)]
    pub result: T,
    /// A client that connects with this has T3's thread tools, as this thread and no other.
    pub mcp: Access,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: String,
    thread_id: ThreadId,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Together {
    /// As a scenario writes them, such as `[{"finish": "K"}, {"interrupt": "T"}]`.
    #[schemars(with = "Vec<JsonObject>")]
    steps: Vec<Operation>,
}

#[derive(Serialize, JsonSchema)]
struct Outcomes {
    outcomes: Vec<serde_json::Value>,
}

/// What only an MCP client needs to be told.
fn more_words(step: &str) -> &'static str {
    match step {
        "start" => " Other tools take its `name` or its `threadId`. `mcp` lets another client act as this thread.",
        "play" => {
            r#" For example [{"say": "hi"}, {"shell": {"run": "sleep 500", "background": true}}, {"gate": "g"}]."#
        }
        "wake" => " Call it before other tools act on that thread, since they name a wake that they find.",
        "expect" => " A mismatch is a result, not an error.",
        _ => "",
    }
}

macro_rules! tools {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        /// Each operation's name in a scenario, and its tool's.
        pub const STEPS: &[(&str, &str)] = &[$(($step, $tool)),*];

        fn each() -> Vec<Declared> {
            vec![$({
                let words = concat!($($doc),*).trim().to_owned() + more_words($step);
                let output = if $step == "start" { schemas::output::<WithAccess<$reply>>() } else { schemas::output::<$reply>() };
                let tool = tool($tool, Effect::$effect, words, schemas::input::<$arguments>(), output);
                let step = |arguments: JsonObject| parse(JsonObject::from_iter([($step.to_owned(), arguments.into())]));
                Declared { tool, run: Box::new(move |call, arguments| async move { perform(call, step(arguments)?).await }.boxed()) }
            }),*]
        }
    };
}

harness::operations!(tools);

pub async fn perform(call: Call, operation: Operation) -> harness::Result<serde_json::Value> {
    Ok(match call.director().await?.perform(operation).await? {
        Reply::Start(result) => {
            json!(WithAccess { mcp: call.service.access(Caller::Thread(result.thread_id.clone())), result })
        }
        reply => json!(reply),
    })
}

/// All but `delegate_task`, which has T3's arguments.
pub fn tools() -> Vec<Declared> {
    let token = declare(
        "get_thread_token",
        Effect::Looks,
        "Get a thread's name, its id, and the URL and token with which a client acts as it. Use it for a child that \
         another client delegated.",
        |call, on: OnThread| async move {
            let (name, thread_id) = call.director().await?.identify(&on.thread)?;
            let mcp = call.service.access(Caller::Thread(thread_id.clone()));
            Ok(WithAccess { result: Identity { name, thread_id }, mcp })
        },
    );
    let together = declare(
        "together",
        Effect::Plays,
        "Have several operations in flight at once. Each has a result or an error of its own.",
        |call, Together { steps }| async move {
            let placed = steps.into_iter().map(|operation| (operation, Place::default())).collect();
            let outcome = |reply: harness::Result<Reply>| match reply {
                Ok(reply) => json!({"result": reply}),
                Err(error) => json!({"error": error.to_string()}),
            };
            let replies = call.director().await?.perform_together(placed).await?;
            Ok(Outcomes { outcomes: replies.into_iter().map(outcome).collect() })
        },
    );
    each().into_iter().filter(|declared| declared.tool.name != "delegate_task").chain([together, token]).collect()
}
