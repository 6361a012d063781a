//! Playing a walk on one target, and looking after each step.

use std::time::Instant;

use contracts::Provider;
use serde_json::Value;
use tokio::time::timeout;

use super::{
    kind::Move,
    own::OwnJudge,
    palette::Palette,
    repertoire::Repertoire,
    rules::Invariants,
    servers::Lease,
    step::WalkStep,
    trace::{Breached, Taken, Trace},
    walker::{SoFar, Walker},
};
use crate::{
    Error, Result,
    check::invariants,
    difference::Watcher,
    director::{Broken, Director},
    history::{Fact, Place},
    operation::{AnyRpc, CallTool, Invariant, Operation, Reply},
};

#[derive(Clone, Copy)]
pub enum Course<'a> {
    /// Choose each step from where the threads stand.
    New(&'a Palette, &'a Repertoire),
    Again(&'a [WalkStep]),
}

struct Walking<'a> {
    director: &'a Director,
    own: OwnJudge<'a>,
    watcher: Option<Watcher<'a>>,
    /// How many entries of the history have been looked at.
    entries: usize,
    /// What its calls have answered, by name.
    results: Vec<(String, Value)>,
    trace: Trace,
}

/// It ends early once a wait has expired or the server has died, since what follows would only show that again.
pub async fn play(lease: &Lease, course: Course<'_>, own: &Invariants, records: bool) -> Result<Trace> {
    let director = lease.director();
    let (own, watcher) = (OwnJudge::new(&own.invariants), records.then(|| Watcher::new(director)));
    let mut walking = Walking { director, own, watcher, entries: 0, results: Vec::new(), trace: Trace::default() };
    let mut walker =
        if let Course::New(palette, repertoire) = course { Some(Walker::new(palette, repertoire)) } else { None };
    // The steps that the build has.
    let mut real = Vec::new();
    loop {
        let (trace, threads) = (&walking.trace, director.standings().unwrap_or_default());
        let left_out: Vec<_> = trace.lacking.iter().map(|(kind, ..)| *kind).collect();
        let (next, fake) = match course {
            Course::New(palette, _) => {
                let now = SoFar { threads: &threads, steps: &real, left_out: &left_out, results: &walking.results };
                (walker.as_mut().and_then(|walker| walker.next(now)), palette.starts.provider)
            }
            Course::Again(all) => (all.get(trace.steps.len()).cloned(), Provider::default()),
        };
        let Some(step) = next else { break };
        let own = threads.iter().find(|thread| step.threads().last() == Some(&thread.name)).or(threads.first());
        let began = Instant::now();
        let goes_on = walking.take(step.clone(), own.map_or(fake, |thread| thread.provider)).await?;
        walking.trace.taken.last_mut().into_iter().for_each(|taken| taken.times = Some([began, Instant::now()]));
        lease.read_lines_if_due().await;
        if !goes_on {
            break;
        }
        real.extend(walking.trace.taken.last().is_some_and(|taken| !taken.is_lacking).then_some(step));
    }
    let Walking { mut trace, watcher, .. } = walking;
    director.history(|history| {
        let unjudged = |invariant: &Invariant| Some((invariant.name(), invariants::left_out(*invariant, history)?));
        trace.unjudged.extend(Invariant::ALL.iter().filter(|_| !real.is_empty()).filter_map(unjudged));
        trace.has_mishaps = !history.mishaps().is_empty();
    });
    Ok(Trace { recording: watcher.map(Watcher::finish).unwrap_or_default(), ..trace })
}

impl Walking<'_> {
    /// Returns whether the walk goes on. `fake` is that of the thread which the step is about.
    async fn take(&mut self, step: WalkStep, fake: Provider) -> Result<bool> {
        let (director, place) = (self.director, Place { is_tolerated: true, ..Place::default() });
        if let Some(watcher) = &mut self.watcher {
            watcher.begin(step.summary()).await;
        }
        let operations = || step.actions.iter().map(|action| &action.operation);
        let performing =
            director.perform_together(operations().map(|operation| (operation.clone(), place.clone())).collect());
        // A tool call has no deadline of its own.
        let deadline = director.stage().config.timeout.saturating_mul(3);
        let expired = || operations().map(|_| Err(Error::expired("the step", deadline, "it still going on"))).collect();
        let outcomes = timeout(deadline, performing).await.unwrap_or_else(|_| Ok(expired()))?;
        self.watcher.iter_mut().for_each(|watcher| watcher.note(operations().zip(&outcomes)));
        for (operation, outcome) in operations().zip(&outcomes) {
            match (operation, outcome) {
                (Operation::Call(CallTool { name: Some(name), .. }), Ok(Reply::Call(answer))) => {
                    self.results.push((name.clone(), answer.0.clone().into()))
                }
                (Operation::Rpc(AnyRpc { name: Some(name), .. }), Ok(Reply::Rpc(answer))) => {
                    self.results.push((name.clone(), answer.result.clone()))
                }
                _ => {}
            }
        }

        let mut taken = Taken { errors: outcomes.into_iter().map(Result::err).collect(), ..Taken::default() };
        let mistake = director.history(|history| history.mistakes().first().cloned());
        for (action, error) in step.actions.iter().zip(&taken.errors) {
            match error.as_ref().or(mistake.as_ref()) {
                Some(error @ Error::Harness(_)) => return Err(error.clone()),
                Some(Error::Unsupported(why) | Error::Script(why) | Error::Refused { lacking: Some(why), .. }) => {
                    let is_the_fakes = matches!(action.kind, Move::Choose | Move::Implement)
                        || !matches!(error, Some(Error::Unsupported(_)));
                    self.trace.lacking.push((action.kind, is_the_fakes.then_some(fake), why.clone()));
                    taken.is_lacking = true;
                }
                _ => {}
            }
        }

        let breaches = match self.look(&mut taken).await {
            Err(error @ (Error::Target(_) | Error::Expired { .. } | Error::Unexpected(_))) => {
                director.stop_with(error.clone());
                taken.errors[0].get_or_insert(error);
                // These need no snapshot.
                let of = |invariant| director.history(|history| Broken::all(history, invariant));
                let all = [Invariant::NoCrash, Invariant::OneActiveRun, Invariant::NoStall, Invariant::TakesEffect];
                all.into_iter().flat_map(of).map(|broken| Breached { broken, own: None }).collect()
            }
            breaches => breaches?,
        };
        for breach in breaches.into_iter().filter(|breach| !self.trace.has_shown(&breach.broken.id)) {
            if taken.breaches.iter().all(|other| other.broken.id != breach.broken.id) {
                taken.breaches.push(breach);
            }
        }
        self.take_events(&mut taken);

        let is_over = |error: &Error| matches!(error, Error::Expired { .. } | Error::Target(_));
        let goes_on = !taken.errors.iter().flatten().any(is_over)
            && taken.breaches.iter().all(|breach| !breach.broken.is_a_standstill())
            && mistake.is_none()
            && (!taken.is_lacking || step.actions.len() == 1);
        self.trace.steps.push(step);
        self.trace.taken.push(taken);
        Ok(goes_on)
    }

    async fn look(&mut self, taken: &mut Taken) -> Result<Vec<Breached>> {
        if let Some(death) = taken.errors.iter().flatten().find(|error| matches!(error, Error::Target(_))) {
            return Err(death.clone());
        }
        let broken = self.director.broken(|broken| !self.trace.has_shown(&broken.id)).await?;
        let own = self.own.judge(self.director, &mut taken.fields).await?;
        if let Some(watcher) = &mut self.watcher {
            watcher.look().await?;
        }
        Ok(broken.into_iter().map(|broken| Breached { broken, own: None }).chain(own).collect())
    }

    fn take_events(&mut self, taken: &mut Taken) {
        self.director.history(|history| {
            for entry in &history.entries()[std::mem::replace(&mut self.entries, history.entries().len())..] {
                if let Fact::Event(event) = &entry.fact {
                    taken.event_types.push(event.kind.clone());
                    taken.statuses.extend(event.run_status());
                }
            }
        });
    }
}
