//! The `understudy` binary. Called through a link named for a provider, it is that provider.

mod cli;
mod launcher;

use std::{env, path::Path, process::ExitCode};

use contracts::Provider;
use harness::{process, stage::REFERENCE_COMMAND};

fn main() -> ExitCode {
    let args: Vec<String> = env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let called_as = args.first().and_then(|path| Path::new(path).file_name()?.to_str()?.parse::<Provider>().ok());
    // These take another program's arguments, and start far more often than the rest, so they bypass clap.
    match (called_as, args.get(1..).unwrap_or_default()) {
        (Some(provider), rest) => fake(provider, rest),
        (_, [command, name, rest @ ..])
            if command == "provider"
                && let Ok(provider) = name.parse() =>
        {
            fake(provider, rest)
        }
        (_, [command, rest @ ..]) if command == REFERENCE_COMMAND => reference::run(rest.to_vec()),
        (_, [command, leftovers @ ..]) if command == process::KEEPER_COMMAND => {
            let leftovers: Vec<_> = leftovers.iter().map(Into::into).collect();
            process::keep(&leftovers).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
        }
        _ => cli::main(),
    }
}

fn fake(provider: Provider, args: &[String]) -> ExitCode {
    launcher::die_with_it();
    fake_provider::run(provider, args.to_vec())
}
