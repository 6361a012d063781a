//! What a walk looks at after each step: the invariants, and all that is compared.

use std::{sync::Arc, time::Duration};

use contracts::work::InnerPath;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};

use super::{
    super::{
        moves::FILES,
        view::{ANSWERS, Reader, Subject, View},
    },
    Broken, PATIENCE, Taken, Walking,
};
use crate::{
    Error, Result,
    check::{Mask, Scope, invariants, stable},
    history::{Fact, History, Part},
    operation::{About, Invariant},
};

const MOST_READINGS: usize = 10;

impl Walking<'_> {
    pub(super) async fn look(&mut self, taken: &mut Taken) -> Result<()> {
        let (director, started, mut pause) = (self.director, Instant::now(), Duration::from_millis(20));
        if let Some(death) = taken.errors.iter().flatten().find(|error| matches!(error, Error::Target(_))) {
            return Err(death.clone());
        }
        let patient: Vec<_> = Invariant::ALL.iter().copied().filter(|invariant| invariant.needs_patience()).collect();
        director.read_all(invariants::PARTS).await?;
        while !self.newly_broken(&patient).is_empty() && started.elapsed() < PATIENCE {
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
            director.read_all(invariants::PARTS).await?;
        }
        taken.broken = self.newly_broken(Invariant::ALL);

        taken.view = self.trace.taken.last().map(|last| last.view.clone()).unwrap_or_default();
        taken.view.retain(|subject, _| matches!(subject, Subject::Thread(_) | Subject::Files(_)));
        if self.looking.compares || !self.looking.invariants.invariants.is_empty() {
            // What comes in during a reading was on its way, so the thread is read again.
            for _ in 0..MOST_READINGS {
                let stirred = director.history(|history| self.stirred(history));
                if stirred.is_empty() {
                    break;
                }
                for thread in stirred {
                    self.read_thread(&thread, taken).await?;
                }
                director.come_to_rest().await?;
            }
        }
        director.history(|history| self.take_in(history, taken));
        Ok(())
    }

    pub(super) fn newly_broken(&self, invariants: &[Invariant]) -> Vec<Broken> {
        let of = |history: &History, invariant: Invariant| {
            let invariants::Breach { kind, saw } = invariants::breaches(invariant, history).into_iter().next()?;
            let (what, saw) = (invariant.name().to_owned(), stable(history, saw.into()).as_str()?.to_owned());
            Some(Broken { id: format!("{what} {kind}").trim().to_owned(), what, saw, own: None })
        };
        let invariants = invariants.iter().filter(|invariant| !self.was_broken(invariant.name()));
        self.director.history(|history| invariants.filter_map(|&invariant| of(history, invariant)).collect())
    }

    fn was_broken(&self, what: &str) -> bool {
        self.trace.taken.iter().flat_map(|taken| &taken.broken).any(|broken| broken.what == what)
    }

    /// The named threads that something has happened to since they were last read.
    fn stirred(&mut self, history: &History) -> Vec<String> {
        let sizes = history
            .threads()
            .filter_map(|(_, thread)| Some((thread.name.clone()?, thread.events.len() + thread.journal.len())));
        sizes
            .filter(|(name, size)| self.read.insert(name.clone(), *size) != Some(*size))
            .map(|(name, _)| name)
            .collect()
    }

    async fn read_thread(&mut self, name: &str, taken: &mut Taken) -> Result<()> {
        let (director, own) = (self.director, &self.looking.invariants.invariants);
        let files: Vec<_> = FILES.iter().filter_map(|&file| InnerPath::try_from(file.to_owned()).ok()).collect();
        let parts = own.iter().flat_map(|invariant| Scope::parts(Some(&invariant.value))).chain([Part::Projection]);
        match director.read_about(About::Thread(name), &Vec::from_iter(parts), &files).await {
            // A thread that was deleted may have no projection any more, and its worktree no folder.
            Err(Error::Refused { .. } | Error::Unexpected(_)) => return Ok(()),
            read => read?,
        }
        director.history(|history| {
            let scope = Scope::of(history, About::Thread(name), None)?;
            for invariant in own.iter().filter(|invariant| !self.was_broken(&invariant.name)) {
                taken.broken.retain(|broken| {
                    broken.what != invariant.name || broken.own.as_ref().is_some_and(|own| own.0 != name)
                });
                let evaluated = scope.evaluate(&invariant.value);
                let seen =
                    invariant.value.fields().filter(|field| !evaluated.unseen.iter().any(|unseen| unseen == field));
                taken.fields.extend(
                    seen.filter(|_| evaluated.value.is_ok()).map(|field| format!("{}: {field}", invariant.name)),
                );
                let saw = match evaluated.value {
                    Ok(Value::Bool(true)) => continue,
                    Ok(value) => format!("is {:.200}", stable(history, value).to_string()),
                    Err(failure) => format!("fails: {}", failure.message),
                };
                let (what, own) = (invariant.name.clone(), Some((name.to_owned(), invariant.value.clone())));
                taken.broken.push(Broken {
                    id: what.clone(),
                    what,
                    saw: format!("in {name}, `{}` {saw}", invariant.value),
                    own,
                });
            }
            if self.looking.compares {
                let (snapshot, reader) = (history.state(&history.thread(name)?.id), reader(&mut self.reader, history));
                let files = serde_json::json!(snapshot.map(|thread| &thread.snapshot.files));
                taken.view.insert(Subject::Thread(name.to_owned()), Arc::new(reader.read(compared(&scope).into())));
                taken.view.insert(Subject::Files(name.to_owned()), Arc::new(reader.read(files)));
            }
            Ok(())
        })
    }

    /// Takes in the step's own entries.
    fn take_in(&mut self, history: &History, taken: &mut Taken) {
        let reader = reader(&mut self.reader, history);
        let mut own = View::new();
        for (place, error) in taken.errors.iter().enumerate() {
            own.insert(Subject::Outcome(place), Arc::new(reader.read(Error::outcome(error.as_ref()))));
        }
        for entry in &history.entries()[std::mem::replace(&mut self.entries, history.entries().len())..] {
            match &entry.fact {
                Fact::Event(event) => {
                    taken.event_types.push(event.kind.clone());
                    taken.statuses.extend(event.run_status());
                }
                Fact::Value { name, .. } => {
                    let value = Scope::of(history, About::Result(name), None).map(|scope| scope.all());
                    taken.view.insert(Subject::Result(name.clone()), Arc::new(reader.read(value.unwrap_or_default())));
                }
                _ => {}
            }
        }
        own.append(&mut taken.view);
        taken.view = own;
    }
}

fn reader<'a>(reader: &'a mut Option<Reader>, history: &History) -> &'a mut Reader {
    reader.get_or_insert_with(|| Reader::new(Mask::of(history)))
}

/// What is compared of a thread.
fn compared(scope: &Scope) -> Map<String, Value> {
    let names = scope.names().into_iter().filter(|name| !["shell", "events", "journal"].contains(name));
    let mut all: Map<_, _> = names.filter_map(|name| Some((name.to_owned(), scope.variable(name)?))).collect();
    let journal = scope.variable("journal").unwrap_or_default();
    let is_answer =
        |event: &&Value| event["kind"].as_str().is_some_and(|kind| ANSWERS.1.contains(&format!("'{kind}'")));
    all.insert(ANSWERS.0.to_owned(), journal.as_array().into_iter().flatten().filter(is_answer).cloned().collect());
    all
}
