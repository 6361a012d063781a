//! The wording of which changed lines ran.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::words::{count, cut, lines_run};
use crate::change::{DiffLine, FileLines, Lines, Ran, Side};

/// How many files of one kind are named.
const MOST_FILES: usize = 20;
/// How many lines of the diff a page shows.
const MOST_LINES: usize = 20_000;

/// Such as `a.ts:12-14,20`.
fn place(path: &str, side: Side, lines: &BTreeSet<u32>) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = Vec::from_iter(Vec::from_iter(lines.iter().copied()).chunk_by(|one, next| one + 1 == *next).map(run));
    format!("{path}:{}{}", runs.join(","), if side.is_after() { "" } else { " (removed)" })
}

/// The changed lines that some steps ran, in a line.
pub fn ran(all: &[Ran]) -> String {
    let places = Vec::from_iter(all.iter().map(|ran| place(&ran.path, ran.side, &ran.lines)));
    format!(
        "changed lines that its steps ran: {}",
        if places.is_empty() { "none".to_owned() } else { cut(&places.join("; "), 500) }
    )
}

/// Each heading with its lines: all that was not looked at, or hardly.
pub fn gaps(lines: &Lines) -> Vec<(&'static str, Vec<String>)> {
    let places = |of: fn(&FileLines) -> &BTreeSet<u32>| {
        Vec::from_iter(
            lines.files.iter().filter(|file| !of(file).is_empty()).map(|file| place(&file.path, file.side, of(file))),
        )
    };
    let mut by_kind = BTreeMap::<_, Vec<&str>>::new();
    lines.not_looked_at.iter().for_each(|(path, why)| by_kind.entry(*why).or_default().push(path));
    let unseen = by_kind.into_iter().map(|(why, paths)| {
        let more = if paths.len() > MOST_FILES {
            format!(", and {}", count(paths.len() - MOST_FILES, "other"))
        } else {
            String::new()
        };
        format!("{}: {}{more}", why.words(), paths[..paths.len().min(MOST_FILES)].join(", "))
    });
    let all = [
        ("Lines never run", places(|file| &file.missed)),
        ("Lines that ran only in part", places(|file| &file.partly)),
        ("Lines that ran only as the server started", places(|file| &file.loaded)),
        ("Not looked at", unseen.collect()),
    ];
    all.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
}

/// The same as plain lines, after the summary.
pub fn text(lines: Option<&Lines>) -> Vec<String> {
    let gap = |(title, lines): (&str, Vec<String>)| {
        [format!("{title}:")].into_iter().chain(lines.into_iter().map(|line| format!("  {line}"))).collect::<Vec<_>>()
    };
    let all = |lines| [format!("It {}.", lines_run(lines))].into_iter().chain(gaps(lines).into_iter().flat_map(gap));
    lines.into_iter().flat_map(all).collect()
}

/// Each line with its mark.
type Hunk<'a> = Vec<(&'a DiffLine, &'static str)>;

/// What a page shows.
#[derive(Serialize)]
pub struct Marked<'a> {
    summary: String,
    gaps: Vec<(&'static str, Vec<String>)>,
    files: Vec<(&'a str, Vec<Hunk<'a>>)>,
    /// How many files there was no room for.
    more: usize,
}

pub fn marked(lines: &Lines) -> Marked<'_> {
    let (mut files, mut room) = (Vec::new(), MOST_LINES);
    for file in &lines.diff {
        let Some(left) = room.checked_sub(file.hunks.iter().map(Vec::len).sum()) else { continue };
        let mark = |line: &DiffLine| {
            let (side, number) = match line.numbers {
                [Some(number), None] => (0, number),
                [None, Some(number)] => (1, number),
                _ => return None,
            };
            let is_own =
                |own: &&FileLines| own.side == Side::BOTH[side] && Some(&own.path) == file.paths[side].as_ref();
            let own = lines.files.iter().find(is_own)?;
            let marks = [(&own.partly, "partly"), (&own.ran, "ran"), (&own.loaded, "loaded"), (&own.missed, "missed")];
            marks.into_iter().find(|(lines, _)| lines.contains(&number)).map(|(_, mark)| mark)
        };
        let hunks =
            file.hunks.iter().map(|hunk| hunk.iter().map(|line| (line, mark(line).unwrap_or_default())).collect());
        files.push((file.path(), hunks.collect()));
        room = left;
    }
    Marked { summary: lines_run(lines), gaps: gaps(lines), more: lines.diff.len() - files.len(), files }
}
