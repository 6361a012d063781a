//! The course of a search: which walks and cases go on when.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Mutex, OnceLock},
};

use contracts::lock;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio_util::sync::CancellationToken;

use super::{
    aim::{Aim, PATIENCE},
    case::Case,
    coverage::{Tally, Walked},
    lab::Lab,
    lead::CaseResult,
    ledger::Closed,
    palette::Palette,
    plan::{Limit, Plan, Progress},
    random,
    repertoire::Repertoire,
    servers::Servers,
    step,
    trace::Trace,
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
    repertoire: OnceLock<Repertoire>,
}

enum Ended {
    /// With its number, and the site that it was aimed at.
    Walk(u64, usize, Vec<Trace>),
    Case(String, CaseResult),
}

/// What has been found, however the search ends. No process of it is left.
pub async fn explore(plan: &Plan, progress: &(dyn Fn(Progress) + Sync), cancel: &CancellationToken) -> Exploration {
    let (shard, lab) = (plan.shard(), Lab::new(plan));
    let search = Search { lab: &lab, progress, walked: Mutex::default(), repertoire: OnceLock::new() };
    let searched = cancel.run_until_cancelled(search.go()).await;
    let seen = lab.close().await;

    let Closed { mut findings, known, unrepeated, ledger } = lab.ledger().close();
    Finding::number_all(&mut findings, FINDINGS);
    let (tally, walks) = &*lock(&search.walked);
    let target = |(target, side): (&Target, &Servers)| TargetInfo::of(target, lock(&side.learnt).version.clone());
    let coverage = lab.sides.last().map(|side| {
        tally.coverage(&lock(&side.learnt), &plan.invariants, search.repertoire.get_or_init(Repertoire::default))
    });

    Exploration {
        format: FORMAT,
        targets: plan.targets.iter().zip(&lab.sides).map(target).collect(),
        seed: plan.seed,
        walks: *walks,
        steps: tally.steps(),
        stopped_early: matches!(searched, Some(Ok(true))),
        lines: plan
            .change
            .as_ref()
            .zip(seen.first().zip(seen.last()))
            .and_then(|(change, seen)| change.lines(seen.into())),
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
    /// Returns whether it stopped early, since it found nothing new.
    async fn go(&self) -> Result<bool> {
        let (lab, Plan { seed, limit, jobs, providers, shard, .. }) = (self.lab, self.lab.plan);
        let Part { index, count } = shard.unwrap_or(Part::WHOLE);
        // A walk's place among those of all shards.
        let place = |number: u64| number * count + index - 1;
        let opened = lab.open().await?;
        let repertoire = self.repertoire.get_or_init(|| opened);
        let providers = &Vec::from_iter(providers.iter().copied().filter(|fake| repertoire.models.contains_key(fake)));
        let rows = lab.plan.aim.iter().flatten().filter_map(|(row, points)| Some((step::of_row(row)?, points.clone())));
        let change = lab.plan.change.as_ref().filter(|_| lab.plan.aim.is_some());
        let mut aim = change.map(|change| Aim::new(&change.sites, repertoire, &Vec::from_iter(rows)));
        // With only comments or types changed, a few walks will do.
        let is_empty = change.is_some_and(|change| change.sites.is_empty() && !change.has_data());
        let palette = |number: u64, focus| {
            Palette::new(
                random::of_walk(*seed, place(number)),
                place(number),
                providers,
                &lock(&self.walked).0,
                repertoire,
                focus,
            )
        };
        let is_in_time = |number: u64| match *limit {
            Limit::Time(time) => number == 0 || lab.started.elapsed() < time,
            Limit::Walks(walks) => place(number) < walks,
        };
        let mut planned: VecDeque<_> = (0..LAG).map(|number| (number, palette(number, None))).collect();
        let (mut tallied, mut untallied, mut cases) = (0, BTreeMap::new(), 0);
        let mut stopped_early = false;
        let mut going = FuturesUnordered::<BoxFuture<Result<Ended>>>::new();
        loop {
            let is_spent = aim.as_ref().is_some_and(Aim::is_spent) || is_empty && tallied >= PATIENCE as u64;
            stopped_early = is_spent && (stopped_early || is_in_time(tallied));
            let goes_on = |number: u64| !is_spent && is_in_time(number);
            // However loud its signs are, a search goes on walking.
            let is_walking = planned.front().is_some_and(|(number, _)| goes_on(*number));
            while going.len() < *jobs
                && (cases < jobs.div_ceil(if aim.is_some() { 8 } else { 2 }) || !is_walking)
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
                && let Some((number, blind)) = planned.pop_front_if(|(number, _)| goes_on(*number))
            {
                let focus = aim.as_mut().and_then(|aim| aim.focus(&mut random::of_walk(!*seed, number)));
                let palette = focus.map_or(blind, |focus| palette(number, Some(focus)));
                let walk = async move {
                    Result::Ok(Ended::Walk(
                        number,
                        palette.focus.site,
                        lab.walk(&palette, repertoire, place(number)).await?,
                    ))
                };
                going.push(walk.boxed());
            }

            match going.next().await.transpose()? {
                None => break,
                Some(Ended::Case(signature, outcome)) => {
                    if let CaseResult::Confirmed(finding) = &outcome {
                        (self.progress)(Progress::Found(finding));
                        aim.iter_mut().for_each(|aim| aim.credit(finding));
                    }
                    let mut ledger = lab.ledger();
                    let lead = ledger.lead(&signature);
                    (lead.is_open, lead.outcome, cases) = (false, Some(outcome), cases - 1);
                }
                Some(Ended::Walk(number, site, traces)) => {
                    aim.iter_mut()
                        .zip(traces.last())
                        .for_each(|(aim, made)| aim.learn(site, made, lab.ledger().suspects()));
                    lock(&self.walked).1 += 1;
                    untallied.insert(number, Walked::of(&traces));
                    while let Some(walked) = untallied.remove(&tallied) {
                        lock(&self.walked).0.add(walked);
                        planned.push_back((tallied + LAG, palette(tallied + LAG, None)));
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
        Ok(stopped_early)
    }
}
