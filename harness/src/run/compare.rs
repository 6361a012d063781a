//! A comparison: every row once on each side, and then again the rows that are claimed or that differed.

use std::time::{Duration, Instant};

use futures::FutureExt;

use super::{
    Run,
    pass::{ALL, Rerun, Wanted},
    repeats::{FirstRun, note_repeat, take_recordings},
    suspects::Suspects,
};
use crate::{
    Error, Result,
    change::Change,
    probe::Seen,
    results::{COST_RUNS, Claims, Comparison, RUNS, Results, Row},
    stage::Redactor,
    verdict::Verdict,
};

/// `runs` are before and after. Their shared servers are left running only if they `stay_warm`.
pub async fn compare(
    runs: [Run<'_>; 2],
    claims: &Claims,
    change: Option<&Change>,
    stay_warm: bool,
) -> Result<Comparison> {
    let before = runs[0].recorded(claims, ALL).await;
    if let Some(why) = before.incomplete.as_ref().filter(|_| before.rows.is_empty() && !before.interrupted) {
        runs[0].close().await?;
        return Err(Error::Target(why.clone()));
    }
    let mut sides = [before, runs[1].recorded(claims, ALL).await];
    for (index, side) in sides.iter_mut().enumerate().filter(|(_, side)| side.incomplete.is_none()) {
        let short = |row: &Row| row.costs.first().map_or(0, |cost| COST_RUNS.saturating_sub(cost.samples.len()));
        let reruns = side.rows.iter().flat_map(|row| vec![Rerun::whole(row); short(row)]).collect();
        runs[index].top_up(side, reruns, index == 1).await;
    }
    Ok(look_again(runs, sides, claims, change, stay_warm).await)
}

/// Runs the `wanted` rows on the new side for at most `time`. Returns those that may have felt the change, and the ids of
/// the others.
pub async fn scout(run: Run<'_>, wanted: Wanted<'_>, change: &Change, time: Duration) -> (Results, Vec<String>) {
    let (claims, cancel) = (&Claims::default(), &run.cancel.child_token());
    let scouting = Run { cancel, ..run };
    let deadline = cancel.run_until_cancelled(tokio::time::sleep(time).map(|()| cancel.cancel()));
    let (mut after, _) = futures::join!(scouting.recorded(claims, wanted).inspect(|_| cancel.cancel()), deadline);
    if !run.cancel.is_cancelled() && std::mem::take(&mut after.interrupted) {
        after.incomplete.take_if(|why| why == Results::INTERRUPTED);
    }
    let Results { rows, seen, .. } = &mut after;
    let has_missed = |row: &mut Row| {
        let is_blind = row.pictures.is_empty();
        seen.is_measured && is_blind && row.verdict < Verdict::Error && !change.is_felt(&row.points, &seen.at_start)
    };
    let missed = rows.extract_if(.., has_missed).map(|row| row.id).collect();
    (after, missed)
}

/// Compares the rows that [`scout`] has given.
pub async fn compare_with(runs: [Run<'_>; 2], after: Results, change: &Change) -> Comparison {
    let has_run = |id: &str, provider| after.rows.iter().any(|row| row.id == id && row.provider == provider);
    let before = runs[0].recorded(&Claims::default(), &has_run).await;
    look_again(runs, [before, after], &Claims::default(), Some(change), false).await
}

async fn look_again(
    runs: [Run<'_>; 2],
    mut sides: [Results; 2],
    claims: &Claims,
    change: Option<&Change>,
    stay_warm: bool,
) -> Comparison {
    let has_ended = |sides: &[Results; 2]| sides.iter().any(|side| side.incomplete.is_some());

    for index in [1, 0] {
        let claimed =
            sides[index].rows.iter().filter(|row| claims.fixes.contains(&row.id) && row.verdict != Verdict::Error);
        let reruns = claimed.flat_map(|row| vec![Rerun::whole(row); RUNS.saturating_sub(row.tally().runs)]).collect();
        if !has_ended(&sides) {
            runs[index].top_up(&mut sides[index], reruns, index == 1).await;
        }
    }

    let mut suspects = Suspects::of(sides.each_ref(), |row| runs[1].plan.runs_alone(row));
    loop {
        suspects.catch_up(sides.each_ref());
        let next = suspects.next();
        if next.is_empty() || has_ended(&sides) {
            break;
        }
        for index in [1, 0] {
            let of =
                |(trial, wanted): &(_, usize)| vec![Rerun::of(trial); wanted.saturating_sub(trial.runs(&sides[index]))];
            let reruns = next.iter().flat_map(of).collect();
            if !has_ended(&sides) {
                runs[index].top_up(&mut sides[index], reruns, index == 1).await;
            }
        }
    }
    let lone = suspects.to_run_alone();
    if !lone.is_empty() && !has_ended(&sides) {
        let reruns = Vec::from_iter(lone.iter().map(|trial| Rerun { is_alone: true, ..Rerun::of(trial) }));
        let (before, after) = futures::join!(runs[0].again(&reruns), runs[1].again(&reruns));
        suspects.take_lone_runs([&before.rows, &after.rows]);
    }
    let mut differences = suspects.into_differences(&sides[1]);

    let lines = |sides: &[Results; 2]| change?.lines(sides.each_ref().map(|side| &side.seen));
    if let Some(change) = change.filter(|_| lines(&sides).is_some_and(|lines| lines.changed > 0)) {
        for place in 0..sides[1].rows.len() {
            let (row, label) = (&sides[1].rows[place], sides[1].rows[place].label());
            let mut causes = Vec::from_iter(differences.causes.iter_mut().filter(|cause| cause.row == label));
            let is_claimed = claims.fixes.contains(&row.id);
            if (is_claimed || !causes.is_empty()) && !has_ended(&sides) {
                // What earlier rows have left on a shared server may still run a line, and no claim is to rest on that.
                let rerun = [Rerun { is_alone: is_claimed, ..Rerun::whole(row) }];
                let (before, after) = futures::join!(runs[0].seen_in(&rerun), runs[1].seen_in(&rerun));
                let ran =
                    Some(change.ran([&before.in_steps, &after.in_steps])).filter(|_| !runs[1].cancel.is_cancelled());
                causes.iter_mut().for_each(|cause| cause.lines = ran.clone());
                sides[1].rows[place].lines = ran.filter(|_| is_claimed);
                sides.iter_mut().zip([before, after]).for_each(|(side, seen)| side.seen.add(seen));
                runs.iter().zip(&mut sides).for_each(|(run, side)| run.note_interruption(side));
            }
        }
    }
    let lines = lines(&sides);

    if !stay_warm {
        let closed = futures::future::join_all(runs.iter().map(Run::close)).await;
        for (side, closed) in sides.iter_mut().zip(closed) {
            side.incomplete =
                side.incomplete.take().or(closed.err().map(|error| Redactor::for_user().text(error.to_string())));
        }
    }
    let [before, after] = sides;
    Comparison::new(before, after, claims.clone(), Some(differences), lines)
}

impl Run<'_> {
    /// Runs a row once more, only for its lines.
    async fn seen_in(&self, rerun: &[Rerun]) -> Seen {
        if self.target.watch.files.is_empty() { Seen::default() } else { self.again(rerun).await.seen }
    }

    fn note_interruption(&self, results: &mut Results) {
        if self.cancel.is_cancelled() {
            (results.interrupted, results.incomplete) = (true, Some(Results::INTERRUPTED.to_owned()));
        }
    }

    /// Runs rows again, and takes what they show into `results`.
    async fn top_up(&self, results: &mut Results, reruns: Vec<Rerun>, is_after: bool) {
        if reruns.is_empty() {
            return;
        }
        let (started, firsts) = (Instant::now(), Vec::from_iter(results.rows.iter().map(FirstRun::of)));
        let pass = self.again(&reruns).await;
        results.seen.add(pass.seen);
        let is_short = pass.rows.len() < reruns.len();
        for again in pass.rows {
            let is_own = |id: &String, provider| (id, provider) == (&again.id, again.provider);
            let is_whole = reruns.iter().any(|rerun| is_own(&rerun.id, rerun.provider) && rerun.order.is_none());
            match results.rows.iter_mut().zip(&firsts).find(|(row, _)| is_own(&row.id, row.provider)) {
                Some((row, first)) if is_whole => note_repeat(row, first, again),
                Some((row, _)) => note_second_look(row, again, is_after),
                None => {}
            }
        }
        results.rows.iter_mut().for_each(|row| row.rerun = self.plan.rerun(row, self.target));
        results.seconds += started.elapsed().as_secs_f64();
        results.interrupted |= self.cancel.is_cancelled();
        let failure = pass.failure.map(|failure| Redactor::for_user().text(failure.to_string()));
        results.incomplete = failure.or((results.interrupted || is_short).then(|| Results::INTERRUPTED.to_owned()));
        let trials = reruns.iter().filter(|rerun| rerun.order.is_some());
        self.keep(results, |id| trials.clone().any(|rerun| rerun.id == id));
    }
}

/// A row that ran again only for a difference's sake may yet have fared otherwise, and that is not dropped. The new side
/// takes the worse verdict. The old side keeps its first, since a failure there would excuse one after.
fn note_second_look(row: &mut Row, mut again: Row, is_after: bool) {
    take_recordings(row, &mut again);
    let order = again.orders.as_ref().map(|orders| orders.shown.as_str());
    let first = order.and_then(|order| row.by_order().get(order).map(|result| result.verdict)).unwrap_or(row.verdict);
    if again.verdict == first {
        return;
    }
    let why = again.reason.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    let words =
        format!("{} the first run gave {}, and a later one {}{why}", Row::VARIES, first.name(), again.verdict.name());
    if again.verdict > row.verdict && (is_after || again.verdict == Verdict::Error) {
        let (recordings, orders) = (std::mem::take(&mut row.recordings), row.orders.take());
        *row = Row { reason: Some(words), recordings, orders, costs: std::mem::take(&mut row.costs), ..again };
    } else if !row.remarks.contains(&words) {
        row.remarks.push(words);
    }
}
