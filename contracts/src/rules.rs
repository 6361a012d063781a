//! Rules files: scripts for prompts that carry none.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    script::Step,
    yaml::{self, Mistake},
};

/// The environment variable that names a rules file.
pub const RULES_VAR: &str = "UNDERSTUDY_RULES";

/// The rules file that the environment names, if it names one.
pub fn ambient_path() -> Option<std::path::PathBuf> {
    std::env::var_os(RULES_VAR).filter(|path| !path.is_empty()).map(Into::into)
}

/// Scripts for prompts that carry none. The first rule that matches is played.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// The file format's version.
    #[serde(default, rename = "format")]
    _format: yaml::Format,
    /// The rules, in the order in which they are tried.
    rules: Vec<Rule>,
}

/// A pattern and its script.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// A regular expression, sought anywhere in the prompt.
    #[schemars(with = "String")]
    when: Pattern,
    /// The script.
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let rules: Self = yaml::parse(text)?;
        yaml::check_steps(rules.rules.iter().map(|rule| rule.steps.len()).sum())?;
        Ok(rules)
    }

    pub fn script_for(&self, prompt: &str) -> Option<Vec<Step>> {
        self.rules.iter().find(|rule| rule.when.0.is_match(prompt)).map(|rule| rule.steps.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_wins() {
        let text = "rules:\n- {when: 'a\\d', steps: [say: one]}\n- {when: a, steps: [say: two]}";
        let script = |prompt| Rules::parse(text).unwrap().script_for(prompt);
        assert_eq!(script("x a1"), Some(vec![Step::Say("one".into())]));
        assert_eq!(script("x a"), Some(vec![Step::Say("two".into())]));
        assert_eq!(script("b"), None);
    }

    #[test]
    fn a_bad_pattern_is_reported_on_its_line() {
        let mistake = Rules::parse("rules:\n- when: a\n  steps: []\n- when: '('\n  steps: []").unwrap_err();
        assert_eq!(mistake.line, 4);
        assert!(mistake.message.contains("unclosed group"), "{mistake}");
    }
}
