//! Looking into a sign: does it repeat, what is the shortest walk that shows it, and does its scenario show it too?

use contracts::Provider;
use futures::future::{try_join, try_join_all};

use super::{
    Explorer, finding,
    moves::RESTART,
    servers::Wants,
    signs::{Sign, Signs},
    step::{self, Step},
    walk::{self, Course},
};
use crate::{Result, results::Findings, run::take, verdict::Verdict};

/// How many more times a sign must show, with the same values on each side, before it is shrunk.
const REPEATS: usize = 2;
/// How many times its scenario must then fail on one side, and pass on the other.
const PROOFS: usize = 3;

impl Explorer<'_> {
    /// Returns whether the sign held up. It records what it has as it goes, so that an interruption loses nothing.
    pub(super) async fn look_into(&self, signs: Signs, sign: Sign) -> Result<bool> {
        let key = sign.key();
        let Some((mut signs, mut sign)) = signs.up_to(&key) else { return Ok(false) };
        if sign.is_a_death() {
            self.record(&key, Some(finding::of(&signs, &sign, false)));
        }
        for _ in 0..REPEATS {
            match (self.replay(&signs.steps, &sign).await?, &sign) {
                (Some((_, Sign::Differs(again))), Sign::Differs(first)) if again.sides != first.sides => {
                    return Ok(false);
                }
                (Some(again), _) => (signs, sign) = again,
                (None, _) => return Ok(false),
            }
        }

        let mut tried = vec![signs.steps.clone()];
        'shrinking: loop {
            self.record(&key, Some(finding::of(&signs, &sign, false)));
            for shorter in simpler(&signs.steps) {
                // What failed with more steps around it is taken to fail with fewer.
                if tried.iter().skip(1).any(|failed| is_within(&shorter, failed)) {
                    continue;
                }
                match self.replay(&shorter, &sign).await? {
                    Some(again) => {
                        (signs, sign) = again;
                        continue 'shrinking;
                    }
                    None => tried.push(shorter),
                }
            }
            if tried.len() == 1 || std::mem::replace(&mut tried, vec![signs.steps.clone()])[0] == signs.steps {
                break;
            }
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
        let verdict = async |side: usize| {
            let lease = self.sides[side].lease(&wants).await?;
            take(lease.director(), &lines, |_| {}).await;
            Ok::<_, crate::Error>(lease.director().history(Findings::of).verdict())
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

/// Whether `steps` are some of `others`, in order.
fn is_within(steps: &[Step], others: &[Step]) -> bool {
    let mut others = others.iter();
    steps.iter().all(|step| others.any(|other| other == step))
}

/// The walks that are one cut simpler than `steps`, the shortest first.
fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
    let replaced = |range: std::ops::Range<usize>, with: Vec<Step>| {
        let mut steps = steps.to_vec();
        steps.splice(range, with);
        whole(steps)
    };
    let last = steps.len() - 1;
    let mut all = Vec::new();
    for length in [4, 2, 1] {
        let starts = (0..=last.saturating_sub(length)).rev().filter(|start| length <= 2 || start % length == 1);
        all.extend(
            starts.filter(|start| start + length <= last).map(|start| replaced(start..start + length, Vec::new())),
        );
    }
    for (place, step) in steps.iter().enumerate() {
        let mut instead = |with: Vec<Step>| all.push(replaced(place..place + 1, with));
        if step.parts.len() > 1 {
            step.singly().for_each(|part| instead(vec![part]));
            instead(step.singly().collect());
        }
        for option in ["worktree", "plan", "supervised"] {
            let mut plainer = step.clone();
            if plainer.parts[0]
                .1
                .get_mut("start")
                .and_then(|start| start.as_object_mut()?.shift_remove(option))
                .is_some()
            {
                instead(vec![plainer]);
            }
        }
    }
    // Without its last step, which shows the sign, a walk is one that has been seen not to.
    let ends_alike = |other: &Vec<Step>| {
        other.last().is_some_and(|end| end.parts.iter().any(|part| steps[last].parts.contains(part)))
    };
    all.retain(|other| ends_alike(other) || last == 0 && !other.is_empty());
    all.sort_by_key(Vec::len);
    all
}

/// `steps` without those that use a name which no earlier one gives.
fn whole(steps: Vec<Step>) -> Vec<Step> {
    let mut kept = Vec::new();
    for step in steps {
        kept.push(step);
        if !step::is_valid(&kept) {
            kept.pop();
        }
    }
    kept
}
