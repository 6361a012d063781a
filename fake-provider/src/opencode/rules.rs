//! Permission rules. The last one that matches decides.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub action: String,
    pub resource: String,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Deny,
    Ask,
}

/// `None` if no rule matches.
pub fn decide(rules: &[Rule], action: &str, resource: &str) -> Option<Effect> {
    let applies = |rule: &&Rule| matches(&rule.action, action) && matches(&rule.resource, resource);
    rules.iter().rfind(applies).map(|rule| rule.effect)
}

/// `*` stands for any text and `?` for one character. `git *` also matches a bare `git`.
fn matches(pattern: &str, text: &str) -> bool {
    let fits = |pattern| WildMatch::new(pattern).matches(text);
    fits(pattern) || pattern.strip_suffix(" *").is_some_and(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_as_they_do_in_opencode() {
        for (pattern, text) in [("*", ""), ("git *", "git"), ("git *", "git log\n"), ("a*b*c", "abxbc"), ("?", "é")] {
            assert!(matches(pattern, text), "{pattern} should match {text}");
        }
        for (pattern, text) in [("git *", "gitk"), ("a*b", "abc"), ("?", ""), ("a.c", "abc"), ("", "a")] {
            assert!(!matches(pattern, text), "{pattern} should not match {text}");
        }
    }
}
