//! The work clock: whether a run starts it afresh or carries on from the run before.

use contracts::t3::model::Run;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a message did to the time that T3 shows a thread as having worked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Clock {
    /// The run has no `workStartedAt`.
    Reset,
    /// Its `workStartedAt` is the anchor of the run that started last before it.
    Continued,
    /// The message joined a run, and made none.
    SameRun,
    /// None of those.
    Other,
}

/// The clock of one of a thread's `runs`, once it has started.
pub fn of(run: &Run, runs: &[Run]) -> Option<Clock> {
    // Times are in one ISO format, so they sort as text.
    let place = |run: &Run| run.started_at.clone().map(|started| (started, run.ordinal));
    let own = place(run)?;
    let Some(work_started) = &run.work_started_at else { return Some(Clock::Reset) };
    let before = runs.iter().filter(|other| place(other).is_some_and(|other| other < own)).max_by_key(|run| place(run));
    Some(if before.is_some_and(|before| before.anchor() == work_started) { Clock::Continued } else { Clock::Other })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(ordinal: u32, started: Option<&str>, work_started: Option<&str>) -> Run {
        Run {
            ordinal,
            started_at: started.map(Into::into),
            work_started_at: work_started.map(Into::into),
            ..Run::default()
        }
    }

    #[test]
    fn a_run_continues_the_one_that_started_last_whatever_their_ordinals() {
        let runs = [
            run(1, Some("10"), None),
            run(2, Some("30"), Some("20")),
            run(3, Some("20"), None),
            run(4, Some("40"), Some("20")),
            run(5, Some("50"), Some("40")),
            run(6, None, None),
        ];
        let clocks: Vec<_> = runs.iter().map(|run| of(run, &runs)).collect();
        let (reset, continued) = (Some(Clock::Reset), Some(Clock::Continued));
        assert_eq!(clocks, [reset, continued, reset, continued, Some(Clock::Other), None]);
    }
}
