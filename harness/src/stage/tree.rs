//! A revision of the user's repository, made into a checkout in our cache.
//!
//! ```text
//! trees/KEY/  the files        trees/KEY.lock  held while it is in use; it names the set-up once the tree is whole
//! ```

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use walkdir::WalkDir;

use super::{
    cache::cache_folder,
    fingerprint::{DEPENDENCIES, Fingerprint},
    revision::Revision,
};
use crate::{
    Error, Result,
    change::{
        content,
        git::{git, said},
    },
    error::Context,
};

const LOCK_FILES: [&str; 5] = ["pnpm-lock.yaml", "package-lock.json", "yarn.lock", "bun.lock", "bun.lockb"];
/// The cache keeps this many trees, besides those in use.
const KEPT: usize = 6;
/// How deep in a checkout a package of its workspace may lie.
const PACKAGE_DEPTH: usize = 4;

#[derive(Debug)]
pub struct Tree {
    pub root: PathBuf,
    pub commit: String,
    _in_use: File,
}

impl Tree {
    /// With `prepare`, that command sets it up. Otherwise it shares the packages of `checkout`, which has no link in it.
    pub fn of(checkout: &Path, revision: Revision, prepare: Option<&str>) -> Result<Self> {
        let trees = trees()?;
        let fill = |root: &Path| check_out(&revision, root);
        let Revision { commit, prefix, .. } = &revision;
        let place = |way: &str| trees.join(format!("{commit:.12}-{:.12}", Fingerprint::of([commit, prefix, way])));
        let differing = LOCK_FILES.into_iter().find(|name| {
            let stored = said(git(checkout).args(["cat-file", "blob", &format!("{commit}:{prefix}{name}")])).ok();
            let own = content(&checkout.join(name)).map(|own| String::from_utf8_lossy(&own).into_owned());
            stored.as_deref().map(|text| Vec::from_iter(text.trim_end().lines()))
                != own.as_deref().map(|text| text.trim_end().lines().collect())
        });
        match (prepare, differing) {
            (Some(command), _) => Self::kept(place("prepared"), commit, command, fill, |root| run(command, root)),
            (None, None) => {
                let links = links(checkout).cannot("look at the checkout's packages")?;
                let share = |root: &Path| share(&links, root).cannot("share the checkout's packages");
                Self::kept(place(&format!("{links:?}")), commit, "shared", fill, share)
            }
            // The command that repeats a finding need not prepare it again.
            (None, Some(name)) => match fs::read_to_string(place("prepared").with_extension("lock")) {
                Ok(command) if !command.is_empty() && place("prepared").is_dir() => {
                    Self::of(checkout, revision, Some(&command))
                }
                _ => Err(Error::Invalid(format!(
                    "{name} differs at {commit:.12}, so that needs packages of its own. Give the command that installs a \
                     checkout, as in --prepare 'pnpm install'"
                ))),
            },
        }
    }

    /// A copy of all that git would commit in `checkout`, set up with `prepare`. Each state of those files is made once.
    pub fn of_working_tree(checkout: &Path, prepare: &str) -> Result<Self> {
        let listed = said(git(checkout).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]));
        let listed = listed.cannot("list the checkout's files")?;
        let is_there = |name: &&str| checkout.join(name).symlink_metadata().is_ok_and(|file| !file.is_dir());
        let (names, mut state) = (BTreeSet::from_iter(listed.split('\0').filter(is_there)), Fingerprint::default());
        for name in &names {
            state.add(name);
            state.add(content(&checkout.join(name)).unwrap_or_default());
        }
        let copy = |root: &Path, name: &str| {
            let (from, to) = (checkout.join(name), root.join(name));
            to.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::read_link(&from).map_or_else(|_| fs::copy(&from, &to).map(drop), |end| symlink(end, &to))
        };
        let fill = |root: &Path| names.iter().try_for_each(|name| copy(root, name));
        Self::kept(trees()?.join(format!("work-{:.20}", state.finish())), "your files", prepare, fill, |root| {
            run(prepare, root)
        })
    }

    /// The tree at `root`, which is made unless it was last set up in this `way`.
    fn kept(
        root: PathBuf,
        commit: &str,
        way: &str,
        fill: impl FnOnce(&Path) -> io::Result<()>,
        set_up: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let (path, doing) = (root.with_extension("lock"), format!("make the tree of {commit:.12}"));
        let mut lock = File::options().create(true).append(true).open(&path).cannot(&doing)?;
        let is_whole = || root.is_dir() && fs::read_to_string(&path).is_ok_and(|done| done == way);
        lock.lock_shared().cannot(&doing)?;
        if !is_whole() {
            lock.unlock().and_then(|()| lock.lock()).cannot(&doing)?;
            if !is_whole() {
                lock.set_len(0).cannot(&doing)?;
                let _ = fs::remove_dir_all(&root);
                fs::create_dir(&root).and_then(|()| fill(&root)).cannot(&doing)?;
                set_up(&root)?;
                lock.write_all(way.as_bytes()).cannot(&doing)?;
                root.parent().inspect(|trees| prune(trees));
            }
            lock.lock_shared().cannot(&doing)?;
        }
        let _ = lock.set_modified(SystemTime::now());
        Ok(Self { root: root.canonicalize().cannot(&doing)?, commit: commit.to_owned(), _in_use: lock })
    }
}

fn trees() -> Result<PathBuf> {
    let trees = cache_folder().ok_or("HOME is not set").cannot("find the cache")?.join("trees");
    fs::create_dir_all(&trees).cannot(format_args!("make {}", trees.display())).map(|()| trees)
}

fn check_out(Revision { git_folder, commit, prefix }: &Revision, root: &Path) -> io::Result<()> {
    let (mut read, index) = (git(root), tempfile::tempdir()?);
    read.env("GIT_DIR", git_folder).env("GIT_WORK_TREE", root).env("GIT_INDEX_FILE", index.path().join("index"));
    said(read.args(["read-tree", "--reset", "-u", &format!("{commit}:{prefix}")])).map(drop).map_err(io::Error::other)
}

/// Each installed package by its path in the checkout, and where it really is. For one of the workspace's own that is a
/// relative path, so that in another tree it is that tree's.
fn links(checkout: &Path) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let walk = WalkDir::new(checkout).max_depth(PACKAGE_DEPTH).sort_by_file_name().into_iter().filter_entry(|entry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.file_type().is_dir() && !is_hidden && entry.file_name() != DEPENDENCIES
    });
    let mut folders =
        Vec::from_iter(walk.flatten().map(|entry| entry.path().join(DEPENDENCIES)).filter(|it| it.is_dir()));
    let mut links = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            match (path.file_name().unwrap_or_default().as_encoded_bytes().first(), path.canonicalize()) {
                (Some(b'@'), _) => folders.push(path),
                (Some(b'.'), _) | (_, Err(_)) => {}
                (_, Ok(real)) => {
                    let own =
                        real.strip_prefix(checkout).ok().filter(|own| own.iter().all(|part| part != DEPENDENCIES));
                    links.push((
                        path.strip_prefix(checkout).unwrap_or(&path).to_owned(),
                        own.unwrap_or(&real).to_owned(),
                    ));
                }
            }
        }
    }
    links.sort();
    Ok(links)
}

fn share(links: &[(PathBuf, PathBuf)], root: &Path) -> io::Result<()> {
    fs::create_dir_all(root.join(DEPENDENCIES))?;
    // A package that the revision has committed stays as it is.
    for (link, real) in links.iter().map(|(path, real)| (root.join(path), real)).filter(|(link, _)| !link.exists()) {
        link.parent().map_or(Ok(()), fs::create_dir_all)?;
        symlink(root.join(real), link)?;
    }
    Ok(())
}

/// It runs as the user would run it, with their variables and their network.
fn run(command: &str, root: &Path) -> Result<()> {
    let mut shell = Command::new("sh");
    let output = shell.arg("-c").arg(format!("exec 2>&1\n{command}")).current_dir(root).stdin(Stdio::null()).output();
    let output = output.cannot("run --prepare")?;
    let said = String::from_utf8_lossy(&output.stdout);
    let end = Vec::from_iter(said.lines().rev().take(20)).into_iter().rev().map(|line| format!("\n  {line:.200}"));
    let failure = format!("--prepare ended with {} in {}:{}", output.status, root.display(), String::from_iter(end));
    if output.status.success() { Ok(()) } else { Err(Error::Target(failure)) }
}

/// Removes the trees that have not been used for longest. Their small lock files stay, since another run may have one open.
fn prune(trees: &Path) {
    let all = fs::read_dir(trees).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut roots = Vec::from_iter(all.filter(|path| path.is_dir()));
    roots.sort_by_cached_key(|root| fs::metadata(root.with_extension("lock")).and_then(|lock| lock.modified()).ok());
    for root in roots.iter().rev().skip(KEPT) {
        if let Ok(lock) = File::options().append(true).open(root.with_extension("lock"))
            && lock.try_lock().is_ok()
        {
            let _ = lock.set_len(0).and_then(|()| fs::remove_dir_all(root));
        }
    }
}
