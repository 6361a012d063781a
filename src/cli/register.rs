//! `understudy register`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf, absolute},
};

use clap::Args;
use contracts::{Provider, hub::HUB_VAR, rules::RULES_VAR};
use harness::register::{self, Binary, Error};

use super::{
    Exit, Problem,
    arguments::{Choice, provider_or_all, read_rules},
    print,
    terminal::harmless,
};

#[derive(Args)]
pub struct RegisterArgs {
    /// T3's home, the folder that holds userdata; usually ~/.t3
    #[arg(long, value_name = "DIR")]
    home: PathBuf,
    /// claude, codex, opencode or acp; several with commas, or all [default: claude, or all with --remove]
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = provider_or_all)]
    provider: Vec<Choice>,
    /// The socket of a hub, for gates and the journal
    #[arg(long, value_name = "SOCKET")]
    hub: Option<PathBuf>,
    /// A rules file, for prompts that carry no script
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Take the fakes out again
    #[arg(long, conflicts_with_all = ["hub", "rules"])]
    remove: bool,
}

impl RegisterArgs {
    fn providers(&self) -> Vec<Provider> {
        let named = self.provider.iter().flat_map(|choice| match choice {
            Choice::One(provider) => std::slice::from_ref(provider),
            Choice::All => Provider::ALL,
        });
        match named.copied().collect::<BTreeSet<_>>() {
            named if !named.is_empty() => named.into_iter().collect(),
            _ if self.remove => Provider::ALL.to_vec(),
            _ => vec![Provider::default()],
        }
    }
}

pub fn register(args: &RegisterArgs) -> Result<Exit, Problem> {
    let providers = args.providers();
    let changed = if args.remove { register::remove(&args.home, &providers)? } else { add(args, &providers)? };
    let names = providers.iter().map(|provider| provider.name()).collect::<Vec<_>>().join(", ");
    let files = changed.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(" and ");
    let home = args.home.display();
    print(harmless(&match (args.remove, changed.is_empty()) {
        (false, false) => format!("Registered {names} in {files}. In T3, pick the provider named Understudy.\n"),
        (false, true) => format!("Already registered in {home}: {names}.\n"),
        (true, false) => format!("Unregistered {names} in {files}.\n"),
        (true, true) => format!("Not registered in {home}: {names}.\n"),
    }));
    Ok(Exit::Success)
}

fn add(args: &RegisterArgs, providers: &[Provider]) -> Result<Vec<PathBuf>, Problem> {
    args.rules.as_deref().map(read_rules).transpose()?;
    // T3 starts a provider in the project's folder.
    let whole = |path: Option<&Path>| path.map(absolute).transpose();
    let (hub, rules) = (whole(args.hub.as_deref())?, whole(args.rules.as_deref())?);
    let variables = [(HUB_VAR, hub.as_deref()), (RULES_VAR, rules.as_deref())];
    let environment: Vec<_> = variables.into_iter().filter_map(|(name, path)| Some((name, path?))).collect();
    Ok(register::add(&args.home, providers, &binary()?, &environment)?)
}

/// npm and pnpm keep a package in a folder that they may clear or rename.
fn binary() -> Result<Binary, Problem> {
    Ok(Binary { path: std::env::current_exe()?, may_vanish: crate::launcher::is_our_parent() })
}

pub fn link(folder: &Path) -> Result<Exit, Problem> {
    register::link(folder, Provider::ALL, &binary()?)?;
    print(harmless(&format!("Linked claude, codex, opencode and acp in {}.\n", folder.display())));
    Ok(Exit::Success)
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Settings { path, text, mistake } => Self::in_file(&path, &text, &mistake),
            Error::File { .. } => Self::bad_input(error.to_string()),
        }
    }
}
