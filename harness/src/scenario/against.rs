//! Holding a scenario against a build's contracts, with no server.

use std::collections::{BTreeMap, BTreeSet};

use contracts::{script, yaml::Mistake};
use serde_json::{Map, Value};

use super::{
    Scenario,
    step::{Line, Step},
    validate::locate,
};
use crate::{
    Error,
    build::{Contracts, Schema, near},
    driver::vocabulary::{self, Word},
    expression::{Expression, is_placeholder},
    operation::{Operation, Problem},
};

/// What does not fit, each at its line.
#[derive(Default)]
pub struct Misfits {
    /// The file is wrong.
    pub mistakes: Vec<Mistake>,
    /// Those of them by which a check could pass, so that running the row would not show them.
    pub silent: Vec<Mistake>,
    /// The build does not have it.
    pub lacking: Vec<Mistake>,
}

struct Holding<'a> {
    contracts: &'a Contracts,
    /// Each name of a field of a thread, with its schemas.
    fields: BTreeMap<&'a str, Vec<&'a Schema>>,
    text: &'a str,
    line: usize,
    found: Misfits,
}

impl Scenario {
    /// `text` is its file's, for a line that is more exact than a step's first.
    pub fn against(&self, contracts: &Contracts, text: &str) -> Misfits {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for schema in [&contracts.projection, &contracts.shell] {
            schema.each_field(&mut |name, field| fields.entry(name).or_default().push(field));
        }
        let mut holding = Holding { contracts, fields, text, line: 0, found: Misfits::default() };
        self.steps.iter().for_each(|line| holding.step(line, false));
        holding.found
    }

    /// Why it cannot run on a build, by what it `requires`.
    pub fn unmet(&self, contracts: &Contracts) -> Option<Error> {
        let declared = [&contracts.commands, &contracts.methods, &contracts.tools].into_iter().flat_map(BTreeMap::keys);
        let declared = Vec::from_iter(declared.chain(&contracts.layout.settings).map(String::as_str));
        let name = self.requires.iter().find(|name| !declared.contains(&name.as_str()))?;
        Some(match near(name, declared) {
            Some(meant) => Error::Script(format!("the row requires `{name}`; did you mean `{meant}`?")),
            None => Error::Unsupported(format!("this build declares no `{name}`")),
        })
    }
}

impl Holding<'_> {
    fn at(&self, words: &str, message: String) -> Mistake {
        locate(self.text, self.line, Problem::new(words, message))
    }

    /// A step that `is_to_be_refused` may have a wrong payload on purpose.
    fn step(&mut self, line: &Line, is_to_be_refused: bool) {
        match &line.step {
            Step::Do(operation) => {
                self.line = line.number;
                operation.with_inner().into_iter().for_each(|one| self.operation(one, is_to_be_refused));
            }
            Step::Try(attempt) => self.step(&attempt.step, attempt.refused.is_some()),
            Step::Together(lines) | Step::AnyOrder(lines) | Step::InOrder(lines) => {
                lines.iter().for_each(|line| self.step(line, false));
            }
        }
    }

    fn operation(&mut self, operation: &Operation, is_to_be_refused: bool) {
        let meant =
            |payload, refused: &Option<String>| Some(payload).filter(|_| !is_to_be_refused && refused.is_none());
        match operation {
            Operation::Command(command) => {
                let added = ["type", "commandId", "threadId"];
                let added = &added[..2 + usize::from(command.thread.is_some())];
                self.call(Word::Command, &command.kind, meant(&command.with, &command.refused), added);
            }
            Operation::Rpc(rpc) => self.call(Word::Method, &rpc.method, meant(&rpc.with, &rpc.refused), &[]),
            Operation::Call(call) => self.call(Word::Tool, &call.tool, meant(&call.args, &None), &[]),
            Operation::Expect(expect) if expect.result.is_none() && expect.page.is_none() => {
                expect.value.iter().for_each(|it| self.value(it))
            }
            Operation::Let(keep) if keep.result.is_none() => self.value(&keep.value),
            _ => {}
        }
        let steps = operation.script_steps(|_| None).unwrap_or_default();
        for step in steps.iter().flat_map(script::Step::with_inner) {
            if let script::Step::Call(call @ script::Call { server: None, .. }) = step {
                self.call(Word::Tool, &call.tool, None, &[]);
            }
        }
    }

    fn call(&mut self, word: Word, name: &str, payload: Option<&Map<String, Value>>, added: &[&str]) {
        let (all, key) = match word {
            Word::Command => (&self.contracts.commands, "with"),
            Word::Method => (&self.contracts.methods, "with"),
            _ => (&self.contracts.tools, "args"),
        };
        match (all.get(name), payload) {
            (Some(schema), Some(payload)) => {
                for complaint in schema.complaints(&payload.clone().into(), key, added) {
                    self.found.mistakes.push(self.at(name, format!("{name}: {complaint}")));
                }
            }
            (Some(_), None) => {}
            (None, _) => match vocabulary::missing(word, name, all.keys().map(String::as_str)) {
                Error::Unsupported(why) => self.found.lacking.push(self.at(name, why)),
                Error::Script(why) => self.found.mistakes.push(self.at(name, why)),
                other => self.found.mistakes.push(self.at(name, other.to_string())),
            },
        }
    }

    /// The contracts have nothing on an expression that also reads the journal, the requests or the events.
    fn value(&mut self, value: &Expression) {
        let is_t3s = |name: &str| {
            is_placeholder(name)
                || ["projection", "shell", "run"].contains(&name)
                || self.contracts.projection.properties.contains_key(name)
        };
        if !value.variables().all(is_t3s) {
            return;
        }
        for field in value.fields().filter(|field| !self.fields.contains_key(field)) {
            match near(field, self.fields.keys().copied()) {
                Some(meant) => self
                    .found
                    .mistakes
                    .push(self.at(field, format!("unknown field `{field}`; did you mean `{meant}`?"))),
                None => self.found.lacking.push(self.at(field, format!("this build declares no field {field}"))),
            }
        }
        for (field, word) in value.compared_texts() {
            let Some(schemas) = self.fields.get(field) else { continue };
            let words = BTreeSet::from_iter(schemas.iter().flat_map(|schema| schema.words()));
            match near(word, words.iter().copied()) {
                _ if words.contains(word) => {}
                Some(meant) => {
                    let mistake = self.at(word, format!("no `{field}` is ever `{word}`; did you mean `{meant}`?"));
                    self.found.silent.push(mistake.clone());
                    self.found.mistakes.push(mistake);
                }
                None if words.is_empty() || schemas.iter().any(|schema| schema.is_free_text()) => {}
                None => self.found.lacking.push(self.at(word, format!("in this build no `{field}` is ever `{word}`"))),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn misfits(step: &str) -> [Vec<String>; 3] {
        let record =
            |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
        let (text, status) = (json!({"type": "string"}), json!({"type": "string", "enum": ["running", "completed"]}));
        let snooze = record(json!({"type": text, "threadId": text, "until": text}));
        let projection =
            record(json!({"runs": {"type": "array", "items": record(json!({"id": text, "status": status}))}}));
        let parse = |schema| serde_json::from_value(schema).unwrap();
        let commands = [("thread.snooze".to_owned(), parse(snooze))].into();
        let contracts = Contracts { commands, projection: parse(projection), ..Contracts::default() };
        let text = format!("id: own\nsteps:\n- start: T\n- {step}");
        let Misfits { mistakes, silent, lacking } = Scenario::parse(&text).unwrap().against(&contracts, &text);
        [mistakes, silent, lacking].map(|all| all.iter().map(|one| format!("{}: {}", one.line, one.message)).collect())
    }

    #[test]
    fn status_typo_is_a_mistake_that_a_run_would_not_show() {
        for test in ["r.status == 'runing'", "'runing' != r.status", "r.status in ['completed', 'runing']"] {
            let [mistakes, silent, _] = misfits(&format!("expect: {{thread: T, value: \"!runs.exists(r, {test})\"}}"));
            assert_eq!([mistakes, silent], [["4: no `status` is ever `runing`; did you mean `running`?"]; 2]);
        }
    }

    #[test]
    fn what_is_near_a_name_of_the_build_is_a_mistake_and_what_is_far_is_lacking() {
        for (step, place, words) in [
            ("command: {thread: T, type: thread.snoze}", 0, "did you mean `thread.snooze`?"),
            ("command: {thread: T, type: thread.snooze, with: {untl: x}}", 0, "did you mean `until`?"),
            ("expect: {thread: T, value: \"runs[0].statsu == ''\"}", 0, "did you mean `status`?"),
            ("command: {thread: T, type: thread.teleport}", 2, "has no command thread.teleport"),
            ("play: {thread: T, steps: [call: {tool: t3_queue_list}]}", 2, "lists no tool t3_queue_list"),
            ("expect: {thread: T, value: \"runs[0].status != 'paused'\"}", 2, "no `status` is ever `paused`"),
            ("expect: {thread: T, value: \"runs[0].workStartedAt != '$T'\"}", 2, "declares no field workStartedAt"),
        ] {
            let found = misfits(step);
            assert!(found.concat().len() == 1 && found[place][0].contains(words), "{step}: {found:?}");
        }
    }

    #[test]
    fn a_payload_that_is_to_be_refused_and_the_journal_are_not_held_against_it() {
        for step in [
            "command: {thread: T, type: thread.snooze, with: {until: 1}, refused: Die}",
            "expect: {thread: T, value: \"journal.all(e, e.kind != 'runing')\"}",
        ] {
            assert_eq!(misfits(step).concat(), [""; 0]);
        }
    }
}
