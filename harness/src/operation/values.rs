//! The operations that read a value with an expression.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Arguments, Kind, Name, Problem, from_text, is_default};
use crate::expression::Expression;

/// What an expression is about, by its name.
#[derive(Clone, Copy, Debug)]
pub enum About<'a> {
    Thread(&'a str),
    /// A run and its thread.
    Run(&'a str),
    Result(&'a str),
    /// The page in this tab, or in the one last opened.
    Page(Option<&'a str>),
}

impl<'a> About<'a> {
    pub fn one_of(thread: Option<&'a str>, run: Option<&'a str>, result: Option<&'a str>) -> Result<Self, Problem> {
        match (thread, run, result) {
            (Some(thread), None, None) => Ok(Self::Thread(thread)),
            (None, Some(run), None) => Ok(Self::Run(run)),
            (None, None, Some(result)) => Ok(Self::Result(result)),
            _ => Err(Problem::new("", "this step takes either `run` or `thread`, or else `result`")),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// The thread to read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread: Option<String>,
    /// Or a named result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<String>,
    /// Or the page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub page: bool,
    /// An expression, as in `expect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Expression>,
}

from_text!(Show.thread);

impl Show {
    /// The name under which a history records what was shown.
    pub const RECORDED: &str = "shown";

    pub fn about(&self) -> Result<About<'_>, Problem> {
        if self.page && self.thread.is_none() && self.result.is_none() {
            return Ok(About::Page(None));
        }
        thread_or_result(self.thread.as_deref(), self.result.as_deref())
    }
}

impl Arguments for Show {
    fn names(&mut self) -> Vec<Name<'_>> {
        used(&mut self.thread, &self.result, self.value.as_ref()).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        self.about().map(drop)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Let {
    /// The thread to read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread: Option<String>,
    /// Or a named result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<String>,
    /// An expression, as in `expect`.
    pub value: Expression,
    /// A new name for its value.
    #[serde(rename = "as")]
    pub name: String,
}

impl Let {
    pub fn about(&self) -> Result<About<'_>, Problem> {
        thread_or_result(self.thread.as_deref(), self.result.as_deref())
    }
}

impl Arguments for Let {
    fn names(&mut self) -> Vec<Name<'_>> {
        used(&mut self.thread, &self.result, Some(&self.value)).chain([Name::Gives(&self.name, Kind::Value)]).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        self.about().map(drop)
    }
}

fn thread_or_result<'a>(thread: Option<&'a str>, result: Option<&'a str>) -> Result<About<'a>, Problem> {
    About::one_of(thread, None, result).map_err(|_| Problem::new("", "this step takes either `thread` or `result`"))
}

/// The names in a step that reads a value.
pub(super) fn used<'a>(
    thread: &'a mut Option<String>,
    result: &'a Option<String>,
    value: Option<&'a Expression>,
) -> impl Iterator<Item = Name<'a>> {
    let subjects = thread.iter_mut().map(Name::Thread).chain(result.as_deref().map(Name::Value));
    subjects.chain(value.into_iter().flat_map(Name::in_expression))
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Valued {
    pub value: Value,
}
