//! The controller's tools. Each is declared once: its name, its words, and a function whose types give its schemas.

mod as_thread;
mod journal;
mod scenarios;
mod verbs;

use std::sync::{Arc, LazyLock};

use contracts::yaml;
use futures::{FutureExt, future::BoxFuture};
use harness::{Error, Result, director::Director};
use rmcp::{
    RoleServer,
    model::{JsonObject, Tool, ToolAnnotations},
    service::RequestContext,
};
use schemars::{
    JsonSchema,
    generate::{Contract, SchemaSettings},
    transform::RestrictFormats,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::desk::Desk;

static TOOLS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    [verbs::tools(), as_thread::tools(), vec![journal::tool()], scenarios::tools()].into_iter().flatten().collect()
});

/// What the controller is given by `tools/list`. A thread's token gets [`crate::thread_tools::tools`].
pub fn controller_tools() -> Vec<Tool> {
    TOOLS.iter().map(|declared| declared.tool.clone()).collect()
}

pub fn find(name: &str) -> Result<&'static Declared, String> {
    let found = TOOLS.iter().find(|declared| declared.tool.name == name);
    found.ok_or_else(|| yaml::unknown("tool", name, TOOLS.iter().map(|declared| &*declared.tool.name)))
}

/// One call's surroundings.
pub struct Call {
    pub desk: Arc<Desk>,
    pub context: RequestContext<RoleServer>,
}

impl Call {
    async fn director(&self) -> Result<&Director> {
        self.desk.director().await
    }
}

pub struct Declared {
    tool: Tool,
    run: Box<dyn Fn(Call, JsonObject) -> BoxFuture<'static, Result<Value>> + Send + Sync>,
}

impl Declared {
    pub async fn call(&self, call: Call, arguments: JsonObject) -> Result<Value> {
        (self.run)(call, arguments).await
    }
}

/// What a tool may do, for a client that asks its user first.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It changes nothing in the target.
    Looks,
    /// It ends something that was running.
    Ends,
    /// It can let a script play, and a script can run any command.
    Plays,
}

fn declare<I, O, F>(name: &'static str, effect: Effect, description: &'static str, run: fn(Call, I) -> F) -> Declared
where
    I: DeserializeOwned + JsonSchema + Send + 'static,
    O: Serialize + JsonSchema,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let looks = effect == Effect::Looks;
    let hints = ToolAnnotations::new()
        .read_only(looks)
        .destructive(!looks)
        .idempotent(looks)
        .open_world(effect == Effect::Plays);
    let tool = Tool::new(name, description, schema::<I>(Contract::Deserialize))
        .with_raw_output_schema(schema::<O>(Contract::Serialize).into())
        .annotate(hints);
    let run = move |call, arguments| async move { Ok(json!(run(call, parse(arguments)?).await?)) }.boxed();
    Declared { tool, run: Box::new(run) }
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| Error::Invalid(format!("Invalid arguments: {error}")))
}

fn schema<T: JsonSchema>(contract: Contract) -> JsonObject {
    // Validators warn of formats such as `uint64`, which only Rust knows.
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.contract = contract);
    let mut schema = settings.with_transform(RestrictFormats::default()).into_generator().into_root_schema_for::<T>();
    // The Rust type's name means nothing to a caller.
    schema.remove("title");
    std::mem::take(schema.ensure_object())
}
