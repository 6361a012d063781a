//! Putting the shards of a run together again.

use std::collections::BTreeSet;

use super::{Claims, Comparison, Coverage, Exploration, Finding, Part, Reach, ResultFile, Results, Shard, TargetInfo};
use crate::change::Lines;

/// Refuses any but all the shards of one run, once each. Each comes after its folder's name.
fn check<'a>(shards: impl Iterator<Item = (&'a str, Option<&'a Shard>, Vec<&'a TargetInfo>)>) -> Result<(), String> {
    let (mut first, mut seen) = (None, BTreeSet::new());
    for (name, shard, targets) in shards {
        let shard = shard.ok_or_else(|| format!("{name} is not from a run with --shard"))?;
        let commits: Vec<_> = targets.iter().map(|target| (target.kind, target.commit.clone())).collect();
        let (other, model, model_commits) = first.get_or_insert((name, shard, commits.clone()));
        if (&shard.build, &commits) != (&model.build, model_commits) {
            return Err(format!("{other} and {name} are from different builds"));
        }
        if (shard.part.count, &shard.plan) != (model.part.count, &model.plan) {
            return Err(format!(
                "{other} and {name} are from runs with different scenarios, flags or numbers of shards"
            ));
        }
        if !seen.insert(shard.part.index) {
            return Err(format!("shard {} is there twice", shard.part));
        }
    }
    let count = first.map_or(1, |(_, shard, _)| shard.part.count);
    let missing = (1..=count).find(|index| !seen.contains(index));
    missing.map_or(Ok(()), |index| Err(format!("shard {} is missing", Part { index, count })))
}

impl ResultFile {
    /// What one whole run would have given. Each shard comes after its folder's name.
    pub fn merge(shards: &[(String, Self)]) -> Result<Self, String> {
        let side = |index: usize| {
            let of = |(name, file): &(String, Self)| {
                let sides = file.sides();
                let is_alike = sides.len() == shards[0].1.sides().len();
                is_alike
                    .then(|| sides[index].clone())
                    .ok_or(format!("{name} and {} are from different commands", shards[0].0))
            };
            let sides = shards.iter().map(of).collect::<Result<Vec<_>, _>>()?;
            check(
                shards.iter().zip(&sides).map(|((name, _), side)| (&**name, side.shard.as_ref(), vec![&side.target])),
            )?;
            let mut whole = sides.into_iter().reduce(Results::joined).ok_or("there is no shard")?;
            let order = whole.shard.take().map(|shard| shard.rows).unwrap_or_default();
            whole.sort(&order);
            Ok::<_, String>(whole)
        };
        let claims = |file: &Self| if let Self::Compared(both) = file { both.claims() } else { Claims::default() };
        Ok(match shards.first().ok_or("there is no shard")? {
            (_, Self::Run(_)) => Self::Run(Box::new(side(0)?)),
            (name, first) => {
                let (before, after) = (side(0)?, side(1)?);
                if let Some((other, _)) = shards.iter().find(|(_, file)| claims(file) != claims(first)) {
                    return Err(format!("{name} and {other} are from runs with different --fixes or --changed"));
                }
                let own = |(_, file): &(String, Self)| {
                    if let Self::Compared(both) = file { both.differences.clone() } else { None }
                };
                let differences = shards.iter().filter_map(own).reduce(|mut whole, part| {
                    whole.add(part);
                    whole
                });
                let lines = shards.iter().filter_map(|(_, file)| file.lines().cloned()).reduce(Lines::with);
                Self::Compared(Box::new(Comparison::new(before, after, claims(first), differences, lines)))
            }
        })
    }
}

impl Results {
    /// With the rows of another part of the same run.
    pub fn joined(mut self, part: Self) -> Self {
        // A part without rows starts no server.
        if self.target.version.is_empty() {
            self.target.version = part.target.version;
        }
        self.rows.extend(part.rows);
        self.reused.extend(part.reused);
        self.seen.add(part.seen);
        self.attached |= part.attached;
        self.interrupted |= part.interrupted;
        self.incomplete = self.incomplete.or(part.incomplete);
        self.seconds += part.seconds;
        self.startup_seconds = self.startup_seconds.max(part.startup_seconds);
        self
    }
}

impl Exploration {
    /// The findings of all shards, with each cause once. Their scenarios are to be in `folder`.
    pub fn merge(shards: Vec<(String, Self)>, folder: &str) -> Result<Self, String> {
        check(shards.iter().map(|(name, search)| (&**name, search.shard.as_ref(), search.targets.iter().collect())))?;
        let mut searches = shards.into_iter().map(|(_, search)| search);
        let mut whole = Self { shard: None, ..searches.next().ok_or("there is no shard")? };
        for part in searches {
            keep_best(&mut whole.findings, part.findings);
            whole.walks += part.walks;
            whole.steps += part.steps;
            whole.lines = whole.lines.into_iter().chain(part.lines).reduce(Lines::with);
            whole.seconds += part.seconds;
            whole.known = BTreeSet::from_iter(whole.known.into_iter().chain(part.known)).into_iter().collect();
            part.unrepeated.into_iter().for_each(|(sign, times)| *whole.unrepeated.entry(sign).or_default() += times);
            whole.ledger.iter_mut().zip(part.ledger).for_each(|(whole, part)| whole.add(part));
            whole.coverage.add(part.coverage);
            whole.interrupted |= part.interrupted;
            whole.incomplete = whole.incomplete.or(part.incomplete);
        }
        Finding::number_all(&mut whole.findings, folder);
        Ok(whole)
    }
}

/// One id can have several causes, which only a search can tell apart. So an id's findings all come from one shard: the
/// one that has the most, or else the best.
fn keep_best(kept: &mut Vec<Finding>, mut more: Vec<Finding>) {
    let worth = |findings: &[Finding], id: &str| {
        let own = || findings.iter().filter(|finding| finding.id == id);
        let steps: usize = own().map(|finding| finding.steps).sum();
        (own().filter(|finding| finding.is_confirmed).count(), own().count(), std::cmp::Reverse(steps))
    };
    while let Some(id) = more.first().map(|finding| finding.id.clone()) {
        let own: Vec<_> = more.extract_if(.., |finding| finding.id == id).collect();
        if worth(&own, &id) > worth(kept, &id) {
            kept.retain(|finding| finding.id != id);
            kept.extend(own);
        }
    }
}

impl Coverage {
    fn add(&mut self, other: Self) {
        let Self { operations, declared, left_out, pairs, run_statuses, commands, event_types, fields, lacking } =
            other;
        self.operations.add(operations);
        self.declared.add(declared);
        self.left_out.extend(left_out);
        self.pairs.add(pairs);
        self.run_statuses.add(run_statuses);
        self.commands.add(commands);
        self.event_types.add(event_types);
        self.fields.add(fields);
        self.lacking.extend(lacking);
    }
}

impl Reach {
    fn add(&mut self, other: Self) {
        let reached: BTreeSet<_> = self.reached.drain(..).chain(other.reached).collect();
        let never: BTreeSet<_> = self.never.drain(..).chain(other.never).filter(|one| !reached.contains(one)).collect();
        (self.reached, self.never) = (reached.into_iter().collect(), never.into_iter().collect());
    }
}
