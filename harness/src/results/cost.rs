//! What a row's `measure` steps counted, over its runs.

use serde::{Deserialize, Serialize};

use crate::{operation::Measured, probe::Counts};

/// How often a comparison runs a row that measures, so that there is a spread.
pub const COST_RUNS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cost {
    /// The steps in a line.
    pub of: String,
    /// How many runs the longest thread had before them.
    pub runs: usize,
    /// One for each run of the row.
    pub samples: Vec<Counts>,
}

impl Cost {
    pub fn of(measured: &Measured) -> Self {
        Self { of: measured.of.clone(), runs: measured.runs, samples: vec![measured.counts] }
    }

    /// Adds the samples of another run of the row.
    pub fn add(all: &mut [Self], again: Vec<Self>) {
        all.iter_mut().zip(again).for_each(|(cost, again)| cost.samples.extend(again.samples));
    }

    /// The least, the median and the most of the count at this place of [`Counts::NAMES`].
    pub fn spread(&self, place: usize) -> [u64; 3] {
        let mut all = Vec::from_iter(self.samples.iter().map(|counts| counts.all()[place]));
        all.sort_unstable();
        [0, all.len() / 2, all.len().saturating_sub(1)].map(|at| all.get(at).copied().unwrap_or_default())
    }
}
