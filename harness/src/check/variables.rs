//! The variables that are worked out from a history, and are no record of T3's.

use contracts::{journal::Event, time};
use serde_json::{Value, json};

use crate::history::{Fact, History, Place, ThreadState};

/// The variable `inputs`, `requests` or `journal`.
pub fn of_provider(thread: &ThreadState, name: &str) -> Option<Value> {
    let request = |event: &Event| match event {
        Event::Requested { method, params } => Some(json!({"method": method, "params": params})),
        _ => None,
    };
    let is_deed =
        |event: &&Event| !matches!(event, Event::Requested { .. } | Event::FaultSet { .. } | Event::FaultFired { .. });
    let inputs = thread.receipts.inputs.iter();
    Some(match name {
        "inputs" => {
            inputs.map(|input| json!({"text": input.text, "run": input.run, "message": input.message})).collect()
        }
        "requests" => thread.journal.iter().filter_map(request).collect(),
        "journal" => json!(Vec::from_iter(thread.journal.iter().filter(is_deed))),
        _ => return None,
    })
}

/// When each step so far began. Those in flight together count as one.
pub fn began(history: &History) -> Value {
    let mut last_group = None;
    let start = |entry: &crate::history::Entry| match &entry.fact {
        Fact::Began { place: place @ Place { within: None, .. }, .. } => {
            let is_later_part =
                std::mem::replace(&mut last_group, place.together).is_some_and(|last| Some(last) == place.together);
            (!is_later_part).then(|| time::iso(entry.at))
        }
        _ => None,
    };
    history.entries().iter().filter_map(start).collect()
}
