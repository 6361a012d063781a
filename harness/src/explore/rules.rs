//! The file in which a user adds invariants, and lists the findings that are known.

use contracts::yaml::{self, Mistake};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    expression::{Expression, is_placeholder},
    operation::Invariant,
};

/// More for `explore` to check, and what it is not to fail on.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invariants {
    /// The file format's version.
    #[serde(default)]
    pub format: yaml::Format,
    #[serde(default)]
    pub invariants: Vec<OwnInvariant>,
    /// The `id` of each finding that is known.
    #[serde(default)]
    pub known: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnInvariant {
    pub name: String,
    /// An expression, as in `expect`, that must be true of every thread at rest.
    pub value: Expression,
}

impl Invariants {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let file = yaml::parse::<Option<Self>>(text)?.unwrap_or_default();
        let last_line_with = |words: &str| Vec::from_iter(text.lines()).iter().rposition(|line| line.contains(words));
        for (place, OwnInvariant { name, value }) in file.invariants.iter().enumerate() {
            let earlier = file.invariants[..place].iter().map(|earlier| earlier.name.as_str());
            let mut taken = Invariant::ALL.iter().map(|invariant| invariant.name()).chain(earlier);
            let (words, message) = match value
                .variables()
                .find(|name| is_placeholder(name) || ["run", "file"].contains(name))
            {
                Some(variable) => (variable, format!("an invariant is about any thread, so it has no `{variable}`")),
                None if name.trim().is_empty() => ("name", "a name cannot be empty".to_owned()),
                None if taken.any(|other| other == name) => {
                    (name.as_str(), format!("the name `{name}` is already in use"))
                }
                None => continue,
            };
            return Err(Mistake::new(last_line_with(words).map_or(1, |line| line + 1), message));
        }
        Ok(file)
    }
}
