//! In which ways a row did worse after a change than before.

use super::{Results, Row, TrialResult};
use crate::verdict::Verdict;

/// How the words begin for a row that had not passed before either.
pub const WORSE: &str = "now ";
/// The observed value that names a step which could not be taken.
const STOPPED_AT: &str = "stopped_at";

/// Each begins with the row's label. A row that a complete run no longer has is lost too.
pub fn of(old: &Row, after: &Results) -> Vec<String> {
    let losses = match after.twin_of(old) {
        Some(new) => of_row(old, new),
        None => Vec::from_iter((old.verdict == Verdict::Pass && after.incomplete.is_none()).then(String::new)),
    };
    losses.into_iter().map(|lost| format!("{}: {lost}", old.label()).trim_end_matches(": ").to_owned()).collect()
}

/// The row itself has an empty name.
fn of_row(old: &Row, new: &Row) -> Vec<String> {
    let is_shorter = new.evidence.moments.len() < old.evidence.moments.len();
    let whole = of_trial(&old.result(), &new.result(), is_shorter);
    if new.orders.is_none() || new.verdict > old.verdict {
        return whole;
    }
    let of_order = |(order, new, old): (&str, &TrialResult, &TrialResult)| {
        let label = |lost: String| format!("order {order} {lost}").trim_end().to_owned();
        of_trial(old, new, false).into_iter().map(label).collect::<Vec<_>>()
    };
    new.orders_beside(old).into_iter().flat_map(of_order).collect()
}

/// `is_shorter` is whether the new one is known to have taken fewer steps.
fn of_trial(old: &TrialResult, new: &TrialResult, is_shorter: bool) -> Vec<String> {
    if old.verdict == Verdict::Pass && new.verdict != Verdict::Pass {
        return vec![String::new()];
    }
    let with =
        |wanted: Verdict| old.checks.iter().filter(move |(_, verdict)| **verdict == wanted).map(|(name, _)| name);
    let mut lost: Vec<_> =
        with(Verdict::Pass).filter(|name| new.checks.get(*name) != Some(&Verdict::Pass)).cloned().collect();
    if new.verdict > old.verdict {
        lost.push(format!("{WORSE}gives {}, and gave {}", new.verdict.name(), old.verdict.name()));
    } else if new.verdict >= Verdict::Fail {
        let newly_failed = with(Verdict::Unsupported).filter(|name| new.checks.get(*name) == Some(&Verdict::Fail));
        lost.extend(newly_failed.map(|name| format!("{WORSE}fails {name}, which was unsupported")));
        let has_missed_a_check = old.checks.keys().any(|name| !new.checks.contains_key(name));
        let is_earlier = is_shorter || has_missed_a_check || !old.observed.contains_key(STOPPED_AT);
        let stop = new.observed.get(STOPPED_AT).and_then(|step| step.as_str());
        let stop = stop.filter(|_| is_earlier && old.verdict == Verdict::Fail);
        lost.extend(stop.map(|step| format!("{WORSE}stops earlier, at {step}")));
    }
    lost
}
