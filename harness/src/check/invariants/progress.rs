//! The invariants that are about how the steps fared.

use std::collections::HashMap;

use contracts::{journal::Event, t3::model::ThreadId};

use super::{Breach, on_provider};
use crate::{
    Error,
    driver::{Database, crash_site, is_undecodable, records::Absent},
    history::{Fact, History, ThreadState},
    operation::{AnyCommand, AnyRpc, Name, Operation},
};

pub fn crashes(history: &History) -> Vec<Breach> {
    let mut payloads = HashMap::new();
    let errors = history.entries().iter().filter_map(|entry| match &entry.fact {
        Fact::Began {
            step,
            operation: Operation::Command(AnyCommand { with, .. }) | Operation::Rpc(AnyRpc { with, .. }),
            ..
        } => payloads.insert(step, with).and(None),
        // T3 turns away a wrong payload with a defect.
        Fact::Ended { step, error: Some(Error::Refused { message, .. }) }
            if payloads.get(step).is_some_and(|payload| is_undecodable(message, payload)) =>
        {
            None
        }
        Fact::Ended { error, .. } => error.as_ref(),
        Fact::Stopped { error } => Some(error),
        _ => None,
    });
    let crash = |error: &Error| match error {
        Error::Target(words) => Some(Breach::new(Breach::DEATH, words)),
        Error::Refused { message, .. } => {
            crash_site(error).map(|site| Breach::new(format!("in {site}"), format!("the server broke in {message}")))
        }
        _ => None,
    };
    errors.filter_map(crash).collect()
}

/// Something that came to a stop.
struct Standstill<'a> {
    /// The threads that it is about.
    names: Vec<String>,
    step: &'static str,
    saw: String,
    /// The threads that were waiting for their users.
    asking: &'a [ThreadId],
    /// Whether a fake had gone silent by then. T3 may wait for such a one for ever.
    is_excused: bool,
}

fn all_standstills(history: &History) -> Vec<Standstill<'_>> {
    let (mut begun, mut accepted, mut found, mut is_excused) = (HashMap::new(), HashMap::new(), Vec::new(), false);
    for (place, entry) in history.entries().iter().enumerate() {
        let mut stand = |names, step, saw| {
            found.push(Standstill { names, step, saw, asking: history.asking_at(place), is_excused })
        };
        match &entry.fact {
            Fact::Began { step, operation, .. } => drop(begun.insert(step, operation)),
            Fact::Accepted { step } => accepted.extend(begun.get(step).map(|operation| (step, *operation))),
            Fact::Ended { step, error: Some(Error::Expired { awaited, .. }) } => {
                if let Some(operation) = accepted.get(step) {
                    stand(threads_of(operation), operation.name(), format!("it waited in vain for {awaited}"));
                }
            }
            Fact::Ended { step, error: Some(Error::Refused { code, message, .. }) } if code == Error::GAVE_UP => {
                if let Some(operation) = begun.get(step) {
                    stand(threads_of(operation), operation.name(), format!("the server gave up {message}"));
                }
            }
            Fact::Restless { thread, why } => {
                stand(vec![history.label(thread)], "rest", history.unrest(thread, why));
            }
            Fact::Provider { entry, .. } => is_excused |= matches!(entry.event, Event::Hung | Event::Withheld { .. }),
            _ => {}
        }
    }
    found
}

fn threads_of(operation: &Operation) -> Vec<String> {
    let thread = |name: Name| match name {
        Name::Thread(name) => Some(name.clone()),
        _ => name.given().map(|(name, _)| name.to_owned()),
    };
    operation.clone().names().into_iter().filter_map(thread).collect()
}

/// The stalls, or the other things that came to a stop. It is a stall if another thread was waiting for its user.
pub fn standstills(history: &History, is_stall: bool) -> Vec<Breach> {
    let breach = |Standstill { names, step, saw, asking, .. }| {
        let is_own = |thread: &ThreadState| thread.name.as_ref().is_some_and(|name| names.contains(name));
        let asking = |own: bool| history.threads().find(|(id, thread)| is_own(thread) == own && asking.contains(id));
        match (asking(false), is_stall) {
            // A steer waits for the tool that asks.
            _ if step == "send" && asking(true).is_some() => None,
            (Some((id, other)), true) => {
                Some(Breach::new(on_provider(other), format!("while {} asked its user, {saw}", history.label(id))))
            }
            (None, false) => {
                let own = history.threads().map(|(_, thread)| thread).filter(|thread| is_own(thread)).last();
                Some(Breach::new(format!("{step} {}", own.map(on_provider).unwrap_or_default()).trim(), saw))
            }
            _ => None,
        }
    };
    let unseen = history.project.has_lost_its_outbox.then(|| Breach::unreadable(Absent(Database::NO_OUTBOX.into())));
    all_standstills(history).into_iter().filter(|one| !one.is_excused).filter_map(breach).chain(unseen).collect()
}

/// Why something that came to a stop cannot be held against the target, if there is such a thing.
pub fn excuse(history: &History) -> Option<String> {
    let excused = all_standstills(history).into_iter().find(|one| one.is_excused)?;
    Some(format!("{}, but a script had made a provider go silent before that", excused.saw))
}
