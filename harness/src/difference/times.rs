//! What a time means, apart from what the clock showed: in which step it falls, and which other times it equals.

use std::{
    cmp::Ordering,
    collections::{BTreeSet, HashMap},
    fmt,
};

use super::{
    node::Node,
    recording::{Recording, View},
    spot::Trail,
};

/// How far a target's clock may run ahead of ours.
const SKEW_MS: u64 = 1000;
/// Two readings of a clock that are nearer than this may be equal in one run and not in the next.
const TICKS_MS: u64 = 20;

/// When a time was, among the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum During {
    BeforeAll,
    /// From 0.
    Step(usize),
    /// Later than the moment at which it was first seen.
    Future,
}

impl fmt::Display for During {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeforeAll => f.write_str("a time before the first step"),
            Self::Step(number) => write!(f, "a time in step {}", number + 1),
            Self::Future => f.write_str("a time still to come"),
        }
    }
}

pub struct Time {
    pub during: During,
    /// The same, unless it may have been cut to a whole second, as Codex's are. Then this is for the second's end.
    pub at_the_latest: During,
    /// The step after which it was first seen, and the fields that had it then. A time that is copied later, as a work
    /// clock is, thus shows where it came from. Two fields that are equal by chance only make this set larger.
    seen_after: usize,
    pub origins: BTreeSet<String>,
}

/// Every time that one side showed.
pub struct Times(HashMap<u64, Time>);

impl Times {
    pub fn of(recording: &Recording) -> Self {
        let mut times = Self(HashMap::new());
        for (step, view) in recording.views.iter().enumerate() {
            for (subject, node) in &view.changes {
                times.take(node, &Trail::to(subject), step, &recording.views);
            }
        }
        times
    }

    pub fn get(&self, at: u64) -> Option<&Time> {
        self.0.get(&at)
    }

    fn take<'a>(&mut self, node: &'a Node, trail: &Trail<'a>, step: usize, views: &[View]) {
        match node {
            Node::Time(at) => {
                let now = views[step].looked.or(views.get(step + 1).map(|next| next.began)).unwrap_or(u64::MAX);
                let during = |moment: u64| match views.partition_point(|view| view.began <= moment).checked_sub(1) {
                    _ if *at > now.saturating_add(SKEW_MS) => During::Future,
                    Some(own) => During::Step(own.min(step)),
                    None => During::BeforeAll,
                };
                let (during, at_the_latest, origins) = (during(*at), during(at + cut_off(*at)), BTreeSet::new());
                let time = self.0.entry(*at).or_insert(Time { during, at_the_latest, seen_after: step, origins });
                time.origins.extend((time.seen_after == step).then(|| trail.spot().what));
            }
            Node::Masked(_, parts) => parts.iter().for_each(|part| self.take(part, trail, step, views)),
            Node::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.take(item, &trail.item(index, item), step, views);
                }
            }
            Node::Fields(fields) => {
                for (name, field) in
                    fields.iter().filter(|(_, field)| !matches!(***field, Node::Plain(_) | Node::Id(_)))
                {
                    self.take(field, &trail.field(name), step, views);
                }
            }
            Node::Plain(_) | Node::Id(_) => {}
        }
    }
}

/// How many milliseconds a time may have lost.
fn cut_off(at: u64) -> u64 {
    if at.is_multiple_of(1000) { 999 } else { 0 }
}

/// How one time stands to another on each side, if that differs by more than the tick of a clock could explain.
pub fn reordered(one: [u64; 2], other: [u64; 2]) -> Option<[Ordering; 2]> {
    let orders = [0, 1].map(|side| one[side].cmp(&other[side]));
    let is_clear =
        !orders.contains(&Ordering::Equal) || [0, 1].iter().any(|&side| one[side].abs_diff(other[side]) >= TICKS_MS);
    let is_blurred = |side: usize| {
        let first = one[side].min(other[side]);
        cut_off(first) > 0 && one[side].abs_diff(other[side]) <= cut_off(first)
    };
    (orders[0] != orders[1] && is_clear && !is_blurred(0) && !is_blurred(1)).then_some(orders)
}
