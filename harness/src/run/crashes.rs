//! A row with a `crash` as trials: one that counts the step's commits, and one for each of those.
//!
//! They share a server, since each leaves it freshly started. A commit is sought by its name, and one that only a later
//! trial comes to gets a trial too, so no point hides behind a change of order.

use std::sync::Arc;

use super::trial::{TrialOptions, trial};
use crate::{
    Result,
    probe::Commit,
    results::{CrashPoint, Row},
    scenario::{Line, Scenario},
    stage::Stage,
    verdict::Verdict,
};

/// How many trials may pass without the commit that they were to die at.
const TRIES: usize = 3;

/// The trials of one order of a row, as one row. It shows the first that fared worst. With `only`, it has the trial of that
/// commit alone.
pub async fn trials(
    stage: &Arc<Stage>,
    scenario: &Scenario,
    (options, only): (TrialOptions<'_>, Option<&str>),
    lines: &[&Line],
    on_step: impl Fn(&Line),
) -> Result<Row> {
    if !scenario.searches_commits() {
        return trial(stage, scenario, options, lines, on_step).await.map(|(row, _)| row);
    }
    // What follows a crash depends on where the other work had come to, so it is not compared.
    let options = TrialOptions { records: false, ..options };
    let (mut points, mut shown, mut seconds) = (Vec::<CrashPoint>::new(), None::<(Row, Option<Commit>)>, 0.0);
    let (mut wanted, mut tries, mut place) = (only.map(str::to_owned), 0, 0);
    loop {
        let (row, commits) =
            trial(stage, scenario, TrialOptions { commit: wanted.as_deref(), ..options }, lines, &on_step).await?;
        let fatal = commits.iter().find(|commit| commit.is_fatal).cloned();
        for Commit { name, number, tables, is_fatal } in commits {
            if points.iter().all(|point| point.name != name) && (only.is_none() || is_fatal) {
                points.push(CrashPoint {
                    name,
                    number,
                    tables,
                    verdict: None,
                    reason: None,
                    seconds: 0.0,
                    is_shown: false,
                });
            }
        }
        if let Some(point) = points.iter_mut().find(|point| fatal.as_ref().is_some_and(|it| it.name == point.name)) {
            (point.verdict, point.reason, point.seconds) = (Some(row.verdict), row.reason.clone(), row.seconds);
        }
        let is_over = !stage.is_up() || matches!(row.verdict, Verdict::Error | Verdict::Unsupported);
        (seconds, tries) = (seconds + row.seconds, tries + 1);
        let is_done_with = wanted.is_none() || fatal.is_some() || tries == TRIES;
        // A commit tells more than the step's end does.
        let is_worse =
            |(worst, at): &(Row, Option<Commit>)| (row.verdict, fatal.is_some()) > (worst.verdict, at.is_some());
        if shown.as_ref().is_none_or(is_worse) {
            shown = Some((row, fatal));
        }
        if is_done_with {
            (wanted, tries, place) =
                (points.get(place).filter(|_| only.is_none()).map(|it| it.name.clone()), 0, place + 1);
        }
        if let Some((row, fatal)) = shown.take_if(|_| is_over || wanted.is_none()) {
            return Ok(whole(Row { seconds, commits: points, ..row }, fatal, only));
        }
    }
}

fn whole(mut row: Row, fatal: Option<Commit>, only: Option<&str>) -> Row {
    row.commits.iter_mut().for_each(|point| point.is_shown = fatal.as_ref().is_some_and(|it| it.name == point.name));
    if row.verdict == Verdict::Pass && row.commits.iter().all(|point| point.verdict.is_none()) {
        let wanted = only.map_or("any commit that it was to die at".to_owned(), |name| format!("the commit {name}"));
        (row.verdict, row.reason) = (Verdict::Error, Some(format!("the step never came to {wanted}")));
    } else if row.verdict >= Verdict::Fail && (fatal.is_some() || !row.commits.is_empty()) {
        let place = fatal.map_or("after the step's last commit".to_owned(), |commit| format!("at {}", commit.words()));
        row.reason = row.reason.map(|reason| format!("killed {place}: {reason}"));
    }
    row
}
