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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use contracts::{Provider, t3::model::RunStatus};
    use serde_json::json;

    use super::*;
    use crate::{
        build::Contracts,
        explore::{
            choice::{Manner, Starts},
            hints::Hints,
            repertoire::Repertoire,
        },
    };

    fn repertoire() -> Repertoire {
        let text = json!({"type": "string"});
        let record =
            |fields: Value, required: &[&str]| json!({"type": "object", "properties": fields, "required": required});
        let shade = json!({"type": "string", "enum": ["red", "green", "blue"]});
        let fields = json!({"threadId": text, "runId": text, "shade": shade, "note": text, "previewUrl": text});
        let read = |schema: Value| serde_json::from_value(schema).unwrap();
        let contracts = Contracts {
            commands: [("thread.paint".into(), read(record(fields, &["threadId", "runId", "shade"])))].into(),
            methods: [
                ("vcs.push".into(), read(record(json!({"cwd": text}), &["cwd"]))),
                ("thing.visit".into(), read(record(json!({"url": text}), &["url"]))),
            ]
            .into(),
            ..Contracts::default()
        };
        Repertoire::of(&contracts, Default::default())
    }

    /// What 300 seeds make of the one move, with two threads that each have a run.
    fn commands() -> Vec<AnyCommand> {
        let standing = |name: &str| Standing {
            name: name.into(),
            runs: vec![(name.into(), RunStatus::Running)],
            ..Standing::default()
        };
        let (threads, repertoire) = (&["T1", "T2"].map(standing), &repertoire());
        let starts = &Starts {
            provider: Provider::Claude,
            providers: Vec::new(),
            supervised: false,
            plan: false,
            worktree: false,
        };
        let [Move::Declared(declared)] = Vec::from_iter(repertoire.moves())[..] else { panic!("one move is left") };
        let of_seed = |seed| {
            let mut it = Choice {
                random: &mut fastrand::Rng::with_seed(seed),
                starts,
                threads,
                steps: &[],
                left_out: &[],
                names: &mut 0,
                manner: Manner::Usual,
                repertoire,
                hints: &Hints::default(),
                results: &[],
                readings: Vec::new(),
            };
            let Some(Operation::Command(command)) = operation(declared, &mut it) else { panic!("seed {seed}") };
            command
        };
        (0..300).map(of_seed).collect()
    }

    #[test]
    fn a_new_command_gets_every_word_its_options_or_not_and_its_own_or_foreign_ids() {
        let all = commands();
        let values = |of: fn(&AnyCommand) -> String| Vec::from_iter(BTreeSet::from_iter(all.iter().map(of)));
        assert_eq!(values(|it| it.with["shade"].as_str().unwrap().into()), ["blue", "green", "red"]);
        assert_eq!(values(|it| it.with.contains_key("note").to_string()), ["false", "true"]);
        assert!(all.iter().any(|it| it.with.get("note").is_some_and(|note| note == " ")));
        let whose = |it: &AnyCommand| match &it.thread {
            None => "no such thread".to_owned(),
            Some(own) => if it.with["runId"] == format!("${own}.run") { "its own" } else { "another's" }.to_owned(),
        };
        assert_eq!(values(whose), ["another's", "its own", "no such thread"]);
    }

    #[test]
    fn what_could_leave_the_row_is_left_out_by_name_and_no_address_is_made_up() {
        assert_eq!(Vec::from_iter(repertoire().left_out.into_keys()), ["thing.visit", "vcs.push"]);
        assert!(commands().iter().all(|command| !command.with.contains_key("previewUrl")));
    }
}
