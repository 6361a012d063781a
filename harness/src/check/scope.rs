//! What an expression can read, and the check of its value.

use contracts::{hub, work::InnerPath};
use serde_json::{Map, Value, json};

use super::{
    ABSENT, Mask, Subject, stable,
    variables::{began, of_provider},
};
use crate::{
    Error, Result,
    expression::{Evaluated, Expression, Failure, is_placeholder},
    history::{History, Part},
    operation::{About, Expect, Name},
    verdict::Check,
};

/// The variables of a thread, besides the fields of its projection.
const OWN: [&str; 7] = ["shell", "stream", "events", "inputs", "requests", "journal", "began"];

/// The variables of a thread, a run or a result.
pub struct Scope<'a> {
    history: &'a History,
    subject: Option<Subject<'a>>,
    result: Option<&'a Value>,
    file: Option<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn of(history: &'a History, about: About, file: Option<&'a InnerPath>) -> Result<Self> {
        let (subject, result) = match about {
            About::Thread(name) => (Some(Subject::of_thread(history, name)?), None),
            About::Run(name) => (Some(Subject::of_run(history, name)?), None),
            About::Result(name) => (None, Some(history.value(name)?)),
            About::Page(_) => {
                (None, Some(history.page.as_deref().ok_or_else(|| Error::Unexpected("no page was read".into()))?))
            }
        };
        Ok(Self { history, subject, result, file: file.map(InnerPath::as_str) })
    }

    /// The parts of a snapshot that an expression reads, or without one all that any could.
    pub fn parts(expression: Option<&Expression>) -> Vec<Part> {
        let parts = |name: &str| match name {
            "shell" => vec![Part::FreshShell],
            "stream" => vec![Part::Runs, Part::Streamed],
            "run" => vec![Part::Run],
            _ if name == "file" || OWN.contains(&name) || is_placeholder(name) => Vec::new(),
            _ => vec![Part::Projection],
        };
        match expression {
            Some(expression) => expression.variables().flat_map(parts).collect(),
            None => ["projection", "shell", "stream"].into_iter().flat_map(parts).collect(),
        }
    }

    /// The projection or the result.
    fn fields(&self) -> Option<&'a Map<String, Value>> {
        self.result.or_else(|| Some(&self.subject?.snapshot.projection.as_ref()?.0))?.as_object()
    }

    pub fn names(&self) -> Vec<&'a str> {
        let mut names: Vec<_> = self.fields().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        names.extend(self.subject.map_or(&["result"][..], |_| &OWN));
        names.extend(self.subject.and_then(|subject| subject.run).map(|_| "run"));
        names.extend(self.file.map(|_| "file"));
        names
    }

    /// A part that was never read is absent, and not empty.
    pub fn variable(&self, name: &str) -> Option<Value> {
        let value = match (self.subject, name) {
            _ if is_placeholder(name) => self.history.fill_in_json(name).ok()?,
            (Some(it), "shell") => json!(it.snapshot.parts.contains(&Part::FreshShell).then_some(&it.snapshot.shell)?),
            (Some(_), "projection") => self.fields()?.clone().into(),
            (Some(it), "events") => json!(it.thread.events),
            (Some(it), "stream") => {
                let streamed = it.snapshot.parts.contains(&Part::Streamed).then_some(&it.snapshot.streamed)?;
                json!({"runs": Vec::from_iter(streamed.values().map(|streamed| &streamed.run))})
            }
            (Some(it), "inputs" | "requests" | "journal") => of_provider(it.thread, name)?,
            (Some(_), "began") => began(self.history),
            (Some(it), "run") => json!(it.stored_run().ok()?),
            (Some(it), "file") => json!(it.snapshot.files.get(self.file?)?),
            // A result's own field of that name comes first.
            _ => {
                self.fields().and_then(|fields| fields.get(name)).or(self.result.filter(|_| name == "result"))?.clone()
            }
        };
        Some(unmarked(value))
    }

    /// Every variable.
    pub fn all(&self) -> Value {
        match self.result {
            Some(result) => unmarked(result.clone()),
            None => self.names().into_iter().filter_map(|name| Some((name, self.variable(name)?))).collect(),
        }
    }

    /// Evaluates an expression, and leaves it to the caller what to make of the fields that it never came upon.
    pub fn evaluate(&self, expression: &Expression) -> Evaluated {
        let read = |name: &str| {
            let value = self.variable(name).ok_or_else(|| Failure::absent("variable", name, self.names()))?;
            Ok((name.to_owned(), value))
        };
        let variables: Map<_, _> = match expression.variables().map(read).collect() {
            Ok(variables) => variables,
            Err(failure) => return Evaluated { value: Err(failure), unseen: Vec::new(), read: Map::new() },
        };
        let mask = Mask::of(self.history);
        let mut evaluated = expression.evaluate(&variables, move |value| mask.value(value));
        let is_plain =
            |(name, value): &(String, Value)| !is_placeholder(name) && !value.is_array() && !value.is_object();
        evaluated.read.extend(variables.into_iter().filter(is_plain));
        evaluated
    }

    /// The same, but a field that it never came upon must at least be one that this row has seen somewhere.
    fn evaluate_strictly(&self, expression: &Expression) -> Evaluated {
        let mut evaluated = self.evaluate(expression);
        let is_known = |key: &&String| {
            let mut events = self.history.threads().flat_map(|(_, thread)| &thread.events);
            expression.variables().filter_map(|name| self.variable(name)).any(|value| has_key(&value, key))
                || events.any(|event| has_key(&event.payload, key))
        };
        if let (Ok(_), Some(key)) = (&evaluated.value, evaluated.unseen.iter().find(|key| !is_known(key))) {
            let message = format!(
                "nothing in this row has a field `{key}`, so it may be misspelt. To check that a field is not there, \
                 write `!('{key}' in …)`"
            );
            evaluated.value = Err(Failure { key: Some(key.clone()), message });
        }
        evaluated
    }

    fn error(&self, expression: &Expression, Failure { key, message }: Failure) -> Error {
        match key.filter(|key| self.history.project.lacks.contains(key)) {
            Some(key) => Error::Unsupported(format!("this build has no `{key}`")),
            None => Error::Unexpected(format!("in `{expression}`, {message}")),
        }
    }

    pub fn value(&self, expression: &Expression) -> Result<Value> {
        self.evaluate_strictly(expression).value.map_err(|failure| self.error(expression, failure))
    }

    /// The check that `value`, `file` and `is` make, if they make one.
    pub(super) fn check(&self, expect: &Expect) -> Result<Option<Check>> {
        let mut expected = expect.is.clone().unwrap_or(Value::Bool(true));
        for name in Name::in_json(&mut expected) {
            if let Name::Json(text) = name {
                *text = self.history.fill_in_json(text.as_str().unwrap_or_default())?;
            }
        }
        let (name, found) = match (&expect.value, self.file) {
            (None, None) => return Ok(None),
            (None, Some(path)) => {
                let unread = || Error::Unexpected("the history has no reading of it".into());
                (path, self.variable("file").map(|text| (text, None)).ok_or_else(unread))
            }
            (Some(expression), _) => {
                let Evaluated { value, read, .. } = self.evaluate_strictly(expression);
                // A bare `false` would not say what was there instead.
                let read = Some(stable(self.history, read.into())).filter(|read| *read != json!({}));
                let read = read.filter(|_| value.as_ref().is_ok_and(|value| value.is_boolean() || value.is_number()));
                let note = read.map_or(format!("of `{expression}`"), |read| {
                    format!("of `{expression}`, which read {:.600}", read.to_string())
                });
                ("value", value.map(|value| (value, Some(note))).map_err(|failure| self.error(expression, failure)))
            }
        };
        let shown = |value: Value| stable(self.history, value);
        let absent = Check::new(name, false, shown(expected.clone()), ABSENT.into());
        Ok(Some(match found {
            Ok((saw, note)) => {
                Check { note, ..Check::new(name, is_equal(&saw, &expected), absent.expected, shown(saw)) }
            }
            Err(Error::Unsupported(why)) => absent.unsupported(&why),
            Err(error) => Check { note: Some(error.to_string()), ..absent },
        }))
    }
}

/// 1 and 1.0 are one number, as in T3's JavaScript.
fn is_equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_equal(one, other))
        }
        _ => one == other,
    }
}

fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, key)),
        Value::Object(fields) => fields.contains_key(key) || fields.values().any(|field| has_key(field, key)),
        _ => false,
    }
}

fn unmarked(value: Value) -> Value {
    stable::map_texts(value, &|text| hub::without_markers(text))
}
