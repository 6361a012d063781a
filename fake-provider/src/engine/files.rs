//! Reading, writing and searching the files of a session's folder, and of no other.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Component, Path},
};

use regex::Regex;
use walkdir::WalkDir;

use super::{File, Match};

/// The largest file that is read. Its content travels in frames, several times over.
const FILE_BYTES: u64 = 4 << 20;
/// A search stops at this many matches.
const MATCHES: usize = 1000;

/// The file `name` of `folder`. A script's parser has refused `..`, but only the disk knows of symbolic links.
pub fn locate(folder: &Path, name: &str) -> Result<File, String> {
    let root = folder.canonicalize().map_err(|error| format!("cannot open {}: {error}", folder.display()))?;
    let mut path = folder.to_owned();
    for part in Path::new(name).components().filter(|part| *part != Component::CurDir) {
        path.push(part);
        // A link to nothing is refused too, since a write would make its target.
        if path.is_symlink() && !path.canonicalize().is_ok_and(|target| target.starts_with(&root)) {
            return Err(format!("`{name}` has a symbolic link that does not lead into the session's folder"));
        }
    }
    Ok(File { name: name.to_owned(), path })
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        // Opening a FIFO would hold up every session of the process.
        Ok(facts) if !facts.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(facts) if facts.len() > FILE_BYTES => Err(io::Error::other("it is larger than the limit of 4 MiB")),
        Ok(_) => Ok(Some(String::from_utf8_lossy(&fs::read(path)?).into_owned())),
    }
}

pub fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

/// The lines that match, in the order of their files' names. As `grep -rI` does, it passes over links and binary files.
pub fn search(within: &File, pattern: &Regex) -> Vec<Match> {
    let entries = WalkDir::new(&within.path).sort_by_file_name().into_iter();
    let mut matches = Vec::new();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
        if entry.depth() > 0 && !entry.file_type().is_file() {
            continue;
        }
        let Some(text) = read(entry.path()).ok().flatten().filter(|text| !text.contains('\0')) else { continue };
        let name = match entry.path().strip_prefix(&within.path) {
            Ok(below) if entry.depth() > 0 => Path::new(&within.name).join(below).to_string_lossy().into_owned(),
            _ => within.name.clone(),
        };
        let file = File { name, path: entry.into_path() };
        let found = (1..).zip(text.lines()).filter(|(_, text)| pattern.is_match(text)).take(MATCHES - matches.len());
        matches.extend(found.map(|(line, text)| Match { file: file.clone(), line, text: text.to_owned() }));
        if matches.len() == MATCHES {
            break;
        }
    }
    matches
}
