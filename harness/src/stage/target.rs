//! What a run is aimed at.

use std::{
    collections::HashSet,
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use contracts::yaml;

use super::{
    Attached, bundle,
    fingerprint::{Fingerprint, source_files},
    interface::Interface,
    revision::{self, Revision},
    tree::Tree,
};
use crate::{
    Error, Result,
    browser::{Browser, Bundled},
    change::{Change, is_test_or_prose},
    driver::{command_line::ENTRY_POINT, page::WEB_APP},
    probe::Watch,
};

/// The hidden subcommand by which the binary becomes the reference.
pub const REFERENCE_COMMAND: &str = "__reference";

/// How the word for a revision begins.
const REVISION: &str = "git:";
const BUILTIN: [&str; 2] = ["builtin:before", "builtin:after"];

/// A server to drive.
#[derive(Clone, Debug)]
pub struct Target {
    /// As the user wrote it.
    spec: String,
    kind: Kind,
    /// Its server, if the user has started that.
    pub attached: Option<Attached>,
    /// The points in its source that the probe is to watch.
    pub watch: Arc<Watch>,
    /// The build on which a row with `upgrade` begins.
    pub from: Option<Arc<Target>>,
    pub interface: Arc<Interface>,
    /// If we have made it from a revision.
    tree: Option<Arc<Tree>>,
}

#[derive(Clone, Debug)]
enum Kind {
    Builtin(String),
    Checkout { root: PathBuf, node: PathBuf },
    Executable(PathBuf),
}

impl Target {
    /// Checks `builtin:before`, `builtin:after`, an installed T3 checkout or a `t3` executable.
    ///
    /// A misspelt built-in is [`Error::Invalid`]; a path that cannot be started is [`Error::Target`].
    pub fn find(spec: &str) -> Result<Self> {
        let kind = match spec.strip_prefix("builtin:") {
            Some(version) if BUILTIN.contains(&spec) => Kind::Builtin(version.to_owned()),
            Some(_) => return Err(Error::Invalid(yaml::unknown("target", spec, BUILTIN))),
            None if Path::new(spec).is_dir() => checkout(spec, Path::new(spec))?,
            None => Kind::Executable(executable(spec)?),
        };
        Ok(Self::new(spec.to_owned(), kind))
    }

    fn new(spec: String, kind: Kind) -> Self {
        Self { spec, kind, attached: None, watch: Arc::default(), from: None, interface: Arc::default(), tree: None }
    }

    /// Has both begin a row with `upgrade` on the first, whose own upgrade is then a plain restart.
    /// `prepare` builds the web app of the second, where a row needs that.
    pub fn pair(before: Self, mut after: Self, prepare: Option<&str>) -> [Self; 2] {
        let from = Some(Arc::new(before.clone()));
        after.interface = Interface::new(prepare.map(str::to_owned));
        [before, after].map(|target| Self { from: from.clone(), ..target })
    }

    /// The older build that `spec` names, which may be `git:REV` of this checkout.
    pub fn older(&self, spec: &str, prepare: Option<&str>) -> Result<Self> {
        match (spec.strip_prefix(REVISION), prepare) {
            (Some(revision), _) => self.at_revision(Some(revision), prepare),
            (None, None) => Self::find(spec),
            (None, Some(_)) => {
                Err(Error::Invalid(format!("--prepare sets up a revision, and {spec} is no {REVISION}REV")))
            }
        }
    }

    /// With the build that `spec` names, if any, for rows with `upgrade` to begin on.
    pub fn upgraded_from(self, spec: Option<&str>) -> Result<Self> {
        Ok(Self { from: spec.map(|spec| self.older(spec, None).map(Arc::new)).transpose()?, ..self })
    }

    /// This checkout at another revision, or else at its merge base with the main branch. `prepare` is the user's command
    /// that installs a checkout.
    pub fn at_revision(&self, word: Option<&str>, prepare: Option<&str>) -> Result<Self> {
        let root =
            self.root().ok_or_else(|| Error::Invalid(format!("{self} is no checkout, so it has no revisions")))?;
        let tree = Tree::of(&root, Revision::find(&root, word)?, prepare)?;
        let spec = format!("{REVISION}{:.12}", tree.commit);
        let kind = checkout(&spec, &tree.root)?;
        Ok(Self { tree: Some(tree.into()), ..Self::new(spec, kind) })
    }

    /// How two checkouts differ. From now on the servers of both say which of those lines they run.
    pub fn watch_change(targets: &mut [Self], is_aimed_at: bool) -> Result<Option<Change>> {
        let Ok(roots) = Vec::from_iter(targets.iter().filter_map(Self::root)).try_into() else { return Ok(None) };
        let change = Change::between(&roots, is_aimed_at)?;
        targets.iter_mut().zip(&change.watches).for_each(|(target, watch)| target.watch = watch.clone());
        Ok(Some(change))
    }

    /// Forgets what it knows of its web app, as after a save.
    pub fn renew_interface(&mut self) {
        self.interface = Interface::new(self.interface.prepare.clone());
    }

    pub async fn browser(&self, binary: &Path) -> Result<Arc<Browser>> {
        match self.is_builtin() {
            true => Err(Error::Unsupported("the reference has no interface".into())),
            false => self.interface.browser(binary, self.node()).await,
        }
    }

    /// None for an executable, which has its web app in it.
    pub async fn bundle(&self) -> Result<Option<Bundled>> {
        let Some(root) = self.root() else { return Ok(None) };
        self.interface.bundle(self.spec.clone(), root, &self.watch).await.map(Some)
    }

    /// Whether a change is in its web app, or in a package that only that has.
    pub fn has_changed_interface(&self, change: &Change) -> bool {
        let packages = |folder| self.root().map(|root| bundle::packages_of(&root, folder)).unwrap_or_default();
        let (mut own, servers) = (packages(WEB_APP), packages("apps/server"));
        own.retain(|package| !servers.contains(package));
        own.push(WEB_APP.into());
        let mut paths = change.files.iter().map(|file| file.path()).filter(|path| !is_test_or_prose(path));
        paths.any(|path| own.iter().any(|folder| Path::new(path).starts_with(folder)))
    }

    pub fn is_a_revision(&self) -> bool {
        self.tree.is_some()
    }

    /// The word that names it by itself, as `--t3` takes it.
    pub fn word(&self) -> String {
        self.tree.as_ref().map_or_else(|| self.spec.clone(), |tree| tree.root.display().to_string())
    }

    /// The word for the checkout that the working folder is in, or else for the reference.
    pub fn nearby() -> String {
        let here = std::env::current_dir().unwrap_or_default();
        match here.ancestors().position(|folder| folder.join(ENTRY_POINT).is_file()) {
            Some(0) => ".".to_owned(),
            Some(depth) => vec![".."; depth].join("/"),
            None => BUILTIN[1].to_owned(),
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self.kind, Kind::Builtin(_))
    }

    /// A checkout's folder, as Node names it.
    pub(crate) fn root(&self) -> Option<PathBuf> {
        if let Kind::Checkout { root, .. } = &self.kind { fs::canonicalize(root).ok() } else { None }
    }

    /// The commit that a checkout is at, with `+` after it if tracked files have changed.
    pub fn commit(&self) -> Option<String> {
        self.tree.as_ref().map(|tree| tree.commit.clone()).or_else(|| revision::head(&self.root()?))
    }

    /// A fingerprint of all that its server can load. Only a checkout has one: an executable may start anything.
    pub fn whole_state(&self) -> Option<String> {
        let (Kind::Checkout { root, node }, None) = (&self.kind, &self.attached) else { return None };
        let mut all = Fingerprint::default();
        all.stamp(node);
        all.stamp_all(root).ok().map(|()| all.finish())
    }

    /// A fingerprint that is cheap enough to take again and again: of its source, but for the files in `except`.
    pub fn source_state(&self, except: &HashSet<PathBuf>) -> String {
        let mut all = Fingerprint::default();
        match &self.kind {
            Kind::Builtin(_) => {}
            Kind::Checkout { root, .. } => source_files(root, except).iter().for_each(|file| all.stamp(file)),
            Kind::Executable(path) => all.stamp(path),
        }
        all.finish()
    }

    /// A fingerprint that is the same for the same build on another machine.
    pub fn build(&self) -> String {
        match &self.kind {
            _ if let Some(tree) = &self.tree => tree.commit.clone(),
            Kind::Builtin(version) => version.clone(),
            Kind::Executable(path) => Fingerprint::of(fs::read(path)),
            Kind::Checkout { root, .. } => {
                let mut git = Command::new("git");
                git.arg("-C").arg(root).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
                let listed = self.commit().and_then(|_| output(&mut git));
                let listed: Option<HashSet<_>> = listed.as_ref().map(|all| all.split('\0').map(Path::new).collect());
                let (root, mut all) = (fs::canonicalize(root).unwrap_or_default(), Fingerprint::default());
                for file in source_files(&root, &HashSet::new()) {
                    let name = file.strip_prefix(&root).unwrap_or(&file);
                    if listed.as_ref().is_none_or(|listed| listed.contains(name)) {
                        all.add(name.as_os_str().as_encoded_bytes());
                        all.add(fs::read(&file).unwrap_or_default());
                    }
                }
                all.finish()
            }
        }
    }

    /// The program, and the arguments that come before a subcommand.
    pub(crate) fn command(&self, binary: &Path) -> (PathBuf, Vec<String>) {
        match &self.kind {
            Kind::Builtin(version) => (binary.to_owned(), vec![REFERENCE_COMMAND.into(), version.clone()]),
            Kind::Checkout { root, node } => (node.clone(), vec![root.join(ENTRY_POINT).display().to_string()]),
            Kind::Executable(path) => (path.clone(), Vec::new()),
        }
    }

    /// The Node that the server's children should find. An installed `t3` is often a script that needs one.
    pub(crate) fn node(&self) -> Option<PathBuf> {
        match &self.kind {
            Kind::Builtin(_) => None,
            Kind::Checkout { node, .. } => Some(node.clone()),
            Kind::Executable(_) => find_node().map(|(path, _)| path),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spec)
    }
}

fn executable(spec: &str) -> Result<PathBuf> {
    let path = Path::new(spec);
    let found = if path.exists() { which::which(Path::new(".").join(path)) } else { which::which(path) };
    found.ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
        let problem = if path.exists() { "is not executable" } else { "does not exist" };
        Error::Target(format!(
            "the target {spec} {problem}; give builtin:before, builtin:after, an installed T3 checkout or a t3 executable"
        ))
    })
}

fn checkout(spec: &str, folder: &Path) -> Result<Kind> {
    let fail = |problem: String| Error::Target(format!("the target {spec} {problem}"));
    let root = std::path::absolute(folder).map_err(|error| fail(error.to_string()))?;
    if !root.join(ENTRY_POINT).is_file() {
        return Err(fail(format!("is not a T3 checkout: it has no {ENTRY_POINT}")));
    }
    if !["apps/server/node_modules", "node_modules"].iter().any(|folder| root.join(folder).is_dir()) {
        return Err(fail(
            "is not installed: it has no node_modules. Install its dependencies as its README says".into(),
        ));
    }
    match find_node() {
        Some((node, true)) => Ok(Kind::Checkout { root, node }),
        Some((node, false)) => {
            Err(fail(format!("needs Node 24 first on PATH; {} cannot run TypeScript", node.display())))
        }
        None => Err(fail("needs Node 24, and there is no node on PATH".into())),
    }
}

/// The real executable behind `node`, since a version manager's shim fails in a fresh home, and whether it runs
/// TypeScript.
fn find_node() -> Option<(PathBuf, bool)> {
    let answer = output(Command::new("node").args(["-p", "`${!!process.features.typescript} ${process.execPath}`"]))?;
    let (typescript, path) = answer.split_once(' ')?;
    Some((path.into(), typescript == "true"))
}

fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
