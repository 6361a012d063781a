//! The arguments that several commands take.

use std::{path::Path, time::Duration};

use contracts::{
    Provider,
    rules::{Rules, ambient_path},
    time::Period,
};

use harness::{build::Build, explore::Invariants, run::OutDir, stage::Target};

use super::{Problem, catalogue};

pub const TARGET_HELP: &str = "builtin:after, builtin:before, an installed T3 checkout, or a t3 executable";

pub const FROM_HELP: &str = "The older build, on which the steps before an `upgrade` run: a target, or git:REV of --t3";
pub const PREPARE_HELP: &str =
    "Your command that installs a checkout. It sets git:REV up once, which otherwise shares your packages";

/// The old build, which may be a revision of the new one, and the new.
pub fn both(before: &str, after: &str, prepare: Option<&str>) -> Result<Vec<Target>, Problem> {
    let after = Target::find(after)?;
    Ok(Target::pair(after.older(before, prepare)?, after, prepare).into())
}

/// With a revision among the `targets`, the user is in their checkout, and no default folder is to be made there.
pub fn claim_out(path: Option<&Path>, targets: &[Target]) -> Result<OutDir, Problem> {
    Ok(if targets
        .iter()
        .flat_map(|target| target.from.as_deref().into_iter().chain([target]))
        .any(Target::is_a_revision)
    {
        OutDir::claim_aside(path)
    } else {
        OutDir::claim(path)
    }?)
}

pub fn default_target_help() -> String {
    format!("{TARGET_HELP} [default: the checkout that this folder is in, or else builtin:after]")
}

pub fn target(word: Option<&str>) -> Result<Target, Problem> {
    Ok(Target::find(&word.map_or_else(Target::nearby, str::to_owned))?)
}

/// What a target says of itself, where a command cannot do without that.
pub fn build_of(target: &Target) -> Result<Build, Problem> {
    let remedy = "Give --t3 an installed T3 checkout";
    target.described()?.ok_or_else(|| Problem::bad_input(format!("{target} has no contracts to read. {remedy}")))
}

#[derive(Clone, Copy)]
pub enum Choice {
    One(Provider),
    All,
}

pub fn provider_or_all(word: &str) -> Result<Choice, String> {
    if word == "all" { Ok(Choice::All) } else { word.parse().map(Choice::One) }
}

pub fn period(text: &str) -> Result<Duration, String> {
    Period::try_from(text.to_owned()).map(|period| period.0)
}

/// A mistake in the rules would otherwise show only as failed turns.
pub fn read_rules(path: &Path) -> Result<Rules, Problem> {
    let text = catalogue::read(path)?;
    Rules::parse(&text).map_err(|mistake| Problem::in_file(path, &text, &mistake))
}

pub fn read_invariants(path: Option<&Path>) -> Result<Invariants, Problem> {
    let Some(path) = path else { return Ok(Invariants::default()) };
    let text = catalogue::read(path)?;
    Invariants::parse(&text).map_err(|mistake| Problem::in_file(path, &text, &mistake))
}

/// The rules that the environment names, if it does.
pub fn ambient_rules() -> Result<Option<Rules>, Problem> {
    ambient_path().map(|path| read_rules(&path)).transpose()
}
