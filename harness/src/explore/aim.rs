//! Aiming walks at the sites of a change.
//!
//! A site's hints favour moves. The probe then tells which steps came near it: their moves are favoured too, and a walk
//! that ran something new or rare is kept, to be varied. Walks share a server, so a reading cannot say which of the steps
//! in flight ran a line. Each gets the credit, and the one that deserves it keeps getting it.

use std::collections::{BTreeMap, HashMap, HashSet};

use contracts::Provider;
use fastrand::Rng;

use super::{
    hints::{Hints, Terms},
    kind::Move,
    random::{drawn, weighted},
    repertoire::Repertoire,
    shrink::whole,
    step::WalkStep,
    trace::Trace,
};
use crate::{change::Site, probe::Points, results::Finding};

/// A point that fewer walks have run is rare, and a walk that runs it is kept.
const RARE: usize = 6;
const MOST_KEPT: usize = 24;
/// Once every site has been reached, the search ends when each has had this many walks since the last that was new.
pub const PATIENCE: usize = 40;

/// What one walk is to try.
#[derive(Default)]
pub struct Focus {
    pub site: usize,
    pub hints: Hints,
    pub moves: Vec<Move>,
    pub provider: Option<Provider>,
    /// The steps that it begins with.
    pub opening: Vec<WalkStep>,
}

pub struct Aim<'a> {
    sites: Vec<Aimed<'a>>,
    /// How many walks have run each point.
    runs: HashMap<usize, usize>,
    /// How often each move was taken, and for how many seconds in all.
    costs: HashMap<Move, (f64, f64)>,
    /// Each effect that a step had while it ran changed lines, and the signs that walks have shown.
    effects: HashSet<u64>,
    signs: usize,
}

struct Aimed<'a> {
    site: &'a Site,
    hints: Hints,
    /// How well each move fits the hints, from 0 to 1.
    fits: BTreeMap<Move, f64>,
    /// The least distance that a step has come to. Since then: how often each move was taken, and came as near.
    nearest: usize,
    tries: BTreeMap<Move, (f64, f64)>,
    /// Walks up to the step that came near, each after how near.
    kept: Vec<(usize, Vec<WalkStep>)>,
    walks: usize,
    /// How many of them have ended since one was new.
    stale: usize,
    /// How many findings seem to be its doing.
    findings: usize,
}

/// The fake that a site's file is named for.
pub fn provider_of(site: &Site) -> Option<Provider> {
    Provider::ALL.iter().copied().find(|provider| site.path.to_lowercase().contains(provider.name()))
}

impl Aimed<'_> {
    /// How much more often than others a move comes near.
    fn lift(&self, kind: Move) -> f64 {
        let (all, near) = self.tries.values().fold((1.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        self.tries.get(&kind).map_or(0.0, |(taken, own)| (own / (taken + 1.0) - 1.2 * near / all).max(0.0))
    }

    fn favour(&self, kind: Move) -> f64 {
        self.fits.get(&kind).copied().unwrap_or_default().powi(2) + self.lift(kind).powi(2)
    }

    fn distance(&self, points: &Points, counts: impl Fn(&usize) -> bool) -> Option<usize> {
        let own = self.site.distances.iter().filter(|(point, _)| points.contains(point) && counts(point));
        own.map(|(_, distance)| *distance).min()
    }

    fn keep(&mut self, distance: usize, steps: &[WalkStep]) {
        self.kept.insert(self.kept.partition_point(|(other, _)| *other < distance), (distance, steps.to_vec()));
        self.kept.truncate(MOST_KEPT);
    }

    /// A kept walk as it is, so that what follows it varies. Or without some steps, or cut short, so that what leads to it does.
    fn vary(&self, random: &mut Rng) -> Option<(Vec<WalkStep>, Vec<Move>)> {
        let last_moves = |steps: &[WalkStep]| {
            Vec::from_iter(steps.iter().rev().take(2).flat_map(|step| &step.actions).map(|it| it.kind))
        };
        let worth = |(distance, steps): &(usize, Vec<WalkStep>)| {
            let favour = last_moves(steps).into_iter().map(|kind| self.favour(kind)).fold(0.02, f64::max);
            favour / (1.0 + *distance as f64).powi(2) / (steps.len() as f64).sqrt()
        };
        let (_, steps) = &self.kept[weighted(random, self.kept.iter().map(worth))?];
        let own = Vec::from_iter(steps.last()?.threads());
        let is_own =
            |step: &&WalkStep| step.threads().next().is_none() || step.threads().any(|name| own.contains(&name));
        let opening = match random.u8(..3) {
            0 => whole(steps.iter().filter(is_own)),
            1 => whole(
                steps.iter().filter(|step| step.has(|kind| kind.only_names() || kind.is_a_start()) || random.bool()),
            ),
            _ => steps[..random.usize(steps.len() / 2..steps.len())].to_vec(),
        };
        Some((opening, last_moves(steps)))
    }
}

impl<'a> Aim<'a> {
    /// `rows` are the steps of rows that have run, each with the points that ran meanwhile.
    pub fn new(sites: &'a [Site], repertoire: &Repertoire, rows: &[(Vec<WalkStep>, Points)]) -> Self {
        let moves = Vec::from_iter(Move::ALL.iter().copied().chain(repertoire.moves()));
        let terms = Vec::from_iter(moves.iter().map(|&kind| {
            let mut terms = Terms::of(repertoire.words_of(kind), 0.6);
            kind.words().for_each(|word| terms.add(word, 1.0));
            terms.add(kind.name(), if matches!(kind, Move::Declared(_)) { 2.0 } else { 0.7 });
            terms
        }));
        let aimed = |site: &'a Site| {
            let hints = Hints(site.hints.clone());
            let scores = hints.terms().fit(&terms);
            let best = |scores: &[f64]| scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            // A command's name fits far better than any word for a state, and a change needs both.
            let (own, all) = (best(&scores[..Move::ALL.len()]), best(&scores));
            let scale = |place: usize| if place < Move::ALL.len() { (own * all).sqrt() } else { all };
            let fits = moves
                .iter()
                .zip(&scores)
                .zip(0..)
                .map(|((kind, score), place)| (*kind, (score / scale(place)).powf(0.75)))
                .collect();
            let (tries, kept) = (BTreeMap::new(), Vec::new());
            let mut aimed =
                Aimed { site, hints, fits, nearest: usize::MAX, tries, kept, walks: 0, stale: 0, findings: 0 };
            let reaching =
                Vec::from_iter(rows.iter().filter(|(_, points)| aimed.distance(points, |_| true) == Some(0)));
            reaching.iter().filter(|_| reaching.len() <= 2 * RARE).for_each(|(steps, _)| aimed.keep(0, steps));
            aimed
        };
        Self {
            sites: sites.iter().map(aimed).collect(),
            runs: HashMap::new(),
            costs: HashMap::new(),
            effects: HashSet::new(),
            signs: 0,
        }
    }

    fn is_reached(&self, aimed: &Aimed) -> bool {
        aimed.site.distances.iter().all(|(point, distance)| *distance > 0 || self.runs.contains_key(point))
    }

    /// The next walk is for the site that has had the fewest. One that has shown something, or nothing for long, gets fewer.
    pub fn focus(&mut self, random: &mut Rng) -> Option<Focus> {
        let due = |aimed: &Aimed| {
            let is_spent = aimed.stale >= PATIENCE && self.is_reached(aimed);
            (1 + aimed.walks) * (1 + 3 * aimed.findings.min(1) + 3 * usize::from(is_spent))
        };
        let site = (0..self.sites.len()).min_by_key(|&site| due(&self.sites[site]))?;
        let aimed = &mut self.sites[site];
        aimed.walks += 1;
        let (opening, mut moves) = (random.u8(..3) == 0).then(|| aimed.vary(random)).flatten().unwrap_or_default();
        let favoured = aimed.fits.keys().map(|&kind| (kind, aimed.favour(kind))).filter(|(_, favour)| *favour > 0.01);
        let weight = |(kind, favour): &(Move, f64)| {
            let (times, seconds) = self.costs.get(kind).copied().unwrap_or_default();
            // A server for one walk costs as much as several walks.
            (if kind.needs_a_server() { 0.3 * favour.powi(4) } else { *favour })
                / (1.0 + seconds / (times + 1.0) / 2.0).sqrt()
        };
        let count = random.usize(3..=7);
        moves.extend(drawn(random, favoured.collect(), count, weight).into_iter().map(|(kind, _)| kind));
        Some(Focus { site, hints: aimed.hints.clone(), moves, provider: provider_of(aimed.site), opening })
    }

    /// `signs` is how many different ones the search has seen.
    pub fn learn(&mut self, site: usize, trace: &Trace, signs: usize) {
        let mut is_new = std::mem::replace(&mut self.signs, signs) < signs;
        for (number, aimed) in self.sites.iter_mut().enumerate() {
            let mut rare = None;
            for (at, (step, taken)) in trace.steps.iter().zip(&trace.taken).enumerate() {
                let distance = aimed.distance(&taken.points, |_| true).unwrap_or(usize::MAX);
                if distance < aimed.nearest {
                    (aimed.nearest, aimed.tries) = (distance, BTreeMap::new());
                }
                for action in &step.actions {
                    let (taken, near) = aimed.tries.entry(action.kind).or_default();
                    (*taken, *near) = (*taken + 1.0, *near + f64::from(distance == aimed.nearest));
                }
                let is_rare = |point: &usize| self.runs.get(point).is_none_or(|runs| *runs < RARE);
                let own = aimed.distance(&taken.points, is_rare).map(|distance| (distance, at));
                rare = rare.into_iter().chain(own).min();
                let is_telling = number == site && distance == 0 && step.has(|kind| aimed.favour(kind) > 0.3);
                is_new |= is_telling && self.effects.insert(taken.effect(step));
            }
            rare.inspect(|(distance, at)| aimed.keep(*distance, &trace.steps[..=*at]));
        }
        for (action, [began, ended]) in
            trace.steps.iter().zip(&trace.taken).filter_map(|(step, taken)| step.actions.first().zip(taken.times))
        {
            let (times, seconds) = self.costs.entry(action.kind).or_default();
            (*times, *seconds) = (*times + 1.0, *seconds + (ended - began).as_secs_f64());
        }
        for point in trace.points() {
            is_new |= !self.runs.contains_key(&point);
            *self.runs.entry(point).or_default() += 1;
        }
        self.sites.get_mut(site).into_iter().for_each(|aimed| aimed.stale = if is_new { 0 } else { aimed.stale + 1 });
    }

    /// Of the sites that a finding ran, the one whose words fit it best is taken for its cause.
    pub fn credit(&mut self, finding: &Finding) {
        let has_run = |aimed: &&mut Aimed| {
            finding
                .lines
                .iter()
                .flatten()
                .any(|ran| ran.path == aimed.site.path && !ran.lines.is_disjoint(&aimed.site.lines))
        };
        let mut ran = Vec::from_iter(self.sites.iter_mut().filter(has_run));
        let last_steps = finding.yaml.lines().rev().take(2);
        let words = Terms::of(last_steps.chain([&*finding.id]).flat_map(|text| text.split([' ', ',', '[', ']'])), 1.0);
        let scores = words.fit(&Vec::from_iter(ran.iter().map(|aimed| aimed.hints.terms())));
        let best = (0..ran.len()).max_by(|&one, &other| scores[one].total_cmp(&scores[other]));
        best.inspect(|&place| ran[place].findings += 1);
    }

    /// Whether every changed line has run, and varying the walks around them yields nothing new.
    pub fn is_spent(&self) -> bool {
        !self.sites.is_empty() && self.sites.iter().all(|aimed| aimed.stale >= PATIENCE && self.is_reached(aimed))
    }
}
