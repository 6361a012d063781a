//! The places in one side's files that its probe watches, and what their running says of each line.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    sync::Arc,
};

use similar::{Algorithm, DiffTag};

use super::{
    diff::DiffLine,
    lines::{FileLines, Side},
    syntax::{Source, Token},
};
use crate::probe::{Seen, Watch, WatchedFile};

/// By their paths. With the marks in each, that is the order of the points.
#[derive(Default)]
pub struct Marks(BTreeMap<String, MarkedFile>);

struct MarkedFile {
    source: Arc<Source>,
    /// Each token by its first byte, and whether it has changed. Any other is on the way to one that has.
    tokens: BTreeMap<usize, (Token, bool)>,
}

/// On each side, the tokens of an edit that tell whether its lines ran. In `a ? b : c`, a new `c` has not run when `b` has.
/// A line with no new word, as one that has only lost one, is told by all of its tokens.
pub fn changed_tokens(edit: &[DiffLine], sources: [Option<&Source>; 2]) -> [Vec<Token>; 2] {
    let all = [0, 1].map(|side| {
        let on_line = |line: &DiffLine| sources[side].zip(line.numbers[side]);
        let tokens = edit.iter().filter_map(on_line).flat_map(|(source, line)| {
            source.on_lines(line, line).iter().map(move |token| (token, source.word(token)))
        });
        tokens.collect::<(Vec<_>, Vec<_>)>()
    });
    let steps = similar::capture_diff_slices(Algorithm::Myers, &all[0].1, &all[1].1);
    [0, 1].map(|side| {
        let (tokens, words) = &all[side];
        let differing = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
        let places = differing.flat_map(|step| if side == 0 { step.old_range() } else { step.new_range() });
        let new = HashSet::<usize>::from_iter(places.filter(|&place| words[place].contains(char::is_alphanumeric)));
        let told = HashSet::<u32>::from_iter(new.iter().map(|&place| tokens[place].line));
        let tells = |(place, token): &(usize, &&Token)| new.contains(place) || !told.contains(&token.line);
        tokens.iter().enumerate().filter(tells).map(|(_, token)| (*token).clone()).collect()
    })
}

impl Marks {
    pub fn add(&mut self, path: &str, source: &Arc<Source>, token: &Token, has_changed: bool) {
        let new = || MarkedFile { source: source.clone(), tokens: BTreeMap::new() };
        let file = self.0.entry(path.to_owned()).or_insert_with(new);
        file.tokens.entry(token.bytes.start).or_insert((token.clone(), false)).1 |= has_changed;
    }

    /// The path and the first byte of each point, in their order.
    pub fn places(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().flat_map(|(path, file)| file.tokens.keys().map(move |byte| (path.as_str(), *byte)))
    }

    pub fn watch(&self, root: &Path) -> Watch {
        let watched = |(path, MarkedFile { source, tokens }): (&String, &MarkedFile)| {
            let (mut byte, mut offset) = (0, 0);
            let mut units_to = |end: usize| {
                offset += source.text[std::mem::replace(&mut byte, end)..end].encode_utf16().count();
                offset
            };
            let offsets = tokens.keys().map(|start| units_to(*start)).collect();
            WatchedFile { path: root.join(path), offsets, length: units_to(source.text.len()) }
        };
        Watch { files: self.0.iter().map(watched).collect() }
    }

    /// Each file that has changed lines, and whether it was loaded.
    pub fn lines(&self, side: Side, seen: &Seen) -> Vec<(FileLines, bool)> {
        let (mut points, mut all) = (0.., Vec::new());
        for (number, (path, file)) in self.0.iter().enumerate() {
            let numbered = file.tokens.values().zip(&mut points);
            let changed =
                Vec::from_iter(numbered.filter(|((_, has_changed), _)| *has_changed).map(|((it, _), at)| (it, at)));
            let mut lines = FileLines { path: path.clone(), side, ..FileLines::default() };
            for tokens in changed.chunk_by(|(one, _), (other, _)| one.line == other.line) {
                let has_run =
                    |(_, point): &(&Token, usize)| seen.in_steps.contains(point) || seen.at_start.contains(point);
                let (line, inner) = (tokens[0].0.line, || tokens.iter().filter(|(token, _)| !token.is_top_level));
                if inner().any(|(_, point)| seen.in_steps.contains(point)) {
                    lines.ran.insert(line);
                    lines.partly.extend((!inner().all(has_run)).then_some(line));
                } else if tokens.iter().any(has_run) && inner().all(has_run) {
                    lines.loaded.insert(line);
                } else {
                    lines.missed.insert(line);
                }
            }
            all.extend((!changed.is_empty()).then(|| (lines, seen.files.contains(&number))));
        }
        all
    }
}
