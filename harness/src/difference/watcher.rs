//! Making a recording: reading all that can be seen after each step. It logs nothing, so no check can tell.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use contracts::{t3::model::ThreadId, time};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{
    files,
    node::{Node, Reader},
    recording::{Recording, Sight, Subject, View},
    spot::{ANSWER_KINDS, ANSWERS},
};
use crate::{
    Error, Result,
    check::{Mask, of_provider},
    director::{Director, ThreadSight},
    history::{Entry, ThreadState},
    operation::{Operation, Picture, Reply},
    stage::Fingerprint,
};

/// What comes in during a reading was on its way, so the thread is read again, at most this often.
const MOST_READINGS: usize = 6;
/// A shell sets these for itself, so they tell how a target was launched, and nothing of the target.
const SHELLS_OWN: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];
/// A provider that listens is given whichever port is free.
const PORT: &str = "--port=";

pub struct Watcher<'a> {
    director: &'a Director,
    reader: Reader,
    recording: Recording,
    /// The last that was seen of each subject that lasts.
    shown: HashMap<Subject, Arc<Node>>,
    /// How many events and journal entries each thread had when it was last read.
    sizes: HashMap<ThreadId, usize>,
    /// How many journal entries all threads had at that time.
    deeds: usize,
    /// How many entries of the history have been looked at.
    entries: usize,
    unnamed: Vec<ThreadId>,
    folders: IndexMap<String, PathBuf>,
}

/// Returns once the clock shows a later time than now, so that no time can belong to two steps.
pub async fn next_millisecond() {
    let now = time::now_ms();
    while time::now_ms() == now {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

impl<'a> Watcher<'a> {
    pub fn new(director: &'a Director) -> Self {
        let (reader, recording, folders) = (Reader::default(), Recording::default(), IndexMap::new());
        let (shown, sizes) = (HashMap::new(), HashMap::new());
        Self { director, reader, recording, shown, sizes, deeds: 0, entries: 0, unnamed: Vec::new(), folders }
    }

    /// Call it before each step.
    pub async fn begin(&mut self, step: String) {
        next_millisecond().await;
        let (step, began) = (self.director.stage().hub.mask(step), self.director.stage().clock.now_ms());
        self.recording.views.push(View {
            step,
            began,
            looked: None,
            changes: Vec::new(),
            costs: Vec::new(),
            sights: Vec::new(),
        });
    }

    /// Takes in what came of each operation of the step.
    pub fn note<'o>(&mut self, outcomes: impl IntoIterator<Item = (&'o Operation, &'o Result<Reply>)>) {
        self.director.history(|history| {
            let new = &history.entries()[std::mem::replace(&mut self.entries, history.entries().len())..];
            if let Some(view) = self.recording.views.last_mut() {
                view.costs.extend(new.iter().filter_map(Entry::measured).cloned());
                let pictures = new.iter().filter_map(Entry::picture).filter(|it| !it.name.starts_with(Picture::FAILED));
                view.sights.extend(pictures.map(|Picture { name, tree, png }| Sight {
                    name: name.clone(),
                    tree: tree.clone(),
                    pixels: Fingerprint::of([png]),
                }));
            }
        });
        self.reader.mask = self.director.history(Mask::of);
        self.reader.redactor = self.director.stage().redactor();
        for (place, (operation, outcome)) in outcomes.into_iter().enumerate() {
            self.see(Subject::Outcome(place), &Error::outcome(outcome.as_ref().err()));
            match (operation, outcome) {
                (Operation::Call(call), Ok(Reply::Call(answer))) => {
                    self.see(Subject::Result(place, call.name.clone()), &json!(answer));
                }
                (Operation::Rpc(rpc), Ok(Reply::Rpc(answer))) => {
                    self.see(Subject::Result(place, rpc.name.clone()), &answer.result);
                    self.see(Subject::Outcome(place), &json!({"outcome": "done", "refusal": answer.refusal}));
                }
                (_, Ok(Reply::Command(answer))) => {
                    self.see(Subject::Outcome(place), &json!({"outcome": "done", "refusal": answer.refusal}));
                }
                _ => {}
            }
        }
    }

    /// Reads each thread that something has happened to, and the files.
    pub async fn look(&mut self) -> Result<()> {
        let has_frames = self.has_a_fake_acted();
        for _ in 0..MOST_READINGS {
            if has_frames && self.has_news() {
                self.director.let_most_frames_in().await?;
            }
            let stirred = self.stirred();
            if stirred.is_empty() {
                break;
            }
            let sights = futures::future::try_join_all(stirred.iter().map(|(id, _)| self.director.sight(id))).await?;
            self.reader.redactor = self.director.stage().redactor();
            for ((id, subject), sight) in stirred.into_iter().zip(sights) {
                if let (Subject::Thread(name), Some(folder)) = (&subject, &sight.folder) {
                    self.folders.insert(name.clone(), folder.clone());
                }
                let seen = self.director.history(|history| history.state(&id).map(|thread| whole(thread, sight)));
                self.see(subject, &seen.unwrap_or_default().into());
            }
        }
        for (name, folder) in self.folders.clone() {
            self.see(Subject::Files(name), &files::in_folder(&folder));
        }
        let now = self.director.stage().clock.now_ms();
        self.recording.views.last_mut().into_iter().for_each(|view| view.looked = Some(now));
        Ok(())
    }

    /// Takes in what is broken after the last step, by its id.
    pub fn note_breaches(&mut self, breaches: &IndexMap<String, String>) {
        self.see(Subject::Breaches, &breaches.keys().map(|id| (id.clone(), true)).collect());
    }

    pub fn finish(self) -> Recording {
        self.recording
    }

    fn has_a_fake_acted(&mut self) -> bool {
        let deeds = self.director.history(|history| history.threads().map(|(_, thread)| thread.journal.len()).sum());
        std::mem::replace(&mut self.deeds, deeds) != deeds
    }

    fn has_news(&self) -> bool {
        self.director.history(|history| history.threads().any(|(id, thread)| self.sizes.get(id) != Some(&size(thread))))
    }

    fn stirred(&mut self) -> Vec<(ThreadId, Subject)> {
        let mut stirred = Vec::new();
        self.director.history(|history| {
            for (id, thread) in history.threads() {
                if self.sizes.insert(id.clone(), size(thread)) == Some(size(thread)) {
                    continue;
                }
                self.unnamed.extend(Some(id).filter(|id| thread.name.is_none() && !self.unnamed.contains(id)).cloned());
                let unnamed = || Subject::Unnamed(self.unnamed.iter().take_while(|other| *other != id).count());
                stirred.push((id.clone(), thread.name.clone().map_or_else(unnamed, Subject::Thread)));
            }
        });
        stirred
    }

    fn see(&mut self, subject: Subject, value: &Value) {
        let earlier = self.shown.get(&subject);
        let node = self.reader.read(value, earlier);
        let Some(view) = self.recording.views.last_mut().filter(|_| earlier != Some(&node)) else { return };
        view.changes.retain(|(other, _)| *other != subject);
        view.changes.push((subject.clone(), node.clone()));
        if subject.lasts() {
            self.shown.insert(subject, node);
        }
    }
}

fn size(thread: &ThreadState) -> usize {
    thread.events.len() + thread.journal.len() + usize::from(thread.name.is_some())
}

/// All that is compared of a thread, under the names that an expression has for it.
fn whole(thread: &ThreadState, sight: ThreadSight) -> Map<String, Value> {
    let mut all = match sight.projection.map(|projection| Arc::unwrap_or_clone(projection.0)) {
        Ok(Value::Object(fields)) => fields,
        Ok(other) => Map::from_iter([("projection".to_owned(), other)]),
        Err(refusal) => Map::from_iter([("refusal".to_owned(), refusal.into())]),
    };
    all.insert("shell".to_owned(), json!(sight.shell));
    all.insert("stream".to_owned(), json!({"runs": sight.streamed_runs}));
    let list = |name: &str| match of_provider(thread, name) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let (mut requests, mut answers) = (list("requests"), list("journal"));
    for environment in requests.iter_mut().filter_map(|request| request.pointer_mut("/params/env")?.as_object_mut()) {
        environment.retain(|name, _| !SHELLS_OWN.contains(&name.as_str()));
    }
    let arguments = requests.iter_mut().filter_map(|request| request.pointer_mut("/params/args")?.as_array_mut());
    for argument in arguments.flatten().filter(|word| word.as_str().is_some_and(|word| word.starts_with(PORT))) {
        *argument = format!("{PORT}<port>").into();
    }
    answers.retain(|event| ANSWER_KINDS.iter().any(|kind| event["kind"] == *kind));
    // A tool's text repeats its structured answer.
    for reply in answers.iter_mut().filter_map(|event| event.get_mut("reply")?.as_object_mut()) {
        let text = reply.get("content").and_then(|content| content[0]["text"].as_str());
        if text.and_then(|text| serde_json::from_str::<Value>(text).ok()).as_ref() == reply.get("structured") {
            reply.shift_remove("content");
        }
    }
    all.extend(
        [("inputs", list("inputs")), ("requests", requests), (ANSWERS, answers)]
            .map(|(name, list)| (name.to_owned(), list.into())),
    );
    all
}
