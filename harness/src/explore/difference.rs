//! How two views of one step differ.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::{
    pairing,
    view::{ANSWERS, Node, Subject, View},
};

/// In the order in which they explain a finding best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    Value,
    /// A list's length.
    Size,
    /// Whether an id is the one that first appeared somewhere else.
    Link,
    /// Whether the step changed a time.
    Moved,
    /// Whether a field is there.
    Presence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub subject: Subject,
    /// The path without its indexes, such as `runs[].status`.
    pub what: String,
    pub aspect: Aspect,
    /// What each side has: the masked value, the length, or a truth.
    pub sides: [Value; 2],
    /// The expression that reads the field on the second side. For [`Aspect::Presence`], its parent.
    pub path: String,
    /// For a link: where the id first appeared.
    pub other: Option<(Subject, String)>,
    pub needs_mask: bool,
}

impl Difference {
    /// What it has in common with the same difference in another walk.
    pub fn key(&self) -> String {
        let is_word = |value: &Value| match value {
            Value::String(word) => {
                word.len() <= 24 && word.chars().all(|c| c.is_ascii_lowercase() || "<>_-".contains(c))
            }
            other => other.is_null() || other.is_boolean(),
        };
        let [before, after] = &self.sides;
        let how = match self.aspect {
            Aspect::Presence => if *after == true { "added" } else { "removed" }.to_owned(),
            Aspect::Size => if after.as_u64() > before.as_u64() { "longer" } else { "shorter" }.to_owned(),
            Aspect::Link => "linked otherwise".to_owned(),
            Aspect::Moved => if *after == true { "now moves" } else { "no longer moves" }.to_owned(),
            Aspect::Value if is_word(before) && is_word(after) => format!("from {before} to {after}").replace('"', ""),
            Aspect::Value => "changed".to_owned(),
        };
        format!("{} {how}", self.what)
    }

    /// What a text has lost and gained, unless that is too little to tell it from another change.
    pub fn edit(&self) -> Option<[String; 2]> {
        let [before, after] =
            [self.sides[0].as_str()?, self.sides[1].as_str()?].map(|text| Vec::from_iter(text.chars()));
        let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let end =
            before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(old, new)| old == new).count();
        let edit = [before, after].map(|text| String::from_iter(&text[start..text.len() - end]));
        edit.iter().any(|words| words.trim().contains(' ')).then_some(edit)
    }

    /// The name of the field, wherever it stands.
    pub fn field(&self) -> &str {
        self.what.rsplit('.').next().unwrap_or_default()
    }

    /// What was seen, for people.
    pub fn words(&self) -> String {
        let [before, after] = self.sides.each_ref().map(|side| format!("{:.200}", side.to_string()));
        let path = self.path.replace(ANSWERS.1, ANSWERS.0);
        match (self.aspect, self.sides[1] == true, &self.other) {
            (Aspect::Presence, is_there, _) => {
                format!("{} is there only {}", self.what, if is_there { "after" } else { "before" })
            }
            (Aspect::Moved, moves, _) => {
                format!("the last step changes {path} only {}", if moves { "after" } else { "before" })
            }
            (Aspect::Link, is_same, Some((_, other))) => {
                format!("{path} is the id in {other} only {}", if is_same { "after" } else { "before" })
            }
            (Aspect::Size, ..) => format!("{path} has {before} items before, and {after} after"),
            _ => format!("{path} is {before} before, and {after} after"),
        }
    }
}

/// A place in the second side's view.
#[derive(Clone)]
struct Place<'a> {
    subject: &'a Subject,
    path: String,
    what: String,
}

#[derive(Default)]
struct Comparing<'a> {
    found: Vec<Difference>,
    /// For each side, each id that has appeared, with the other side's id in that place.
    ids: [HashMap<&'a str, (&'a str, Place<'a>)>; 2],
    /// Lists with items that only their ids tell apart. They are paired last, when most ids are known.
    ambiguous: VecDeque<([&'a [Node]; 2], Place<'a>)>,
}

/// `earlier` are the views of the step before, if there was one.
pub fn between(views: [&View; 2], earlier: Option<[&View; 2]>) -> Vec<Difference> {
    let mut comparing = Comparing::default();
    for (subject, after) in views[1] {
        let Some(before) = views[0].get(subject) else { continue };
        let root = match subject {
            Subject::Thread(_) => "",
            Subject::Files(_) => "files",
            Subject::Result(_) | Subject::Outcome(_) => "result",
        };
        let what = if let Subject::Outcome(_) = subject { "" } else { root };
        let earlier = earlier.filter(|_| matches!(subject, Subject::Thread(_)));
        let earlier = earlier.and_then(|[before, after]| Some([&**before.get(subject)?, &**after.get(subject)?]));
        comparing.compare([before, after], earlier, &Place { subject, path: root.to_owned(), what: what.to_owned() });
    }
    while let Some((lists, place)) = comparing.ambiguous.pop_front() {
        comparing.items(lists, &place);
    }
    comparing.found
}

impl<'a> Place<'a> {
    fn field(&self, name: &str) -> Self {
        let is_word =
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.starts_with(char::is_numeric);
        let path = match self.path.as_str() {
            "" if name == ANSWERS.0 => ANSWERS.1.to_owned(),
            "" => name.to_owned(),
            path if is_word => format!("{path}.{name}"),
            path => format!("{path}[{}]", json!(name)),
        };
        let what = format!("{}.{name}", self.what).trim_start_matches('.').to_owned();
        Self { subject: self.subject, path, what }
    }

    fn item(&self, index: usize) -> Self {
        Self { subject: self.subject, path: format!("{}[{index}]", self.path), what: format!("{}[]", self.what) }
    }

    fn differs(&self, aspect: Aspect, before: impl Into<Value>, after: impl Into<Value>) -> Difference {
        let (subject, what, path) = (self.subject.clone(), self.what.clone(), self.path.clone());
        Difference { subject, what, aspect, sides: [before.into(), after.into()], path, other: None, needs_mask: false }
    }
}

impl<'a> Comparing<'a> {
    fn compare(&mut self, nodes: [&'a Node; 2], earlier: Option<[&Node; 2]>, place: &Place<'a>) {
        match nodes {
            [Node::Fields(before), Node::Fields(after)] => {
                for name in after.keys().chain(before.keys().filter(|name| !after.contains_key(*name))) {
                    let earlier = earlier.and_then(|[before, after]| Some([before.get(name)?, after.get(name)?]));
                    match (before.get(name), after.get(name)) {
                        (Some(before @ Node::Plain(_)), Some(after)) if before == after => {}
                        (Some(before), Some(after)) => self.compare([before, after], earlier, &place.field(name)),
                        (before, after) => {
                            let difference =
                                place.field(name).differs(Aspect::Presence, before.is_some(), after.is_some());
                            self.found.push(Difference { path: place.path.clone(), ..difference });
                        }
                    }
                }
            }
            [Node::List(before), Node::List(after)] => {
                if before.len() != after.len() {
                    self.found.push(place.differs(Aspect::Size, before.len(), after.len()));
                }
                match pairing::has_twins(after) {
                    true => self.ambiguous.push_back(([before, after], place.clone())),
                    false => self.items([before, after], place),
                }
            }
            [Node::Id(before), Node::Id(after)] => self.link([before, after], place),
            [Node::Time(_), Node::Time(_)] => {
                let moved = earlier.map(|earlier| [0, 1].map(|side| earlier[side] != nodes[side]));
                let differs = moved.filter(|[before, after]| before != after);
                self.found.extend(differs.map(|[before, after]| place.differs(Aspect::Moved, before, after)));
            }
            [before, after] if before.masked() != after.masked() => {
                let difference = place.differs(Aspect::Value, before.masked(), after.masked());
                self.found.push(Difference { needs_mask: !matches!(after, Node::Plain(_)), ..difference });
            }
            _ => {}
        }
    }

    fn items(&mut self, [before, after]: [&'a [Node]; 2], place: &Place<'a>) {
        let agrees = |old: &str, new: &str| {
            let twin = |side: usize, id: &str| self.ids[side].get(id).map(|(twin, _)| *twin);
            twin(0, old).is_none_or(|twin| twin == new) && twin(1, new).is_none_or(|twin| twin == old)
        };
        for (old, new) in pairing::pairs(before, after, &agrees) {
            self.compare([&before[old], &after[new]], None, &place.item(new));
        }
    }

    /// An id stands for the one that the other side has where it first appears.
    fn link(&mut self, ids: [&'a String; 2], place: &Place<'a>) {
        for side in [1, 0] {
            if let Some((twin, first)) = self.ids[side].get(ids[side].as_str())
                && twin != ids[1 - side]
            {
                let other = Some((first.subject.clone(), first.path.clone()));
                return self.found.push(Difference { other, ..place.differs(Aspect::Link, side == 0, side == 1) });
            }
        }
        for side in [0, 1] {
            self.ids[side].entry(ids[side]).or_insert_with(|| (ids[1 - side], place.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::Mask, explore::view::Reader};

    /// `#1` stands for an id, and `@1` for a time. Each side has its own.
    fn view(side: u8, text: &str) -> View {
        let text = (1..4).fold(text.replace('\'', "\""), |text, n| {
            let text = text.replace(&format!("#{n}"), &format!("run:{}", format!("{side}{n}").repeat(10)));
            text.replace(&format!("@{n}"), &format!("2026-01-0{side}T00:00:0{n}.000Z"))
        });
        let node = Reader::new(Mask::default()).read(serde_json::from_str(&text).unwrap());
        View::from([(Subject::Thread("T".into()), node.into())])
    }

    fn keys(before: &str, after: &str) -> Vec<String> {
        let earlier = [view(1, "{'at': '@1'}"), view(2, "{'at': '@1'}")];
        between([&view(1, before), &view(2, after)], Some(earlier.each_ref())).iter().map(Difference::key).collect()
    }

    #[test]
    fn ids_times_and_the_order_of_a_list_are_no_difference() {
        let before =
            "{'at': '@2', 'runs': [{'id': '#1', 'n': 1}, {'id': '#2', 'n': 2}], 'last': '#2', 'text': 'see #1'}";
        let after =
            "{'at': '@3', 'runs': [{'id': '#1', 'n': 2}, {'id': '#3', 'n': 1}], 'last': '#1', 'text': 'see #2'}";
        assert_eq!(keys(before, after), [""; 0]);
    }

    #[test]
    fn items_that_look_alike_are_told_apart_by_what_links_to_them() {
        let with = |order: &str, first: &str| {
            format!("{{'threads': [{order}], 'runs': [{{'n': 1, 'on': '{first}'}}, {{'n': 2, 'on': '#2'}}]}}")
        };
        let (sorted, turned) = ("{'id': '#1'}, {'id': '#2'}", "{'id': '#2'}, {'id': '#1'}");
        assert_eq!(keys(&with(sorted, "#1"), &with(turned, "#1")), [""; 0]);
        assert_eq!(keys(&with(sorted, "#1"), &with(turned, "#3")), ["threads[].id linked otherwise"]);
    }

    #[test]
    fn a_wrong_link_shows_either_way() {
        let (same, apart) = ("{'a': '#1', 'b': '#2', 'c': '#1'}", "{'a': '#1', 'b': '#2', 'c': '#3'}");
        assert_eq!(keys(same, apart), ["c linked otherwise"]);
        assert_eq!(keys(apart, same), ["c linked otherwise"]);
        assert_eq!(keys(same, "{'a': '#1', 'b': '#2', 'c': '#2'}"), ["c linked otherwise"]);
    }

    #[test]
    fn a_new_field_or_item_hides_nothing_else() {
        let before = "{'at': '@2', 'runs': [{'id': '#1', 'n': 1, 'status': 'queued'}]}";
        let after = "{'new': '#3', 'at': '@1', 'runs': [{'id': '#2', 'n': 0, 'status': 'x'}, {'id': '#1', 'n': 1, 'status': 'failed'}]}";
        assert_eq!(
            keys(before, after),
            ["new added", "at no longer moves", "runs longer", "runs[].status from queued to failed"]
        );
    }
}
