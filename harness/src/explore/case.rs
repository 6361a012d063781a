//! Looking into a sign: does it repeat, what is the shortest walk that shows it, and does its scenario show it too?

use contracts::Provider;
use futures::future::{join_all, try_join, try_join_all};

use super::{
    Explorer, finding,
    moves::RESTART,
    servers::{Servers, Wants},
    shrink,
    signs::{Sign, Signs},
    step::{self, Step},
    walk::{self, Course},
};
use crate::{Result, results::Assessment, run::take, verdict::Verdict};

/// How many times its scenario must fail on one side, and pass on the other.
const PROOFS: usize = 3;

impl Explorer<'_> {
    /// Returns whether the sign held up. It records what it has as it goes, so that an interruption loses nothing.
    pub(super) async fn look_into(&self, signs: Signs, sign: Sign) -> Result<bool> {
        let key = sign.key();
        let Some((mut signs, mut sign)) = signs.up_to(&key) else { return Ok(false) };
        if sign.is_a_death() {
            self.record(&key, Some(finding::of(&signs, &sign, false)));
        }
        // Each side must agree with itself.
        match (self.replay(&signs.steps, &sign).await?, &sign) {
            (Some((_, Sign::Differs(again))), Sign::Differs(first)) if again.sides != first.sides => return Ok(false),
            (Some(again), _) => (signs, sign) = again,
            (None, _) => return Ok(false),
        }

        let mut failed = Vec::<Vec<Step>>::new();
        'shrinking: loop {
            if !self.knowledge().is_new(&signs, &sign) {
                break;
            }
            self.record(&key, Some(finding::of(&signs, &sign, false)));
            for simpler in shrink::simpler(&signs.steps) {
                // A cut that failed with more steps around it is taken to fail with fewer.
                if failed.iter().any(|failed| shrink::is_same_cut(&simpler, failed, &signs.steps)) {
                    continue;
                }
                match self.replay(&simpler, &sign).await? {
                    Some(again) => {
                        (signs, sign) = again;
                        continue 'shrinking;
                    }
                    None => failed.push(simpler),
                }
            }
            break;
        }

        let finding = finding::of(&signs, &sign, true);
        let is_new = self.knowledge().is_new(&signs, &sign);
        let is_proved = !is_new || self.proves(&finding.yaml, &signs.steps, &sign).await?;
        if is_proved {
            // Another case may have come to the same cause meanwhile.
            let is_new = self.knowledge().is_new(&signs, &sign);
            self.knowledge().learn(&signs, &sign);
            self.record(&key, is_new.then_some(finding));
        } else if !sign.is_a_death() {
            self.record(&key, None);
        }
        Ok(is_proved)
    }

    fn wants(&self, steps: &[Step], sign: &Sign, quick: bool) -> Result<Wants> {
        let operations = steps.iter().map(Step::operations).collect::<Result<Vec<_>>>()?.concat();
        let fakes = operations.iter().flat_map(|operation| operation.traits().providers).collect::<Vec<Provider>>();
        let restarts = steps.iter().flat_map(|step| &step.parts).any(|(name, _)| *name == RESTART);
        Ok(Wants { fakes: fakes.into_iter().collect(), server: restarts || sign.is_a_death(), quick })
    }

    /// Plays `steps` on each side, and returns them up to where they show `sign` again.
    async fn replay(&self, steps: &[Step], sign: &Sign) -> Result<Option<(Signs, Sign)>> {
        let wants = self.wants(steps, sign, true)?;
        let plays = self.sides.iter().map(async |side| {
            walk::play(side.lease(&wants).await?.director(), Course::Again(steps), self.looking()).await
        });
        let signs = Signs::of(&try_join_all(plays).await?);
        // With fewer threads, what looked like a stall may turn out to be a thread's own standstill.
        let is_kin = |other: &&Sign| match (sign, other) {
            (Sign::Broken(one), Sign::Broken(other)) => {
                one.is_a_standstill()
                    && other.is_a_standstill()
                    && one.what != other.what
                    && one.what.ends_with("stall")
            }
            _ => false,
        };
        let kin = signs.of_step.iter().flatten().find(is_kin).map(Sign::key);
        Ok(signs.up_to(&kin.unwrap_or_else(|| sign.key())))
    }

    /// Whether a scenario, with its waits at their full length, fails where it should and passes on any other side.
    async fn proves(&self, yaml: &str, steps: &[Step], sign: &Sign) -> Result<bool> {
        let Ok(scenario) = step::parse(yaml) else { return Ok(false) };
        let (wants, lines) = (self.wants(steps, sign, false)?, Vec::from_iter(&scenario.steps));
        let provers = self.provers.lock().await;
        join_all(provers.iter().map(Servers::settle)).await;
        let verdict = async |side: usize| {
            let lease = provers[side].lease(&wants).await?;
            take(lease.director(), &lines, |_| {}).await;
            Ok::<_, crate::Error>(lease.director().history(Assessment::of).verdict())
        };
        let last = self.sides.len() - 1;
        let (failing, passing) = if matches!(sign, Sign::Differs(_)) { (0, last) } else { (last, 0) };
        let times = if wants.server { 1 } else { PROOFS };
        let fails = try_join_all((0..times).map(|_| verdict(failing)));
        let passes = try_join_all((0..times).filter(|_| passing != failing).map(|_| verdict(passing)));
        let (fails, passes) = try_join(fails, passes).await?;
        if sign.is_a_death() {
            return Ok(fails.iter().chain(&passes).any(|verdict| *verdict == Verdict::Error));
        }
        Ok(fails.iter().all(|verdict| *verdict == Verdict::Fail)
            && passes.iter().all(|verdict| *verdict == Verdict::Pass))
    }
}
