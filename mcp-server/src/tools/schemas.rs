//! The tools' schemas. An agent pays for `tools/list` in every conversation, so they say nothing twice.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool};
use schemars::{
    JsonSchema, Schema,
    generate::{Contract, SchemaSettings},
    transform::{RecursiveTransform, RestrictFormats, Transform},
};
use serde_json::{Value, json};

pub fn input<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(Contract::Deserialize, merge_steps);
    // A step has a short form beside its mapping, and a tool has only the mapping.
    let full = schema.remove("anyOf").and_then(|forms| Some(forms[1]["$ref"].as_str()?.rsplit('/').next()?.to_owned()));
    if let Some(Value::Object(full)) =
        full.and_then(|name| schema.get_mut("$defs")?.as_object_mut()?.shift_remove(&name))
    {
        schema.extend(full);
    }
    schema.retain(|key, value| key != "description" && (key != "$defs" || *value != json!({})));
    schema
}

/// Only its own fields. A result explains itself by their names, and the tool's words say the rest.
pub fn output<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(Contract::Serialize, |_: &mut Schema| {});
    schema.retain(|key, _| key == "properties");
    schema.entry("type").or_insert("object".into());
    // What a field holds shows in the result.
    for field in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(JsonObject::values_mut)
    {
        field.as_object_mut().into_iter().for_each(|field| field.retain(|key, _| key == "type"));
    }
    schema
}

/// A tool as it is listed. Any reply may come as an outline, which has a field more.
pub fn for_the_list(mut tool: Tool) -> Tool {
    tool.output_schema.iter_mut().for_each(|schema| drop(Arc::make_mut(schema).shift_remove("additionalProperties")));
    if let Some(hints) = &mut tool.annotations {
        // MCP's defaults are left out, and so are the two hints that mean nothing for a tool that only looks.
        let looks = hints.read_only_hint == Some(true);
        hints.read_only_hint = looks.then_some(true);
        hints.destructive_hint = hints.destructive_hint.filter(|destroys| !destroys && !looks);
        hints.idempotent_hint = hints.idempotent_hint.filter(|is_idempotent| *is_idempotent && !looks);
        hints.open_world_hint = hints.open_world_hint.filter(|is_open| !is_open);
    }
    tool
}

/// Makes one form of the forms of a step, which are each a mapping of one name.
fn merge_steps(schema: &mut Schema) {
    let Some(Value::Array(forms)) = schema.get_mut("oneOf") else { return };
    let is_step = |form: &mut Value| form["properties"].as_object().is_some_and(|fields| fields.len() == 1);
    let named = forms.extract_if(.., is_step).flat_map(|mut form| {
        let mut fields = form["properties"].as_object_mut().map(std::mem::take).unwrap_or_default();
        fields.values_mut().for_each(|field| field["description"] = form["description"].clone());
        fields
    });
    let steps: JsonObject = named.collect();
    if !steps.is_empty() {
        forms.push(json!({"type": "object", "properties": steps, "additionalProperties": false,
                          "minProperties": 1, "maxProperties": 1}));
    }
}

fn generate<T: JsonSchema>(contract: Contract, trim: impl Transform + Clone + Send + 'static) -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.contract = contract);
    // Validators warn of formats such as `uint64`, which only Rust knows.
    let settings = settings.with_transform(RestrictFormats::default()).with_transform(RecursiveTransform(trim));
    let mut schema =
        settings.with_transform(RecursiveTransform(drop_the_obvious)).into_generator().into_root_schema_for::<T>();
    // The Rust type's name means nothing to a caller, and the dialect is MCP's default.
    schema.remove("title");
    schema.remove("$schema");
    std::mem::take(schema.ensure_object())
}

fn drop_the_obvious(schema: &mut Schema) {
    // The TypeScript SDK refuses the whole list if a field's schema is `true`, and not `{}`.
    if schema.as_bool() == Some(true) {
        schema.ensure_object();
    }
    if schema.get("default").is_some_and(|default| [Value::Null, json!(false), json!([]), json!({})].contains(default))
    {
        schema.remove("default");
    }
    if schema.get("const").is_some() || schema.get("enum").is_some() && schema.get("type") == Some(&json!("string")) {
        schema.remove("type");
    }
}
