//! What differs between the source of two checkouts: the lines that can run, and what their surroundings hint at.
//!
//! ```text
//! two folders ─► diff ─► syntax ─► marks ─► points for each side's probe ─► lines
//!                           └────► sites: the words around each edit, and the points on the way to it
//! ```

mod diff;
pub mod git;
mod lines;
mod marks;
mod sites;
mod syntax;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use regex::Regex;

pub use self::{
    diff::{DiffLine, FileDiff, RESULTS_MARKER, content},
    lines::{FileLines, Lines, Ran, Side, Unseen},
    sites::Site,
};
use self::{marks::Marks, sites::Reader, syntax::Source};
use crate::{
    Result,
    error::Context,
    probe::{Points, Seen, Watch},
};

/// The app that rows run, and the code that counts as its own even if it was never loaded.
const SERVER: &str = "apps/server/";
const SERVER_SOURCE: &str = "apps/server/src/";
/// The same for the web app, once a page has been opened.
const WEB_SOURCE: &str = "apps/web/src/";

/// Each pair is before and after.
pub struct Change {
    pub files: Vec<FileDiff>,
    pub watches: [Arc<Watch>; 2],
    /// Only a change that is aimed at has them. Their points are the second side's.
    pub sites: Vec<Site>,
    marks: [Marks; 2],
}

/// Why a file has no lines to count, as far as its path tells.
fn unseen(path: &str) -> Option<Unseen> {
    let elsewhere = (path.starts_with("apps/") && !path.starts_with(SERVER)).then_some(Unseen::OtherApp);
    elsewhere.or_else(|| by_its_name(path))
}

pub fn is_test_or_prose(path: &str) -> bool {
    // A web app shows its pictures.
    by_its_name(path) == Some(Unseen::Test) || path.ends_with(".md")
}

/// Whether its lines are watched, in a server or in a page.
fn is_counted(path: &str) -> bool {
    if path.starts_with(WEB_SOURCE) { by_its_name(path) } else { unseen(path) }.is_none()
}

fn by_its_name(path: &str) -> Option<Unseen> {
    static KINDS: LazyLock<[(Regex, Unseen); 2]> = LazyLock::new(|| {
        let test = r"\.(test|spec|testkit)\.|(^|/)(__tests__|tests?|testkit|fixtures)/";
        [(test, Unseen::Test), (r"\.(mdx?|png|jpe?g|gif|svg|webp)$", Unseen::Prose)]
            .map(|(pattern, kind)| (Regex::new(pattern).expect("the pattern is a constant"), kind))
    });
    let known = KINDS.iter().find(|(pattern, _)| pattern.is_match(path)).map(|(_, kind)| *kind);
    known.or((!syntax::is_code(path)).then_some(Unseen::Data))
}

impl Change {
    /// The `roots` have no link in them.
    pub fn between(roots: &[PathBuf; 2], is_aimed_at: bool) -> Result<Self> {
        let files = if roots[0] == roots[1] { Ok(Vec::new()) } else { diff::between(roots, is_counted) };
        let files = files.cannot("tell how the two checkouts differ")?;
        let (mut marks, mut reader) =
            ([Marks::default(), Marks::default()], is_aimed_at.then(|| Reader::new(&roots[1])));
        for file in files.iter().filter(|file| !file.hunks.is_empty()) {
            let sources = [0, 1].map(|side| Source::read(&roots[side].join(file.paths[side].as_ref()?)).map(Arc::new));
            for edit in file.edits() {
                let changed = marks::changed_tokens(edit, sources.each_ref().map(Option::as_deref));
                let side = usize::from(!changed[1].is_empty());
                if let Some((path, source)) = file.paths[side].as_ref().zip(sources[side].as_ref()) {
                    changed[side].iter().for_each(|token| marks[side].add(path, source, token, true));
                }
                reader
                    .iter_mut()
                    .filter(|_| unseen(file.path()).is_none())
                    .for_each(|reader| reader.read_edit(file, edit, &sources, &changed));
            }
        }
        let sites = reader.map(|reader| reader.finish(&mut marks[1])).unwrap_or_default();
        let watches = [0, 1].map(|side| Arc::new(marks[side].watch(&roots[side])));
        Ok(Self { files, watches, sites, marks })
    }

    /// Whether any of it could change what a server does.
    pub fn can_reach_the_server(&self) -> bool {
        self.has_data() || self.files.iter().any(|file| unseen(file.path()).is_none())
    }

    /// Whether it is in a migration or the contracts, which say what a stored record is.
    pub fn touches_what_is_stored(&self) -> bool {
        let paths =
            self.files.iter().map(FileDiff::path).filter(|path| matches!(unseen(path), None | Some(Unseen::Data)));
        paths.map(str::to_lowercase).any(|path| path.contains("migration") || path.contains("contracts/"))
    }

    /// Whether a file that is no code has changed, such as a lock file.
    pub fn has_data(&self) -> bool {
        self.files.iter().any(|file| unseen(file.path()) == Some(Unseen::Data))
    }

    /// Whether steps that ran these points of the second side, after this start, can have felt the change.
    pub fn is_felt(&self, points: &Points, at_start: &Points) -> bool {
        let is_at_work = |site: &Site| {
            let mut own = site.distances.iter().filter(|(_, distance)| **distance == 0).peekable();
            site.is_top_level
                || own.peek().is_none()
                || own.any(|(point, _)| points.contains(point) || at_start.contains(point))
        };
        self.has_data() || self.sites.is_empty() || self.sites.iter().any(is_at_work)
    }

    /// None if a side has lines to run and no probe has answered there.
    pub fn lines(&self, seen: [&Seen; 2]) -> Option<Lines> {
        let (mut lines, mut never_loaded) = (Lines::default(), BTreeSet::new());
        for ((side, marks), seen) in Side::BOTH.into_iter().zip(&self.marks).zip(seen) {
            for (file, was_loaded) in marks.lines(side, seen) {
                let is_the_pages = file.path.starts_with(WEB_SOURCE);
                (seen.is_measured || is_the_pages).then_some(())?;
                match was_loaded || file.path.starts_with(SERVER_SOURCE) || is_the_pages && seen.has_pages {
                    true => lines.files.push(file),
                    false => drop(never_loaded.insert(file.path)),
                }
            }
        }
        lines.files.sort_by_cached_key(|file| (file.path.clone(), !file.side.is_after()));
        let mut not_looked_at = BTreeMap::new();
        for file in &self.files {
            let has = |path: &String| file.paths.iter().flatten().any(|own| own == path);
            if lines.files.iter().any(|counted| has(&counted.path)) {
                lines.diff.push(file.clone());
            } else {
                let why = if never_loaded.iter().any(has) { Unseen::NeverLoaded } else { Unseen::NoCode };
                not_looked_at.insert(file.path().to_owned(), unseen(file.path()).unwrap_or(why));
            }
        }
        Some(Lines { not_looked_at, ..lines }.counted())
    }

    /// The changed lines among the points that some steps ran on each side.
    pub fn ran(&self, points: [&Points; 2]) -> Vec<Ran> {
        let of_side = |((side, marks), points): ((Side, &Marks), &Points)| {
            let files = marks.lines(side, &Seen { in_steps: points.clone(), ..Seen::default() });
            files.into_iter().map(|(FileLines { path, side, ran, .. }, _)| Ran { path, side, lines: ran })
        };
        let all = Side::BOTH.into_iter().zip(&self.marks).zip(points).rev().flat_map(of_side);
        all.filter(|file| !file.lines.is_empty()).collect()
    }
}
