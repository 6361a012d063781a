//! Which message each text that a provider received was.
//!
//! A text belongs to the run that T3 had last made active when it came. No protocol carries T3's id for a message, so
//! within that run it is the message whose whole text it has, on lines of its own: a host may put words around it.

use std::collections::HashMap;

use contracts::t3::model::{MessageId, RunId};
use serde::{Deserialize, Serialize};

/// A text that a provider received.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    pub text: String,
    #[serde(default)]
    pub run: Option<RunId>,
    #[serde(default)]
    pub message: Option<MessageId>,
}

#[derive(Default)]
pub struct Receipts {
    pub inputs: Vec<Input>,
    /// The run that was last active, and its first message.
    current: Option<(RunId, MessageId)>,
    messages: HashMap<MessageId, Stored>,
    by_run: HashMap<RunId, Vec<MessageId>>,
    by_text: HashMap<String, Vec<MessageId>>,
}

#[derive(Default)]
struct Stored {
    text: String,
    run: Option<RunId>,
    is_targets_own: bool,
    /// Places in `inputs`.
    receipts: Vec<usize>,
}

impl Receipts {
    pub(super) fn activate(&mut self, run: &RunId, message: &MessageId) {
        self.current = Some((run.clone(), message.clone()));
    }

    /// A stored message may be edited, or moved to another run.
    pub(super) fn store(&mut self, id: &MessageId, run: Option<&RunId>, text: String, is_targets_own: bool) {
        let (stored, text) = (self.messages.entry(id.clone()).or_default(), text.trim());
        if let Some(run) = run.filter(|run| stored.run.as_ref() != Some(run)) {
            self.by_run.entry(run.clone()).or_default().push(id.clone());
        }
        if stored.text != text {
            self.by_text.entry(text.to_owned()).or_default().push(id.clone());
        }
        (stored.text, stored.run, stored.is_targets_own) = (text.to_owned(), run.cloned(), is_targets_own);
    }

    pub(super) fn receive(&mut self, at: u64, text: &str) {
        let (run, message) = (self.current.as_ref().map(|(run, _)| run.clone()), self.identify(text));
        if let Some(stored) = message.as_ref().and_then(|id| self.messages.get_mut(id)) {
            stored.receipts.push(self.inputs.len());
        }
        self.inputs.push(Input { at, text: text.to_owned(), run, message });
    }

    fn identify(&self, input: &str) -> Option<MessageId> {
        let (run, first) = self.current.as_ref()?;
        // The input "go\non" has both "go" and "go\non" on lines of their own, and counts for "go\non". With two
        // messages "go", the first "go" to come counts for the older, the second for the newer, and so does a third.
        let best = |ids: Option<&Vec<MessageId>>, fits: &dyn Fn(&Stored) -> bool| {
            let fitting = ids?.iter().enumerate().filter_map(|(age, id)| {
                let stored = self.messages.get(id).filter(|stored| fits(stored))?;
                let is_new = stored.receipts.is_empty();
                Some(((stored.text.len(), is_new, if is_new { usize::MAX - age } else { age }), id))
            });
            fitting.max().map(|(_, id)| id.clone())
        };
        let own = best(self.by_run.get(run), &|stored| has_lines(input, &stored.text));
        // A steer can outlive its run, and a faulty target can send an old message again.
        let stray = || best(self.by_text.get(input.trim()), &|stored| stored.text == input.trim());
        // The target may word a message of its own anew for the provider.
        let reworded = || {
            let is_first = self.inputs.last().is_none_or(|last| last.run.as_ref() != Some(run));
            (is_first && self.messages.get(first).is_some_and(|stored| stored.is_targets_own)).then(|| first.clone())
        };
        own.or_else(stray).or_else(reworded)
    }

    /// The texts in which a message was received, oldest first.
    pub fn of(&self, message: &MessageId) -> impl DoubleEndedIterator<Item = &Input> {
        self.messages.get(message).into_iter().flat_map(|stored| &stored.receipts).map(|&place| &self.inputs[place])
    }
}

/// Whether `lines` stand in `text` from the start of a line to the end of one.
fn has_lines(text: &str, lines: &str) -> bool {
    let starts = text.split_inclusive('\n').scan(0, |next, line| {
        let start = *next + line.len() - line.trim_start().len();
        *next += line.len();
        Some(start)
    });
    let mut rests = starts.filter_map(|start| text[start..].strip_prefix(lines));
    !lines.is_empty() && rests.any(|rest| rest.lines().next().is_none_or(|end| end.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stores each of `messages` and receives each of `inputs`, all given as `run:text`, and counts each one's receipts.
    fn counts(messages: &[&str], inputs: &[&str]) -> Vec<usize> {
        let mut receipts = Receipts::default();
        let id = |place: usize| MessageId(place.to_string());
        for (place, (run, text)) in messages.iter().filter_map(|message| message.split_once(':')).enumerate() {
            receipts.store(&id(place), Some(&RunId(run.into())), text.into(), false);
        }
        for (run, text) in inputs.iter().filter_map(|input| input.split_once(':')) {
            let first = messages.iter().position(|message| message.starts_with(run)).unwrap();
            receipts.activate(&RunId(run.into()), &id(first));
            receipts.receive(0, text);
        }
        (0..messages.len()).map(|place| receipts.of(&id(place)).count()).collect()
    }

    #[test]
    fn a_text_inside_another_is_not_received_with_it() {
        assert_eq!(counts(&["a:go on", "a:go", "b:go"], &["a:go on"]), [1, 0, 0]);
        assert_eq!(counts(&["a:go\non", "a:go"], &["a:go\non"]), [1, 0]);
        assert_eq!(counts(&["a:go"], &["a:go away"]), [0]);
    }

    #[test]
    fn equal_texts_are_told_apart_by_their_runs_and_then_by_their_order() {
        assert_eq!(counts(&["a:go", "b:go", "c:go"], &["b:go"]), [0, 1, 0]);
        assert_eq!(counts(&["a:go", "a:go", "a:go"], &["a:go", "a:go"]), [1, 1, 0]);
    }

    #[test]
    fn a_message_that_comes_twice_does_not_make_up_for_one_that_is_lost() {
        assert_eq!(counts(&["a:one", "a:two"], &["a:two", "a:two"]), [0, 2]);
        assert_eq!(counts(&["a:one", "b:two"], &["a:one", "b:one"]), [2, 0]);
    }

    #[test]
    fn a_host_may_put_lines_around_a_message_and_quote_earlier_ones() {
        assert_eq!(counts(&["a:one", "b:two"], &["a:one", "b:Earlier:\none\n\nUser message:\ntwo\n[file]"]), [1, 1]);
    }
}
