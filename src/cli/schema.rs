//! `understudy schema`.

use contracts::{rules::Rules, script};
use harness::{explore::Invariants, scenario::Scenario};
use schemars::{JsonSchema, generate::SchemaSettings};

use super::{Exit, print};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Scenario,
    Rules,
    Script,
    Invariants,
}

/// A scenario file or a rules file of understudy.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(title = "understudy")]
#[expect(dead_code, reason = "only its schema is wanted")]
enum AnyFile {
    Scenario(Scenario),
    Rules(Rules),
}

pub fn print_schema(kind: Option<Kind>) -> Exit {
    // The draft that editors' YAML support reads best.
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match kind {
        None => generator.into_root_schema_for::<AnyFile>(),
        Some(Kind::Scenario) => generator.into_root_schema_for::<Scenario>(),
        Some(Kind::Rules) => generator.into_root_schema_for::<Rules>(),
        Some(Kind::Invariants) => generator.into_root_schema_for::<Invariants>(),
        Some(Kind::Script) => generator.into_root_schema_for::<Vec<script::Step>>(),
    };
    print(format_args!("{:#}\n", schema.as_value()));
    Exit::Success
}
