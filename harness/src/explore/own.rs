//! Judging the user's invariants after a step.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    rules::OwnInvariant,
    trace::{Breached, OwnBreach},
};
use crate::{
    Error, Result,
    check::{Scope, stable},
    director::{Broken, Director},
    history::{History, Part},
    operation::About,
};

/// What comes in during a reading was on its way, so the thread is read again, at most this often.
const MOST_READINGS: usize = 10;

pub struct OwnJudge<'a> {
    invariants: &'a [OwnInvariant],
    /// How many events and journal entries each thread had when it was last read.
    sizes: HashMap<String, usize>,
}

impl<'a> OwnJudge<'a> {
    pub fn new(invariants: &'a [OwnInvariant]) -> Self {
        Self { invariants, sizes: HashMap::new() }
    }

    /// The breaches in the threads that something has happened to. It adds the fields that it came upon to `fields`.
    pub async fn judge(&mut self, director: &Director, fields: &mut Vec<String>) -> Result<Vec<Breached>> {
        let parts = self.invariants.iter().flat_map(|invariant| Scope::parts(Some(&invariant.value)));
        let (parts, mut breaches) = (Vec::from_iter(parts.chain([Part::Projection])), Vec::<Breached>::new());
        for _ in (0..MOST_READINGS).filter(|_| !self.invariants.is_empty()) {
            let stirred = director.history(|history| self.stirred(history));
            if stirred.is_empty() {
                break;
            }
            for thread in stirred {
                match director.read_about(About::Thread(&thread), &parts, &[]).await {
                    // A thread that was deleted may have no projection any more.
                    Err(Error::Refused { .. }) => continue,
                    read => read?,
                }
                breaches.retain(|breach| breach.own.as_ref().is_some_and(|own| own.thread != thread));
                breaches.extend(director.history(|history| self.of_thread(history, &thread, fields))?);
            }
        }
        Ok(breaches)
    }

    fn stirred(&mut self, history: &History) -> Vec<String> {
        let named = history
            .threads()
            .filter_map(|(_, thread)| Some((thread.name.clone()?, thread.events.len() + thread.journal.len())));
        named
            .filter(|(name, size)| self.sizes.insert(name.clone(), *size) != Some(*size))
            .map(|(name, _)| name)
            .collect()
    }

    fn of_thread(&self, history: &History, thread: &str, fields: &mut Vec<String>) -> Result<Vec<Breached>> {
        let (scope, mut breaches) = (Scope::of(history, About::Thread(thread), None)?, Vec::new());
        for OwnInvariant { name, value } in self.invariants {
            let evaluated = scope.evaluate(value);
            let seen = value.fields().filter(|field| !evaluated.unseen.iter().any(|unseen| unseen == field));
            fields.extend(seen.filter(|_| evaluated.value.is_ok()).map(|field| format!("{name}: {field}")));
            let (id, saw) = match &evaluated.value {
                Ok(Value::Bool(true)) => continue,
                Ok(other) => (name.clone(), format!("is {:.200}", stable(history, other.clone()).to_string())),
                Err(failure) => (format!("{name} cannot be evaluated"), format!("fails: {}", failure.message)),
            };
            let own =
                OwnBreach { thread: thread.to_owned(), value: value.clone(), is_unevaluated: evaluated.value.is_err() };
            let broken = Broken { what: name.clone(), id, saw: format!("in {thread}, `{value}` {saw}") };
            breaches.push(Breached { broken, own: Some(own) });
        }
        Ok(breaches)
    }
}
