//! The differences that the first runs of a comparison showed, until further runs have told which are noise.

use std::collections::{BTreeMap, HashSet};

use contracts::Provider;

use crate::{
    difference::{self, Difference},
    results::{Cause, Differences, Noise, RUNS, Results, Row},
    verdict::Verdict,
};

/// A difference that has not repeated in this many trials is tried in no other.
const MOST_MISSES: usize = 3;

/// One order of one row.
#[derive(Clone)]
pub struct TrialId {
    pub id: String,
    pub provider: Provider,
    /// Empty if the row has no group.
    pub order: String,
}

impl TrialId {
    fn row<'a>(&self, rows: &'a [Row]) -> Option<&'a Row> {
        let is_own = |row: &&Row| (&row.id, row.provider) == (&self.id, self.provider);
        rows.iter().filter(is_own).find(|row| row.recordings.contains_key(&self.order))
    }

    /// How many recordings of it one side has.
    pub fn runs(&self, results: &Results) -> usize {
        self.row(&results.rows).and_then(|row| row.recordings.get(&self.order)).map_or(0, Vec::len)
    }

    fn differences(&self, sides: [&[Row]; 2], run: usize) -> Option<Vec<Difference>> {
        let [before, after] = sides.map(|side| self.row(side)?.recordings.get(&self.order)?.get(run));
        Some(difference::between([before?, after?]))
    }
}

struct Suspect {
    trial: TrialId,
    /// Whether its row needs a server of its own.
    is_dear: bool,
    /// Whether all its runs had one process of a provider.
    shares_a_process: bool,
    /// How many runs have been compared.
    runs: usize,
    /// Those of its first run, each with why it is noise, once that is known.
    differences: Vec<(Difference, Option<String>)>,
}

impl Suspect {
    /// The keys that each run has shown.
    fn standing(&self) -> impl Iterator<Item = String> {
        self.differences.iter().filter(|(_, noise)| noise.is_none()).map(|(difference, _)| difference.key())
    }
}

#[derive(Default)]
pub struct Suspects {
    all: Vec<Suspect>,
    trials: usize,
    steps: usize,
}

impl Suspects {
    pub fn of(sides: [&Results; 2], is_dear: impl Fn(&Row) -> bool) -> Self {
        let mut suspects = Self::default();
        let is_sound = |row: &&Row| row.verdict != Verdict::Error;
        for (new, old) in
            sides[1].rows.iter().filter(is_sound).filter_map(|new| Some((new, sides[0].twin_of(new).filter(is_sound)?)))
        {
            for (order, recordings) in &new.recordings {
                let trial = TrialId { id: new.id.clone(), provider: new.provider, order: order.clone() };
                let Some(found) = trial.differences(sides.map(|side| &*side.rows), 0) else { continue };
                suspects.trials += 1;
                suspects.steps += recordings[0].steps().min(old.recordings[order][0].steps());
                let differences: Vec<_> = found.into_iter().map(|difference| (difference, None)).collect();
                suspects.all.extend((!differences.is_empty()).then(|| Suspect {
                    trial,
                    is_dear: is_dear(new),
                    shares_a_process: !is_dear(new) && new.ran_on.iter().any(|fake| fake.shares_its_process()),
                    runs: 1,
                    differences,
                }));
            }
        }
        suspects
    }

    /// Compares the runs that both sides have got since.
    pub fn catch_up(&mut self, sides: [&Results; 2]) {
        for suspect in &mut self.all {
            while let Some(again) = suspect.trial.differences(sides.map(|side| &*side.rows), suspect.runs) {
                suspect.runs += 1;
                for (first, noise) in suspect.differences.iter_mut().filter(|(_, noise)| noise.is_none()) {
                    let how = match again.iter().find(|other| other.key() == first.key()) {
                        Some(other) if first.is_repeated_by(other) => continue,
                        Some(_) => "gave other values, so a build differs from itself here",
                        None => "did not show it",
                    };
                    *noise = Some(format!("run {} of {} {how}", suspect.runs, suspect.trial.id));
                }
            }
        }
    }

    fn confirmed(&self) -> HashSet<String> {
        self.all.iter().filter(|suspect| suspect.runs >= RUNS).flat_map(Suspect::standing).collect()
    }

    /// A few trials that between them show all that is still in doubt, and how many runs each is to have. Most noise
    /// goes with the second run, so that comes alone.
    pub fn next(&self) -> Vec<(TrialId, usize)> {
        let (mut covered, mut misses) = (self.confirmed(), BTreeMap::<String, usize>::new());
        for (difference, _) in
            self.all.iter().flat_map(|suspect| &suspect.differences).filter(|(_, noise)| noise.is_some())
        {
            *misses.entry(difference.key()).or_default() += 1;
        }
        let mut open: Vec<_> = self.all.iter().filter(|suspect| suspect.runs < RUNS).collect();
        open.sort_by_key(|suspect| (suspect.is_dear, RUNS - suspect.runs, usize::MAX - suspect.standing().count()));
        open.retain(|suspect| {
            let is_worth_it =
                |key: &String| suspect.runs > 1 || misses.get(key).is_none_or(|misses| *misses < MOST_MISSES);
            suspect.standing().filter(is_worth_it).filter(|key| covered.insert(key.clone())).count() > 0
        });
        open.into_iter().map(|suspect| (suspect.trial.clone(), if suspect.runs == 1 { 2 } else { RUNS })).collect()
    }

    /// The keys that only the start of a shared process has shown. That was one start, however many runs saw it, and it
    /// may depend on the rows before: Claude's SDK sets variables in T3, and a Codex that starts later inherits them.
    fn seen_once(&self) -> HashSet<String> {
        let of = |shares_a_process: bool| {
            let done = self.all.iter().filter(move |one| one.runs >= RUNS && one.shares_a_process == shares_a_process);
            let standing = done.flat_map(|suspect| &suspect.differences).filter(|(_, noise)| noise.is_none());
            HashSet::from_iter(standing.filter(|(one, _)| one.is_in_a_spawn()).map(|(one, _)| one.key()))
        };
        &of(true) - &of(false)
    }

    /// A few trials that between them show those, to be run once more on servers of their own.
    pub fn to_run_alone(&self) -> Vec<TrialId> {
        let mut keys = self.seen_once();
        let done = self.all.iter().filter(|suspect| suspect.runs >= RUNS);
        let telling = done.filter(|suspect| suspect.standing().filter(|key| keys.remove(key)).count() > 0);
        telling.map(|suspect| suspect.trial.clone()).collect()
    }

    /// Takes in the rows that those trials gave on each side.
    pub fn take_lone_runs(&mut self, trials: &[TrialId], sides: [&[Row]; 2]) {
        let Some(shown) = trials.iter().map(|trial| trial.differences(sides, 0)).collect::<Option<Vec<_>>>() else {
            return;
        };
        let gone = &self.seen_once() - &shown.iter().flatten().map(Difference::key).collect();
        for (difference, noise) in self.all.iter_mut().flat_map(|suspect| &mut suspect.differences) {
            if gone.contains(&difference.key()) {
                *noise = Some("a run on a server of its own did not show it".to_owned());
            }
        }
    }

    /// What has shown in all the runs of any one trial is real wherever it has shown.
    pub fn into_differences(self, after: &Results) -> Differences {
        let (confirmed, mut all) =
            (self.confirmed(), Differences { trials: self.trials, steps: self.steps, ..Differences::default() });
        for Suspect { trial, differences, .. } in self.all {
            let Some(row) = trial.row(&after.rows) else { continue };
            let (label, recording) = (row.label(), &row.recordings[&trial.order][0]);
            let mut real = Vec::new();
            for (difference, reason) in differences {
                if confirmed.contains(&difference.key()) {
                    real.extend(reason.is_none().then_some(difference));
                    continue;
                }
                let noise =
                    all.noise.entry(difference.key()).or_insert(Noise { saw: difference.words(), ..Noise::default() });
                noise.rows.insert(label.clone());
                noise.reason.extend(reason.filter(|_| noise.reason.is_empty()));
            }
            let groups = difference::groups(real);
            all.causes.extend(groups.iter().map(|group| Cause::of(group, &label, recording.step(group.lead.step))));
        }
        for noise in all.noise.values_mut().filter(|noise| noise.reason.is_empty()) {
            noise.reason = "the comparison ended before it had run often enough to tell".to_owned();
        }
        all.regroup();
        all
    }
}
