//! The checks. Each is a pure function of a history, and of the last snapshot in it.

mod clock;
pub mod invariants;
mod refusal;
mod scope;
mod stable;
mod values;
mod variables;

use contracts::t3::model::{MessageId, RunId};
use regex::Regex;
use serde_json::{Map, Value, json};

use self::values::reader;
pub use self::{
    clock::Anchors,
    refusal::{refusal, refusal_words},
    scope::Scope,
    stable::{Mask, escaped, stable},
    variables::of_provider,
};
use crate::{
    Error, Result,
    driver::records::{Absent, Found, Message, Run},
    history::{History, NamedRun, Part, Snapshot, ThreadState},
    operation::{About, Expect, Observation, OfPage, PROCESSES, RUN_CHECKS, THREAD_CHECKS},
    verdict::{Check, Judgement},
};

/// What a check saw, if T3 left out what it reads.
pub const ABSENT: &str = "(absent)";
/// How many characters of a reply are looked at.
const REPLY_CHARACTERS: usize = 200;

/// A thread, and perhaps one of its runs or messages.
#[derive(Clone, Copy)]
struct Subject<'a> {
    history: &'a History,
    thread: &'a ThreadState,
    snapshot: &'a Snapshot,
    run: Option<(&'a RunId, &'a MessageId)>,
    named: Option<&'a NamedRun>,
}

impl<'a> Subject<'a> {
    fn of_thread(history: &'a History, name: &str) -> Result<Self> {
        let thread =
            history.state(&history.thread(name)?.id).ok_or_else(|| Absent("T3 stored no such thread".into()))?;
        Ok(Self { history, thread, snapshot: &thread.snapshot, run: None, named: None })
    }

    fn of_run(history: &'a History, name: &str) -> Result<Self> {
        let named = history.run(name)?;
        let thread = Self::of_thread(history, &named.thread.0)?;
        Ok(Self { run: Some((&named.run, &named.message)), named: Some(named), ..thread })
    }

    fn ids(&self) -> Found<(&'a RunId, &'a MessageId)> {
        self.run.ok_or_else(|| Absent("no run was named".into()))
    }

    fn stored_run(&self) -> Found<&'a Run> {
        self.snapshot.runs.get(self.ids()?.0).ok_or_else(|| Absent("the run is not in T3's database".into()))
    }

    fn stored_message(&self) -> Found<&'a Message> {
        self.snapshot.messages.get(self.ids()?.1).ok_or_else(|| Absent("the message is not in T3's database".into()))
    }

    fn read(&self, name: &str) -> Found<Value> {
        let reader = reader(name);
        // A part that was never read is as empty as one with nothing in it.
        if !reader.parts.iter().all(|part| self.snapshot.parts.contains(part)) {
            return Err(Absent("the history has no reading of it".into()));
        }
        self.thread.unreadable.clone().map_or_else(|| (reader.read)(self), Err)
    }

    fn check(&self, name: &str, expected: Value) -> Check {
        let saw = match self.read(name) {
            Ok(saw) => saw,
            Err(Absent(why)) => return Check { note: Some(why), ..Check::new(name, false, expected, ABSENT.into()) },
        };
        let holds = match (expected.as_str(), saw.as_str()) {
            (Some(pattern), Some(text)) if ["prompt", "reply"].contains(&name) => {
                Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&shorten(name, text)))
            }
            _ => expected == saw,
        };
        let check = Check::new(name, holds, expected, self.shown(name, saw));
        match name == "sender" && check.saw.is_null() && clock::is_predated(self) {
            true => check.unsupported(NO_SENDERS),
            false => check,
        }
    }

    /// A value as a row shows it. Ids go before it is cut, so that where it is cut does not depend on them.
    fn shown(&self, name: &str, saw: Value) -> Value {
        match stable(self.history, saw) {
            Value::String(text) => shorten(name, &text).into(),
            other => other,
        }
    }

    /// Each of `names`, or null with the reason in `absent`.
    fn all(&self, names: &[&str], absent: &mut Map<String, Value>) -> Map<String, Value> {
        let value = |&name: &&str| {
            let value = match self.read(name) {
                Ok(Value::Null) if name == "sender" && clock::is_predated(self) => {
                    absent.insert(name.to_owned(), NO_SENDERS.into());
                    Value::Null
                }
                Ok(Value::String(text)) => shorten(name, &text).into(),
                Ok(value) => value,
                Err(Absent(why)) => {
                    absent.insert(name.to_owned(), why.into());
                    Value::Null
                }
            };
            (name.to_owned(), value)
        };
        names.iter().map(value).collect()
    }
}

fn shorten(name: &str, text: &str) -> String {
    if name == "reply" { format!("{text:.REPLY_CHARACTERS$}") } else { text.to_owned() }
}

/// The parts of a snapshot that these values are read from.
pub fn parts_for(names: &[&str]) -> Vec<Part> {
    let mut parts = Vec::new();
    for part in names.iter().flat_map(|name| reader(name).parts) {
        parts.extend(Some(*part).filter(|part| !parts.contains(part)));
    }
    parts
}

/// The parts that an observation is read from.
pub fn all_parts() -> Vec<Part> {
    parts_for(&[RUN_CHECKS, THREAD_CHECKS].concat())
}

pub fn judge(expect: &Expect, history: &History) -> Result<Judgement> {
    if let Some(invariant) = expect.invariant {
        let checks = vec![invariants::check(invariant, history)];
        return Ok(Judgement { at: expect.at.clone(), checks, ..Judgement::default() });
    }
    let about = expect.about().map_err(|problem| Error::Invalid(problem.message))?;
    let by_expression = Scope::of(history, about, expect.file.as_ref())?.check(expect)?;
    let subject = match about {
        About::Run(run) => Subject::of_run(history, run)?,
        About::Thread(thread) => Subject::of_thread(history, thread)?,
        About::Result(_) | About::Page(_) => {
            let checks = Vec::from_iter(words_on_page(expect, history).into_iter().chain(by_expression));
            return Ok(Judgement { at: expect.at.clone(), checks, ..Judgement::default() });
        }
    };
    let window = expect.quiet.map(|quiet| format!("in a quiet window of {}", String::from(quiet)));
    let checks = expect.expected().into_iter().map(|(name, expected)| subject.check(name, expected));
    let checks = checks.chain(by_expression);
    let checks = checks.map(|check| Check { note: check.note.or_else(|| window.clone()), ..check }).collect();
    let recorded = |name: &String| (name.clone(), subject.read(name).unwrap_or_else(|_| ABSENT.into()));
    let recorded = expect.record.iter().map(recorded).collect();
    let mut judgement = Judgement { at: expect.at.clone(), checks, agreements: Vec::new(), recorded };
    if expect.clock.is_some()
        && clock::of(&subject).is_ok_and(|clock| clock.is_some())
        && let Ok(anchors) = clock::anchors(&subject)
    {
        judgement.agreements = anchors.agreements(subject.stored_run().and_then(Run::status));
        judgement.recorded.insert("anchors".into(), json!(anchors));
    }
    Ok(judgement)
}

/// The words must stand whole, so that `for 1m` is not found in `for 1ms`, nor `1 queued` in `11 queued`.
fn words_on_page(expect: &Expect, history: &History) -> Option<Check> {
    let OfPage::Has(wanted) = expect.page.as_ref()? else { return None };
    let spaced = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let (text, words) = (spaced(history.page.as_ref()?["text"].as_str().unwrap_or_default()), spaced(wanted));
    let joins =
        |one: &str, other: &str| one.ends_with(char::is_alphanumeric) && other.starts_with(char::is_alphanumeric);
    let holds = text
        .match_indices(&words)
        .any(|(at, _)| !joins(&text[..at], &words) && !joins(&words, &text[at + words.len()..]));
    let note = (!holds).then(|| format!("the page has: {text:.1500}"));
    Some(Check { note, ..Check::new("page", holds, json!(wanted), json!(if holds { wanted } else { ABSENT })) })
}

const NO_SENDERS: &str = "this build predates stored senders";

pub fn observe(thread: &str, history: &History) -> Result<Observation> {
    let (named, subject) = (history.thread(thread)?, Subject::of_thread(history, thread)?);
    let mut absent = Map::new();
    let mut of_run = |subject: Subject, id: &RunId| {
        let mut values = Map::from_iter([("name".into(), json!(subject.named.map(|named| &named.name)))]);
        values.insert("runId".into(), json!(id));
        values.extend(subject.all(RUN_CHECKS, &mut absent));
        values.insert("anchors".into(), json!(clock::anchors(&subject).ok()));
        values
    };
    let (mut own, mut steers) = (std::collections::HashMap::new(), Vec::new());
    for name in &subject.thread.names {
        let (subject, named) = (Subject::of_run(history, name)?, history.run(name)?);
        match named.joined {
            Some(_) => steers.push(of_run(subject, &named.run)),
            None => drop(own.entry(&named.run).or_insert(subject)),
        }
    }
    let unnamed = |id| {
        let message = subject.thread.runs().get(id).map(|run| &run.first_message);
        Subject { run: message.map(|message| (id, message)), ..subject }
    };
    let runs =
        subject.snapshot.runs.keys().map(|id| of_run(own.remove(id).unwrap_or_else(|| unnamed(id)), id)).collect();
    let values = subject.all(&[THREAD_CHECKS, &[PROCESSES]].concat(), &mut absent);
    let provider = subject.thread.providers.last().copied().unwrap_or(named.provider);
    Ok(Observation { name: named.name.clone(), thread_id: named.id.clone(), provider, runs, steers, values, absent })
}
