//! What the code around an edit says of how to get there.
//!
//! It climbs from the edit through the conditions that guard it, to the function that has it, and on to where that is
//! named. A line in `editQueued`, which is called under `case "queued-run.edit"`, so gets that command as a hint. Names
//! are matched as text, so a hint can be wrong. It only orders a search.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use tree_sitter::Node;

use super::{
    SERVER_SOURCE,
    diff::{DiffLine, FileDiff, source_files},
    marks::Marks,
    syntax::{Source, Token, is_function},
    unseen,
};

/// How many lines on either side of an edit are hints too.
const NEARBY: u32 = 10;
/// How many callers are climbed through, and how many of a change's sites are climbed from at all.
const MOST_CALLERS: usize = 5;
const MOST_CLIMBS: usize = 60;
/// A name that stands in more places is no way to any one of them.
const MOST_MENTIONS: usize = 12;
/// A condition or a statement that is longer says too much to be a hint.
const MOST_TOKENS: usize = 60;

/// The words of JavaScript, SQL and English that say nothing of what the code is about.
const GRAMMAR: &str = "a an and as be by case const else false from function has if in is it let new not null of on or return select switch the \
                       to true undefined where yield";

/// The edits in one function.
#[derive(Debug, Default)]
pub struct Site {
    pub path: String,
    /// On the second side. For what was only removed it is the line before.
    pub lines: BTreeSet<u32>,
    /// Whether a part of it is in no function.
    pub is_top_level: bool,
    /// Each name and text, with a weight of at most 1.
    pub hints: BTreeMap<String, f64>,
    /// Each point, with how many conditions and calls lie between it and the edit.
    pub distances: BTreeMap<usize, usize>,
}

/// A token in a file.
#[derive(Clone)]
struct Spot(String, Arc<Source>, Token);

#[derive(Default)]
struct Draft {
    site: Site,
    spots: Vec<(Spot, usize)>,
    climbed: HashSet<String>,
}

pub struct Reader {
    root: PathBuf,
    /// The server's code as text, and what of it has been parsed.
    texts: Vec<(String, String)>,
    sources: HashMap<String, Option<Arc<Source>>>,
    /// By file and function.
    drafts: IndexMap<(String, Option<String>), Draft>,
}

/// What stands between a token and the start of the named function, or the constant, that it is in.
#[derive(Default)]
struct Scope<'a> {
    /// Innermost first.
    guards: Vec<Node<'a>>,
    name: Option<Node<'a>>,
}

impl<'a> Scope<'a> {
    fn of(source: &'a Source, token: &Token) -> Self {
        let (mut scope, mut is_in_function) = (Self::default(), false);
        let mut inner = source.tree.root_node().descendant_for_byte_range(token.bytes.start, token.bytes.end);
        while let Some((node, outer)) = inner.and_then(|node| Some((node, node.parent()?))) {
            let other = |field: &str| outer.child_by_field_name(field).filter(|part| *part != node);
            is_in_function |= is_function(outer);
            match outer.kind() {
                "if_statement" | "ternary_expression" => scope.guards.extend(other("condition")),
                "binary_expression" => scope.guards.extend(other("left")),
                "switch_case" => {
                    // Those before it that fall through to it.
                    let falls =
                        |case: &Node| case.kind() == "switch_case" && case.child_by_field_name("body").is_none();
                    let cases = std::iter::successors(Some(outer), |case| case.prev_named_sibling().filter(falls));
                    scope.guards.extend(cases.filter_map(|case| case.child_by_field_name("value")));
                }
                "variable_declarator" if token.is_top_level => scope.name = other("name"),
                "pair" if is_in_function => scope.name = other("key"),
                _ if is_in_function => scope.name = other("name").filter(|name| name.kind().ends_with("identifier")),
                _ => {}
            }
            inner = Some(outer).filter(|_| scope.name.is_none());
        }
        scope
    }
}

impl Draft {
    fn hint(&mut self, source: &Source, tokens: &[Token], weight: f64) {
        let words = tokens
            .iter()
            .flat_map(|token| source.word(token).split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c)));
        for word in words.filter(|word| {
            word.contains(char::is_alphanumeric) && !GRAMMAR.split(' ').any(|it| it.eq_ignore_ascii_case(word))
        }) {
            let known = self.site.hints.entry(word.to_owned()).or_default();
            *known = known.max(weight);
        }
    }

    /// Takes in the line of a spot and its scope. Returns the name of that, and its distance.
    fn rise(&mut self, Spot(path, source, token): &Spot, weight: f64, distance: usize) -> Option<(String, usize)> {
        let Scope { guards, name } = Scope::of(source, token);
        self.hint(source, source.on_lines(token.line, token.line), weight);
        for (guard, number) in guards.iter().zip(1..) {
            let tokens = source.within(guard.byte_range());
            self.hint(source, &tokens[..tokens.len().min(MOST_TOKENS)], weight * 0.88_f64.powi(number));
            let spot = tokens.first().map(|first| Spot(path.clone(), source.clone(), first.clone()));
            self.spots.extend(spot.map(|spot| (spot, distance + number as usize)));
        }
        let name = source.within(name?.byte_range());
        self.hint(source, name, weight);
        Some((source.word(name.last()?).to_owned(), distance + guards.len() + 1))
    }
}

impl Reader {
    pub fn new(root: &Path) -> Self {
        let is_own = |path: &String| path.starts_with(SERVER_SOURCE) && unseen(path).is_none();
        let paths = source_files(root).unwrap_or_default().into_iter().filter(is_own);
        let texts =
            paths.filter_map(|path| fs::read_to_string(root.join(&path)).ok().map(|text| (path, text))).collect();
        Self { root: root.to_owned(), texts, sources: HashMap::new(), drafts: IndexMap::new() }
    }

    pub fn read_edit(
        &mut self,
        file: &FileDiff,
        edit: &[DiffLine],
        sources: &[Option<Arc<Source>>; 2],
        changed: &[Vec<Token>; 2],
    ) {
        // What was only removed is reached where the line before it is.
        let before_it = || {
            let all = file.hunks.iter().flatten().take_while(|line| !std::ptr::eq(*line, &edit[0]));
            let line = all.filter_map(|line| line.numbers[1]).last()?;
            sources[1].as_ref()?.on_lines(line.saturating_sub(NEARBY), line).last().cloned()
        };
        let tokens = if changed[1].is_empty() {
            Vec::from_iter(changed[0].first().and(before_it()))
        } else {
            changed[1].clone()
        };
        let path = file.path().to_owned();
        let own = sources[1].as_ref().zip(tokens.first());
        let name =
            own.and_then(|(source, token)| Some(source.text[Scope::of(source, token).name?.byte_range()].to_owned()));
        if changed.iter().all(Vec::is_empty) {
            return;
        }
        let draft = self.drafts.entry((path.clone(), name)).or_default();
        draft.site.path = path.clone();
        draft.site.is_top_level |= changed.iter().flatten().any(|token| token.is_top_level);
        draft.site.lines.extend(tokens.iter().map(|token| token.line));
        for (source, tokens) in
            sources.iter().zip(changed).filter_map(|(source, tokens)| Some((source.as_ref()?, tokens)))
        {
            draft.hint(source, tokens, 1.0);
            if let Some((first, last)) = tokens.first().zip(tokens.last()) {
                draft.hint(source, source.on_lines(first.line, last.line), 0.9);
                for (reach, weight) in [(3, 0.6), (NEARBY, 0.35)] {
                    draft.hint(source, source.on_lines(first.line.saturating_sub(reach), last.line + reach), weight);
                }
            }
        }
        if let Some(source) = &sources[1] {
            self.sources.insert(path.clone(), Some(source.clone()));
            draft.spots.extend(tokens.into_iter().map(|token| (Spot(path.clone(), source.clone(), token), 0)));
        }
    }

    /// Where a name stands in the file of `near`, and in any other of the server's.
    fn mentions(&mut self, name: &str, near: &str) -> Vec<Spot> {
        let others = self.texts.iter().filter(|(path, text)| path != near && text.contains(name)).map(|(path, _)| path);
        let others = Some(Vec::from_iter(others)).filter(|others| others.len() <= MOST_MENTIONS).unwrap_or_default();
        let mut all = Vec::new();
        for path in [near].into_iter().chain(others.into_iter().map(String::as_str)) {
            let read = || Source::read(&self.root.join(path)).map(Arc::new);
            let Some(source) = self.sources.entry(path.to_owned()).or_insert_with(read) else { continue };
            let is_a_use = |token: &&Token| {
                let scope = || Scope::of(source, token).name.map(|own| &source.text[own.byte_range()]);
                source.word(token) == name && scope().is_some_and(|own| own != name)
            };
            all.extend(
                source.tokens.iter().filter(is_a_use).map(|it| Spot(path.to_owned(), source.clone(), it.clone())),
            );
        }
        if all.len() > MOST_MENTIONS {
            all.retain(|Spot(path, ..)| path == near);
        }
        all.truncate(MOST_MENTIONS);
        all
    }

    fn climb(&mut self, draft: &mut Draft, most_callers: usize) {
        let mut edits = Vec::from_iter(draft.spots.iter().map(|(spot, _)| (spot.clone(), 0.85, 0, 0)));
        edits.dedup_by_key(|(Spot(_, _, token), ..)| token.line);
        let mut open = VecDeque::from(edits);
        while let Some((spot, weight, distance, callers)) = open.pop_front() {
            let Some((name, distance)) = draft.rise(&spot, weight, distance) else { continue };
            if callers < most_callers && weight > 0.15 && draft.climbed.insert(name.clone()) {
                let mentions = self.mentions(&name, &spot.0);
                let weight = weight * 0.85 / (mentions.len() as f64).powf(0.25);
                draft.spots.extend(mentions.iter().map(|spot| (spot.clone(), distance)));
                open.extend(mentions.into_iter().map(|spot| (spot, weight, distance, callers + 1)));
            }
        }
    }

    /// Adds the points on the way to each site to `marks`, which then get no more.
    pub fn finish(mut self, marks: &mut Marks) -> Vec<Site> {
        let mut drafts = Vec::from_iter(std::mem::take(&mut self.drafts).into_values());
        for (number, draft) in drafts.iter_mut().enumerate() {
            self.climb(draft, if number < MOST_CLIMBS { MOST_CALLERS } else { 0 });
            draft.spots.retain(|(Spot(_, _, token), _)| !token.is_top_level);
            draft.spots.iter().for_each(|(Spot(path, source, token), _)| marks.add(path, source, token, false));
        }
        let points = HashMap::<_, _>::from_iter(marks.places().zip(0..));
        let site = |Draft { mut site, spots, .. }: Draft| {
            for (Spot(path, _, token), distance) in &spots {
                let known = site.distances.entry(points[&(path.as_str(), token.bytes.start)]).or_insert(*distance);
                *known = (*known).min(*distance);
            }
            site
        };
        drafts.into_iter().map(site).collect()
    }
}
