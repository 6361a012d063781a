//! What a walk showed that may be a finding, and whether it is one already.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    difference::{self, Aspect, Difference},
    step::Step,
    view::Subject,
    walk::{Broken, Trace},
};

/// A broken invariant or a difference.
#[derive(Clone, Debug)]
pub enum Sign {
    Broken(Broken),
    Differs(Difference),
}

impl Sign {
    /// What it has in common with the same sign in another walk.
    pub fn key(&self) -> String {
        match self {
            Self::Broken(broken) => broken.id.clone(),
            Self::Differs(difference) => difference.key(),
        }
    }

    pub fn is_a_death(&self) -> bool {
        matches!(self, Self::Broken(broken) if broken.is_a_death())
    }

    fn edit(&self) -> Option<[String; 2]> {
        if let Self::Differs(difference) = self { difference.edit() } else { None }
    }

    /// The sign that comes first explains its step best.
    fn rank(&self) -> impl Ord + use<> {
        let Self::Differs(difference) = self else { return None };
        let is_a_word = difference.key().contains(" from ") && !difference.needs_mask;
        let is_outcome = matches!(difference.subject, Subject::Outcome(_));
        // Among values, a word such as a status says more than a list's length, and any other less.
        let aspect =
            (difference.aspect > Aspect::Size, !is_a_word, difference.aspect != Aspect::Size, difference.aspect);
        Some((!is_outcome, aspect))
    }
}

/// A walk, and the signs that each of its steps brought.
#[derive(Clone)]
pub struct Signs {
    pub steps: Vec<Step>,
    pub of_step: Vec<Vec<Sign>>,
    /// For each step, whether each operation was done on the last side.
    pub done: Vec<Vec<bool>>,
}

impl Signs {
    /// `traces` are of one target, or of before and after. In a comparison, what both break is not the change's doing.
    pub fn of(traces: &[Trace]) -> Self {
        let (others, last) = (&traces[..traces.len() - 1], &traces[traces.len() - 1]);
        let length = traces.iter().map(|trace| trace.taken.len()).min().unwrap_or_default();
        let broken_before = || others.iter().flat_map(|trace| &trace.taken).flat_map(|taken| &taken.broken);
        let (mut of_step, mut standing) = (Vec::new(), HashSet::new());
        for step in 0..length {
            let is_new = |broken: &&Broken| broken.is_a_death() || broken_before().all(|old| old.what != broken.what);
            let deaths = others.iter().flat_map(|trace| &trace.taken[step].broken).filter(|broken| broken.is_a_death());
            let broken = last.taken[step].broken.iter().filter(is_new).chain(deaths);
            let mut signs: Vec<_> = broken.cloned().map(Sign::Broken).collect();
            if let [before, after] = traces {
                let views = |step: usize| [&before.taken[step].view, &after.taken[step].view];
                let differences = difference::between(views(step), step.checked_sub(1).map(views));
                let is_passing = |difference: &Difference| {
                    difference.aspect == Aspect::Moved || matches!(difference.subject, Subject::Outcome(_))
                };
                let place =
                    |difference: &Difference| (difference.subject.clone(), difference.path.clone(), difference.key());
                let earlier = std::mem::replace(&mut standing, differences.iter().map(place).collect());
                let new = differences
                    .into_iter()
                    .filter(|difference| is_passing(difference) || !earlier.contains(&place(difference)));
                signs.extend(new.map(Sign::Differs));
            }
            signs.sort_by_key(Sign::rank);
            let mut keys = HashSet::new();
            signs.retain(|sign| keys.insert(sign.key()));
            of_step.push(signs);
        }
        let done = last.taken.iter().map(|taken| taken.errors.iter().map(Option::is_none).collect()).collect();
        Self { steps: last.steps[..length].to_vec(), of_step, done }
    }

    /// The walk up to the first step that shows `key`, and that sign.
    pub fn up_to(mut self, key: &str) -> Option<(Self, Sign)> {
        let find =
            |(step, signs): (usize, &Vec<Sign>)| Some((step, signs.iter().find(|sign| sign.key() == key)?.clone()));
        let (step, sign) = self.of_step.iter().enumerate().find_map(find)?;
        self.steps.truncate(step + 1);
        self.of_step.truncate(step + 1);
        Some((self, sign))
    }

    pub fn last(&self) -> &[Sign] {
        self.of_step.last().map_or(&[], Vec::as_slice)
    }
}

/// One cause, by the signs that it showed in its shortest walk.
struct Cause {
    primary: String,
    keys: BTreeSet<String>,
    /// How it changes a text, which may turn up again wherever that is repeated.
    edit: Option<[String; 2]>,
    /// Whether a walk goes on alike after it. A field that is new or reworded changes nothing else.
    is_passive: bool,
    /// How many walks have shown it.
    walks: usize,
}

/// The causes that have been found, and the signs that have turned out to be noise.
#[derive(Default)]
pub struct Knowledge {
    causes: Vec<Cause>,
    /// For each key: how often it did not repeat, and how often it has been passed over since.
    noise: HashMap<String, (u32, u64)>,
    walks: usize,
}

impl Knowledge {
    /// Records the cause that the last step of a shortest walk shows, with `primary` as its best sign.
    pub fn learn(&mut self, signs: &Signs, primary: &Sign) {
        let is_alike = |sign: &&Sign| match (sign, primary) {
            (Sign::Differs(one), Sign::Differs(primary)) => one.field() == primary.field(),
            _ => false,
        };
        let is_new_field = matches!(primary, Sign::Differs(one) if one.aspect == Aspect::Presence);
        let is_one_field = matches!(primary, Sign::Differs(one) if one.aspect != Aspect::Size && !matches!(one.subject, Subject::Outcome(_)))
            && self.unexplained(signs.last()).iter().all(is_alike);
        // What the first step shows is in every walk.
        let is_passive = is_new_field || is_one_field || signs.steps.len() == 1;
        let own = self.unexplained(signs.last()).into_iter().filter(|sign| !is_passive || is_alike(sign));
        let keys = own.map(Sign::key).chain([primary.key()]).collect();
        self.causes.push(Cause { primary: primary.key(), keys, edit: primary.edit(), is_passive, walks: 0 });
    }

    /// A finding that the user has listed.
    pub fn learn_known(&mut self, id: &str) {
        let is_passive = [" added", " removed", " moves"].iter().any(|end| id.ends_with(end));
        self.causes.push(Cause {
            primary: id.to_owned(),
            keys: [id.to_owned()].into(),
            edit: None,
            is_passive,
            walks: 0,
        });
    }

    pub fn learn_noise(&mut self, key: &str) {
        let (failures, passed) = self.noise.entry(key.to_owned()).or_default();
        (*failures, *passed) = (*failures + 1, 0);
    }

    /// The ids of the causes that walks have shown.
    pub fn seen(&self) -> impl Iterator<Item = &str> {
        self.causes.iter().filter(|cause| cause.walks > 0).map(|cause| cause.primary.as_str())
    }

    /// Counts a new walk.
    pub fn count(&mut self, signs: &Signs) {
        let keys: HashSet<_> = signs.of_step.iter().flatten().map(Sign::key).collect();
        self.walks += 1;
        self.causes.iter_mut().for_each(|cause| cause.walks += usize::from(keys.contains(&cause.primary)));
        for key in keys {
            self.noise.entry(key).and_modify(|(_, passed)| *passed += 1);
        }
    }

    fn is_passive(&self, cause: &Cause) -> bool {
        cause.is_passive || cause.walks > 8 && cause.walks * 2 > self.walks
    }

    fn unexplained<'a>(&self, signs: &'a [Sign]) -> Vec<&'a Sign> {
        let passive: Vec<_> = self.causes.iter().filter(|cause| self.is_passive(cause)).collect();
        let explains = |cause: &&Cause, sign: &Sign| {
            cause.keys.contains(&sign.key()) || cause.edit.is_some() && cause.edit == sign.edit()
        };
        signs.iter().filter(|sign| !passive.iter().any(|cause| explains(cause, sign))).collect()
    }

    /// Whether these signs of one step are those of a cause after which anything may differ or break.
    fn is_known(&self, signs: &[Sign]) -> bool {
        let keys: BTreeSet<_> = signs.iter().map(Sign::key).collect();
        let is_broken = |key: &str| signs.iter().any(|sign| matches!(sign, Sign::Broken(broken) if broken.id == key));
        self.causes
            .iter()
            .filter(|cause| !self.is_passive(cause))
            .any(|cause| is_broken(&cause.primary) || 2 * cause.keys.intersection(&keys).count() > cause.keys.len())
    }

    /// Whether no cause that has been found explains the last step of a walk, with `primary` as its best sign.
    pub fn is_new(&self, signs: &Signs, primary: &Sign) -> bool {
        !signs.of_step.iter().any(|signs| self.is_known(signs))
            && !self.unexplained(std::slice::from_ref(primary)).is_empty()
    }

    /// The first sign of a walk that is worth looking into. One that has not repeated waits twice as long each time.
    pub fn suspect(&self, signs: &Signs) -> Option<Sign> {
        let is_due = |sign: &&Sign| match self.noise.get(&sign.key()) {
            Some((failures, _)) if sign.is_a_death() => *failures < 8,
            Some((failures, passed)) => *passed >= 1 << (*failures).min(32),
            None => true,
        };
        let steps = signs.of_step.iter().take_while(|signs| !self.is_known(signs));
        // Only a step's best sign is looked into, since its others stand or fall with it.
        steps.filter_map(|signs| self.unexplained(signs).first().copied()).find(is_due).cloned()
    }
}
