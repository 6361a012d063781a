//! The folder that a run leaves. Only what an earlier run wrote is ever removed from it.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::{
    Error, Result,
    change::RESULTS_MARKER as MARKER,
    error::Context,
    report::{FILES, RESULT, pictures},
    results::{Exploration, Finding},
    stage::{JOURNAL, RESULTS_PARENT as DEFAULT_PARENT, cache_folder},
};

const HOMES: &str = "homes";
/// The folder for the scenarios that `explore` writes.
pub const FINDINGS: &str = "findings";
/// How the name of a file begins until it is whole.
const PARTIAL: &str = ".understudy-partial";

pub struct OutDir {
    path: PathBuf,
    /// The marker, which is locked while a run uses the folder.
    _lock: File,
}

impl OutDir {
    /// Takes over `path`, which must be missing, empty, or the results of an earlier run. Without one, it makes a
    /// new folder in `understudy-out`.
    pub fn claim(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => path.to_owned(),
            None => fresh_folder(Path::new(DEFAULT_PARENT))?,
        };
        let refuse = |problem: String| Error::Invalid(format!("cannot use {} for results: {problem}", path.display()));
        let not_ours =
            |name: &str| refuse(format!("it holds `{name}`, which is not ours. Give an empty or a new folder"));
        let io = |error: io::Error| match error.kind() {
            io::ErrorKind::StorageFull => Error::Harness(format!("cannot write in {}: {error}", path.display())),
            _ => refuse(error.to_string()),
        };
        fs::create_dir_all(&path).map_err(io)?;
        let (is_ours, mut files) = (path.join(MARKER).is_file(), Vec::new());
        for entry in fs::read_dir(&path).map_err(io)? {
            let name = entry.map_err(io)?.file_name().to_string_lossy().into_owned();
            match name.as_str() {
                MARKER | HOMES | FINDINGS | pictures::FOLDER if is_ours => {}
                known if is_ours && (FILES.contains(&known) || known.starts_with(PARTIAL)) => {
                    files.push(path.join(name))
                }
                _ => return Err(not_ours(&name)),
            }
        }
        let lock = File::options().create(true).append(true).open(path.join(MARKER)).map_err(io)?;
        lock.try_lock().map_err(|_| refuse("another run is using it".into()))?;
        let findings = own_findings(&path).map_err(|name| not_ours(&format!("{FINDINGS}/{name}")))?;

        findings.iter().chain(&files).try_for_each(fs::remove_file).map_err(io)?;
        entries(&path.join(pictures::FOLDER))
            .iter()
            .filter(|it| pictures::is_ours(it))
            .try_for_each(fs::remove_file)
            .map_err(io)?;
        let sides = entries(&path.join(HOMES));
        sides.iter().try_for_each(|side| remove_homes(side, None))?;
        // These go only if nothing of the user's is left in them.
        sides
            .into_iter()
            .chain([HOMES, FINDINGS, pictures::FOLDER].map(|name| path.join(name)))
            .for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(Self { path, _lock: lock })
    }

    /// The same, but a new folder is made in the cache, so that nothing is written in the user's checkout.
    pub fn claim_aside(path: Option<&Path>) -> Result<Self> {
        let aside = || fresh_folder(&cache_folder().ok_or("HOME is not set").cannot("find the cache")?.join("results"));
        Self::claim(Some(&path.map_or_else(aside, |path| Ok(path.to_owned()))?))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the result and its reports, so that none is taken for that of the run to come.
    pub fn clear_reports(&self) {
        FILES.iter().for_each(|name| drop(fs::remove_file(self.path.join(name))));
    }

    /// The folder for the homes of one side's servers.
    pub fn homes(&self, side: &str) -> PathBuf {
        self.path.join(HOMES).join(side)
    }
}

/// Writes all of a file, or else leaves what was there.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<_> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mode = fs::Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().prefix(PARTIAL).permissions(mode).tempfile_in(folder)?;
        file.as_file_mut().write_all(contents.as_ref())?;
        Ok(file.persist(path)?)
    };
    write().map(drop).cannot(format_args!("write {}", path.display()))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    // What a link leads to is elsewhere, and so is not ours.
    let listing = fs::read_dir(folder).into_iter().filter(|_| !folder.is_symlink());
    listing.flatten().flatten().map(|entry| entry.path()).collect()
}

/// Removes the servers' homes in `folder`, but for one that is `kept`. A home is told by its journal.
pub(super) fn remove_homes(folder: &Path, kept: Option<&Path>) -> Result<()> {
    let is_old =
        |home: &PathBuf| home.join(JOURNAL).is_file() && kept.is_none_or(|kept| kept.file_name() != home.file_name());
    let remove = |home: PathBuf| fs::remove_dir_all(&home).cannot(format_args!("replace {}", home.display()));
    entries(folder).into_iter().filter(is_old).try_for_each(remove)
}

/// The files in `findings` that are just as the folder's result has them. The error is the name of one that is not, and
/// that a search would write over.
fn own_findings(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let all = entries(&folder.join(FINDINGS));
    let result = all.first().and_then(|_| fs::read_to_string(folder.join(RESULT)).ok());
    let written =
        result.and_then(|text| Exploration::parse(&text)?.ok()).map(|search| search.findings).unwrap_or_default();
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_ours = |path: &PathBuf| {
        let is_there = |finding: &Finding| folder.join(&finding.scenario) == *path;
        let own = written.iter().find(|finding| is_there(finding)).map(|finding| finding.yaml.clone().into_bytes());
        let own = own.or((name(path) == Finding::ATTACHMENT).then(Finding::attachment));
        name(path).starts_with(PARTIAL) || own.is_some_and(|own| fs::read(path).is_ok_and(|bytes| bytes == own))
    };
    let (mut ours, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_ours);
    let is_taken =
        |name: &String| name == Finding::ATTACHMENT || name.trim_end_matches(".yaml").parse::<usize>().is_ok();
    if let Some(taken) = others.iter().map(|path| name(path)).find(is_taken) {
        return Err(taken);
    }
    // The user's copy of a finding may attach it.
    ours.retain(|path| others.is_empty() || name(path) != Finding::ATTACHMENT);
    Ok(ours)
}

/// Named for the time, so that a listing sorts by age.
fn fresh_folder(parent: &Path) -> Result<PathBuf> {
    let make = || -> io::Result<_> {
        if !parent.exists() {
            fs::create_dir_all(parent)?;
            // Results usually land inside somebody's checkout.
            fs::write(parent.join(".gitignore"), "*\n")?;
        }
        let now = contracts::time::iso(contracts::time::now_ms());
        let prefix = format!("{}-", now[..19].replace([':', '-'], "").replace('T', "-"));
        let folder = tempfile::Builder::new().prefix(&prefix).rand_bytes(4).tempdir_in(parent)?.keep();
        Ok(parent.join(folder.file_name().unwrap_or_default()))
    };
    make().cannot(format_args!("make a folder in {}", parent.display()))
}
