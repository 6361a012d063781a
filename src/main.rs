use std::{path::Path, process::ExitCode};

use contracts::Provider;

fn main() -> ExitCode {
    let mut args: Vec<String> = std::env::args().collect();
    let called = Path::new(&args.remove(0)).file_name().and_then(|name| name.to_str()?.parse::<Provider>().ok());
    match (called, args.as_slice()) {
        (Some(provider), _) => fake_provider::run(provider, args),
        (None, [command, name, rest @ ..]) if command == "provider" => match name.parse() {
            Ok(provider) => fake_provider::run(provider, rest.to_vec()),
            Err(_) => ExitCode::from(2),
        },
        (None, [command, rest @ ..]) if command == "__reference" => reference::run(rest.to_vec()),
        _ => ExitCode::from(2),
    }
}
