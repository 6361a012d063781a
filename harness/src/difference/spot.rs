//! Where a value stands.

use std::rc::Rc;

use serde_json::json;

use super::{node::Node, recording::Subject};

/// The name for what a provider was told besides its prompts and requests.
pub const ANSWERS: &str = "answers";
/// The kinds of entry in the journal that it has.
pub const ANSWER_KINDS: [&str; 4] = ["called", "answered", "injected", "unavailable"];

#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub subject: Subject,
    /// The path without its indexes, such as `runs[].status` or `requests[spawn].params.args`.
    pub what: String,
    /// The path with the second side's indexes.
    pub path: String,
    /// The path of the record that has it, and the name of the field. For an item of a list they are the list's.
    pub record: String,
    pub field: String,
}

impl Spot {
    /// The expression that reads one of its paths.
    pub fn expression(path: &str) -> String {
        match path.strip_prefix(ANSWERS) {
            Some(rest) => format!("journal.filter(e, e.kind in {}){rest}", json!(ANSWER_KINDS)).replace('"', "'"),
            None if path.is_empty() => "projection".to_owned(),
            None => path.to_owned(),
        }
    }
}

/// The way to a value. Most values are alike on both sides, so it is only spelt out on demand.
#[derive(Clone)]
pub struct Trail<'a>(Rc<Turn<'a>>);

enum Turn<'a> {
    Root(&'a Subject),
    Field(Trail<'a>, &'a str),
    /// With the method, if the item is a request.
    Item(Trail<'a>, usize, &'a str),
}

impl<'a> Trail<'a> {
    pub fn to(subject: &'a Subject) -> Self {
        Self(Turn::Root(subject).into())
    }

    pub fn field(&self, name: &'a str) -> Self {
        Self(Turn::Field(self.clone(), name).into())
    }

    pub fn item(&self, index: usize, item: &'a Node) -> Self {
        Self(Turn::Item(self.clone(), index, item.get("method").map_or("", |method| method.words())).into())
    }

    pub fn spot(&self) -> Spot {
        match &*self.0 {
            Turn::Root(subject) => {
                let (what, path) = match subject {
                    Subject::Thread(_) | Subject::Unnamed(_) => ("", ""),
                    Subject::Files(_) => ("files", "files"),
                    Subject::Result(..) => ("result", "result"),
                    Subject::Outcome(_) => ("", "result"),
                    Subject::Breaches => ("broken", "broken"),
                    Subject::Cost => ("cost", "cost"),
                    Subject::Page => ("page", "page"),
                };
                let (subject, what, path) = ((*subject).clone(), what.to_owned(), path.to_owned());
                Spot { subject, field: what.clone(), what, path, record: String::new() }
            }
            Turn::Field(record, name) => {
                let Spot { subject, what, path: record, .. } = record.spot();
                let is_word =
                    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.starts_with(char::is_numeric);
                let path = match record.as_str() {
                    "" => (*name).to_owned(),
                    record if is_word => format!("{record}.{name}"),
                    record => format!("{record}[{}]", json!(name)),
                };
                let what = if what.is_empty() { (*name).to_owned() } else { format!("{what}.{name}") };
                Spot { subject, what, path, record, field: (*name).to_owned() }
            }
            Turn::Item(list, index, method) => {
                let list = list.spot();
                Spot { what: format!("{}[{method}]", list.what), path: format!("{}[{index}]", list.path), ..list }
            }
        }
    }
}
