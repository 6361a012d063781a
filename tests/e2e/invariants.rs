//! Each invariant holds of a sound history, and fires on one that breaks it.

use harness::{
    check::invariants::{breaches, left_out},
    history::{Entry, History},
    operation::Invariant,
};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// T ends idle, woken for K. A asks its user.
const STEPS: &str = "
- start: T
- delegate: {from: T, as: K}
- send: {to: T, message: Second., as: second}
- drain: T
- finish: K
- wake: T
- finish: T
- start: A
- play: {thread: A, steps: [ask: ls]}
- expect: {invariant: no-crash}
";

struct Stored(Vec<Value>);

impl Stored {
    fn last(&self, is_it: impl Fn(&Value) -> bool) -> Value {
        self.0.iter().rfind(|entry| is_it(entry)).unwrap().clone()
    }

    fn thread(&self, name: &str) -> Value {
        self.last(|entry| entry["kind"] == "thread" && entry["name"] == name)["id"].clone()
    }

    /// The last event of this type on a thread once more, with other `fields`.
    fn again(&mut self, thread: &str, kind: &str, fields: Value) {
        let mut event = self.last(|entry| entry["type"] == kind && entry["thread"] == self.thread(thread));
        fields.as_object().unwrap().iter().for_each(|(name, value)| event["payload"][name] = value.clone());
        self.0.push(event);
    }

    fn archive(&mut self, thread: &str) {
        let mut event = self.last(|entry| entry["type"] == "run.updated" && entry["thread"] == self.thread(thread));
        event["type"] = "thread.archived".into();
        self.0.push(event);
    }

    /// A step on T that the target accepted, and that then failed.
    fn fail(&mut self, error: Value) {
        let began = json!({"at": 0, "kind": "began", "step": 99, "operation": {"finish": "T"}, "place": {}});
        let accepted = json!({"at": 0, "kind": "accepted", "step": 99});
        self.0.extend([began, accepted, json!({"at": 0, "kind": "ended", "step": 99, "error": error})]);
    }

    fn history(&self) -> History {
        serde_json::from_value::<Vec<Entry>>(json!(self.0)).unwrap().into_iter().collect()
    }

    fn kinds(&self, invariant: Invariant) -> Vec<String> {
        breaches(invariant, &self.history()).into_iter().map(|breach| breach.kind).collect()
    }

    fn project(&mut self) -> &mut Value {
        self.0.iter_mut().find(|entry| entry["kind"] == "project").unwrap()
    }

    fn broken(&self) -> Vec<&'static str> {
        let history = self.history();
        Invariant::ALL
            .iter()
            .filter(|&&invariant| breaches(invariant, &history).into_iter().next().is_some())
            .map(|one| one.name())
            .collect()
    }
}

fn expired() -> Value {
    json!({"expired": {"awaited": "its end", "after": "30s", "saw": ""}})
}

/// An invariant, and a change to the history that breaks it.
type Fault = (&'static str, fn(&mut Stored));

const FAULTS: &[Fault] = &[
    ("no-crash", |it| it.fail(json!({"target": "it has gone"}))),
    ("no-crash", |it| it.fail(json!({"refused": {"code": "Die", "message": "thread.pin: TypeError"}}))),
    ("one-active-run", |it| it.again("A", "run.updated", json!({"id": "another"}))),
    ("ended-stays-ended", |it| it.again("T", "run.updated", json!({"status": "running"}))),
    ("delivered-once", |it| it.0.retain(|entry| entry["entry"]["prompt"] != "Second.")),
    ("delivered-once", |it| it.0.push(it.last(|entry| entry["entry"]["prompt"] == "Second."))),
    ("no-open-request", |it| it.again("A", "run.updated", json!({"status": "failed"}))),
    ("no-running-item", |it| {
        let mut event = it.last(|entry| entry["type"] == "run.updated" && entry["thread"] == it.thread("T"));
        event["type"] = "turn-item.updated".into();
        event["payload"] =
            json!({"id": "i", "type": "file_change", "status": "running", "runId": event["payload"]["id"]});
        it.0.push(event);
    }),
    ("queue-drains", |it| it.again("T", "run.updated", json!({"id": "another", "status": "queued"}))),
    ("child-wakes-parent", |it| {
        it.0.retain(|entry| entry["payload"].get("delegatedCompletion").is_none() || entry["type"] != "message.updated")
    }),
    ("no-stall", |it| it.fail(expired())),
    ("takes-effect", |it| {
        it.again("A", "runtime-request.updated", json!({"status": "resolved"}));
        it.fail(expired());
    }),
    ("streams-agree", |it| {
        let mut read = it.last(|entry| entry["kind"] == "snapshot" && entry["snapshot"]["streamed"] != json!({}));
        read["snapshot"]["streamed"]
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|run| run["run"]["status"] = "queued".into());
        it.0.push(read);
    }),
    ("streams-agree", |it| {
        let mut read = it.last(|entry| entry["kind"] == "snapshot" && entry["thread"] == it.thread("A"));
        read["snapshot"]["shell"]["activeRunId"] = Value::Null;
        it.0.push(read);
    }),
    ("no-orphan", |it| {
        it.0.push(json!({"at": 0, "kind": "began", "step": 99, "operation": {"restart": {}}, "place": {}}))
    }),
    ("no-orphan", |it| it.archive("A")),
];

fn sound() -> Vec<Value> {
    let (code, row) = Sandbox::new().own_row(STEPS, &[]);
    let entries = row["history"].as_array().unwrap();
    // What follows the last step is read for the report.
    let sound = &entries[..entries.iter().rposition(|entry| entry["kind"] == "judged").unwrap()];
    assert_eq!((code, Stored(sound.to_vec()).broken()), (0, vec![]));
    sound.to_vec()
}

#[test]
fn a_run_that_began_on_an_archived_thread_owns_its_provider_until_the_thread_is_shelved_again() {
    let mut stored = Stored(sound());
    stored.archive("A");
    stored.again("A", "run.updated", json!({"id": "another"}));
    assert!(!stored.broken().contains(&"no-orphan"));
    stored.archive("A");
    assert!(stored.broken().contains(&"no-orphan"));
}

#[test]
fn each_invariant_fires_on_a_history_that_breaks_it() {
    let sound = sound();
    for (name, fault) in FAULTS {
        let mut stored = Stored(sound.to_vec());
        fault(&mut stored);
        assert!(stored.broken().contains(name), "{name}: {:?}", stored.broken());
    }
    assert!(Invariant::ALL.iter().all(|invariant| FAULTS.iter().any(|(name, _)| *name == invariant.name())));

    let unread: Vec<_> = sound.iter().filter(|entry| entry["kind"] != "snapshot").cloned().collect();
    assert_eq!(Stored(unread).broken(), ["streams-agree", "no-orphan"], "what was never read does not pass");
}

#[test]
fn every_breach_of_a_thread_is_given_and_keeps_its_kind_when_the_row_goes_on() {
    let mut stored = Stored(sound());
    stored.again("T", "run.updated", json!({"status": "running"}));
    stored.again("T", "run.updated", json!({"status": "failed"}));
    stored.again("T", "run.updated", json!({"status": "cancelled"}));
    let kinds = stored.kinds(Invariant::EndedStaysEnded);
    assert_eq!(kinds, ["from completed to running on claude", "from failed to cancelled on claude"]);

    stored.fail(expired());
    stored.again("A", "runtime-request.updated", json!({"status": "resolved"}));
    stored.fail(expired());
    assert_eq!(stored.kinds(Invariant::NoStall), ["on claude"]);
    assert_eq!(stored.kinds(Invariant::TakesEffect), ["finish on claude"]);
}

#[test]
fn an_invariant_whose_evidence_is_renamed_or_gone_is_not_kept() {
    let sound = sound();
    let is_unreadable =
        |stored: &Stored, invariant| stored.kinds(invariant).iter().any(|kind| kind.starts_with("unreadable"));
    for (event, invariant) in [
        ("runtime-request.updated", Invariant::NoOpenRequest),
        ("message.updated", Invariant::DeliveredOnce),
        ("subagent.updated", Invariant::ChildWakesParent),
    ] {
        let mut stored = Stored(sound.clone());
        stored.again("A", "run.updated", json!({"status": "failed"}));
        assert!(!is_unreadable(&stored, invariant), "{event}");
        stored.0.iter_mut().filter(|entry| entry["type"] == event).for_each(|entry| entry["type"] = "renamed".into());
        assert!(is_unreadable(&stored, invariant), "{event}");
    }

    let mut stored = Stored(sound);
    assert!(left_out(Invariant::NoRunningItem, &stored.history()).is_some());
    stored.project()["lacks"] = json!([]);
    stored.project()["has_lost_its_outbox"] = true.into();
    assert!(is_unreadable(&stored, Invariant::NoRunningItem) && is_unreadable(&stored, Invariant::TakesEffect));
}

#[test]
fn a_wait_that_expires_after_a_provider_was_made_to_hang_is_neither_a_breach_nor_kept() {
    let mut stored = Stored(sound());
    let mut hung = stored.last(|entry| entry["entry"]["kind"] == "asked");
    hung["entry"]["kind"] = "hung".into();
    stored.0.push(hung);
    assert_eq!(left_out(Invariant::NoStall, &stored.history()), None);
    stored.fail(expired());
    assert!(stored.broken().is_empty() && left_out(Invariant::NoStall, &stored.history()).is_some());
}
