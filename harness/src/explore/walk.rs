//! Playing a walk on one target, and what it showed after each step.

use std::{collections::HashMap, sync::Arc, time::Duration};

use contracts::{Provider, t3::model::RunStatus, work::InnerPath};
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout};

use super::{
    Invariants,
    choice::as_move,
    moves::FILES,
    palette::Palette,
    step::Step,
    view::{ANSWERS, Reader, Subject, View},
};
use crate::{
    Error, Result,
    check::{Mask, Scope, invariants, stable},
    director::Director,
    expression::Expression,
    history::{Fact, History, Part, Place},
    operation::{About, Invariant},
};

/// How long T3 gets for what it does in its own time, such as ending a process.
pub const PATIENCE: Duration = Duration::from_secs(10);

const MOST_READINGS: usize = 10;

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

    async fn look(&mut self, taken: &mut Taken) -> Result<()> {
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

    fn newly_broken(&self, invariants: &[Invariant]) -> Vec<Broken> {
        let of = |history: &History, invariant: Invariant| {
            let invariants::Breach { kind, saw } = invariants::breach(invariant, history)?;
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

impl Broken {
    /// Which of the two it is depends on whether another thread happened to be asking.
    pub fn is_a_standstill(&self) -> bool {
        [Invariant::NoStall, Invariant::TakesEffect].iter().any(|invariant| invariant.name() == self.what)
    }

    pub fn is_a_death(&self) -> bool {
        self.own.is_none() && self.id.ends_with(invariants::Breach::DEATH)
    }
}
