//! One difference, and the words for it.

use std::cmp::Ordering;

use contracts::{journal::SPAWN, time};
use serde_json::{Value, json};

use super::{recording::Subject, spot::Spot, times::During};

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The step after which it was first seen, from 0.
    pub step: usize,
    pub spot: Spot,
    pub aspect: Aspect,
}

/// Each pair is before and after, and each value is masked.
#[derive(Clone, Debug, PartialEq)]
pub enum Aspect {
    /// `is_masked` is whether the second had an id, a time or a folder in it.
    Value { sides: [Value; 2], is_masked: bool },
    /// A list's length, and the items that only the longer one has.
    Size { sides: [usize; 2], unpaired: Vec<Value> },
    /// A list's order. Both are at the first place where it differs.
    Order { index: usize, sides: [Value; 2] },
    /// A field that only one side has. `time` is its value, if that is one.
    Presence { is_added: bool, value: Value, time: Option<u64> },
    /// An id or a time equals the one in another place on only one side.
    Link { other: Option<Spot>, is_equal_after: bool },
    /// In which step a time falls.
    During { sides: [During; 2], times: [u64; 2] },
    /// A count that grew or shrank markedly, for these steps on a thread with so many runs.
    Cost { sides: [u64; 2], of: String, runs: usize },
    /// Lines of a page's tree that stand in each other's place, in the picture with this name.
    Page { picture: String, sides: [Vec<String>; 2], is_an_order: bool },
    /// The same tree looks otherwise.
    Pixels { picture: String, sides: [String; 2] },
    /// How a time stands to another field of its record.
    Precedes { sibling: String, sides: [Ordering; 2] },
}

fn is_word(value: &Value) -> bool {
    match value {
        Value::String(word) => word.len() <= 24 && word.chars().all(|c| c.is_ascii_lowercase() || "<>_-".contains(c)),
        other => other.is_null() || other.is_boolean(),
    }
}

fn brief(value: &Value) -> String {
    format!("{:.200}", value.to_string())
}

impl Difference {
    /// What it has in common with the same difference in another row or walk.
    pub fn key(&self) -> String {
        format!("{} {}", self.spot.what, self.how())
    }

    fn how(&self) -> String {
        let either = |is_first: bool, first: &str, second: &str| if is_first { first } else { second }.to_owned();
        match &self.aspect {
            Aspect::Value { sides: [before, after], .. } if is_word(before) && is_word(after) => {
                format!("from {before} to {after}").replace('"', "")
            }
            Aspect::Value { .. } => "changed".to_owned(),
            Aspect::Size { sides: [before, after], .. } => either(after > before, "longer", "shorter"),
            Aspect::Cost { sides: [before, after], .. } => either(after > before, "grew", "shrank"),
            Aspect::Page { sides, is_an_order, .. } => match sides.each_ref().map(|lines| lines.first()) {
                [Some(old), Some(new)] if *is_an_order => format!("now has {new:.60} before {old:.60}"),
                [Some(old), Some(new)] => format!("has {new:.60} for {old:.60}"),
                [Some(old), None] => format!("lost {old:.60}"),
                [None, new] => format!("gained {:.60}", new.map_or("", |line| line)),
            },
            Aspect::Pixels { .. } => "looks otherwise".to_owned(),
            Aspect::Order { .. } => "reordered".to_owned(),
            Aspect::Presence { is_added, .. } => either(*is_added, "added", "removed"),
            Aspect::Link { .. } => "linked otherwise".to_owned(),
            Aspect::During { sides: [_, During::BeforeAll], .. } => "now before the start".to_owned(),
            Aspect::During { sides: [_, During::Future], .. } => "now in the future".to_owned(),
            Aspect::During { sides, .. }
                if !self.spot.what.contains('[') && sides.contains(&During::Step(self.step)) =>
            {
                either(sides[1] == During::Step(self.step), "now moves", "no longer moves")
            }
            Aspect::During { sides: [before, after], .. } => either(after > before, "later", "earlier"),
            Aspect::Precedes { sibling, sides: [_, after] } => format!("now {} {sibling}", relation(*after)),
        }
    }

    /// Whether another run of the same steps showed just this. A value that is new in each run, such as a pid, does not.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let sides = |difference: &Self| match &difference.aspect {
            Aspect::Value { sides, .. } | Aspect::Order { sides, .. } => json!(sides),
            Aspect::Size { sides, .. } => json!(sides),
            Aspect::Page { sides, .. } => json!(sides),
            Aspect::Pixels { sides, .. } => json!(sides),
            Aspect::During { sides, .. } => json!(format!("{sides:?}")),
            Aspect::Presence { .. } | Aspect::Link { .. } | Aspect::Precedes { .. } | Aspect::Cost { .. } => {
                Value::Null
            }
        };
        (self.key(), self.step, sides(self)) == (other.key(), other.step, sides(other))
    }

    /// Whether the sides are in different states from here on, so that anything may differ.
    pub fn parts_the_sides(&self) -> bool {
        let is_status = self.spot.field.to_lowercase().ends_with("status") && self.spot.subject.lasts();
        let is_outcome = matches!(self.spot.subject, Subject::Outcome(_)) && self.spot.field == "outcome";
        matches!(self.aspect, Aspect::Value { .. }) && (is_status || is_outcome)
    }

    /// Whether it is in how a provider's process was started.
    pub fn is_in_a_spawn(&self) -> bool {
        self.spot.what.starts_with(&format!("requests[{SPAWN}]"))
    }

    /// Whether one side has a record more, which shows in the counts and places of others.
    pub(super) fn is_a_record_more(&self) -> bool {
        matches!(&self.aspect, Aspect::Size { unpaired, .. } if unpaired.iter().any(Value::is_object))
    }

    /// Among the differences of one step, the least is the likeliest to be the cause of the others.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let aspect = match &self.aspect {
            _ if self.parts_the_sides() => usize::from(self.spot.subject.lasts()),
            _ if self.is_a_record_more() => 2,
            Aspect::Presence { .. } => 3,
            Aspect::Value { .. } => 4,
            Aspect::Size { .. } => 5,
            Aspect::During { .. } => 6,
            Aspect::Link { .. } => 7,
            Aspect::Precedes { .. } => 8,
            Aspect::Order { .. } => 9,
            Aspect::Cost { .. } | Aspect::Page { .. } | Aspect::Pixels { .. } => 10,
        };
        (aspect, !matches!(self.spot.subject, Subject::Thread(_)))
    }

    /// Differences that share a mark are one change that shows in several places, as a title does in the projection and
    /// in the sidebar. These marks hold in any row or walk.
    pub fn marks(&self) -> Vec<String> {
        let field = &self.spot.field;
        match &self.aspect {
            _ if self.parts_the_sides() || self.is_a_record_more() => Vec::new(),
            Aspect::Value { sides: [before, after], .. } => {
                let edit = before.as_str().zip(after.as_str()).and_then(edit);
                edit.into_iter().chain([format!("{field} becomes {}", brief(after))]).collect()
            }
            Aspect::Cost { .. } => vec![format!("a cost {}", self.how())],
            Aspect::During { sides: [_, During::BeforeAll | During::Future], times: [_, at] } => {
                vec![format!("{field} {}", self.how()), format!("a time becomes {}", time::iso(*at))]
            }
            _ => vec![format!("{field} {}", self.how())],
        }
    }

    /// Those, and the ones that only hold in its own trial: the very times that differ.
    pub(super) fn own_marks(&self) -> Vec<String> {
        let times = match self.aspect {
            Aspect::During { times: [before, after], .. } => vec![(0, before), (1, after)],
            Aspect::Presence { is_added, time: Some(at), .. } => vec![(usize::from(is_added), at)],
            _ => Vec::new(),
        };
        self.marks().into_iter().chain(times.iter().map(|time| format!("{time:?}"))).collect()
    }

    /// What was seen, for people.
    pub fn words(&self) -> String {
        let Spot { subject, path, .. } = &self.spot;
        let side = |is_after: bool| if is_after { "after" } else { "before" };
        let seen = match &self.aspect {
            Aspect::Value { sides, .. } => {
                let [before, after] = in_view(sides);
                format!("{path} is {before} before, and {after} after")
            }
            Aspect::Size { sides: [before, after], unpaired } => format!(
                "{path} has {before} items before, and {after} after. Only {}: {}",
                side(after > before),
                brief(&json!(unpaired))
            ),
            Aspect::Order { index, sides } => {
                let [before, after] = in_view(sides);
                format!("{path} has another order: at [{index}] is {before} before, and {after} after")
            }
            Aspect::Presence { is_added, value, .. } => {
                format!("{path} is there only {}: {}", side(*is_added), brief(value))
            }
            Aspect::Link { other: Some(other), is_equal_after } => {
                format!("{path} equals {} only {}", other.path, side(*is_equal_after))
            }
            Aspect::Link { other: None, .. } => format!("{path} equals other times before than after"),
            Aspect::During { sides, times } => {
                let [before, after] = [0, 1].map(|side| match sides[side] {
                    During::Step(_) => sides[side].to_string(),
                    _ => format!("{} ({})", time::iso(times[side]), sides[side]),
                });
                format!("{path} is {before} before, and {after} after")
            }
            Aspect::Page { picture, sides, is_an_order } => {
                let [before, after] = sides.each_ref().map(|lines| {
                    if lines.is_empty() { "nothing".to_owned() } else { format!("`{:.400}`", lines.join("; ")) }
                });
                let first = if *is_an_order { " first" } else { "" };
                format!("in the picture {picture}, the page has {before}{first} before, and {after}{first} after")
            }
            Aspect::Pixels { picture, .. } => format!("the picture {picture} has the same tree, and other pixels"),
            Aspect::Cost { sides: [before, after], of, runs } => {
                format!(
                    "on a thread with {runs} runs, `{of}` costs {before} {} before, and {after} after",
                    self.spot.field
                )
            }
            Aspect::Precedes { sibling, sides } => {
                let [before, after] = sides.map(relation);
                format!("{path} is {before} its {sibling} on the old build, and {after} it on the new")
            }
        };
        match subject {
            Subject::Thread(name) | Subject::Files(name) => format!("in {name}, {seen}"),
            Subject::Unnamed(_) => format!("in a thread with no name, {seen}"),
            Subject::Result(..) | Subject::Outcome(_) | Subject::Breaches | Subject::Cost | Subject::Page => seen,
        }
    }
}

fn relation(order: Ordering) -> &'static str {
    match order {
        Ordering::Less => "earlier than",
        Ordering::Equal => "equal to",
        Ordering::Greater => "later than",
    }
}

/// Long values are cut so that the place where they part is in view.
fn in_view(sides: &[Value; 2]) -> [String; 2] {
    let texts = sides.each_ref().map(Value::to_string);
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(old, new)| old == new).count();
    texts.map(|text| match shared.checked_sub(100) {
        Some(skipped @ 1..) => format!("…{:.200}", String::from_iter(text.chars().skip(skipped))),
        _ => format!("{text:.200}"),
    })
}

/// What a text has lost and gained, unless that is too little to tell it from another change.
fn edit((before, after): (&str, &str)) -> Option<String> {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.chars()));
    let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let [lost, gained] = [before, after].map(|text| String::from_iter(&text[start..text.len() - end]));
    (lost.len() + gained.len() >= 4).then(|| format!("{lost:.100} becomes {gained:.100}"))
}
