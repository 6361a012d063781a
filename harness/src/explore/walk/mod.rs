//! Playing a walk on one target, and what it showed after each step.

mod look;

use std::{collections::HashMap, time::Duration};

use contracts::{Provider, t3::model::RunStatus};
use tokio::time::timeout;

use super::{
    Invariants,
    choice::as_move,
    palette::Palette,
    step::Step,
    view::{Reader, View},
};
use crate::{
    Error, Result, check::invariants, director::Director, expression::Expression, history::Place, operation::Invariant,
};

/// How long T3 gets for what it does in its own time, such as ending a process.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// A walk as one target took it.
#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// One for each step.
    pub taken: Vec<Taken>,
    /// The moves that were left out, each with what the build lacks, and the fake if it lacks that on one alone.
    pub lacking: Vec<(&'static str, Option<Provider>, String)>,
}

#[derive(Default)]
pub struct Taken {
    /// The error of each of its operations.
    pub errors: Vec<Option<Error>>,
    pub view: View,
    /// The invariants that it was the first to break.
    pub broken: Vec<Broken>,
    pub event_types: Vec<String>,
    pub statuses: Vec<RunStatus>,
    /// The fields of the user's invariants that were come upon.
    pub fields: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Broken {
    /// The invariant's name.
    pub what: String,
    pub id: String,
    pub saw: String,
    /// For one of the user's: the thread, and the expression.
    pub own: Option<(String, Expression)>,
}

/// What to look at after each step.
#[derive(Clone, Copy)]
pub struct Looking<'a> {
    pub invariants: &'a Invariants,
    /// Whether the walk is to be compared with another.
    pub compares: bool,
}

pub enum Course<'a> {
    /// Choose each step from where the threads stand.
    New(&'a Palette),
    Again(&'a [Step]),
}

struct Walking<'a> {
    director: &'a Director,
    looking: Looking<'a>,
    reader: Option<Reader>,
    /// How many entries of the history have been looked at.
    entries: usize,
    /// How many events and journal entries each thread had when it was last read.
    read: HashMap<String, usize>,
    trace: Trace,
}

/// It ends early once a wait has expired or the server has died, since what follows would only show that again.
pub async fn play(director: &Director, course: Course<'_>, looking: Looking<'_>) -> Result<Trace> {
    let mut walking =
        Walking { director, looking, reader: None, entries: 0, read: HashMap::new(), trace: Trace::default() };
    let mut walker = if let Course::New(palette) = course { Some(palette.walker()) } else { None };
    loop {
        let (Trace { steps, lacking, .. }, threads) = (&walking.trace, director.standings().unwrap_or_default());
        let next = match (&course, &mut walker) {
            (Course::Again(all), _) => all.get(steps.len()).filter(|_| lacking.is_empty()).cloned(),
            (_, walker) => {
                let left_out: Vec<_> = lacking.iter().map(|(name, ..)| *name).collect();
                walker.as_mut().and_then(|walker| walker.next(&threads, steps, &left_out))
            }
        };
        let Some(step) = next else { return Ok(walking.trace) };
        let own = threads.iter().find(|thread| step.names().last() == Some(&thread.name)).or(threads.first());
        let fake = if let Course::New(palette) = course { palette.provider } else { Provider::default() };
        if !walking.take(step, own.map_or(fake, |thread| thread.provider)).await? {
            return Ok(walking.trace);
        }
    }
}

impl Walking<'_> {
    /// Returns whether the walk goes on.
    async fn take(&mut self, step: Step, fake: Provider) -> Result<bool> {
        let (director, place) = (self.director, Place { is_tolerated: true, ..Place::default() });
        let operations = step.operations()?.into_iter().map(|operation| (operation, place.clone())).collect();
        // A tool call has no deadline of its own.
        let deadline = director.stage().config.timeout.saturating_mul(3);
        let errors: Vec<_> = match timeout(deadline, director.perform_together(operations)).await {
            Ok(outcomes) => outcomes?.into_iter().map(Result::err).collect(),
            Err(_) => vec![Some(Error::expired("the step", deadline, "it still going on")); step.parts.len()],
        };
        let mistake = director.history(|history| history.mistakes().first().cloned());
        let before = self.trace.lacking.len();
        for ((name, operation), error) in step.parts.iter().zip(&errors) {
            match error.as_ref().or(mistake.as_ref()) {
                Some(error @ Error::Harness(_)) => return Err(error.clone()),
                Some(Error::Unsupported(why) | Error::Script(why) | Error::Refused { lacking: Some(why), .. }) => {
                    let option = ["plan", "worktree"].into_iter().find(|option| operation["start"][option] == true);
                    let is_the_builds =
                        matches!(error, Some(Error::Unsupported(_))) && !["choose", "implement"].contains(name);
                    self.trace.lacking.push((
                        option.map_or(*name, as_move),
                        (!is_the_builds).then_some(fake),
                        why.clone(),
                    ));
                }
                _ => {}
            }
        }
        if self.trace.lacking.len() > before {
            return Ok(step.parts.len() == 1 && mistake.is_none());
        }

        let mut taken = Taken { errors, ..Taken::default() };
        match self.look(&mut taken).await {
            Err(error @ (Error::Target(_) | Error::Expired { .. } | Error::Unexpected(_))) => {
                director.stop_with(error.clone());
                taken.errors[0].get_or_insert(error);
                taken.broken = self.newly_broken(&[Invariant::NoCrash, Invariant::OneActiveRun]);
            }
            looked => looked?,
        }
        let is_over = |error: &Error| matches!(error, Error::Expired { .. } | Error::Target(_));
        let goes_on =
            !taken.errors.iter().flatten().any(is_over) && taken.broken.iter().all(|broken| !broken.is_a_standstill());
        self.trace.steps.push(step);
        self.trace.taken.push(taken);
        Ok(goes_on)
    }
}

impl Broken {
    /// Which of the two it is depends on whether another thread happened to be asking.
    pub fn is_a_standstill(&self) -> bool {
        [Invariant::NoStall, Invariant::TakesEffect].iter().any(|invariant| invariant.name() == self.what)
    }

    pub fn is_a_death(&self) -> bool {
        self.own.is_none() && self.id.ends_with(invariants::Breach::DEATH)
    }
}
