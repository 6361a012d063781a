//! Which differences of one trial have one cause. Grouping orders a report, and leaves nothing out of it.

use super::{found::Difference, recording::Subject};

#[derive(Clone, Debug)]
pub struct Group {
    /// The one that tells the cause best.
    pub lead: Difference,
    pub others: Vec<Difference>,
}

impl Group {
    pub fn all(&self) -> impl Iterator<Item = &Difference> {
        [&self.lead].into_iter().chain(&self.others)
    }

    /// Whether a difference that was seen no earlier than its lead may just follow from that.
    ///
    /// For example, a run fails on one side only. Its items, its reply and every later step then differ too. What the
    /// first step shows is in every trial, so it would explain all else, and is taken to explain nothing.
    fn explains(&self, other: &Difference) -> bool {
        let (lead, is_same_step) = (&self.lead, self.lead.step == other.step);
        let has_failed = lead.parts_the_sides() && matches!(lead.spot.subject, Subject::Outcome(_));
        match lead.step {
            _ if has_failed => true,
            0 => is_same_step && lead.is_a_record_more() && other.is_a_record_more(),
            _ => lead.parts_the_sides() || is_same_step && lead.is_a_record_more(),
        }
    }
}

/// `differences` are in the order of their steps.
pub fn groups(mut differences: Vec<Difference>) -> Vec<Group> {
    differences.sort_by_cached_key(|difference| (difference.step, difference.rank()));
    let mut groups = Vec::<(Group, Vec<String>)>::new();
    for difference in differences {
        let marks = difference.own_marks();
        let alike = groups.iter().position(|(_, known)| marks.iter().any(|mark| known.contains(mark)));
        match alike.or_else(|| groups.iter().position(|(group, _)| group.explains(&difference))) {
            Some(place) => {
                groups[place].0.others.push(difference);
                groups[place].1.extend(alike.map(|_| marks).unwrap_or_default());
            }
            None => groups.push((Group { lead: difference, others: Vec::new() }, marks)),
        }
    }
    groups.into_iter().map(|(group, _)| group).collect()
}
