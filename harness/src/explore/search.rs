//! The course of a search: which walks and cases go on when.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Mutex,
};

use contracts::lock;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio_util::sync::CancellationToken;

use super::{
    case::Case,
    coverage::{Tally, Walked},
    lab::Lab,
    lead::CaseResult,
    ledger::Closed,
    palette::Palette,
    plan::{Limit, Plan, Progress},
    servers::Servers,
};
use crate::{
    Result,
    results::{Exploration, FORMAT, Finding, Part, Results, TargetInfo},
    run::FINDINGS,
    stage::{Redactor, Target},
};

/// A walk is planned from the walks this many and more before it, so that a seed gives the same walks however fast
/// each one is.
const LAG: u64 = 24;

struct Search<'a> {
    lab: &'a Lab<'a>,
    progress: &'a (dyn Fn(Progress) + Sync),
    /// What the walks have reached, and how many have ended.
    walked: Mutex<(Tally, usize)>,
}

enum Ended {
    Walk(u64, Walked),
    Case(String, CaseResult),
}

/// What has been found, however the search ends. No process of it is left.
pub async fn explore(plan: &Plan, progress: &(dyn Fn(Progress) + Sync), cancel: &CancellationToken) -> Exploration {
    let (shard, lab) = (plan.shard(), Lab::new(plan));
    let search = Search { lab: &lab, progress, walked: Mutex::default() };
    let searched = cancel.run_until_cancelled(search.go()).await;
    lab.close().await;

    let Closed { mut findings, known, unrepeated, ledger } = lab.ledger().close();
    Finding::number_all(&mut findings, FINDINGS);
    let (tally, walks) = &*lock(&search.walked);
    let target = |(target, side): (&Target, &Servers)| TargetInfo::of(target, lock(&side.learnt).version.clone());
    let coverage = lab.sides.last().map(|side| tally.coverage(&lock(&side.learnt), &plan.invariants));
    Exploration {
        format: FORMAT,
        targets: plan.targets.iter().zip(&lab.sides).map(target).collect(),
        seed: plan.seed,
        walks: *walks,
        seconds: lab.started.elapsed().as_secs_f64(),
        findings,
        known,
        unrepeated,
        ledger: Some(ledger),
        coverage: coverage.unwrap_or_default(),
        shard,
        interrupted: searched.is_none(),
        incomplete: match searched {
            None => Some(Results::INTERRUPTED.to_owned()),
            Some(searched) => searched.err().map(|error| Redactor::for_user().text(error.to_string())),
        },
    }
}

impl Search<'_> {
    async fn go(&self) -> Result<()> {
        let (lab, Plan { seed, limit, jobs, providers, shard, .. }) = (self.lab, self.lab.plan);
        let Part { index, count } = shard.unwrap_or(Part::WHOLE);
        // A walk's place among those of all shards.
        let place = |number: u64| number * count + index - 1;
        let palette = |number: u64| Palette::new(*seed, place(number), providers, &lock(&self.walked).0);
        let goes_on = |number: u64| match *limit {
            Limit::Time(time) => number == 0 || lab.started.elapsed() < time,
            Limit::Walks(walks) => place(number) < walks,
        };
        let mut planned: VecDeque<_> = (0..LAG).map(|number| (number, palette(number))).collect();
        let (mut tallied, mut untallied, mut cases) = (0, BTreeMap::new(), 0);
        let mut going = FuturesUnordered::<BoxFuture<Result<Ended>>>::new();
        loop {
            // However loud its signs are, a search goes on walking.
            let is_walking = planned.front().is_some_and(|(number, _)| goes_on(*number));
            while going.len() < *jobs
                && (cases < jobs.div_ceil(2) || !is_walking)
                && limit.lets_confirm(lab.started.elapsed())
                && let Some((signature, sighting)) = { lab.ledger().open_case() }
            {
                cases += 1;
                let case = async move {
                    let outcome = Case { lab, signature: signature.clone() }.look_into(sighting).await?;
                    Ok(Ended::Case(signature, outcome))
                };
                going.push(case.boxed());
            }
            while going.len() < *jobs
                && let Some((number, palette)) = planned.pop_front_if(|(number, _)| goes_on(*number))
            {
                let walk = async move {
                    Result::Ok(Ended::Walk(number, Walked::of(&lab.walk(&palette, place(number)).await?)))
                };
                going.push(walk.boxed());
            }

            match going.next().await.transpose()? {
                None => break,
                Some(Ended::Case(signature, outcome)) => {
                    if let CaseResult::Confirmed(finding) = &outcome {
                        (self.progress)(Progress::Found(finding));
                    }
                    let mut ledger = lab.ledger();
                    let lead = ledger.lead(&signature);
                    (lead.is_open, lead.outcome, cases) = (false, Some(outcome), cases - 1);
                }
                Some(Ended::Walk(number, walked)) => {
                    lock(&self.walked).1 += 1;
                    untallied.insert(number, walked);
                    while let Some(walked) = untallied.remove(&tallied) {
                        lock(&self.walked).0.add(walked);
                        planned.push_back((tallied + LAG, palette(tallied + LAG)));
                        tallied += 1;
                    }
                }
            }
            let walks = lock(&self.walked).1;
            let part = match *limit {
                Limit::Time(time) => lab.started.elapsed().as_secs_f64() / time.as_secs_f64(),
                Limit::Walks(all) => walks as f64 / all.div_ceil(count) as f64,
            };
            (self.progress)(Progress::Walked { walks, part: part.min(1.0), cases });
        }
        Ok(())
    }
}
