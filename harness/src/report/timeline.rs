//! A row's sends, journal and steps, merged into one list of what happened.

use std::collections::HashMap;

use contracts::{
    hub::unmarked,
    journal::{Entry, Event, TurnEnd},
};
use serde::Serialize;
use serde_json::json;

use super::{
    readings::Index,
    words::{self, cut},
};
use crate::{
    driver::tools,
    results::{Moment, Row, SendEvidence},
    verdict::{Check, Verdict},
};

/// What a line is about. It chooses the mark and the colour.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Turn,
    Gate,
    Shell,
    Clock,
    Send,
    Fault,
    Restart,
    Seen,
    Mismatch,
    #[default]
    Step,
}

/// The bands that end on a line.
#[derive(Clone, Copy, Default, Serialize)]
pub enum Closes {
    #[default]
    Nothing,
    One(Kind),
    /// All that the process had open. The thread may have another process by now.
    Process,
}

#[derive(Default, Serialize)]
pub struct Happening<'a> {
    pub at: u64,
    pub kind: Kind,
    pub thread: Option<&'a str>,
    /// The thread that a send came from.
    pub from: Option<&'a str>,
    pub text: String,
    /// A prompt, a command or an error.
    pub quote: Option<String>,
    pub values: Vec<String>,
    /// The provider's process, if it reported this.
    pub pid: Option<u32>,
    /// The band that begins here in the thread's lane.
    pub opens: Option<Kind>,
    pub closes: Closes,
}

/// Within one millisecond, a cause comes before its effect: a step returns on what the journal tells, and the next
/// step's send starts a clock.
pub fn of(row: &Row) -> Vec<Happening<'_>> {
    let evidence = &row.evidence;
    let mut all: Vec<_> = evidence.journal.iter().filter_map(reported).collect();
    let (mut began, mut anchors, index) = (evidence.origin(), Vec::new(), Index::of(evidence));
    let failed: HashMap<_, _> = row.checks_with(Verdict::Fail).map(|check| (&check.name, check)).collect();
    for moment in &evidence.moments {
        let step = |at, kind, text| Happening { at, kind, text, ..Happening::default() };
        match moment.operation.as_str() {
            // These show as sends.
            "start" | "send" | "delegate" | "wake" => {}
            "restart" => {
                all.push(step(began, Kind::Restart, format!("server {}", moment.step)));
                all.push(Happening {
                    values: moment.seen().collect(),
                    ..step(moment.at, Kind::Restart, "restart over".into())
                });
            }
            "expect" => all.push(observed(moment, &failed, &index, &mut anchors)),
            _ => all.push(step(began, Kind::Step, cut(&moment.step, 80))),
        }
        began = moment.at;
    }
    all.extend(evidence.sends.iter().map(|send| sent(send, index.sent_at(send))));
    all.append(&mut anchors);
    if let Some(step) = row.observed.get("stopped_at").and_then(|step| step.as_str()) {
        let (text, quote) = ("the row stopped at".to_owned(), Some(step.to_owned()));
        all.push(Happening { at: began, kind: Kind::Mismatch, text, quote, ..Happening::default() });
    }
    all.sort_by_key(|happening| happening.at);
    all
}

/// An `expect`. If it read a clock, the anchor goes in `anchors`.
fn observed<'a>(
    moment: &'a Moment,
    failed: &HashMap<&String, &Check>,
    index: &Index<'a>,
    anchors: &mut Vec<Happening<'a>>,
) -> Happening<'a> {
    let failed = moment.checks.iter().filter_map(|name| failed.get(name));
    let failed: Vec<_> =
        failed.map(|check| format!("expected {}={}", check.name, words::value(&check.expected))).collect();
    let mut seen = Happening {
        at: moment.at,
        kind: if failed.is_empty() { Kind::Seen } else { Kind::Mismatch },
        text: moment.run.as_ref().map_or("observed".to_owned(), |run| format!("observed “{run}”")),
        quote: (!failed.is_empty()).then(|| failed.join("\n")),
        values: moment.seen().map(|seen| cut(&seen, 200)).collect(),
        ..Happening::default()
    };
    if let Some(reading) = index.reading(moment)
        && let Some(at) = reading.at.filter(|at| *at <= moment.at)
    {
        seen.text += &format!(", {} on its clock", words::seconds(moment.at - at));
        (seen.thread, seen.closes) = (reading.thread, Closes::One(Kind::Clock));
        anchors.push(Happening {
            // So that it stays above the line that closes it.
            at: at.min(moment.at.saturating_sub(1)),
            kind: Kind::Clock,
            thread: reading.thread,
            text: format!("clock anchor of “{}”: {}", reading.run, reading.meaning),
            opens: Some(Kind::Clock),
            ..Happening::default()
        });
    }
    seen
}

fn sent(send: &SendEvidence, at: u64) -> Happening<'_> {
    let SendEvidence { name, from, to, .. } = send;
    let mut text = match from {
        _ if send.wake => format!("{to} gets a run that nobody sent: “{name}”"),
        None if name == to => format!("the user starts {to}"),
        Some(from) if name == to => format!("{from} delegates to {to}"),
        None => format!("“{name}” is sent to {to}"),
        Some(from) => format!("{from} sends “{name}” to {to}"),
    };
    text.extend(send.delivery.map(|delivery| format!(": {}", words::value(&json!(delivery)))));
    Happening { at, kind: Kind::Send, thread: Some(to), from: from.as_deref(), text, ..Happening::default() }
}

fn reported(entry: &Entry) -> Option<Happening<'_>> {
    let thread = entry.thread.as_deref();
    let line = |kind, text: &str, quote: Option<&String>| Happening {
        at: entry.at,
        kind,
        thread,
        pid: Some(entry.pid),
        text: format!("{} {text}", thread.unwrap_or("a provider")),
        quote: quote.map(|quote| cut(&unmarked(quote), 400)),
        ..Happening::default()
    };
    let opening = |kind, text: &str, quote| Happening { opens: Some(kind), ..line(kind, text, quote) };
    Some(match &entry.event {
        Event::TurnStarted { prompt } => opening(Kind::Turn, "begins a turn", prompt.as_ref()),
        Event::Steered { prompt } => line(Kind::Turn, "takes a steer", Some(prompt)),
        Event::TurnEnded { outcome, error } => {
            let kind = if *outcome == TurnEnd::Failed { Kind::Fault } else { Kind::Turn };
            let text = format!("ends its turn: {}", words::value(&json!(outcome)));
            Happening { closes: Closes::One(Kind::Turn), ..line(kind, &text, error.as_ref()) }
        }
        Event::GateReached { gate } => opening(Kind::Gate, &format!("waits at the gate “{gate}”"), None),
        Event::GateLeft { gate } => Happening {
            closes: Closes::One(Kind::Gate),
            ..line(Kind::Gate, &format!("leaves the gate “{gate}”"), None)
        },
        Event::ShellStarted { command, background, .. } => opening(
            Kind::Shell,
            if *background { "starts a background shell" } else { "starts a shell" },
            Some(command),
        ),
        Event::ShellEnded { exit_code, .. } => {
            let how = exit_code.map_or("on a signal".to_owned(), |code| format!("with code {code}"));
            Happening {
                closes: Closes::One(Kind::Shell),
                ..line(Kind::Shell, &format!("sees a shell end {how}"), None)
            }
        }
        Event::Called { tool, reply: Some(reply), .. } if let Some(refusal) = tools::refusal(reply) => {
            line(Kind::Fault, &format!("is refused {tool}"), Some(&refusal.to_string()))
        }
        Event::Called { tool, is_error: true, .. } => line(Kind::Fault, &format!("gets an error from {tool}"), None),
        Event::Called { tool, .. } => line(Kind::Turn, &format!("gets an answer from {tool}"), None),
        Event::Asked { command } => line(Kind::Gate, "asks the user", Some(command)),
        Event::Answered { choice: Some(choice), .. } => line(Kind::Gate, "is answered", Some(choice)),
        Event::Answered { allowed, .. } => line(Kind::Gate, if *allowed { "is allowed" } else { "is denied" }, None),
        Event::AnsweredLate => line(Kind::Gate, "is answered, and had gone on", None),
        Event::UnknownRequest { request } => line(Kind::Fault, "gets a request that it does not know", Some(request)),
        Event::Unavailable { step, reason } => line(Kind::Fault, &format!("has no tool for `{step}`"), Some(reason)),
        Event::Injected { text } => line(Kind::Turn, "is given context", Some(text)),
        Event::Hung => line(Kind::Fault, "hangs", None),
        Event::Forgot => line(Kind::Fault, "loses its stored session", None),
        Event::Gone => Happening {
            closes: Closes::Process,
            ..line(Kind::Fault, &format!("loses its provider, process {}", entry.pid), None)
        },
        Event::Unplayable { cause } => line(Kind::Fault, "cannot play its script", Some(cause)),
        Event::Withheld { request } => line(Kind::Fault, "leaves a request unanswered", Some(request)),
        Event::FaultFired { fault } => line(Kind::Fault, "plays a fault", Some(fault)),
        Event::Requested { .. } | Event::FaultSet { .. } | Event::FrameIn { .. } | Event::FrameOut { .. } => {
            return None;
        }
    })
}
