//! The files of a thread's folder, as they are compared.

use std::{fs, io, path::Path};

use serde_json::{Map, Value};
use walkdir::{DirEntry, WalkDir};

/// Of a larger file only the length is compared.
const MOST_BYTES: u64 = 256 << 10;
/// Past this many, only their number is.
const MOST_FILES: usize = 500;

/// The text of each, by its path. What T3 keeps in `.git` shows in its checkpoints and diffs.
pub fn in_folder(folder: &Path) -> Value {
    let all = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let mut files = all.flatten().filter(|entry| !entry.file_type().is_dir());
    let named = |entry: DirEntry| {
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().into_owned();
        (name, content(&entry).unwrap_or_else(|error| format!("(unreadable: {})", error.kind())).into())
    };
    let mut seen: Map<_, _> = files.by_ref().take(MOST_FILES).map(named).collect();
    seen.extend(Some(files.count()).filter(|more| *more > 0).map(|more| ("(more files)".to_owned(), more.into())));
    seen.into()
}

fn content(entry: &DirEntry) -> io::Result<String> {
    Ok(match entry.metadata()? {
        file if file.is_symlink() => format!("(a link to {})", fs::read_link(entry.path())?.display()),
        file if !file.is_file() => "(no plain file)".to_owned(),
        file if file.len() > MOST_BYTES => format!("({} bytes)", file.len()),
        _ => String::from_utf8_lossy(&fs::read(entry.path())?).into_owned(),
    })
}
