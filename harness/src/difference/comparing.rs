//! Going through two recordings side by side.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use indexmap::IndexMap;

use super::{
    found::{Aspect, Difference},
    node::Node,
    order, pages, pairing,
    recording::{Recording, Subject},
    spot::Trail,
    times::{self, Time, Times},
};
use crate::probe::Counts;

/// Each difference once, at the first step that shows it. Steps that only one side took are not compared.
pub fn between(recordings: [&Recording; 2]) -> Vec<Difference> {
    let (times, mut shown) = (recordings.map(Times::of), [IndexMap::new(), IndexMap::new()]);
    let (mut found, mut keys) = (Vec::new(), HashSet::new());
    for (step, (before, after)) in recordings[0].views.iter().zip(&recordings[1].views).enumerate() {
        let mut is_new = false;
        for (shown, view) in shown.iter_mut().zip([before, after]) {
            shown.retain(|subject: &&Subject, _| subject.lasts());
            shown.extend(view.changes.iter().map(|(subject, node)| (subject, &**node)));
            is_new |= view.changes.iter().any(|(subject, _)| !matches!(subject, Subject::Outcome(_)));
        }
        let both_looked = before.looked.is_some() && after.looked.is_some();
        let mut comparing = Comparing::new(step, &times);
        for (&subject, &after) in shown[1].iter().filter(|(subject, _)| is_new && both_looked || !subject.lasts()) {
            match shown[0].get(subject) {
                Some(&before) => comparing.compare([before, after], &Trail::to(subject)),
                None => comparing.thread_more(subject, true),
            }
        }
        for &subject in shown[0].keys().filter(|subject| both_looked && !shown[1].contains_key(*subject)) {
            comparing.thread_more(subject, false);
        }
        for aspect in before.sights.iter().zip(&after.sights).flat_map(|sights| pages::between(sights.into())) {
            comparing.differs(&Trail::to(&Subject::Page), aspect);
        }
        // The last is that of the longest thread.
        for (old, new) in before.costs.iter().zip(&after.costs).rev() {
            for (count, sides) in Counts::marked([&old.counts, &new.counts]) {
                let aspect = Aspect::Cost { sides, of: new.of.clone(), runs: new.runs };
                comparing.differs(&Trail::to(&Subject::Cost).field(count), aspect);
            }
        }
        found.extend(comparing.finish().into_iter().filter(|difference| keys.insert(difference.key())));
    }
    found
}

/// The comparing of one step.
struct Comparing<'a> {
    step: usize,
    times: &'a [Times; 2],
    found: Vec<Difference>,
    /// For each side, each id that has appeared, with the other side's id in that place.
    ids: [HashMap<&'a str, (&'a str, Trail<'a>)>; 2],
    /// The second side's times and their places, and those that come from another field than on the first.
    times_after: Vec<(u64, Trail<'a>)>,
    miscopied: Vec<(u64, Trail<'a>)>,
    /// Lists with items that only their ids tell apart. They are paired last, when most ids are known.
    ambiguous: VecDeque<([&'a [Arc<Node>]; 2], Trail<'a>)>,
}

impl<'a> Comparing<'a> {
    fn new(step: usize, times: &'a [Times; 2]) -> Self {
        let (found, times_after, miscopied) = (Vec::new(), Vec::new(), Vec::new());
        Self { step, times, found, ids: Default::default(), times_after, miscopied, ambiguous: VecDeque::new() }
    }

    fn differs(&mut self, trail: &Trail, aspect: Aspect) {
        self.found.push(Difference { step: self.step, spot: trail.spot(), aspect });
    }

    fn finish(mut self) -> Vec<Difference> {
        while let Some((lists, trail)) = self.ambiguous.pop_front() {
            self.items(lists, &trail);
        }
        for (at, trail) in std::mem::take(&mut self.miscopied) {
            let (own, origins) = (trail.spot(), self.times[1].get(at).map(|time| &time.origins));
            let mut equals = self.times_after.iter().filter(|(other, _)| *other == at).map(|(_, trail)| trail.spot());
            let other =
                equals.find(|other| other.what != own.what && origins.is_some_and(|all| all.contains(&other.what)));
            self.differs(&trail, Aspect::Link { other, is_equal_after: true });
        }
        self.found
    }

    /// A named thread or a result that one side lacks shows in the outcome of its step.
    fn thread_more(&mut self, subject: &'a Subject, is_added: bool) {
        if matches!(subject, Subject::Unnamed(_)) {
            let aspect = Aspect::Presence { is_added, value: "a thread".into(), time: None };
            self.differs(&Trail::to(subject).field("thread"), aspect);
        }
    }

    fn compare(&mut self, nodes: [&'a Node; 2], trail: &Trail<'a>) {
        match nodes {
            [Node::Fields(before), Node::Fields(after)] => self.fields([before, after], trail),
            [Node::List(before), Node::List(after)] if pairing::has_twins(after) => {
                self.ambiguous.push_back(([before, after], trail.clone()));
            }
            [Node::List(before), Node::List(after)] => self.items([before, after], trail),
            [Node::Id(before), Node::Id(after)] => self.link([before, after], trail),
            [Node::Time(before), Node::Time(after)] => self.time([*before, *after], trail),
            [Node::Masked(before, old), Node::Masked(after, new)] if before == after => {
                old.iter().zip(new).for_each(|(old, new)| self.compare([old, new], trail));
            }
            [before, after] if before.looks_like(after) => {}
            [_, after] => {
                let is_masked = !matches!(after, Node::Plain(_));
                self.differs(trail, Aspect::Value { sides: nodes.map(Node::masked), is_masked });
            }
        }
    }

    fn fields(&mut self, [before, after]: [&'a IndexMap<String, Arc<Node>>; 2], trail: &Trail<'a>) {
        let mut siblings = Vec::<(&str, [u64; 2])>::new();
        for name in after.keys().chain(before.keys().filter(|name| !after.contains_key(*name))) {
            match [before, after].map(|fields| fields.get(name).map(|field| &**field)) {
                [Some(Node::Plain(old)), Some(Node::Plain(new))] if old == new => {}
                [Some(old), Some(new)] => {
                    let (found, trail) = (self.found.len(), trail.field(name));
                    self.compare([old, new], &trail);
                    let Some(own) = old.time().zip(new.time()).filter(|_| self.found.len() == found) else { continue };
                    for (sibling, other) in &siblings {
                        if let Some(sides) = times::reordered(own.into(), *other) {
                            self.differs(&trail, Aspect::Precedes { sibling: (*sibling).to_owned(), sides });
                        }
                    }
                    siblings.push((name, own.into()));
                }
                [Some(only), None] | [None, Some(only)] => {
                    let is_added = after.contains_key(name);
                    self.differs(
                        &trail.field(name),
                        Aspect::Presence { is_added, value: only.masked(), time: only.time() },
                    );
                }
                [None, None] => {}
            }
        }
    }

    fn items(&mut self, lists @ [before, after]: [&'a [Arc<Node>]; 2], trail: &Trail<'a>) {
        let agrees = |old: &str, new: &str| {
            let twin = |side: usize, id: &str| self.ids[side].get(id).map(|(twin, _)| *twin);
            twin(0, old).is_none_or(|twin| twin == new) && twin(1, new).is_none_or(|twin| twin == old)
        };
        let pairs = pairing::pairs(before, after, &agrees);
        if before.len() != after.len() {
            let longer = usize::from(after.len() > before.len());
            let is_unpaired = |index: &usize| pairs.iter().all(|&(old, new)| [old, new][longer] != *index);
            let unpaired = (0..lists[longer].len()).filter(is_unpaired).map(|index| lists[longer][index].masked());
            self.differs(trail, Aspect::Size { sides: lists.map(<[_]>::len), unpaired: unpaired.collect() });
        } else if let Some(&(_, index)) =
            pairs.iter().find(|(old, new)| old != new && !pairing::is_like(&before[*new], &after[*new]))
            && !order::is_by_chance(lists)
        {
            self.differs(trail, Aspect::Order { index, sides: lists.map(|list| list[index].masked()) });
        }
        for (old, new) in pairs {
            self.compare([&before[old], &after[new]], &trail.item(new, &after[new]));
        }
    }

    /// An id stands for the one that the other side has where it first appears.
    fn link(&mut self, ids: [&'a String; 2], trail: &Trail<'a>) {
        for side in [1, 0] {
            if let Some((twin, first)) = self.ids[side].get(ids[side].as_str())
                && twin != ids[1 - side]
            {
                let other = Some(first.spot());
                return self.differs(trail, Aspect::Link { other, is_equal_after: side == 1 });
            }
        }
        for side in [0, 1] {
            self.ids[side].entry(ids[side]).or_insert_with(|| (ids[1 - side], trail.clone()));
        }
    }

    fn time(&mut self, times: [u64; 2], trail: &Trail<'a>) {
        let [Some(before), Some(after)] = [0, 1].map(|side| self.times[side].get(times[side])) else { return };
        self.times_after.push((times[1], trail.clone()));
        let is_whole = |time: &Time| time.at_the_latest != time.during;
        if before.at_the_latest < after.during || after.at_the_latest < before.during {
            self.differs(trail, Aspect::During { sides: [before.during, after.during], times });
        } else if before.origins.is_disjoint(&after.origins) && !is_whole(before) && !is_whole(after) {
            self.miscopied.push((times[1], trail.clone()));
        }
    }
}
