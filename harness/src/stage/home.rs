//! The folder in which one server runs, apart from everything of the user's.
//!
//! ```text
//! t3/  T3's home     user/  $HOME     bin/  first on PATH     server.log  journal.ndjson
//! project/  the git project of an MCP or Rust session         projects/  one for each row
//! ```

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use contracts::{
    Provider,
    hub::HUB_VAR,
    rules::{RULES_VAR, ambient_path},
    t3::TOOLS_VAR,
    time::CLOCK_VAR,
};
use serde_json::{Map, Value};

use super::{StageConfig, cache::cache_folder, target::Target};
use crate::{
    Error, Result,
    build::{Build, Contracts},
    driver::{ProductNames, settings},
    error::Context,
    process::Keeper,
};

/// T3 asks the login shell for its PATH, and falls back on the user's own if that gives none. It also runs its terminals
/// and setup scripts in that shell. This one does all three, and drops the options that would have it read a profile.
const LOGIN_SHELL: &str = r#"#!/bin/sh
for word; do
    case $word in
    --*) ;;
    -*c*) shift; exec /bin/sh -c "$@" ;;
    -*) ;;
    *) break ;;
    esac
    shift
done
if command -v bash >/dev/null; then exec bash --noprofile --norc "$@"; fi
exec /bin/sh "$@"
"#;

/// The most bytes in the path of a Unix socket, on the system that allows the fewest.
const SOCKET_PATH_BYTES: usize = 103;

const SETTINGS: &str = "settings.json";
const GIT_CONFIG: &str = "[user]\nname = understudy\nemail = understudy@example.invalid\n[maintenance]\nauto = false\n";

pub struct Home {
    pub root: PathBuf,
    /// A short path outside the home, for the hub's socket and the server's temporary files.
    pub scratch: PathBuf,
    /// The folder in `$TMPDIR`. It is also the one above, unless its path is too long for that.
    temporary: PathBuf,
    /// The file of the server's clock, if that can be moved.
    pub clock: Option<PathBuf>,
    /// The build that has it until an upgrade, and the one that is under test.
    older: Option<Tenant>,
    newest: Tenant,
    is_upgraded: AtomicBool,
}

/// A build that runs in a home.
pub struct Tenant {
    pub target: Target,
    pub names: ProductNames,
}

impl Tenant {
    pub fn of(target: &Target) -> Result<(Self, Option<Contracts>)> {
        let (names, contracts) = target.described()?.map(|Build { names, contracts }| (names, contracts)).unzip();
        Ok((Self { target: target.clone(), names: names.unwrap_or_default() }, contracts))
    }
}

impl Home {
    /// Makes the folders, and the keeper that will remove those which are not to be kept.
    pub fn new(config: &StageConfig, older: Option<Tenant>, newest: Tenant) -> Result<(Self, Keeper)> {
        let make = |parent: &Path| {
            let folder = tempfile::Builder::new().prefix("understudy-").tempdir_in(parent);
            folder.cannot(format_args!("make a temporary folder in {}", parent.display()))
        };
        let temporary = make(&std::env::temp_dir())?;
        // The server and its tools make sockets there too, under longer names than the hub's.
        let is_short = temporary.path().as_os_str().len() + 32 <= SOCKET_PATH_BYTES;
        let short = (!is_short).then(|| make(Path::new("/tmp"))).transpose()?;
        let root = config.home.clone().unwrap_or_else(|| temporary.path().join("home"));
        let root = std::path::absolute(root).cannot("find the current folder")?;
        fs::create_dir_all(&root).cannot(format_args!("make {}", root.display()))?;
        let scratch = short.as_ref().unwrap_or(&temporary).path().to_owned();
        let clock = (config.uses.controls && config.target.root().is_some()).then(|| scratch.join("clock"));
        let is_upgraded = AtomicBool::new(false);
        let home = Self { root, scratch, temporary: temporary.path().to_owned(), clock, older, newest, is_upgraded };
        let keeper = Keeper::new(&config.binary, &home.leftovers())?;
        short.into_iter().chain([temporary]).for_each(|folder| drop(folder.keep()));
        Ok((home, keeper))
    }

    /// The older build, for as long as it has the home.
    pub fn older(&self) -> Option<&Tenant> {
        self.older.as_ref().filter(|_| !self.is_upgraded.load(Ordering::Relaxed))
    }

    pub fn tenant(&self) -> &Tenant {
        self.older().unwrap_or(&self.newest)
    }

    /// Gives the home to the newer build. It keeps the settings that the older one has stored, under its own isolation.
    pub fn upgrade(&self, config: &StageConfig) -> Result<()> {
        let stored = self.state_folders().find_map(|state| fs::read(state.join(SETTINGS)).ok()).unwrap_or_default();
        self.is_upgraded.store(true, Ordering::Relaxed);
        let stored = serde_json::from_slice(&stored).cannot("read the older build's settings")?;
        self.write_settings(config, &stored).cannot(format_args!("write in {}", self.root.display()))
    }

    pub fn t3(&self) -> PathBuf {
        self.root.join("t3")
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("server.log")
    }

    pub fn socket(&self) -> PathBuf {
        self.scratch.join("hub")
    }

    fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn state_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.tenant().names.state_folders.iter().map(|folder| self.t3().join(folder))
    }

    /// The folders that must not outlive the server, however it ends.
    fn leftovers(&self) -> Vec<PathBuf> {
        let tenants = self.older.iter().chain([&self.newest]);
        let secrets = tenants.flat_map(|tenant| &tenant.names.secrets_folders).map(|folder| self.t3().join(folder));
        secrets.chain([self.scratch.clone(), self.temporary.clone()]).collect()
    }

    /// The server's whole environment.
    pub fn environment(&self) -> Vec<(String, String)> {
        let path = |path: PathBuf| path.display().to_string();
        let variables = [
            ("PATH", format!("{}:/usr/bin:/bin", path(self.bin()))),
            ("HOME", path(self.root.join("user"))),
            ("TMPDIR", path(self.scratch.clone())),
            ("SHELL", path(self.bin().join("login-shell"))),
            ("LANG", "C.UTF-8".into()),
            ("NO_COLOR", "1".into()),
        ];
        let own = self.tenant().names.switches.iter().map(|(name, value)| (name.as_str(), value.to_string()));
        // Node keys it by each file's contents.
        let compiled = cache_folder().map(|cache| ("NODE_COMPILE_CACHE", path(cache.join("node"))));
        variables.into_iter().chain(own).chain(compiled).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    pub fn create(&self, config: &StageConfig) -> Result<()> {
        if self.root.to_string_lossy().contains(':') {
            return Err(Error::Harness(format!("{} cannot go on PATH, since it has a colon", self.root.display())));
        }
        self.lay_out(config).cannot(format_args!("make {}", self.root.display()))
    }

    fn lay_out(&self, config: &StageConfig) -> io::Result<()> {
        let (binary, node) = (&config.binary, config.target.node());
        for folder in [self.root.join("user"), self.project(), self.bin()] {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        // Even a build that ignores the settings finds the fakes first.
        for provider in Provider::ALL {
            symlink(binary, self.bin().join(provider.name()))?;
        }
        for (name, program) in [("node", node), ("git", which::which("git").ok()), ("bash", which::which("bash").ok())]
        {
            program.map_or(Ok(()), |program| symlink(program, self.bin().join(name)))?;
        }
        let mut shell =
            File::options().create_new(true).write(true).mode(0o700).open(self.bin().join("login-shell"))?;
        shell.write_all(LOGIN_SHELL.as_bytes())?;

        fs::write(self.root.join("user/.gitconfig"), GIT_CONFIG)?;
        self.write_settings(config, &config.settings)
    }

    fn write_settings(&self, config: &StageConfig, extra: &Map<String, Value>) -> io::Result<()> {
        let names = &self.tenant().names;
        let socket = self.socket();
        let rules = ambient_path().map(std::path::absolute).transpose()?;
        let mut environment = vec![(HUB_VAR, socket.as_path())];
        environment.extend(rules.as_deref().map(|rules| (RULES_VAR, rules)));
        environment.extend(self.clock.as_deref().map(|clock| (CLOCK_VAR, clock)));
        let renamed = serde_json::to_string(&names.tools)?;
        environment.extend((!names.tools.is_empty()).then(|| (TOOLS_VAR, Path::new(&renamed))));
        let fakes = config.providers.iter().flat_map(|&provider| {
            let lanes = (1..=config.lanes).filter(move |_| provider.shares_its_process()).map(Some);
            let instance = settings::instance(provider, &self.bin(), &environment);
            let is_grok = provider == Provider::Acp && names.has_acp_as_grok;
            let instance = if is_grok { settings::as_grok(instance) } else { instance };
            let id = move |lane| settings::instance_id(provider) + &settings::lane_suffix(lane);
            [None].into_iter().chain(lanes).map(move |lane| (id(lane), instance.clone()))
        });
        let text = format!("{:#}\n", settings::isolated(&names.providers, fakes, extra));
        self.state_folders().try_for_each(|state| {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&state)?;
            fs::write(state.join(SETTINGS), &text)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn the_login_shell_runs_a_command_or_what_is_typed_and_reads_no_profile() {
        let home = tempfile::tempdir().unwrap();
        for profile in [".profile", ".bash_profile", ".bashrc"] {
            fs::write(home.path().join(profile), "echo profile").unwrap();
        }
        fs::write(home.path().join("shell"), LOGIN_SHELL).unwrap();
        fs::write(home.path().join("typed"), "echo typed").unwrap();
        for (words, said) in [
            (&["-ilc", "echo asked"][..], "asked\n"),
            (&["--login", "-i", "-c", "echo asked"], "asked\n"),
            (&["-l"], "typed\n"),
            (&[], "typed\n"),
        ] {
            let mut shell = Command::new("sh");
            shell.arg("shell").args(words).current_dir(&home).env("HOME", home.path());
            let output = shell.stdin(Stdio::from(File::open(home.path().join("typed")).unwrap())).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), said, "{words:?}");
        }
    }
}
