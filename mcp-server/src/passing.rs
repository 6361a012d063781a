//! The arguments that a build's thread tools take and ours do not know. They are passed on as they are.

use harness::{
    build::Contracts,
    director::Director,
    operation::{CallTool, Delegate, Operation},
};
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use crate::thread_tools;

fn is_a_thread_tool(name: &str) -> bool {
    thread_tools::tools().iter().any(|tool| tool.name == name)
}

pub fn add_arguments(tool: &mut Tool, contracts: &Contracts) {
    let Some(own) = contracts.tools.get(&*tool.name).filter(|_| is_a_thread_tool(&tool.name)) else { return };
    if let Some(Value::Object(known)) = std::sync::Arc::make_mut(&mut tool.input_schema).get_mut("properties") {
        for (name, schema) in &own.properties {
            known.entry(name).or_insert_with(|| json!(schema));
        }
    }
}

/// The operation for a call that ours would refuse, if it has an argument of the build's own and fits the build's tool.
pub fn operation(
    director: &Director,
    from: &str,
    tool: &str,
    mut args: JsonObject,
    name: Option<String>,
) -> Option<Operation> {
    let schema = director.stage().contracts.as_ref()?.tools.get(tool)?;
    let ours = thread_tools::tools().into_iter().find(|ours| ours.name == tool)?.input_schema;
    let is_new = |name: &String| schema.properties.contains_key(name) && ours["properties"].get(name).is_none();
    if !args.keys().any(is_new) || !schema.complaints(&args.clone().into(), tool, &[]).is_empty() {
        return None;
    }
    let from = from.to_owned();
    Some(if tool == "delegate_task" {
        let task = args.shift_remove("task").and_then(|task| task.as_str().map(str::to_owned));
        Operation::Delegate(Delegate { from, name, task, provider: None, options: args })
    } else {
        Operation::Call(CallTool { from, tool: tool.to_owned(), args, name })
    })
}
