//! One trial: a scenario's steps in one order, with fresh threads in a project of their own.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use contracts::{Provider, time};

use super::Pause;
use crate::{
    Error, Result,
    director::{Director, TEXT_BYTES},
    hub::Sweep,
    operation::Operation,
    results::{Assessment, Evidence, Row},
    scenario::{Line, Scenario, Step},
    stage::Stage,
    verdict::Verdict,
};

/// How much of the journal a row keeps, from the end. The home has all of it.
const JOURNAL_ENTRIES: usize = 500;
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
}

/// Takes `lines`, and calls `on_step` before each.
pub async fn trial(
    stage: &Arc<Stage>,
    scenario: &Scenario,
    TrialOptions { provider, quick, pause }: TrialOptions<'_>,
    lines: &[&Line],
    on_step: impl Fn(&Line),
) -> Result<Row> {
    let (started, since, log_length) = (Instant::now(), time::now_ms(), stage.log_length());
    let Dismissed(director) = &Dismissed(Director::new(stage.clone(), provider, Some(&scenario.id)).quick(quick));
    let deadline = deadline(scenario, stage.config.timeout);
    if let Some(pause) = pause {
        // A person takes as long as they like.
        pause.take(director, &scenario.id, lines).await;
    } else if tokio::time::timeout(deadline, take(director, lines, on_step)).await.is_err() {
        director.stop_with(Error::expired("the whole row, which is its `deadline`", deadline, "it still going on"));
    }
    director.read_last().await;
    let mut assessment = director.history(Assessment::of);
    if assessment.verdict() >= Verdict::Fail
        && let Some(shortage) = stage.shortage(log_length)
    {
        director.stop_with(shortage);
        assessment = director.history(Assessment::of);
    }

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
            rerun: String::new(),
            orders: None,
            repeats: None,
            evidence: Evidence::default(),
            history: serde_json::Value::Null,
        };
        Ok(Row {
            evidence: redactor.apply(&evidence, TEXT_BYTES)?,
            history: stored,
            ..redactor.apply(&row, usize::MAX)?
        })
    })
}

pub async fn take(director: &Director, lines: &[&Line], on_step: impl Fn(&Line)) {
    for line in lines {
        on_step(line);
        if !take_line(director, line).await {
            return;
        }
    }
}

/// Takes one step. Returns whether the row goes on after it.
pub(super) async fn take_line(director: &Director, line: &Line) -> bool {
    let mut placed = line.placed();
    let outcomes = match placed.pop_if(|_| !matches!(line.step, Step::Together(_))) {
        Some((operation, place)) => vec![director.perform_at(operation, place).await],
        None => director.perform_together(placed).await.unwrap_or_else(|error| vec![Err(error)]),
    };
    let goes_on = |(outcome, is_tried): (&Result<_>, bool)| {
        outcome.as_ref().err().is_none_or(|error| is_tried && error.verdict() != Verdict::Error)
    };
    let goes_on = outcomes.iter().zip(line.goes_on()).all(goes_on);
    goes_on && director.history(|history| history.mistakes().is_empty())
}

/// Each wait has its own, but a row can make progress for ever, as when a script keeps sending to its own thread.
fn deadline(scenario: &Scenario, timeout: Duration) -> Duration {
    let windows = scenario.operations().flat_map(|operation| match operation {
        Operation::Expect(expect) => [expect.quiet, expect.within],
        _ => [None; 2],
    });
    let usual =
        windows.flatten().fold(timeout.saturating_mul(20).max(LEAST_DEADLINE), |sum, more| sum.saturating_add(more.0));
    scenario.deadline.map_or(usual, |deadline| deadline.0)
}
