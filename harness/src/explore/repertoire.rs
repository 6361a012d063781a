//! The commands, methods and tools that a build declares, as moves.

use std::collections::{BTreeMap, BTreeSet};

use contracts::Provider;

use super::kind::{Declared, Door, Move};
use crate::{
    build::{Contracts, Schema},
    driver::{
        Model,
        meanings::{Meaning, why_left_out},
    },
    stage::Uses,
};

#[derive(Default)]
pub struct Repertoire {
    pub schemas: BTreeMap<Move, Schema>,
    /// Each name, with why.
    pub left_out: BTreeMap<String, String>,
    /// The lists in a thread's projection whose records have an id.
    pub lists: Vec<String>,
    pub models: BTreeMap<Provider, Vec<Model>>,
    /// What the target's servers can be started for.
    pub uses: Uses,
}

impl Repertoire {
    pub fn of(contracts: &Contracts, models: BTreeMap<Provider, Vec<Model>>) -> Self {
        let has_ids =
            |list: &Schema| list.items.iter().flat_map(|item| item.forms()).any(|it| it.properties.contains_key("id"));
        let lists =
            contracts.projection.properties.iter().filter(|(_, list)| has_ids(list)).map(|(name, _)| name.clone());
        let mut all = Self { lists: lists.collect(), models, ..Self::default() };
        for (door, entries) in
            [(Door::Command, &contracts.commands), (Door::Method, &contracts.methods), (Door::Tool, &contracts.tools)]
        {
            for (name, schema) in entries {
                let forms = schema.forms();
                let required = || forms.iter().flat_map(|form| &form.required);
                let outside = required().find(|field| Meaning::of(field) == Meaning::Outside);
                let outside = outside.map(|field| format!("its `{field}` can reach beyond the row's home"));
                if let Some(why) = why_left_out(name).map(str::to_owned).or(outside) {
                    all.left_out.insert(name.clone(), why);
                    continue;
                }
                let is_own =
                    |field: &String| matches!(Meaning::of(field), Meaning::Thread | Meaning::Project | Meaning::Folder);
                let needs_a_server = door == Door::Method && !required().any(is_own);
                // A move is a plain word that lives as long as its search. These are a few kilobytes.
                let (name, need) = (String::leak(name.clone()), need(door, name, schema));
                all.schemas.insert(Move::Declared(Declared { door, name, needs_a_server, need }), schema.clone());
            }
        }
        all
    }

    pub fn allows(&self, kind: Move) -> bool {
        (self.uses.controls || !kind.controls()) && (self.uses.upgrade || kind != Move::Upgrade)
    }

    pub fn moves(&self) -> impl Iterator<Item = Move> {
        self.schemas.keys().copied()
    }

    /// The names of a move's fields at any depth, the words that they take, and the options of a model if it takes one.
    pub fn words_of(&self, kind: Move) -> BTreeSet<&str> {
        let mut words = BTreeSet::new();
        let options = || self.models.values().flatten().flat_map(|model| &model.options).map(|(id, _)| id.as_str());
        self.schemas.get(&kind).inspect(|schema| {
            schema.each_field(&mut |name, field| {
                words.extend([name].into_iter().chain(field.words()));
                words.extend(options().filter(|_| Meaning::of(name) == Meaning::Selection));
            });
        });
        words
    }
}

/// The move that makes what its ids are of. A tool that acts on a thread needs another than its caller.
fn need(door: Door, name: &str, schema: &Schema) -> Option<&'static Move> {
    let has = |field: &str| schema.forms().iter().any(|form| form.required.iter().any(|own| own == field));
    let needs: [(bool, &Move); 5] = [
        (door == Door::Tool && has("threadId") && !name.ends_with("read"), &Move::Start),
        (has("taskId"), &Move::Delegate),
        (has("requestId"), &Move::Ask),
        (has("checkpointId"), &Move::Rollback),
        (name.contains("queue"), &Move::Queue),
    ];
    needs.into_iter().find(|(applies, _)| *applies).map(|(_, need)| need)
}
