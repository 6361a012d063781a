//! How the source in two folders differs, by git's account. Neither need be a repository.

use std::{
    collections::BTreeSet,
    fs, io,
    panic::resume_unwind,
    path::{Path, PathBuf},
    thread,
};

use serde::{Deserialize, Serialize};

use super::git::{git, said};

/// The file that marks a folder of results.
pub const RESULTS_MARKER: &str = ".understudy";

/// Each pair is before and after.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileDiff {
    /// A new file has no first, and a deleted one no second.
    pub paths: [Option<String>; 2],
    pub hunks: Vec<Vec<DiffLine>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiffLine {
    /// Its number on each side that has it.
    pub numbers: [Option<u32>; 2],
    pub text: String,
}

impl FileDiff {
    pub fn path(&self) -> &str {
        self.paths.iter().rev().flatten().next().map_or("", String::as_str)
    }

    /// Each run of lines that differ.
    pub fn edits(&self) -> impl Iterator<Item = &[DiffLine]> {
        let edits = self.hunks.iter().flat_map(|hunk| hunk.split(|line| line.numbers.iter().all(Option::is_some)));
        edits.filter(|edit| !edit.is_empty())
    }
}

/// The files of `root` that git tracks, or would.
pub fn source_files(root: &Path) -> io::Result<BTreeSet<String>> {
    let (mut list, empty) = (git(root), tempfile::tempdir()?);
    if !root.join(".git").exists() {
        said(git(empty.path()).args(["init", "--quiet", "--template="])).map_err(io::Error::other)?;
        list.env("GIT_DIR", empty.path().join(".git")).env("GIT_WORK_TREE", root);
    }
    list.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules"]);
    let listed = said(&mut list).map_err(io::Error::other)?;
    let results = Vec::from_iter(listed.split('\0').filter_map(|path| path.strip_suffix(RESULTS_MARKER)));
    let is_source = |path: &&str| !results.iter().any(|folder| folder.ends_with('/') && path.starts_with(folder));
    Ok(listed.split_terminator('\0').filter(is_source).map(str::to_owned).collect())
}

/// A file's content with plain line ends. That of a link is where it leads.
pub fn content(path: &Path) -> Option<Vec<u8>> {
    let link = fs::read_link(path).map(|end| end.into_os_string().into_encoded_bytes());
    let mut bytes = link.or_else(|_| fs::read(path)).ok()?;
    if memchr::memchr(b'\r', &bytes).is_some() {
        bytes = Vec::from_iter(bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)))
            .join(&b'\n');
    }
    Some(bytes)
}

/// Each on a thread of its own.
fn at_once<I: Send, O: Send>(inputs: impl IntoIterator<Item = I>, work: impl Fn(I) -> O + Sync) -> Vec<O> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(inputs.into_iter().map(|input| scope.spawn(|| work(input))));
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// The source files whose content is not the same in both.
fn differing(roots: &[PathBuf; 2]) -> io::Result<Vec<String>> {
    let lists = at_once(roots, |root| source_files(root)).into_iter().collect::<io::Result<Vec<_>>>()?;
    let (paths, cores) = (Vec::from_iter(lists[0].union(&lists[1])), thread::available_parallelism()?.get());
    let differs = |path: &String| content(&roots[0].join(path)) != content(&roots[1].join(path));
    let share = |first| Vec::from_iter(paths.iter().skip(first).step_by(cores).copied().filter(|path| differs(path)));
    let mut all = Vec::from_iter(at_once(0..cores, share).into_iter().flatten().cloned());
    all.sort();
    Ok(all)
}

/// Only a file that `has_lines` gets its hunks.
pub fn between(roots: &[PathBuf; 2], has_lines: impl Fn(&str) -> bool) -> io::Result<Vec<FileDiff>> {
    let paths = differing(roots)?;
    // The copies are numbered, so that no path need be read back from git's quoting.
    let (copies, mut all) = (tempfile::tempdir()?, Vec::new());
    let folders = ["before", "after"].map(|side| copies.path().join(side));
    folders.iter().try_for_each(fs::create_dir)?;
    for (number, path) in paths.iter().enumerate() {
        let contents = roots.each_ref().map(|root| content(&root.join(path)));
        if has_lines(path) {
            for (folder, content) in folders.iter().zip(contents) {
                content.map_or(Ok(()), |content| fs::write(folder.join(number.to_string()), content))?;
            }
        } else {
            all.push(FileDiff { paths: contents.map(|content| content.map(|_| path.clone())), hunks: Vec::new() });
        }
    }
    let mut diff = git(copies.path());
    diff.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
    let output =
        diff.args(["diff", "--no-index", "--no-ext-diff", "--text", "-M", "-l0", "before", "after"]).output()?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    all.extend(parse(&String::from_utf8_lossy(&output.stdout), &paths));
    all.sort_by(|one, other| one.path().cmp(other.path()));
    Ok(all)
}

fn parse(text: &str, paths: &[String]) -> Vec<FileDiff> {
    let (mut all, mut next) = (Vec::<FileDiff>::new(), [0; 2]);
    for line in text.split('\n') {
        let word = |place: usize| line.split(' ').nth(place).unwrap_or_default();
        if line.starts_with("diff --git ") {
            let path = |word: &str| paths.get(word.rsplit('/').next()?.parse::<usize>().ok()?).cloned();
            all.push(FileDiff { paths: [2, 3].map(word).map(path), hunks: Vec::new() });
        }
        let Some(file) = all.last_mut() else { continue };
        if line.starts_with("@@ ") {
            next = [1, 2].map(|place| word(place)[1..].split(',').next().and_then(|it| it.parse().ok()).unwrap_or(0));
            file.hunks.push(Vec::new());
        } else if let Some((hunk, (mark @ (" " | "-" | "+"), text))) =
            file.hunks.last_mut().zip(line.split_at_checked(1))
        {
            let mut take = |side: usize| (mark != ["+", "-"][side]).then(|| (next[side], next[side] += 1).0);
            hunk.push(DiffLine { numbers: [take(0), take(1)], text: text.to_owned() });
        } else if let Some(side) = ["new file mode", "deleted file mode"].iter().position(|it| line.starts_with(it)) {
            file.paths[side] = None;
        }
    }
    all
}
