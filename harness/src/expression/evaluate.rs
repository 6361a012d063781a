//! Evaluating an expression over JSON, with a record of the fields that it found, what it compared and what it made.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use cel::{
    Context, ExecutionError, FunctionContext, ResolveResult,
    common::{
        types::{CelBool, CelInt},
        value::CowVal,
    },
    objects::Key,
};
use contracts::lock;
use serde_json::{Map, Value};

use super::{
    Expression, LANGUAGE,
    comparison::Fit,
    on_deep_stack, size,
    tree::{self, COMPARE, FIELD, GROW, ITEMS, MADE, MASKED},
};

/// How many items the macros of one expression may go through in all.
const MOST_ITEMS: usize = 1_000_000;
/// How many bytes of texts, lists and maps it may make in all.
const MOST_BYTES: usize = 128 << 20;
const TOO_LARGE: &str = "it makes more than the limit of 128 MiB of texts, lists and maps";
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
    /// For each place that compares.
    fits: Vec<Fit>,
    items: usize,
    bytes: usize,
}

/// A function that takes its arguments as they are, where any other is given copies.
type Borrowing =
    Box<dyn for<'b, 'v> Fn(&mut FunctionContext<'b, 'v>) -> Result<CowVal<'b, 'v>, ExecutionError> + Send + Sync>;

impl Record {
    fn take_room(&mut self, bytes: usize) -> Result<(), ExecutionError> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MOST_BYTES { Err(ExecutionError::function_error(MADE, TOO_LARGE)) } else { Ok(()) }
    }
}

fn compare(record: Arc<Mutex<Record>>) -> Borrowing {
    Box::new(move |call| {
        let [one, other, place, is_in] = &call.args[..] else { unreachable!("the tree passes these four") };
        let (one, other) = (one.as_ref(), other.as_ref());
        let place = place.downcast_ref::<CelInt>().map_or(0, |place| *place.inner() as usize);
        let (fit, holds) = if is_in.downcast_ref::<CelBool>().is_some_and(|is_in| *is_in.inner()) {
            let all =
                other.as_container().ok_or_else(|| ExecutionError::function_error("in", "it needs a list or a map"));
            (Fit::within(one, other), all.and_then(|all| all.contains(one)))
        } else {
            (Fit::of(one, other), Ok(one.equals(other)))
        };
        let fits = &mut lock(&record).fits;
        fits[place] = fits[place].or(fit);
        holds.map(|holds| CowVal::owned(CelBool::from(holds)))
    })
}

fn made(record: Arc<Mutex<Record>>) -> Borrowing {
    Box::new(move |call| {
        let value = call.args.swap_remove(0);
        lock(&record).take_room(size::of(value.as_ref())).map(|()| value)
    })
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
        on_deep_stack("cannot be evaluated", || self.run(variables, mask)).unwrap_or_else(|message| Evaluated {
            value: Err(Failure { key: None, message }),
            unseen: Vec::new(),
            read: Map::new(),
        })
    }

    fn run(&self, variables: &Map<String, Value>, mask: impl Fn(Value) -> Value + Send + Sync + 'static) -> Evaluated {
        let (sites, fits) = (vec![Found::default(); self.tree.sites.len()], vec![Fit::Open; self.tree.comparisons]);
        let record = Record { sites, fits, ..Record::default() };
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
        let room = record.clone();
        let grow = move |method: Arc<String>, operands: Arc<Vec<cel::Value>>| -> ResolveResult {
            // Its result is counted once it is there.
            let (mut room, growth) = (lock(&room), size::growth(&method, &operands));
            room.take_room(growth).map(|()| room.bytes -= growth)?;
            tree::call_method(&method, &operands)
        };
        let added = [
            context.add_function(FIELD, field),
            context.add_function(ITEMS, count),
            context.add_function(COMPARE, compare(record.clone())),
            context.add_function(MADE, made(record.clone())),
            context.add_function(GROW, grow),
        ];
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
        // Likewise a field whose type varies may be compared with a value of any one of its types.
        let unlike = record.fits.iter().find_map(|fit| match fit {
            Fit::Never(one, other) => Some(format!("it compares {one} with {other}, and those can never be equal")),
            _ => None,
        });
        let value = match (missed.or(unlike.map(other)), &value) {
            _ if record.bytes > MOST_BYTES => Err(other(TOO_LARGE.into())),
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
