//! Adds the fakes to a T3 home that a person uses, and takes them out again.
//!
//! ```text
//! userdata/settings.json   providerInstances.understudy-claude ──► understudy/claude ──► the binary
//! ```

mod document;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, fchown, symlink},
    path::{Path, PathBuf},
};

use contracts::{Provider, yaml::Mistake};

use self::document::Document;
use crate::driver::settings::{self, STATE_FOLDERS};

/// Why a home was left as it was.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The settings at `path`, which hold `text`, are not what T3 reads.
    #[error("{}, {mistake}", path.display())]
    Settings { path: PathBuf, text: String, mistake: Mistake },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

/// What the links lead to.
pub struct Binary {
    pub path: PathBuf,
    /// If so, they lead to a copy beside them.
    pub may_vanish: bool,
}

const COPY: &str = ".understudy";

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}

/// Registers `providers` in `home`, which is made if need be. Returns the settings files that changed.
pub fn add(
    home: &Path,
    providers: &[Provider],
    binary: &Binary,
    environment: &[(&str, &Path)],
) -> Result<Vec<PathBuf>, Error> {
    let links = links(&std::path::absolute(home).map_err(at(home))?);
    if let Some(path) = environment.iter().map(|(_, path)| *path).chain([&*links]).find(|path| path.to_str().is_none())
    {
        return Err(at(path)(io::Error::other("T3's settings can only hold a path that is UTF-8")));
    }
    make_folder(home).map_err(at(home))?;
    let _lock = lock(home).map_err(at(home))?;
    let edits = plan(home, |document| {
        for &provider in providers {
            document.set(&settings::instance_id(provider), settings::instance(provider, &links, environment));
        }
    })?;
    // A running T3 probes an instance as soon as the settings name it, so the links come first.
    link(&links, providers, binary)?;
    write(edits)
}

/// Makes or renews a link in `folder` for each of `providers`.
pub fn link(folder: &Path, providers: &[Provider], binary: &Binary) -> Result<(), Error> {
    let paths: Vec<_> = providers.iter().map(|provider| folder.join(provider.name())).collect();
    let is_taken = |path: &&PathBuf| match path.read_link() {
        Ok(target) => !target.to_string_lossy().contains("understudy") && path.exists(),
        Err(_) => path.exists(),
    };
    if let Some(taken) = paths.iter().find(is_taken) {
        return Err(at(taken)(io::Error::other("the fake's link belongs here, and this is not a link to it")));
    }
    make_folder(folder).map_err(at(folder))?;
    if binary.may_vanish {
        let copy = tempfile::Builder::new().make_in(folder, |new| fs::copy(&binary.path, new));
        copy.and_then(|copy| Ok(copy.persist(folder.join(COPY))?)).map_err(at(folder))?;
    }
    let target = if binary.may_vanish { Path::new(COPY) } else { &binary.path };
    for path in &paths {
        let link = tempfile::Builder::new().make_in(folder, |new| symlink(target, new));
        link.and_then(|link| Ok(link.persist(path)?)).map_err(at(path))?;
    }
    Ok(())
}

/// Takes `providers` out of `home`. Returns the settings files that changed.
pub fn remove(home: &Path, providers: &[Provider]) -> Result<Vec<PathBuf>, Error> {
    let _lock = lock(home).map_err(at(home))?;
    let ids = || providers.iter().copied().map(settings::instance_id);
    let changed = write(plan(home, |document| ids().for_each(|id| document.remove(&id)))?)?;
    let links = links(home);
    for link in providers.iter().map(|provider| links.join(provider.name())).filter(|path| path.is_symlink()) {
        fs::remove_file(&link).map_err(at(&link))?;
    }
    if Provider::ALL.iter().all(|provider| !links.join(provider.name()).is_symlink()) {
        let _ = fs::remove_file(links.join(COPY));
    }
    // It stays if anything is left in it.
    let _ = fs::remove_dir(links);
    Ok(changed)
}

/// The socket of the one hub that the fakes in `home` name, if they do and each of them is `binary`.
pub fn hub(home: &Path, binary: &Path) -> Result<Option<PathBuf>, Error> {
    let (mut hubs, own) = (BTreeSet::new(), fs::read(binary).ok());
    plan(home, |document| {
        for &provider in Provider::ALL {
            let is_ours = fs::read(links(home).join(provider.name())).ok() == own;
            hubs.extend(document.hub(&settings::instance_id(provider)).map(|hub| hub.filter(|_| is_ours)));
        }
    })?;
    Ok(hubs.pop_first().flatten().filter(|_| hubs.is_empty()).map(PathBuf::from))
}

fn links(home: &Path) -> PathBuf {
    home.join("understudy")
}

fn make_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Keeps two of these commands from losing each other's edits.
fn lock(home: &Path) -> io::Result<File> {
    let folder = File::open(home)?;
    folder.lock().map(|()| folder)
}

/// The new text of each settings file that `edit` changes. Nothing is written until all have been understood.
fn plan(home: &Path, mut edit: impl FnMut(&Document)) -> Result<Vec<(PathBuf, String)>, Error> {
    let [newest, older @ ..] = STATE_FOLDERS.map(|folder| home.join(folder));
    let mut edits = Vec::new();
    for path in older.into_iter().filter(|state| state.is_dir()).chain([newest]).map(|dir| dir.join("settings.json")) {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
            read => read.map_err(at(&path))?,
        };
        let document = Document::parse(&bytes).map_err(|mistake| Error::Settings {
            path: path.clone(),
            text: String::from_utf8_lossy(&bytes).into_owned(),
            mistake,
        })?;
        edit(&document);
        let text = document.to_string();
        edits.extend((text.as_bytes() != bytes).then_some((path, text)));
    }
    Ok(edits)
}

fn write(edits: Vec<(PathBuf, String)>) -> Result<Vec<PathBuf>, Error> {
    edits.into_iter().map(|(path, text)| replace(&path, &text).map_err(at(&path)).map(|()| path.clone())).collect()
}

/// Replaces the file that `path` leads to in one step, with the same mode and owner.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
    let folder = path.parent().unwrap_or(&path);
    make_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        // Only root may give a file away, and it is under sudo that the owner would be locked out.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
