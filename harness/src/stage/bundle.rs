//! A checkout's built web app, and whether it is that of the checkout's source.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::fingerprint::DEPENDENCIES;
use crate::{
    change::is_test_or_prose,
    driver::page::{BUNDLE, WEB_APP},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceMap {
    sources: Vec<String>,
    #[serde(default)]
    sources_content: Vec<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Manifest {
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
}

/// The folders of the workspace's packages that the package in `folder` names, relative to `root`, which has no link in it.
pub fn packages_of(root: &Path, folder: &str) -> Vec<PathBuf> {
    let manifest = fs::read(root.join(folder).join("package.json")).unwrap_or_default();
    let Manifest { dependencies, dev_dependencies } = serde_json::from_slice(&manifest).unwrap_or_default();
    let own = dependencies.into_iter().chain(dev_dependencies).filter(|(_, version)| version.starts_with("workspace:"));
    let names = HashSet::<String>::from_iter(own.map(|(name, _)| name));
    let is_named = |package: &PathBuf| {
        let manifest = fs::read(package.join("package.json")).unwrap_or_default();
        let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
        manifest["name"].as_str().is_some_and(|name| names.contains(name))
    };
    let all = fs::read_dir(root.join("packages")).into_iter().flatten().flatten().map(|entry| entry.path());
    all.filter(is_named).filter_map(|package| Some(package.strip_prefix(root).ok()?.to_owned())).collect()
}

/// Why the bundle in `root` will not do. A file that a source map holds must have that text, and any other must be older
/// than the bundle.
pub fn flaw(root: &Path) -> Option<String> {
    let bundle = root.join(BUNDLE);
    let Ok(built) = fs::metadata(bundle.join("index.html")).and_then(|index| index.modified()) else {
        return Some(format!("has no {BUNDLE}"));
    };
    let stale = |path: &Path| {
        Some(format!("has a {BUNDLE} that is not built from {}", path.strip_prefix(root).ok()?.display()))
    };
    let (files, mut mapped) = (WalkDir::new(&bundle).into_iter().flatten().map(DirEntry::into_path), HashSet::new());
    for map in files.filter(|path| path.extension().is_some_and(|end| end == "map")) {
        let Ok(SourceMap { sources, sources_content }) = serde_json::from_slice(&fs::read(&map).ok()?) else {
            continue;
        };
        for (source, text) in sources.iter().zip(sources_content) {
            let Some(text) = text.filter(|_| !source.contains(DEPENDENCIES) && !source.contains(['?', '\0'])) else {
                continue;
            };
            // A plugin's own module is no file.
            let Ok(path) = map.with_file_name(source).canonicalize() else { continue };
            if fs::read_to_string(&path).is_ok_and(|own| {
                !own.trim_start_matches('\u{feff}').lines().eq(text.trim_start_matches('\u{feff}').lines())
            }) {
                return stale(&path).or(Some(format!("has a {BUNDLE} from another checkout")));
            }
            mapped.insert(path);
        }
    }
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.path() != bundle && name != DEPENDENCIES && !name.starts_with('.') && !name.ends_with(".tsbuildinfo")
    };
    let folders = [WEB_APP.into()].into_iter().chain(packages_of(root, WEB_APP));
    let mut files =
        folders.flat_map(|folder| WalkDir::new(root.join(folder)).into_iter().filter_entry(is_source).flatten());
    let is_newer =
        |file: &DirEntry| file.metadata().ok().and_then(|own| own.modified().ok()).is_some_and(|time| time > built);
    let counts = |file: &DirEntry| {
        let own = file.path().strip_prefix(root).unwrap_or(file.path()).to_string_lossy();
        file.file_type().is_file() && !mapped.contains(file.path()) && !is_test_or_prose(&own)
    };
    files.find(|file| counts(file) && is_newer(file)).and_then(|file| stale(file.path()))
}
