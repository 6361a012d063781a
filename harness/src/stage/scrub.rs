//! Clears the credentials from a home that may be kept.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::Path,
};

use contracts::secrets::Secrets;
use nix::{
    errno::Errno,
    unistd::{Whence, lseek},
};
use regex::bytes::{Regex, RegexBuilder};

use crate::{Result, error::Context};

/// How much of a file is in memory at a time. A script can make one of any size.
const PIECE: usize = 1 << 20;

/// Overwrites every credential in every file. Lengths stay the same, so that a database still opens.
pub fn scrub(root: &Path, secrets: &Secrets) -> Result<()> {
    let Some(longest) = secrets.iter().map(str::len).max() else { return Ok(()) };
    // Backwards, so that a credential comes before any that it begins with.
    let choices: Vec<_> = Vec::from_iter(secrets.iter()).into_iter().rev().map(regex::escape).collect();
    let what = |path: &Path| format!("clear credentials from {}", path.display());
    let pattern = RegexBuilder::new(&choices.join("|")).size_limit(usize::MAX).build().cannot(what(root))?;
    let files = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    // One file that cannot be cleared must not leave the credentials in the rest.
    let cleared = files.map(|file| scrub_file(file.path(), &pattern, longest).cannot(what(file.path())));
    cleared.collect::<Vec<_>>().into_iter().collect()
}

fn scrub_file(path: &Path, pattern: &Regex, longest: usize) -> io::Result<()> {
    let (mut file, mut start, mut bytes) = (File::open(path)?, 0, Vec::new());
    while let Some(data) = skip_hole(&file, start) {
        bytes.clear();
        file.seek(SeekFrom::Start(data))?;
        // A little more than the piece, for a credential that begins in it and ends in the next.
        file.by_ref().take((PIECE + longest) as u64).read_to_end(&mut bytes)?;
        let found: Vec<_> = pattern.find_iter(&bytes).take_while(|found| found.start() < PIECE).collect();
        if !found.is_empty() {
            let writer = File::options().write(true).open(path)?;
            found.iter().try_for_each(|it| writer.write_all_at(&vec![b'*'; it.len()], data + it.start() as u64))?;
        }
        if bytes.len() <= PIECE {
            break;
        }
        start = data + PIECE as u64;
    }
    Ok(())
}

/// Where the next data is, from `start` on, if there is any.
fn skip_hole(file: &File, start: u64) -> Option<u64> {
    match lseek(file, start as _, Whence::SeekData) {
        Ok(data) => Some(data as u64),
        Err(Errno::ENXIO) => None,
        // Not every file system can tell.
        Err(_) => Some(start),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_credential_is_cleared_whole_wherever_it_lies_and_nothing_else_changes() {
        let (home, mut secrets) = (tempfile::tempdir().unwrap(), Secrets::default());
        secrets.add("token-one");
        secrets.add("token-one-longer");
        let path = home.path().join("file");
        for start in [0, PIECE - 16, PIECE - 10, PIECE - 1, PIECE, PIECE + 5] {
            let with = |text: &str| " ".repeat(start) + text;
            fs::write(&path, with("token-one-longer, token-one.")).unwrap();
            scrub(home.path(), &secrets).unwrap();
            assert!(fs::read_to_string(&path).unwrap() == with("****************, *********."), "at {start}");
        }

        let (file, mut end) = (File::options().read(true).write(true).open(&path).unwrap(), [0; 9]);
        file.write_all_at(b"token-one", 5 << 30).unwrap();
        scrub(home.path(), &secrets).unwrap();
        file.read_exact_at(&mut end, 5 << 30).unwrap();
        assert_eq!(&end, b"*********");
    }
}
