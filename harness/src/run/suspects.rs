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
    /// A shared process starts once, however many runs see that, and how may depend on the rows before: Claude's SDK
    /// sets variables in T3, and a Codex that starts later inherits them. So only another server can repeat it.
    fn needs_a_server(&self, difference: &Difference) -> bool {
        self.shares_a_process && difference.is_in_a_spawn()
    }

    /// The keys that each run has shown, those aside.
    fn standing(&self) -> impl Iterator<Item = String> {
        let standing = self.differences.iter().filter(|(one, noise)| noise.is_none() && !self.needs_a_server(one));
        standing.map(|(difference, _)| difference.key())
    }
}

#[derive(Default)]
pub struct Suspects {
    all: Vec<Suspect>,
    /// The keys that a server of its own has shown again.
    shown_alone: HashSet<String>,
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
        self.all
            .iter()
            .filter(|suspect| suspect.runs >= RUNS)
            .flat_map(Suspect::standing)
            .chain(self.shown_alone.clone())
            .collect()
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

    /// A few trials that between them show all that needs a server of its own.
    pub fn to_run_alone(&self) -> Vec<TrialId> {
        let mut covered = self.confirmed();
        let telling = self.all.iter().filter(|suspect| {
            let own = suspect.differences.iter().filter(|(one, _)| suspect.needs_a_server(one));
            own.filter(|(difference, _)| covered.insert(difference.key())).count() > 0
        });
        telling.map(|suspect| suspect.trial.clone()).collect()
    }

    /// Takes in the rows that those trials gave on each side.
    pub fn take_lone_runs(&mut self, sides: [&[Row]; 2]) {
        for suspect in &mut self.all {
            let Some(again) = suspect.trial.differences(sides, 0).filter(|_| suspect.shares_a_process) else {
                continue;
            };
            for (first, noise) in suspect.differences.iter_mut().filter(|(first, _)| first.is_in_a_spawn()) {
                match again.iter().any(|other| first.is_repeated_by(other)) {
                    true => drop(self.shown_alone.insert(first.key())),
                    false => *noise = Some("a run on a server of its own did not show it".to_owned()),
                }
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
