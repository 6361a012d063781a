//! The names in an operation's arguments.

use serde_json::{Map, Value};

use crate::expression::{Expression, is_placeholder};

/// One name, and what it must or will stand for.
pub enum Name<'a> {
    Thread(&'a mut String),
    /// A thread's first run has the thread's name.
    Run(&'a mut String),
    /// A result or a value.
    Value(&'a str),
    /// A text in JSON, which may be a [`Placeholder`] for a value of any type.
    Json(&'a mut Value),
    /// A placeholder in an expression.
    Mentions(&'a str),
    Gives(&'a str, Kind),
    /// Without one, the director makes one up.
    MayGive(&'a mut Option<String>, Kind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A thread and its first run.
    Thread,
    /// A thread that has no run yet.
    Fork,
    Run,
    Value,
    /// Its id, and its folder.
    Project,
}

/// What a `$name` stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placeholder<'a> {
    /// `$T`, or `$session` for a value.
    Whole(&'a str),
    /// `$K.task`
    Task(&'a str),
    /// `$second.run`
    Run(&'a str),
    /// `$second.message`
    Message(&'a str),
}

impl<'a> Name<'a> {
    /// The name that it gives, if it gives one.
    pub fn given(&self) -> Option<(&str, Kind)> {
        match self {
            Self::Gives(name, kind) => Some((name, *kind)),
            Self::MayGive(name, kind) => Some((name.as_deref()?, *kind)),
            _ => None,
        }
    }

    /// Each text in `value`, at any depth.
    pub fn in_json(value: &'a mut Value) -> Vec<Self> {
        match value {
            Value::String(_) => vec![Self::Json(value)],
            Value::Array(items) => items.iter_mut().flat_map(Self::in_json).collect(),
            Value::Object(fields) => Self::in_fields(fields).collect(),
            _ => Vec::new(),
        }
    }

    pub fn in_fields(fields: &'a mut Map<String, Value>) -> impl Iterator<Item = Self> {
        fields.values_mut().flat_map(Self::in_json)
    }

    pub fn in_expression(expression: &'a Expression) -> impl Iterator<Item = Self> {
        expression.variables().filter(|name| is_placeholder(name)).map(Self::Mentions)
    }
}

impl<'a> Placeholder<'a> {
    /// A name may itself end in `.run`, so `is_name` is asked first.
    pub fn parse(text: &'a str, is_name: impl Fn(&str) -> bool) -> Option<Self> {
        let whole = text.strip_prefix('$')?;
        Some(match whole.rsplit_once('.').filter(|_| !is_name(whole)) {
            Some((name, "task")) => Self::Task(name),
            Some((name, "run")) => Self::Run(name),
            Some((name, "message")) => Self::Message(name),
            _ => Self::Whole(whole),
        })
    }
}
