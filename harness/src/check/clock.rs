//! The work clock: whether a run starts it afresh or carries on from the run before.

use contracts::t3::model::RunStatus;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Subject;
use crate::{
    driver::records::{Found, Run, ShellRow},
    operation::{Anchor, Clock},
    verdict::Check,
};

/// A run's anchor in the three places that must agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchors {
    /// From the SQLite row.
    pub stored: String,
    /// From the run as the thread's stream delivered it.
    pub stream: Option<String>,
    /// From the shell stream, while the run was running.
    pub shell: Option<String>,
    /// Whether a shell row showed the run as running at all.
    pub shell_seen: bool,
    /// False for a build from before the work clock.
    pub shell_supported: bool,
}

/// The time from which T3 shows the thread as working.
fn anchor(run: &Run) -> Found<String> {
    run.work_started_at(None)?.or(run.started_at()?).map_or_else(|| run.requested_at(), Ok)
}

/// The clock of a run or message. There is none until the run has started.
pub(super) fn of(it: &Subject) -> Found<Option<Clock>> {
    let run = it.stored_run()?;
    match it.named.and_then(|named| named.joined.as_ref()) {
        Some(joined) => Ok(Some(if joined.run_count_kept { Clock::SameRun } else { Clock::Other })),
        None => among(run, it.snapshot.runs.values()),
    }
}

fn among<'a>(run: &Run, runs: impl Iterator<Item = &'a Run>) -> Found<Option<Clock>> {
    // Times are in one ISO format, so they sort as text.
    let place = |run: &Run| -> Found<_> { Ok(run.started_at()?.zip(Some(run.ordinal()?))) };
    let Some(own) = place(run)? else { return Ok(None) };
    let mut before = None;
    for other in runs {
        if let Some(place) = place(other)?.filter(|place| *place < own)
            && before.as_ref().is_none_or(|(latest, _)| *latest < place)
        {
            before = Some((place, other));
        }
    }
    let inherited = before.map(|(_, before)| anchor(before)).transpose()?;
    Ok(Some(match run.work_started_at(inherited.as_deref())? {
        None => Clock::Reset,
        started if started == inherited => Clock::Continued,
        Some(_) => Clock::Other,
    }))
}

/// For a message that joined a run: whether that changed the run's anchor.
pub(super) fn anchor_change(it: &Subject) -> Found<Option<Anchor>> {
    let now = anchor(it.stored_run()?)?;
    let before = it.named.and_then(|named| named.joined.as_ref()).map(|joined| anchor(&joined.before)).transpose()?;
    Ok(before.map(|before| if before == now { Anchor::Kept } else { Anchor::Moved }))
}

/// Whether the build is from before the work clock and stored senders. Its shell rows then have no anchor, and nothing
/// else of the clock is there either: with any of it, the field is one that has gone missing.
pub(super) fn is_predated(it: &Subject) -> bool {
    let has_clock = |run: &Run| run.work_started_at(None) != Ok(None);
    it.snapshot.shell.as_ref().is_some_and(|row| row.predates_the_clock()) && !it.snapshot.runs.values().any(has_clock)
}

pub(super) fn anchors(it: &Subject) -> Found<Anchors> {
    let streamed = it.snapshot.streamed.get(it.ids()?.0).cloned().unwrap_or_default();
    let shell_supported = !is_predated(it);
    let is_missing = it.snapshot.shell.as_ref().is_none_or(|row| row.anchor().is_err());
    Ok(Anchors {
        stored: anchor(it.stored_run()?)?,
        stream: streamed.run.and_then(|run| anchor(&run).ok()),
        shell_seen: shell_supported && (streamed.shell.is_some() || is_missing),
        shell: streamed.shell.and_then(|row| row.anchor().ok()?),
        shell_supported,
    })
}

impl Anchors {
    pub(super) fn agreements(&self, status: Found<RunStatus>) -> Vec<Check> {
        let agrees = |name, saw: &Option<String>| {
            Check::new(name, saw.as_ref() == Some(&self.stored), json!(self.stored), json!(saw))
        };
        let shell = agrees("shell", &self.shell);
        let shell = match self {
            Self { shell_supported: false, .. } => Some(shell.unsupported(ShellRow::NO_ANCHOR)),
            // A run that was never held can come and go between two shell rows.
            Self { shell_seen: false, .. } if status.is_ok_and(RunStatus::has_ended) => None,
            _ => Some(shell),
        };
        [agrees("stream", &self.stream)].into_iter().chain(shell).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(ordinal: u32, started: Option<&str>, more: &[(&str, &str)]) -> Run {
        let mut run = json!({"ordinal": ordinal, "requestedAt": "0", "startedAt": started});
        more.iter().for_each(|&(name, value)| run[name] = value.into());
        run.into()
    }

    #[test]
    fn a_run_continues_the_one_that_started_last_whatever_their_ordinals() {
        let runs = [
            run(1, Some("10"), &[]),
            run(2, Some("30"), &[("workStartedAt", "20")]),
            run(3, Some("20"), &[]),
            run(4, Some("40"), &[("workStartedAt", "20")]),
            run(5, Some("50"), &[("workStartedAt", "40")]),
            run(6, None, &[]),
        ];
        let clocks: Vec<_> = runs.iter().map(|run| among(run, runs.iter()).unwrap()).collect();
        let (reset, continued) = (Some(Clock::Reset), Some(Clock::Continued));
        assert_eq!(clocks, [reset, continued, reset, continued, Some(Clock::Other), None]);
    }

    #[test]
    fn a_continued_clock_under_another_name_is_not_taken_for_a_reset() {
        let runs = [run(1, Some("10"), &[]), run(2, Some("20"), &[("workBeganAt", "10")])];
        assert!(among(&runs[1], runs.iter()).unwrap_err().0.contains("workBeganAt"));
    }
}
