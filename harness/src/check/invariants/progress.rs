//! The invariants that are about how the steps fared.

use std::collections::HashMap;

use contracts::journal::Event;

use super::Breach;
use crate::{
    Error,
    driver::DIED,
    history::{Fact, History, ThreadState},
    operation::{Name, Operation},
};

/// Each step that failed, with whether the target had accepted it.
fn failures(history: &History) -> Vec<(&Operation, bool, &Error)> {
    let (mut open, mut failures) = (HashMap::new(), Vec::new());
    for entry in history.entries() {
        match &entry.fact {
            Fact::Began { step, operation, .. } => drop(open.insert(step, (operation, false))),
            Fact::Accepted { step } => drop(open.entry(step).and_modify(|(_, is_accepted)| *is_accepted = true)),
            Fact::Ended { step, error: Some(error) } => {
                failures.extend(open.remove(step).map(|(operation, is_accepted)| (operation, is_accepted, error)));
            }
            _ => {}
        }
    }
    failures
}

pub fn crash(history: &History) -> Option<Breach> {
    let stopped = history.entries().iter().filter_map(|entry| match &entry.fact {
        Fact::Stopped { error } => Some(error),
        _ => None,
    });
    failures(history).into_iter().map(|(.., error)| error).chain(stopped).find_map(|error| match error {
        Error::Target(words) => Some(Breach::new(Breach::DEATH, words)),
        Error::Refused { code, message, .. } if code == DIED => {
            Some(Breach::new(format!("in {}", message.split(':').next()?), format!("the server broke in {message}")))
        }
        _ => None,
    })
}

impl Breach {
    /// The kind of a crash that took the whole server.
    pub const DEATH: &str = "of the server";
}

/// The first thing that came to a stop. It is a stall if another thread was waiting for its user.
pub fn standstill(history: &History, is_stall: bool) -> Option<Breach> {
    let is_silent =
        |thread: &ThreadState| thread.journal.iter().any(|event| matches!(event, Event::Hung | Event::Withheld { .. }));
    // T3 may wait for such a fake for ever.
    if history.threads().any(|(_, thread)| is_silent(thread)) {
        return None;
    }
    let of_step = |(operation, is_accepted, error): (&Operation, bool, &Error)| {
        let mut own = operation.clone();
        let names = own.names().into_iter().filter_map(|name| match name {
            Name::Thread(name) => Some(name.clone()),
            _ => name.given().map(|(name, _)| name.to_owned()),
        });
        let names: Vec<_> = names.collect();
        match error {
            Error::Expired { awaited, .. } if is_accepted => {
                Some((names, operation.name(), format!("it waited in vain for {awaited}")))
            }
            Error::Refused { code, message, .. } if code == Error::GAVE_UP => {
                Some((names, operation.name(), format!("the server gave up {message}")))
            }
            _ => None,
        }
    };
    let mut restless = history.entries().iter().filter_map(|entry| match &entry.fact {
        Fact::Restless { thread, why } => Some((
            vec![history.label(thread)],
            "rest",
            format!("{} did not come to rest: {why}", history.label(thread)),
        )),
        _ => None,
    });
    let (names, step, saw) = failures(history).into_iter().find_map(of_step).or_else(|| restless.next())?;

    let is_own = |thread: &ThreadState| thread.name.as_ref().is_some_and(|name| names.contains(name));
    let asking = |own: bool| history.threads().find(|(_, thread)| is_own(thread) == own && thread.is_asking());
    let on =
        |thread: &ThreadState| thread.providers.last().map(|provider| format!("on {provider}")).unwrap_or_default();
    match (asking(false), is_stall) {
        // A steer waits for the tool that asks.
        _ if step == "send" && asking(true).is_some() => None,
        (Some((id, other)), true) => {
            Some(Breach::new(on(other), format!("while {} asked its user, {saw}", history.label(id))))
        }
        (None, false) => {
            let own = history.threads().filter(|(_, thread)| is_own(thread)).last().map(|(_, thread)| on(thread));
            Some(Breach::new(format!("{step} {}", own.unwrap_or_default()).trim(), saw))
        }
        _ => None,
    }
}
