//! The tools that stand for all the others, so that a client need not be told of those.

use contracts::yaml;
use harness::{Error, Result, operation::Operation};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Declared, Effect, TOOLS, declare, operations};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Taken {
    /// One that `describe_step` lists.
    step: String,
    /// Its arguments, or its short form.
    #[serde(default)]
    with: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Described {
    /// Without one, all are listed.
    step: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Part {
    /// The outline's `cut.reply`.
    reply: u64,
    /// A JSON pointer, such as `/value/runs`.
    #[serde(default)]
    at: String,
    /// For a list or a text: the `next` of the last call.
    #[serde(default)]
    from: usize,
}

/// Each by its name in a scenario, if it has one.
fn listed() -> impl Iterator<Item = (&'static str, &'static Declared)> {
    let step = |tool: &str| operations::STEPS.iter().find(|(_, own)| *own == tool).map(|(step, _)| *step);
    TOOLS.iter().filter(|it| !it.is_general()).map(move |it| (step(&it.tool.name).unwrap_or(&it.tool.name), it))
}

fn find(name: &str) -> Result<(&'static str, &'static Declared)> {
    let found = listed().find(|(step, declared)| *step == name || declared.tool.name == name);
    found.ok_or_else(|| Error::Invalid(yaml::unknown("step", name, listed().map(|(step, _)| step))))
}

/// The arguments in a line.
fn form(step: &str, declared: &Declared) -> String {
    let schema = &declared.tool.input_schema;
    let is_required =
        |name: &str| schema.get("required").and_then(Value::as_array).is_some_and(|all| all.contains(&json!(name)));
    let names = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(JsonObject::keys);
    let names = Vec::from_iter(names.map(|name| if is_required(name) { name.clone() } else { format!("{name}?") }));
    format!("`{step}` takes {{{}}}, and describe_step has more", names.join(", "))
}

async fn take(call: Call, Taken { step: name, with }: Taken) -> Result<Value> {
    let (step, declared) = find(&name)?;
    let with = if with.is_null() { json!({}) } else { with };
    let taken = match with {
        // The reader of scenarios knows the short forms, and the nearest name to a wrong one.
        _ if name == step && operations::STEPS.iter().any(|(own, _)| *own == step) => {
            match yaml::parse::<Operation>(&json!({step: with}).to_string()) {
                Ok(operation @ Operation::Delegate(_)) => return operations::perform(call, operation).await,
                Ok(operation) => {
                    let full = json!(operation)[step].as_object().cloned();
                    return declared.call(call, full.unwrap_or_default()).await;
                }
                Err(mistake) => Err(Error::Invalid(mistake.message)),
            }
        }
        Value::Object(arguments) => {
            let known = declared.tool.input_schema.get("properties").and_then(Value::as_object);
            let known = Vec::from_iter(known.into_iter().flat_map(JsonObject::keys).map(String::as_str));
            let unknown = arguments.keys().find(|name| !known.contains(&name.as_str()));
            let advice = unknown.map(|name| yaml::unknown("field", name, known));
            // A later build's tool may have a field more.
            declared.call(call, arguments).await.map_err(|error| match (error, advice) {
                (Error::Invalid(_), Some(advice)) => Error::Invalid(advice),
                (error, _) => error,
            })
        }
        _ => Err(Error::Invalid("`with` is no mapping".into())),
    };
    taken.map_err(|error| match error {
        Error::Invalid(why) => Error::Invalid(format!("{why}. {}", form(step, declared))),
        error => error,
    })
}

async fn describe(_: Call, Described { step }: Described) -> Result<Value> {
    let words = |declared: &Declared| declared.tool.description.clone().unwrap_or_default();
    let Some(name) = step else {
        let sentence =
            |declared| words(declared).split(". ").find(|it| !it.starts_with("T3's tool")).map(str::to_owned);
        return Ok(json!({"steps": Value::from_iter(listed().map(|(step, declared)| (step, sentence(declared))))}));
    };
    let (step, declared) = find(&name)?;
    Ok(json!({"step": step, "does": words(declared), "with": declared.tool.input_schema}))
}

pub fn tools() -> Vec<Declared> {
    vec![
        declare(
            "take_step",
            Effect::Plays,
            "Take any other step, as a scenario writes it. For example {step: \"observe\", with: \"T\"}, {step: \"send\", \
             with: {to: \"T\"}} or {step: \"expect\", with: {run: \"T\", status: \"running\"}}.",
            take,
        ),
        declare("describe_step", Effect::Looks, "List the steps of `take_step`, or give the form of one.", describe),
        declare(
            "read_reply",
            Effect::Looks,
            "Read a part of a reply that came as an outline, with the field `cut`, since it had over 24,000 bytes.",
            |call, Part { reply, at, from }| async move { call.service.long_replies.read(reply, &at, from) },
        ),
    ]
}
