//! What has been done so far, as a scenario that replays it.

use std::sync::Arc;

use contracts::{lock, script, time::Period, yaml::Format};
use serde_json::Value;

use super::{Director, ThreadObservation, cast::Thread, verbs::Play};
use crate::{
    Error, Result,
    error::Context,
    scenario::{Expect, Line, Needs, Scenario, Step},
};

impl Director {
    /// The YAML of a scenario with every verb so far, and an `expect` for everything that was observed.
    pub fn export(&self, id: &str, title: Option<String>) -> Result<String> {
        let history = self.history.as_ref().map(|history| lock(history).clone()).unwrap_or_default();
        if history.is_empty() {
            return Err(Error::Invalid("nothing has been done yet, so there is nothing to export".into()));
        }
        let restarts = history.iter().any(|step| matches!(step, Step::Restart(_)));
        let needs = if restarts { Needs::Server } else { Needs::Nothing };
        let steps = history.into_iter().map(Line::from).collect();
        let settings = self.stage.config.settings.clone();
        let scenario = Scenario { format: Format, id: id.to_owned(), title, needs, settings, max_orders: None, steps };
        let text = serde_saphyr::to_string(&scenario).cannot("write the scenario")?;
        Scenario::parse(&text).map_err(|mistake| Error::Invalid(format!("cannot export: {}", mistake.message)))?;
        Ok(text)
    }

    pub(super) fn record(&self, step: impl FnOnce() -> Step) {
        if let Some(history) = &self.history {
            let mut step = step();
            // A replay may have another `--provider`.
            if let Step::Start(start) = &mut step {
                start.0.provider = self.thread(&start.name).ok().map(|thread| thread.provider);
            }
            lock(history).push(step);
        }
    }

    /// A person just sees a wake and acts on it. A replay must wait for it, so it becomes a step.
    pub(super) fn name_wakes(&self, thread: &Arc<Thread>) -> Result<()> {
        if self.history.is_some() && self.mark(&thread.name).is_ok() {
            let runs = self.unnamed_runs(&thread.view.borrow());
            for run in runs {
                self.name_wake(self.reserve(None, "wake")?, thread, run);
            }
        }
        Ok(())
    }

    pub(super) fn record_expectations(&self, seen: &ThreadObservation) {
        let expect = |expect: Expect| self.record(|| Step::Expect(Box::new(expect)));
        // The observation may have caught a run at a stage that a replay reaches a moment later.
        let within = Some(Period(self.stage.config.timeout));
        expect(Expect {
            thread: Some(seen.name.clone()),
            within,
            statuses: Some(seen.statuses.clone()),
            ..Expect::default()
        });
        for run in seen.runs.iter().chain(&seen.steers).filter(|run| run.name.is_some()) {
            let (name, sender) = (run.name.clone(), Some(run.sender.clone()));
            expect(Expect {
                at: name.clone(),
                run: name,
                delivery: run.delivery,
                clock: run.clock,
                sender,
                ..Expect::default()
            });
        }
    }

    /// Each placeholder, and the id that it stands for.
    fn placeholders(&self) -> Vec<(String, String)> {
        let threads = self.threads().into_iter().map(|thread| (format!("${}", thread.name), thread.id.0.clone()));
        let cast = lock(&self.cast);
        let tasks = cast.tasks.iter().map(|(name, id)| (format!("${name}.task"), id.clone()));
        let runs = cast.marks.iter().map(|(name, mark)| (format!("${name}.run"), mark.run.0.clone()));
        threads.chain(tasks).chain(runs).collect()
    }

    pub(super) fn fill_in_ids(&self, steps: &mut [script::Step]) {
        replace_arguments(steps, || self.placeholders());
    }

    /// The reverse, since a replay gets other ids.
    pub(super) fn with_names(&self, mut play: Play) -> Play {
        replace_arguments(&mut play.steps, || self.placeholders().into_iter().map(|(name, id)| (id, name)).collect());
        play
    }
}

/// Only a whole value of an id argument is replaced, so that a message stays as it was written.
fn replace_arguments(steps: &mut [script::Step], pairs: impl Fn() -> Vec<(String, String)>) {
    for step in steps {
        let script::Step::Call(call) = step else { continue };
        for (_, value) in call.args.iter_mut().filter(|(name, _)| name.ends_with("Id")) {
            if let Some((_, new)) = pairs().into_iter().find(|(old, _)| value == old) {
                *value = Value::String(new);
            }
        }
    }
}
