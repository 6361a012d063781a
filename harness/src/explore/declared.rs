//! The operation for a move that the build declares.

use serde_json::{Map, Value};

use super::{
    choice::Choice,
    kind::{Declared, Door, Move},
    moves::{call, has_queue},
    payload::Payload,
};
use crate::{
    director::Standing,
    driver::tools,
    operation::{AnyCommand, AnyRpc, Delegate, Operation},
};

/// The values that it reads first are left in `it.readings`.
pub fn operation(declared: Declared, it: &mut Choice) -> Option<Operation> {
    let (schema, name) = (it.repertoire.schemas.get(&Move::Declared(declared))?, declared.name.to_owned());
    let caller = if declared.door == Door::Tool { Some(it.actor()?) } else { None };
    let has_work = |thread: &Standing| match declared.need {
        Some(Move::Delegate) => it.threads.iter().any(|other| other.parent.as_ref() == Some(&thread.name)),
        Some(Move::Ask) => thread.has_request,
        Some(Move::Queue) => has_queue(thread),
        _ => true,
    };
    let fitting = Vec::from_iter(it.threads.iter().filter(|thread| has_work(thread)).map(|thread| &thread.name));
    // With nothing to work on it can only be refused, and once in a while is enough for that.
    let is_wanted = !fitting.is_empty() || it.random.u8(..4) == 0;
    let minds_state = !fitting.is_empty() && it.random.u8(..6) > 0;
    // An agent that steers or stops itself cuts its own call short.
    let is_barred = |thread: &Standing| {
        declared.need == Some(&Move::Start) && caller.is_some_and(|caller| caller.name == thread.name)
    };
    let thread = it
        .exactly(|thread| !is_barred(thread) && (!minds_state || fitting.contains(&&thread.name)))
        .filter(|_| is_wanted)?;
    let mut with = match Payload::new(it, declared.name, thread).make(schema)? {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    Some(match (declared.door, caller) {
        (Door::Command, _) => {
            let is_own = with.get("threadId").is_some_and(|id| *id == format!("${}", thread.name));
            with.retain(|field, _| field != "type" && (field != "threadId" || !is_own));
            Operation::Command(AnyCommand {
                thread: is_own.then(|| thread.name.clone()),
                kind: name,
                with,
                refused: None,
            })
        }
        // This way the child is named and held, so that the walk can go on with it.
        (_, Some(caller)) if name == tools::DELEGATE && !tools::waits_for_child(&with) => {
            with.shift_remove("task");
            let (from, name) = (caller.name.clone(), Some(it.new_thread("K")?));
            Operation::Delegate(Delegate { from, name, options: with, ..Delegate::default() })
        }
        (_, Some(caller)) => call(caller, (name, with), it.name("r")),
        (_, None) => {
            let items = schema.is_a_stream().then_some(std::num::NonZeroUsize::MIN);
            Operation::Rpc(AnyRpc { method: name, with, items, refused: None, name: Some(it.name("r")) })
        }
    })
}
