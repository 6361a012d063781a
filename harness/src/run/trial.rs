//! One trial: a scenario's steps in one order, with fresh threads in a project of their own.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use contracts::{Provider, time::Period};
use indexmap::IndexMap;

use super::Pause;
use crate::{
    Error, Result,
    difference::{Watcher, next_millisecond},
    director::{Director, TEXT_BYTES},
    history::{Entry, History},
    hub::Sweep,
    operation::{Operation, Reply},
    probe::Commit,
    results::{Assessment, Evidence, Row},
    scenario::{Line, Scenario, Step},
    stage::Stage,
    verdict::Verdict,
};

/// How much of the journal a row keeps, from the end. The home has all of it.
const JOURNAL_ENTRIES: usize = 500;
/// A recording has what can be seen after each of this many steps, then each time that their number has doubled, and
/// after the last.
const STEPS_LOOKED_AT: usize = 64;
const LEAST_DEADLINE: Duration = Duration::from_secs(600);

/// Ends a trial's providers, also when its future is dropped.
struct Dismissed(Director);

impl Drop for Dismissed {
    fn drop(&mut self) {
        self.0.dismiss(Sweep::Unshared);
    }
}

/// How a trial is played.
#[derive(Clone, Copy, Default)]
pub struct TrialOptions<'a> {
    pub provider: Option<Provider>,
    pub quick: bool,
    pub pause: Option<&'a Pause>,
    /// Whether to record all that can be seen, for a comparison.
    pub records: bool,
    /// The commit that its `crash` dies at.
    pub commit: Option<&'a str>,
}

/// Takes `lines`, and calls `on_step` before each. Returns the row, and the commits that its last search of them came to.
pub async fn trial(
    stage: &Arc<Stage>,
    scenario: &Scenario,
    TrialOptions { provider, quick, pause, records, commit }: TrialOptions<'_>,
    lines: &[&Line],
    on_step: impl Fn(&Line),
) -> Result<(Row, Vec<Commit>)> {
    let (started, since, log_length) = (Instant::now(), stage.clock.now_ms(), stage.log_length());
    let director = Director::new(stage.clone(), provider, Some(&scenario.id));
    let Dismissed(director) = &Dismissed(director.quick(quick).dying_at(commit.map(str::to_owned)));
    let deadline = deadline(scenario, stage.config.timeout);
    let mut watcher = records.then(|| Watcher::new(director));
    let mut silent = stage.contracts.iter().flat_map(|contracts| scenario.against(contracts, "").silent);
    if let Some(mistake) = silent.next() {
        director.stop_with(Error::Script(mistake.to_string()));
    } else if let Some(unmet) = stage.contracts.as_ref().and_then(|contracts| scenario.unmet(contracts)) {
        director.stop_with(unmet);
    } else if let Some(pause) = pause {
        // A person takes as long as they like.
        pause.take(director, &scenario.id, lines).await;
    } else if tokio::time::timeout(deadline, take(director, lines, watcher.as_mut(), on_step)).await.is_err() {
        director.stop_with(Error::expired("the whole row, which is its `deadline`", deadline, "it still going on"));
    }
    let has_crashed = scenario.operations().any(|operation| matches!(operation, Operation::Crash(_)));
    if has_crashed
        && !director.history(History::has_stopped_early)
        && let Err(error) = director.hold_to_invariants(None, "end").await
    {
        director.stop_with(error);
    }
    director.read_last().await;
    let mut assessment = director.history(Assessment::of);
    if assessment.verdict() != Verdict::Pass
        && let Some(shortage) = stage.shortage(log_length)
    {
        director.stop_with(shortage);
        assessment = director.history(Assessment::of);
    }

    let mut breaches = IndexMap::new();
    if let Some(watcher) = watcher.as_mut().filter(|_| assessment.verdict() != Verdict::Error) {
        breaches.extend(director.broken(|_| true).await.into_iter().flatten().map(|broken| (broken.id, broken.saw)));
        watcher.note_breaches(&breaches);
    }
    let recordings = watcher.map(|watcher| (String::new(), vec![watcher.finish().into()])).into_iter().collect();

    let (redactor, journal) = (stage.redactor(), director.journal(None, since, JOURNAL_ENTRIES)?);
    let stored = director.stored_history()?;
    director.history(|history| {
        let evidence = Evidence::of(history, std::mem::take(&mut assessment.moments), journal);
        let row = Row {
            id: scenario.id.clone(),
            title: scenario.title.clone(),
            provider: provider.unwrap_or_default(),
            ran_on: history.threads().flat_map(|(_, thread)| thread.providers.clone()).collect(),
            verdict: assessment.verdict(),
            reason: assessment.reason(),
            seconds: started.elapsed().as_secs_f64(),
            observed: assessment.observed,
            checks: assessment.checks,
            remarks: assessment.remarks,
            breaches,
            rerun: String::new(),
            orders: None,
            commits: Vec::new(),
            costs: assessment.costs,
            pictures: Vec::new(),
            repeats: None,
            lines: None,
            points: Default::default(),
            evidence: Evidence::default(),
            history: serde_json::Value::Null,
            recordings: Default::default(),
        };
        let pictures = history.entries().iter().filter_map(Entry::picture).cloned().collect();
        let row = redactor.apply(&row, usize::MAX)?;
        let row =
            Row { evidence: redactor.apply(&evidence, TEXT_BYTES)?, history: stored, recordings, pictures, ..row };
        Ok((row, history.searched_commits().to_vec()))
    })
}

pub async fn take(
    director: &Director,
    lines: &[&Line],
    mut watcher: Option<&mut Watcher<'_>>,
    on_step: impl Fn(&Line),
) {
    let reads_began = |operation: &Operation| matches!(operation, Operation::Expect(expect) if expect.value.iter().flat_map(|value| value.variables()).any(|name| name == "began"));
    let times_its_steps = lines.iter().flat_map(|line| line.operations()).any(reads_began);
    for (line, number) in lines.iter().zip(1_usize..) {
        on_step(line);
        match &mut watcher {
            Some(watcher) => watcher.begin(line.summary()).await,
            None if times_its_steps => next_millisecond().await,
            None => {}
        }
        let outcomes = perform(director, line).await;
        let goes_on = goes_on(director, line, &outcomes);
        if let Some(watcher) = &mut watcher {
            let operations = line.operations();
            watcher.note(operations.iter().copied().zip(&outcomes));
            let is_last = !goes_on || number == lines.len();
            let is_due = number <= STEPS_LOOKED_AT || number.is_power_of_two() || is_last;
            // What a detached step has left going on is a race that the row means to have, and what the next step awaits
            // is still on its way.
            let is_a_wait = |operation: &&Operation| matches!(operation, Operation::Wake(_) | Operation::Idle(_));
            let is_awaited = !is_last && lines[number].operations().iter().any(is_a_wait);
            if is_due && !is_awaited && !operations.iter().any(|operation| operation.traits().is_detached) {
                // A target that has died or hangs shows that in the next step.
                let _ = watcher.look().await;
            }
        }
        if !goes_on {
            return;
        }
    }
}

/// Takes one step. Returns whether the row goes on after it.
pub(super) async fn take_line(director: &Director, line: &Line) -> bool {
    goes_on(director, line, &perform(director, line).await)
}

async fn perform(director: &Director, line: &Line) -> Vec<Result<Reply>> {
    let mut placed = line.placed();
    match placed.pop_if(|_| !matches!(line.step, Step::Together(_))) {
        Some((operation, place)) => vec![director.perform_at(operation, place).await],
        None => director.perform_together(placed).await.unwrap_or_else(|error| vec![Err(error)]),
    }
}

fn goes_on(director: &Director, line: &Line, outcomes: &[Result<Reply>]) -> bool {
    let goes_on = |(outcome, is_tried): (&Result<_>, bool)| {
        outcome.as_ref().err().is_none_or(|error| is_tried && error.verdict() != Verdict::Error)
    };
    outcomes.iter().zip(line.goes_on()).all(goes_on) && director.history(|history| history.mistakes().is_empty())
}

/// Each wait has its own, but a row can make progress for ever, as when a script keeps sending to its own thread.
fn deadline(scenario: &Scenario, timeout: Duration) -> Duration {
    let windows = scenario.operations().flat_map(|operation| match operation {
        Operation::Expect(expect) => [expect.quiet, expect.within],
        _ => [None; 2],
    });
    let repeated = scenario.count(&|_| 1).saturating_sub(scenario.operations().count() as u128);
    let more = [Duration::from_secs(repeated as u64), scenario.advance() / 200].map(Period);
    let usual = windows
        .flatten()
        .chain(more)
        .fold(timeout.saturating_mul(20).max(LEAST_DEADLINE), |sum, more| sum.saturating_add(more.0));
    scenario.deadline.map_or(usual, |deadline| deadline.0)
}
