//! The controller's tools. Each is declared once: its name, its words, and a function whose types give its schemas.

mod as_thread;
mod explore;
mod general;
mod journal;
mod operations;
mod prove;
mod scenarios;
mod schemas;

use std::sync::{Arc, LazyLock};

use contracts::yaml;
use futures::{FutureExt, future::BoxFuture};
use harness::{Error, Result, director::Director, operation::Effect};
use rmcp::{
    RoleServer,
    model::{JsonObject, Tool, ToolAnnotations},
    service::RequestContext,
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::service::{Service, Toolset};

static TOOLS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    [
        operations::tools(),
        as_thread::tools(),
        vec![journal::tool()],
        scenarios::tools(),
        vec![explore::tool(), prove::tool()],
        general::tools(),
    ]
    .into_iter()
    .flatten()
    .collect()
});

const GENERAL: [&str; 2] = ["take_step", "describe_step"];
const CORE: [&str; 7] =
    ["start_thread", "t3_thread_send", "delegate_task", "finish_turn", "export_scenario", "prove", "read_reply"];

/// A thread's token gets [`crate::thread_tools::tools`].
pub fn controller_tools(set: Toolset) -> Vec<Tool> {
    let is_listed = |declared: &&Declared| match set {
        Toolset::Core => declared.is_general() || CORE.contains(&&*declared.tool.name),
        Toolset::All => !declared.is_general(),
    };
    TOOLS.iter().filter(is_listed).map(|declared| schemas::for_the_list(declared.tool.clone())).collect()
}

pub fn find(name: &str) -> Result<&'static Declared, String> {
    let found = TOOLS.iter().find(|declared| declared.tool.name == name);
    found.ok_or_else(|| yaml::unknown("tool", name, TOOLS.iter().map(|declared| &*declared.tool.name)))
}

/// One call's surroundings.
pub struct Call {
    pub service: Arc<Service>,
    pub context: RequestContext<RoleServer>,
}

impl Call {
    async fn director(&self) -> Result<&Director> {
        self.service.director().await
    }
}

pub struct Declared {
    tool: Tool,
    run: Box<dyn Fn(Call, JsonObject) -> BoxFuture<'static, Result<Value>> + Send + Sync>,
}

/// The field of a verdict that says when it is only the reference's.
const CAVEAT: &str = "caveat";
const JUDGES: [&str; 3] = ["expect", "explore", "run_scenario"];

impl Declared {
    fn is_general(&self) -> bool {
        GENERAL.contains(&&*self.tool.name)
    }

    pub async fn call(&self, call: Call, arguments: JsonObject) -> Result<Value> {
        let caveat = call.service.caveat().filter(|_| JUDGES.contains(&&*self.tool.name));
        let mut result = (self.run)(call, arguments).await?;
        caveat.into_iter().for_each(|caveat| result[CAVEAT] = caveat.into());
        Ok(result)
    }
}

fn declare<I, O, F>(name: &'static str, effect: Effect, description: &'static str, run: fn(Call, I) -> F) -> Declared
where
    I: DeserializeOwned + JsonSchema + Send + 'static,
    O: Serialize + JsonSchema,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let tool = tool(name, effect, description.to_owned(), schemas::input::<I>(), schemas::output::<O>());
    let run = move |call, arguments| async move { Ok(json!(run(call, parse(arguments)?).await?)) }.boxed();
    Declared { tool, run: Box::new(run) }
}

fn tool(name: &'static str, effect: Effect, description: String, input: JsonObject, mut output: JsonObject) -> Tool {
    if let Some(fields) = output.get_mut("properties").filter(|_| JUDGES.contains(&name)) {
        fields[CAVEAT] = json!({"type": "string"});
    }
    let looks = effect == Effect::Looks;
    let hints = ToolAnnotations::new()
        .read_only(looks)
        .destructive(!looks && effect != Effect::Changes)
        .idempotent(looks)
        .open_world(effect == Effect::Plays);
    Tool::new(name, description, input).with_raw_output_schema(output.into()).annotate(hints)
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| Error::Invalid(format!("Invalid arguments: {error}")))
}
