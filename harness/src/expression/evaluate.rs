//! Evaluating an expression over JSON, with a record of the fields that it found and missed.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use cel::{Context, ExecutionError, ResolveResult, objects::Key};
use contracts::lock;
use serde_json::{Map, Value};

use super::{
    Expression, LANGUAGE,
    tree::{FIELD, ITEMS, MASKED},
};

/// How many items the macros of one expression may go through in all.
const MOST_ITEMS: usize = 1_000_000;
/// How many of the values that a field had are kept, to explain a result.
const MOST_READ: usize = 8;

pub struct Evaluated {
    pub value: Result<Value, Failure>,
    /// The fields that it names and never came upon, so that nothing shows them to be spelt right.
    pub unseen: Vec<String>,
    /// The plain values that each field had.
    pub read: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    /// The variable or field that is absent, if that is the cause.
    pub key: Option<String>,
    pub message: String,
}

#[derive(Default)]
struct Record {
    sites: Vec<Found>,
    items: usize,
}

/// What one site came upon.
#[derive(Clone, Default)]
struct Found {
    has_hit: bool,
    /// The keys of the values that lacked its own.
    instead: Option<BTreeSet<String>>,
    values: Vec<Value>,
}

impl Failure {
    pub fn absent<'a>(what: &str, key: &str, others: impl IntoIterator<Item = &'a str>) -> Self {
        let others: Vec<_> = others.into_iter().collect();
        let others = if others.is_empty() { "none".to_owned() } else { others.join(", ") };
        Self { key: Some(key.to_owned()), message: format!("there is no {what} `{key}`; there are: {others}") }
    }
}

impl Expression {
    /// `variables` must have all that it reads. `mask` is the function `masked`.
    pub fn evaluate(
        &self,
        variables: &Map<String, Value>,
        mask: impl Fn(Value) -> Value + Send + Sync + 'static,
    ) -> Evaluated {
        let record = Record { sites: vec![Found::default(); self.tree.sites.len()], items: 0 };
        let (record, mut context) = (Arc::new(Mutex::new(record)), Context::with_env(LANGUAGE.clone()));
        variables.iter().for_each(|(name, value)| context.add_variable_from_value(name, to_cel(value)));

        let (tree, fields, items) = (self.tree.clone(), record.clone(), record.clone());
        let field = move |operand: cel::Value, number: i64| -> ResolveResult {
            let site = &tree.sites[number as usize];
            let found = lock(&fields).sites[number as usize].read(&operand, &site.key);
            match found {
                _ if site.is_test && matches!(operand, cel::Value::Map(_)) => Ok(found.is_some().into()),
                found => found.ok_or_else(|| ExecutionError::no_such_key(&site.key)),
            }
        };
        let count = move |list: cel::Value| -> ResolveResult {
            let mut record = lock(&items);
            record.items += if let cel::Value::List(items) = &list { items.len() } else { 1 };
            let too_many = || ExecutionError::function_error("a macro", "it goes through more than 1,000,000 items");
            if record.items > MOST_ITEMS { Err(too_many()) } else { Ok(list) }
        };
        let masked = move |value: cel::Value| -> ResolveResult {
            let value = value.json().map_err(|error| ExecutionError::function_error(MASKED, error))?;
            Ok(to_cel(&mask(value)))
        };
        let added = [context.add_function(FIELD, field), context.add_function(ITEMS, count)];
        debug_assert!(added.iter().all(Result::is_ok));
        let _ = context.add_function(MASKED, masked);

        let value = context.resolve(&self.tree.root);
        self.conclude(value, &lock(&record))
    }

    fn conclude(&self, value: ResolveResult, record: &Record) -> Evaluated {
        let sites = || self.tree.sites.iter().zip(&record.sites);
        let is_the_error = |key: &str| matches!(&value, Err(ExecutionError::NoSuchKey(own)) if **own == key);
        // A field that only some items have is no mistake, unless the result hangs on one without it.
        let missed = sites().find_map(|(site, found)| {
            let others =
                found.instead.as_ref().filter(|_| is_the_error(&site.key) || !found.has_hit && !site.is_test)?;
            Some(Failure::absent("field", &site.key, others.iter().map(String::as_str)))
        });
        let other = |message: String| Failure { key: None, message: format!("{message:.300}") };
        let value = match (missed, &value) {
            (Some(missed), _) => Err(missed),
            _ if record.items > MOST_ITEMS => Err(other("it goes through more than 1,000,000 items".into())),
            (_, Err(error)) => Err(other(error.to_string())),
            (_, Ok(value)) => value.json().map(in_order).map_err(|error| other(error.to_string())),
        };
        let read = sites().filter(|(_, found)| !found.values.is_empty());
        Evaluated {
            value,
            unseen: sites().filter(|(_, found)| !found.has_hit).map(|(site, _)| site.key.clone()).collect(),
            read: read.map(|(site, found)| (site.key.clone(), found.values.clone().into())).collect(),
        }
    }
}

impl Found {
    fn read(&mut self, operand: &cel::Value, key: &str) -> Option<cel::Value> {
        let fields = if let cel::Value::Map(fields) = operand { Some(&fields.map) } else { None };
        let Some(value) = fields.and_then(|fields| fields.get(&Key::from(key))) else {
            self.instead.get_or_insert_default().extend(fields.iter().flat_map(|all| all.keys()).map(Key::to_string));
            return None;
        };
        self.has_hit = true;
        if self.values.len() < MOST_READ && !matches!(value, cel::Value::Map(_) | cel::Value::List(_)) {
            self.values.extend(value.json().ok().filter(|value| !self.values.contains(value)));
        }
        Some(value.clone())
    }
}

/// CEL's maps have no order, and equal runs are to print alike.
fn in_order(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

/// Whole numbers are signed, or `ordinal + 1` would mix two types.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(word) => (*word).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), to_cel(field))).collect::<HashMap<_, _>>().into()
        }
    }
}
