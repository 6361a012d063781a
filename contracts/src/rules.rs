//! Rules files: scripts for prompts that carry none.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    captures::{self, Captured},
    pattern::Pattern,
    script::{self, Step},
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
    #[schemars(with = "Vec<Rule>")]
    rules: Vec<CheckedRule>,
    /// What a process plays before it answers anything: the first of these that matches.
    #[serde(default)]
    on_start: Vec<Start>,
}

/// A pattern and its script.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// A regular expression, sought anywhere in the prompt.
    #[schemars(with = "String")]
    when: Pattern,
    /// The script. In its texts `{{name}}` stands for what the group `(?<name>…)` matched.
    steps: Vec<Step>,
}

impl Rule {
    /// A pattern with no named group leaves its script as it is, braces and all.
    fn script<'a>(&'a self, text_of: impl Fn(&str) -> &'a str) -> Result<Vec<Step>, String> {
        let captured: Captured = self.when.0.capture_names().flatten().map(|name| (name, text_of(name))).collect();
        if captured.is_empty() { Ok(self.steps.clone()) } else { captures::fill(&self.steps, &captured) }
    }
}

/// A rule whose placeholders are known to be sound.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Rule")]
struct CheckedRule(Rule);

impl TryFrom<Rule> for CheckedRule {
    type Error = String;

    fn try_from(rule: Rule) -> Result<Self, String> {
        rule.script(|_| "x").map(|_| Self(rule))
    }
}

/// Faults for a process that has had no prompt yet.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// A regular expression, sought in the process's arguments. Without it, every process.
    #[schemars(with = "Option<String>")]
    when: Option<Pattern>,
    /// The faults and pauses.
    #[serde(deserialize_with = "script::at_the_start")]
    steps: Vec<Step>,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let rules: Self = yaml::parse(text)?;
        let scripts =
            rules.rules.iter().map(|rule| &rule.0.steps).chain(rules.on_start.iter().map(|start| &start.steps));
        yaml::check_steps(scripts.clone().map(|steps| script::count(steps)).sum())?;
        script::check_faults(scripts.flatten()).map_err(|unknown| unknown.in_text(text))?;
        Ok(rules)
    }

    /// What a process with these arguments plays first.
    pub fn script_at_start(self, arguments: &str) -> Vec<Step> {
        let matches = |start: &Start| start.when.as_ref().is_none_or(|when| when.0.is_match(arguments));
        self.on_start.into_iter().find(matches).map(|start| start.steps).unwrap_or_default()
    }

    /// The script of the first rule that matches. What it captured may spoil it, as a path with `..` does.
    pub fn script_for(&self, prompt: &str) -> Result<Option<Vec<Step>>, String> {
        let script = self.rules.iter().find_map(|CheckedRule(rule)| {
            let found = rule.when.0.captures(prompt)?;
            Some(rule.script(|name| found.name(name).map_or("", |group| group.as_str())))
        });
        script.transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_wins() {
        let text = "rules:\n- {when: 'a\\d', steps: [say: one]}\n- {when: a, steps: [say: two]}";
        let script = |prompt| Rules::parse(text).unwrap().script_for(prompt).unwrap();
        assert_eq!(script("x a1"), Some(vec![Step::Say("one".into())]));
        assert_eq!(script("x a"), Some(vec![Step::Say("two".into())]));
        assert_eq!(script("b"), None);
    }

    fn filled(steps: &str, prompt: &str) -> Result<Vec<Step>, String> {
        let rules = Rules::parse(&format!("rules:\n- when: '(?s)do (?<it>.*)'\n  steps: {steps}"));
        Ok(rules.map_err(|mistake| mistake.to_string())?.script_for(prompt)?.unwrap())
    }

    #[test]
    fn captured_text_stays_text() {
        let text = "a\n- exit: 1\n{{it}} $1";
        assert_eq!(filled("[say: '<{{it}}>']", &format!("do {text}")), Ok(vec![Step::Say(format!("<{text}>"))]));
        let search = script::parse(r"- search: {pattern: '^a\.b'}").unwrap();
        assert_eq!(filled("[search: {pattern: '^{{it}}'}]", "do a.b"), Ok(search));
        let call = script::parse("- call: {tool: t, args: {shell: {run: a b}}}").unwrap();
        assert_eq!(filled("[call: {tool: t, args: {shell: {run: '{{it}}'}}}]", "do a b"), Ok(call));
    }

    #[test]
    fn a_shell_gets_captured_text_as_one_word() {
        for text in ["5", "", "a  b", "'; echo no; '", "$(echo no) `echo no` \"*\" \\", "a\necho no"] {
            let steps = filled("[shell: 'printf \"<%s>\" {{it}} # {{it}}']", &format!("do {text}")).unwrap();
            let Step::Shell(shell) = &steps[0] else { panic!("{steps:?}") };
            let output = std::process::Command::new("bash").args(["-c", &shell.run]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("<{text}>"));
        }
    }

    #[test]
    fn the_shells_own_signs_are_left_alone_and_so_are_braces_with_no_named_group() {
        let own = "[shell: 'echo $1 ${it} $it']";
        assert_eq!(filled(own, "do a"), Ok(script::parse(own).unwrap()));
        let rules = Rules::parse("rules: [{when: '(a)', steps: [say: '{{1}} {{it}}']}]").unwrap();
        assert_eq!(rules.script_for("a"), Ok(Some(vec![Step::Say("{{1}} {{it}}".into())])));
    }

    #[test]
    fn a_placeholder_that_cannot_be_filled_is_named() {
        for (steps, prompt, cause) in [
            ("[say: '{{ti}}']", "", "line 2: unknown group `ti`; did you mean `it`?"),
            ("[shell: 'echo \"{{it}}\"']", "", "line 2: in a shell `{{it}}` is already one word"),
            ("[read: '{{it}}']", "do ../a", "`../a` must stay inside"),
        ] {
            let error = filled(steps, prompt).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_bad_pattern_is_reported_on_its_line() {
        let mistake = Rules::parse("rules:\n- when: a\n  steps: []\n- when: '('\n  steps: []").unwrap_err();
        assert_eq!(mistake.line, 4);
        assert!(mistake.message.contains("unclosed group"), "{mistake}");
    }
}
