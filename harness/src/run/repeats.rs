//! What further runs of a row make of it.

use crate::{
    results::{Cost, RUNS, Repeats, Row, TrialResult},
    verdict::Verdict,
};

/// What a repeat of a row must show again.
pub struct FirstRun {
    /// The row itself under an empty name, and then each order.
    trials: Vec<(String, TrialResult)>,
    reason: Option<String>,
}

impl FirstRun {
    pub fn of(row: &Row) -> Self {
        let orders =
            row.by_order().into_iter().map(|(order, result)| (format!("in the order {order}, "), result.clone()));
        Self { trials: [(String::new(), row.result())].into_iter().chain(orders).collect(), reason: row.reason.clone() }
    }
}

/// Moves the costs of a repeat to its row, and as many of its recordings as are ever compared.
pub fn take_recordings(row: &mut Row, again: &mut Row) {
    Cost::add(&mut row.costs, std::mem::take(&mut again.costs));
    for (order, recordings) in std::mem::take(&mut again.recordings) {
        let kept = row.recordings.entry(order).or_default();
        kept.extend(recordings);
        kept.truncate(RUNS);
    }
}

/// A row that varies fails, and shows the first repeat that differed.
pub fn note_repeat(row: &mut Row, first: &FirstRun, mut again: Row) {
    take_recordings(row, &mut again);
    let (so_far, own, trials) = (row.tally(), again.tally(), FirstRun::of(&again).trials);
    let differing = first.trials.iter().zip(&trials).find(|(old, new)| old != new);
    let repeats = Repeats {
        runs: so_far.runs + 1,
        varied: so_far.varied + usize::from(differing.is_some()),
        passed: so_far.passed + own.passed,
        failed_at_check: so_far.failed_at_check + own.failed_at_check,
    };
    for (id, saw) in &again.breaches {
        row.breaches.entry(id.clone()).or_insert_with(|| saw.clone());
    }
    if let Some(((order, old), (_, new))) = differing
        && (repeats.varied == 1 || again.verdict > row.verdict)
    {
        let brief =
            |result: &TrialResult| format!("{} with {}", result.verdict.name(), serde_json::json!(result.observed));
        let mut reason = format!(
            "{} {order}the first run gave {}, and run {} gave {}",
            Row::VARIES,
            brief(old),
            repeats.runs,
            brief(new)
        );
        reason.extend(again.reason.as_ref().or(first.reason.as_ref()).map(|why| format!(" ({why})")));
        let (verdict, reason) = (again.verdict.max(row.verdict).max(Verdict::Fail), Some(reason));
        let (recordings, breaches) = (std::mem::take(&mut row.recordings), std::mem::take(&mut row.breaches));
        *row = Row { verdict, reason, recordings, breaches, costs: std::mem::take(&mut row.costs), ..again };
    }
    row.repeats = Some(repeats);
}
