//! `understudy contracts`.

use clap::Args;
use contracts::yaml;
use harness::build::Entry;
use serde_json::{Map, Value, json};

use super::{
    Exit, Problem,
    arguments::{build_of, target},
    print,
    terminal::harmless,
};

#[derive(Args)]
pub struct ContractsArgs {
    /// A command, a method, an MCP tool or a variable of expressions; without one, all their names
    name: Option<String>,
    /// An installed T3 checkout [default: the one that this folder is in]
    #[arg(long, value_name = "DIR")]
    t3: Option<String>,
    /// Print JSON Schema
    #[arg(long)]
    json: bool,
}

pub fn look_up(args: &ContractsArgs) -> Result<Exit, Problem> {
    let target = target(args.t3.as_deref())?;
    let contracts = build_of(&target)?.contracts;
    let chosen: Vec<_> =
        contracts.entries().filter(|entry| args.name.as_ref().is_none_or(|it| it == entry.name)).collect();
    if let (Some(name), []) = (&args.name, &chosen[..]) {
        let nearest = yaml::nearest(name, contracts.entries().map(|entry| entry.name)).unwrap_or_default();
        return Err(Problem::bad_input(format!("{target} declares no `{name}`; did you mean `{nearest}`?")));
    }
    let text = |Entry { kind, name, schema }: &Entry| match args.name {
        Some(_) => {
            let about = schema.description.as_ref().map(|about| format!("\n{about}\n")).unwrap_or_default();
            format!("{kind} {name} {}\n{about}", schema.outline(Some(0)))
        }
        None => format!("{kind:9}{name}\n"),
    };
    if args.json {
        let mut all = Value::from(Map::new());
        chosen.iter().for_each(|entry| all[entry.kind][entry.name] = json!(entry.schema));
        print(format_args!("{all:#}\n"));
    } else {
        print(harmless(&String::from_iter(chosen.iter().map(text))));
    }
    Ok(Exit::Success)
}
