//! A settings file as a person wrote it. An edit touches one provider instance, and keeps the text around it.

use std::fmt;

use contracts::{hub::HUB_VAR, rules::RULES_VAR, yaml::Mistake};
use jsonc_parser::{
    CollectOptions, ParseOptions, ast,
    common::Ranged,
    cst::{CstInputValue, CstNode, CstObject, CstRootNode},
    errors::ParseError,
};
use serde_json::Value;

const INSTANCES: &str = "providerInstances";
const BOM: &str = "\u{feff}";

/// What T3's own reader takes: JSON with comments and trailing commas. Given more, it would use its defaults.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Document {
    bom: &'static str,
    root: CstRootNode,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self, Mistake> {
        let text = str::from_utf8(bytes)
            .map_err(|error| Mistake::new(line_at(bytes, error.valid_up_to()), "this is not UTF-8 text"))?;
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        check_shape(text)?;
        Ok(Self { bom, root: CstRootNode::parse(text, &SYNTAX).map_err(syntax_mistake)? })
    }

    /// Adds an instance, or brings it up to date. Whatever the person has added to it stays.
    pub fn set(&self, id: &str, mut instance: Value) {
        let object = self.root.object_value_or_set().object_value_or_set(INSTANCES).object_value_or_set(id);
        let variables = object.array_value("environment").map(|array| array.elements()).unwrap_or_default();
        let theirs = variables.iter().filter_map(CstNode::to_serde_value);
        if let Some(ours) = instance["environment"].as_array_mut() {
            ours.splice(..0, theirs.filter(|variable| variable["name"] != HUB_VAR && variable["name"] != RULES_VAR));
        }
        merge(&object, &instance);
    }

    /// The hub that an instance names. The outer option is whether it is there at all.
    pub fn hub(&self, id: &str) -> Option<Option<String>> {
        let instance = self.root.to_serde_value()?[INSTANCES].get(id)?.clone();
        let variable = instance["environment"].as_array().into_iter().flatten().rfind(|one| one["name"] == HUB_VAR);
        Some(variable.and_then(|variable| variable["value"].as_str()).map(str::to_owned))
    }

    pub fn remove(&self, id: &str) {
        let Some(list) = self.root.object_value().and_then(|root| root.get(INSTANCES)) else { return };
        let Some(instances) = list.object_value() else { return };
        let Some(instance) = instances.get(id) else { return };
        instance.remove();
        if instances.properties().is_empty() && !instances.children().iter().any(CstNode::is_comment) {
            list.remove();
        }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.bom, self.root)
    }
}

/// Refuses settings in which an instance has no one place to go. Only this tree of the parser's knows positions.
fn check_shape(text: &str) -> Result<(), Mistake> {
    let mistake = |offset, message: &str| Err(Mistake::new(line_at(text.as_bytes(), offset), message));
    let root =
        match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX).map_err(syntax_mistake)?.value {
            None => return Ok(()),
            Some(ast::Value::Object(root)) => root,
            Some(other) => return mistake(other.start(), "the settings must be an object"),
        };
    let lists: Vec<_> = root.properties.iter().filter(|property| property.name.as_str() == INSTANCES).collect();
    match lists[..] {
        [_, second, ..] => mistake(second.start(), "`providerInstances` appears twice, and T3 reads only the last"),
        [only] if only.value.as_object().is_none() => mistake(only.start(), "`providerInstances` must be an object"),
        _ => Ok(()),
    }
}

fn syntax_mistake(error: ParseError) -> Mistake {
    Mistake::new(error.line_display(), format!("this is not valid JSON: {}", error.kind()))
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1
}

/// Gives `object` each of `fields`, and rewrites none that it has already.
fn merge(object: &CstObject, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match object.get(name) {
            _ if value.is_object() => merge(&object.object_value_or_set(name), value),
            Some(old) if old.to_serde_value().as_ref() == Some(value) => {}
            Some(old) => old.set_value(input(value)),
            None => drop(object.append(name, input(value))),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
