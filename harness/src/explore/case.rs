//! Looking into a sign: does it repeat, what is the shortest walk that shows it, and does its scenario show it too?

use futures::future::{join_all, try_join, try_join_all};

use super::{
    finding,
    lab::Lab,
    lead::CaseResult,
    servers::{Servers, Wants},
    shrink::{self, Cut},
    signs::Sighting,
    step::{WalkStep, actions},
    trace::Trace,
    written,
};
use crate::{
    Error, Result,
    operation::Invariant,
    results::{Assessment, Finding},
    run::take,
    verdict::Verdict,
};

/// How many replays must show a sign before it is shrunk.
const REPLAYS: usize = 2;
/// How many a breach gets that misses one, so that its history tells how rare it is, and the old build can show it too.
const REPLAYS_OF_A_RACE: usize = 10;
/// How many times its scenario must fail on one side, and pass on the other.
const PROOFS: usize = 3;

pub struct Case<'a> {
    pub lab: &'a Lab<'a>,
    pub signature: String,
}

impl Case<'_> {
    /// The ledger has its shortest walk at each moment, so an interruption loses nothing.
    pub async fn look_into(&self, mut sighting: Sighting) -> Result<CaseResult> {
        if let Some(why) = self.why_unrepeated(&sighting).await? {
            return Ok(CaseResult::Unrepeated(why));
        }
        let mut failed = Vec::<Cut>::new();
        'shrinking: loop {
            let steps = sighting.steps();
            for (cut, simpler) in shrink::simpler(&steps) {
                if let Some(other) = self.lab.ledger().explanation(&self.signature, &sighting) {
                    return Ok(CaseResult::Same(other));
                }
                if !self.lab.plan.limit.lets_shrink(self.lab.started.elapsed()) {
                    self.note("there was no time to shrink it to the end".to_owned());
                    break;
                }
                if failed.iter().any(|failed| cut.is_like(failed, &steps)) {
                    continue;
                }
                let shown = self.lab.replay(&self.lab.sides, &simpler, &wants(&simpler, &sighting, true)).await?;
                if let Some(again) = again(&shown, &sighting) {
                    sighting = again.clone();
                    continue 'shrinking;
                }
                if let Some(own) = own_standstill(&shown, &sighting) {
                    return Ok(CaseResult::Same(own.signature()));
                }
                failed.push(cut);
            }
            break;
        }
        self.lab.ledger().lead(&self.signature).best = sighting.clone();
        let outcome = self.prove(&sighting).await?;
        // Another case may have come to the same cause meanwhile.
        Ok(self.lab.ledger().explanation(&self.signature, &sighting).map_or(outcome, CaseResult::Same))
    }

    fn note(&self, words: String) {
        self.lab.ledger().lead(&self.signature).note(words);
    }

    async fn why_unrepeated(&self, sighting: &Sighting) -> Result<Option<String>> {
        // What followed it is played too. If this is noise, that may show by itself.
        let last = sighting.group().and_then(|group| group.all().map(|one| one.step).max()).unwrap_or(sighting.at);
        let (mut replays, mut repeats) = (0, 0);
        while replays < if repeats < replays { REPLAYS_OF_A_RACE } else { REPLAYS } {
            let steps = sighting.steps_through(if replays == 0 { last } else { sighting.at });
            let shown = self.lab.replay(&self.lab.sides, &steps, &wants(&steps, sighting, true)).await?;
            replays += 1;
            let Some(group) = sighting.group() else {
                repeats += usize::from(again(&shown, sighting).is_some());
                let is_known = self.lab.ledger().lead(&self.signature).was_on_before;
                if (sighting.is_a_death() || is_known) && repeats < replays {
                    break;
                }
                continue;
            };
            let mut differences = shown.iter().filter_map(Sighting::group).flat_map(|group| group.all());
            let how = match differences.find(|other| other.key() == group.lead.key()) {
                Some(other) if group.lead.is_repeated_by(other) => {
                    repeats += 1;
                    continue;
                }
                Some(_) => "gave other values, so a build differs from itself here",
                None => "did not show it",
            };
            return Ok(Some(format!("replay {replays} of its walk {how}")));
        }
        self.note(format!("{repeats} of {replays} replays of {} steps showed it", sighting.at + 1));
        Ok((repeats < replays).then(|| "it does not show every time".to_owned()))
    }

    /// With waits at their full length, its scenario must fail where it should, and pass on any other side. A difference
    /// that no check can state must show in as many more replays.
    async fn prove(&self, sighting: &Sighting) -> Result<CaseResult> {
        let provers = self.lab.provers().await;
        let points = || join_all(provers.iter().map(Servers::take_points));
        points().await;
        let mut outcome = self.prove_on(&provers, sighting).await?;
        if let (CaseResult::Confirmed(finding), Some(change), [before, after]) =
            (&mut outcome, &self.lab.plan.change, &points().await[..])
        {
            finding.lines = Some(change.ran([before, after]));
        }
        Ok(outcome)
    }

    async fn prove_on(&self, provers: &[Servers], sighting: &Sighting) -> Result<CaseResult> {
        let steps = sighting.steps();
        let wants = wants(&steps, sighting, false);
        let times = if wants.server { 1 } else { PROOFS };
        let confirmed = |finding| CaseResult::Confirmed(Box::new(Finding { is_confirmed: true, ..finding }));
        let checked = finding::of(sighting, true);
        if checked.has_a_check() && self.holds(&checked, sighting, provers, &wants, times).await? {
            return Ok(confirmed(checked));
        }
        if sighting.breach().is_some() {
            self.note(format!("its scenario of {} steps did not show it {times} times in {times}", checked.steps));
            return Ok(CaseResult::Unrepeated("it does not show every time".to_owned()));
        }
        let replays = try_join_all((0..times).map(|_| self.lab.replay(provers, &steps, &wants))).await?;
        let repeats = |shown: &&Vec<Sighting>| {
            let pair = again(shown, sighting).and_then(Sighting::group).zip(sighting.group());
            pair.is_some_and(|(again, first)| first.lead.is_repeated_by(&again.lead))
        };
        Ok(match replays.iter().filter(repeats).count() {
            count if count == times => confirmed(finding::of(sighting, false)),
            count => CaseResult::Unrepeated(format!("its shortest walk showed it in only {count} of {times} replays")),
        })
    }

    async fn holds(
        &self,
        finding: &Finding,
        sighting: &Sighting,
        provers: &[Servers],
        wants: &Wants,
        times: usize,
    ) -> Result<bool> {
        let Ok(scenario) = written::parse(&finding.yaml) else { return Ok(false) };
        let lines = Vec::from_iter(&scenario.steps);
        let assess = async |side: usize| {
            let lease = provers[side].lease(wants).await?;
            take(lease.director(), &lines, None, |_| {}).await;
            lease.read_lines(&mut Trace::default()).await;
            Ok::<_, Error>(lease.director().history(Assessment::of))
        };
        let last = provers.len() - 1;
        let (failing, passing) = if sighting.group().is_some() { (0, last) } else { (last, 0) };
        let fails = try_join_all((0..times).map(|_| assess(failing)));
        let passes = try_join_all((0..times).filter(|_| passing != failing).map(|_| assess(passing)));
        let (fails, passes) = try_join(fails, passes).await?;
        let any_is = |is_such: fn(Verdict) -> bool| fails.iter().chain(&passes).any(|one| is_such(one.verdict()));
        Ok(match sighting.breach() {
            Some(breach) if breach.broken.is_a_death() => any_is(|verdict| verdict == Verdict::Error),
            Some(breach) if breach.is_unevaluated() => any_is(|verdict| verdict != Verdict::Pass),
            _ => {
                fails.iter().all(Assessment::failed_at_check) && passes.iter().all(|one| one.verdict() == Verdict::Pass)
            }
        })
    }
}

fn wants(steps: &[WalkStep], sighting: &Sighting, quick: bool) -> Wants {
    let fakes = actions(steps).flat_map(|action| action.operation.traits().providers).collect();
    let wants = Wants::of(fakes, actions(steps).map(|action| action.kind));
    Wants { server: wants.server || sighting.is_a_death(), quick, ..wants }
}

fn again<'a>(shown: &'a [Sighting], first: &Sighting) -> Option<&'a Sighting> {
    shown.iter().find(|other| other.key() == first.key() && other.is_suspect())
}

/// With fewer threads, what looked like a stall may turn out to be a thread's own standstill.
fn own_standstill<'a>(shown: &'a [Sighting], first: &Sighting) -> Option<&'a Sighting> {
    let is_of = |sighting: &Sighting, invariant| sighting.breach().is_some_and(|breach| breach.broken.is_of(invariant));
    shown
        .iter()
        .find(|other| is_of(first, Invariant::NoStall) && is_of(other, Invariant::TakesEffect) && other.is_suspect())
}
