//! How well the words around a change fit a move or a row.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use fastrand::Rng;
use regex::Regex;

use super::random::weighted;

/// Words with their weights. A name is there whole, and at half its weight by the stem of each of its parts.
#[derive(Clone, Debug, Default)]
pub struct Terms(HashMap<String, f64>);

impl Terms {
    pub fn add(&mut self, name: &str, weight: f64) {
        static PART: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("the pattern is a constant"));
        let parts = Vec::from_iter(PART.find_iter(name).map(|part| part.as_str().to_lowercase()));
        let stem = |part: &String| {
            let shorter = ["ing", "ed", "es", "s", "e"].iter().find_map(|end| part.strip_suffix(end));
            (shorter.filter(|stem| stem.len() > 2).unwrap_or(part).to_owned(), weight / 2.0)
        };
        for (term, weight) in parts.iter().map(stem).chain([(format!("={}", parts.concat()), weight)]) {
            let known = self.0.entry(term).or_default();
            *known = known.max(weight);
        }
    }

    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>, weight: f64) -> Self {
        let mut terms = Self::default();
        names.into_iter().for_each(|name| terms.add(name, weight));
        terms
    }

    /// How well it fits each of `all`. A term counts for less the more of them have it.
    pub fn fit(&self, all: &[Self]) -> Vec<f64> {
        let mut scores = vec![0.0; all.len()];
        for (term, weight) in &self.0 {
            let having =
                Vec::from_iter(all.iter().enumerate().filter_map(|(place, one)| Some((place, one.0.get(term)?))));
            having
                .iter()
                .for_each(|(place, own)| scores[*place] += weight * weight * *own / (having.len() as f64).powf(0.6));
        }
        scores
    }
}

/// The names and texts around one site of a change, as they are written.
#[derive(Clone, Debug, Default)]
pub struct Hints(pub BTreeMap<String, f64>);

impl Hints {
    pub fn of(&self, word: &str) -> f64 {
        self.0.get(word).copied().unwrap_or_default()
    }

    pub fn terms(&self) -> Terms {
        let mut terms = Terms::default();
        self.0.iter().for_each(|(name, weight)| terms.add(name, *weight));
        terms
    }

    fn pick(&self, random: &mut Rng, fits: impl Fn(&str) -> bool) -> Option<&str> {
        let all = Vec::from_iter(self.0.iter().filter(|(word, _)| fits(word)));
        weighted(random, all.iter().map(|(_, weight)| weight.powi(12))).map(|place| all[place].0.as_str())
    }

    /// One from the change itself or close to it. It is a plain word, so that it means nothing to a shell or a script.
    pub fn word(&self, random: &mut Rng) -> Option<&str> {
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        self.pick(random, |word| (3..40).contains(&word.len()) && is_plain(word))
    }

    /// One that stands there, or its neighbour.
    pub fn number(&self, random: &mut Rng) -> Option<i64> {
        let number = |word: &str| word.replace('_', "").parse::<i32>().ok().map(i64::from);
        Some(number(self.pick(random, |word| number(word).is_some())?)? + random.i64(-1..=1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_name_fits_best_however_it_is_spelt_and_a_common_part_hardly_counts() {
        let moves = ["queued-run.edit", "queued-run.cancel", "thread.archive", "run.interrupt"]
            .map(|name| Terms::of([name], 1.0));
        let scores = Terms::of(["QueuedRunEdit", "editing"], 1.0).fit(&moves);
        assert!(
            scores[0] > 3.0 * scores[1] && scores[1] > scores[3] && scores[3] > scores[2] && scores[2] == 0.0,
            "{scores:?}"
        );
    }
}
