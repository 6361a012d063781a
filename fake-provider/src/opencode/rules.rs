//! Permission rules. The last one that matches decides.

use serde::{Deserialize, Serialize};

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
    let chars = |text: &str| text.chars().collect::<Vec<_>>();
    let text = chars(text);
    fits(&chars(pattern), &text) || pattern.strip_suffix(" *").is_some_and(|bare| fits(&chars(bare), &text))
}

/// Only the latest `*` is ever widened, so no pattern takes exponential time.
fn fits(pattern: &[char], text: &[char]) -> bool {
    let (mut wanted, mut seen, mut star) = (0, 0, None);
    while seen < text.len() {
        match (pattern.get(wanted), star) {
            (Some('*'), _) => (star, wanted) = (Some((wanted + 1, seen)), wanted + 1),
            (Some(&next), _) if next == '?' || next == text[seen] => (wanted, seen) = (wanted + 1, seen + 1),
            (_, Some((after, from))) => (star, wanted, seen) = (Some((after, from + 1)), after, from + 1),
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(|&rest| rest == '*')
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
