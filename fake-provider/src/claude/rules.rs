//! Permission rules, such as `Bash(git *)` and `Edit(src/**)`, and what each covers.

use std::path::Path;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{config_folder, tools};
use crate::engine::Action;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Behavior {
    Allow,
    Ask,
    Deny,
}

impl Behavior {
    pub fn key(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// Where settings come from, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    UserSettings,
    ProjectSettings,
    LocalSettings,
    FlagSettings,
    PolicySettings,
    CliArg,
    Session,
}

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    tool: &'a str,
    /// What stands in the brackets.
    pub content: Option<&'a str>,
    pub source: Source,
}

impl<'a> Rule<'a> {
    pub fn parse(text: &'a str, source: Source) -> Self {
        let parts = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let (tool, content) = parts.map_or((text, None), |(tool, content)| (tool, Some(content)));
        Self { tool: tools::current_name(tool), content: content.filter(|it| !matches!(*it, "" | "*")), source }
    }

    /// Whether it covers every use of the tool of this name.
    pub fn covers_tool(self, name: &str) -> bool {
        let is_its_server =
            name.starts_with("mcp__") && name.strip_prefix(self.tool).is_some_and(|it| it.starts_with("__"));
        self.content.is_none() && (is_its_server || fits(self.tool, name))
    }

    /// Whether it covers an action. Of a shell's commands, one is enough.
    pub fn covers(self, action: &Action, cwd: &str) -> bool {
        match (self.tool, self.content, action) {
            (_, None, _) => self.covers_tool(&tools::name(action)),
            ("Bash", _, Action::Shell(_) | Action::Search { .. }) => {
                let line = action.command();
                self.covers_command(&line) || commands(&line).into_iter().any(|it| self.covers_command(bare(it)))
            }
            ("Edit", Some(glob), Action::Edit(change)) => self.covers_path(glob, &change.file.path, cwd),
            ("Read", Some(glob), Action::Read(file)) => self.covers_path(glob, &file.path, cwd),
            ("Agent", Some(kind), Action::Subagent { .. }) => kind == tools::AGENT_TYPE,
            _ => false,
        }
    }

    pub fn covers_command(self, command: &str) -> bool {
        let Some(pattern) = self.content.filter(|_| self.tool == "Bash") else { return false };
        match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
            Some(start) => fits(start, command) || fits(&format!("{start} *"), command),
            None => fits(pattern, command),
        }
    }

    /// As in a `.gitignore`, after a start that says from which folder.
    fn covers_path(self, glob: &str, path: &Path, cwd: &str) -> bool {
        let (base, glob) = match (glob.strip_prefix("//"), glob.strip_prefix("~/")) {
            (Some(rest), _) => ("/".into(), format!("/{rest}")),
            (_, Some(rest)) => (std::env::home_dir().unwrap_or_default(), format!("/{rest}")),
            _ if glob.starts_with('/') && self.source == Source::UserSettings => (config_folder(), glob.to_owned()),
            _ => (cwd.into(), glob.strip_prefix("./").unwrap_or(glob).to_owned()),
        };
        let glob = glob.trim_end_matches("/**").trim_end_matches('/');
        let start = if glob.is_empty() || glob.contains('/') { "^" } else { "(^|/)" };
        let mut pattern = regex::escape(glob.trim_start_matches('/'));
        for (wildcard, meaning) in [(r"\*\*/", "(.*/)?"), (r"\*\*", ".*"), (r"\*", "[^/]*"), (r"\?", "[^/]")] {
            pattern = pattern.replace(wildcard, meaning);
        }
        let end = if pattern.is_empty() { "" } else { "(/|$)" };
        path.strip_prefix(base).is_ok_and(|inner| is_match(&format!("{start}{pattern}{end}"), &inner.to_string_lossy()))
    }
}

fn is_match(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

/// `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    // No command or name has a NUL, so nothing stands for one character.
    wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

/// A command without the variables that are set before it.
fn bare(mut command: &str) -> &str {
    while let Some((_, rest)) = command.split_once(' ').filter(|(word, _)| word.contains('=')) {
        command = rest.trim_start();
    }
    command
}

/// The commands in a shell's line, those that it substitutes too.
pub fn commands(line: &str) -> Vec<&str> {
    let (mut quote, mut before) = (None, ' ');
    let parts = line.split(|letter| {
        let previous = std::mem::replace(&mut before, letter);
        match (quote, previous, letter) {
            (Some('\''), _, '\'') => quote = None,
            (Some('\''), ..) => {}
            (_, '\\', _) => before = ' ',
            (Some(_), _, '"') => quote = None,
            (None, _, '\'' | '"') => quote = Some(letter),
            (None, '>' | '<', '&') => {}
            (None, _, ';' | '&' | '|' | '\n' | '(' | ')') | (_, _, '`') | (_, '$', '(') => return true,
            _ => {}
        }
        false
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::File;

    fn covers(rule: &str, action: &Action) -> bool {
        Rule::parse(rule, Source::CliArg).covers(action, "/work")
    }

    #[test]
    fn a_rule_finds_its_command_anywhere_in_a_line_but_in_quotes() {
        let shell = |run: &str| Action::Shell(run.to_owned().into());
        for run in ["rm", "rm a", "true && rm a", "A=1 rm a", "echo \"$(rm a)\"", "ls 2>&1 | rm a"] {
            assert!(covers("Bash(rm:*)", &shell(run)), "{run}");
        }
        for run in ["rmdir a", "echo 'a; rm b'", "echo a \\; rm b"] {
            assert!(!covers("Bash(rm *)", &shell(run)), "{run}");
        }
    }

    #[test]
    fn a_path_is_matched_from_the_folder_that_the_rule_names() {
        let read = Action::Read(File { name: "a/b/.env".into(), path: "/work/a/b/.env".into() });
        for glob in [".env", "a/**", "/a/*/.env", "**/b", "//work/**", "./**"] {
            assert!(covers(&format!("Read({glob})"), &read), "{glob}");
        }
        for glob in ["env", "/b/**", "a/*.env", "//a/**"] {
            assert!(!covers(&format!("Read({glob})"), &read), "{glob}");
        }
    }
}
