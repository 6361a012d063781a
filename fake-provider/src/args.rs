//! A real program's command line, read by the flags in its [`Surface`].
//!
//! A flag is declared as in a help text: `-r, --resume [value]` may take a value, `--model <model>` needs one, and
//! `--tools <tools...>` also takes each word that follows. clap differs from Claude Code's parser on a value that
//! starts with a dash and on the words after `--flag=value`, and building its table would slow every start.

use crate::surface::{Surface, Verdict, lacks};

#[derive(Default)]
pub struct Args {
    /// Each flag's declaration, with one value or none.
    flags: Vec<(&'static str, Option<String>)>,
    /// Commands and other arguments.
    pub words: Vec<String>,
}

/// What is wrong with a command line. Each program has its own words for the first two.
#[derive(Debug, PartialEq)]
pub enum Misuse {
    Unknown(String),
    /// With the flag's declaration.
    NoValue(&'static str),
    /// With the whole message.
    Lacked(String),
}

fn declares(declaration: &str, name: &str) -> bool {
    declaration.split([',', ' ']).any(|word| word == name)
}

/// A script that starts with a dash has a space in its first word's place, and is no flag.
fn is_flag(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    name.len() > 1 && name.starts_with('-') && !name.contains(char::is_whitespace)
}

impl Args {
    pub fn parse(surface: Surface, args: Vec<String>) -> Result<Self, Misuse> {
        let known: Vec<_> = surface.entries("Flags").collect();
        let mut parsed = Self::default();
        let mut rest = std::collections::VecDeque::from(args);
        while let Some(arg) = rest.pop_front() {
            if arg == "--" {
                parsed.words.extend(rest.drain(..));
                continue;
            }
            if !is_flag(&arg) {
                parsed.words.push(arg);
                continue;
            }
            let is_long = arg.starts_with("--");
            let (name, attached) = match arg.split_once('=') {
                Some((name, value)) if is_long || name.len() == 2 => (name, Some(value)),
                _ if is_long => (&*arg, None),
                _ => arg.split_at_checked(2).map_or((&*arg, None), |(name, tail)| (name, Some(tail))),
            };
            let attached = attached.filter(|value| is_long || !value.is_empty());
            let found = known.iter().find(|(declaration, _)| declaration.contains(name) && declares(declaration, name));
            let &(flag, verdict) = found.ok_or_else(|| Misuse::Unknown(arg.clone()))?;
            if verdict == Verdict::Refused {
                return Err(Misuse::Lacked(lacks(format_args!("the flag {name}"))));
            }
            let value = match (attached, flag.chars().next_back()) {
                (Some(value), Some('>' | ']')) => Some(value.to_owned()),
                (Some(_), _) if is_long => return Err(Misuse::Unknown(arg)),
                (Some(switches), _) => {
                    rest.push_front(format!("-{switches}"));
                    None
                }
                (None, Some('>')) => Some(rest.pop_front().ok_or(Misuse::NoValue(flag))?),
                (None, Some(']')) => rest.pop_front_if(|next| !is_flag(next)),
                (None, _) => None,
            };
            parsed.flags.push((flag, value));
            // Under a command of a command, such as `exec resume`, Codex takes one value.
            let takes_more = flag.ends_with("...>") && attached.is_none() && parsed.words.len() < 2;
            while let Some(value) = rest.pop_front_if(|next| takes_more && !is_flag(next)) {
                parsed.flags.push((flag, Some(value)));
            }
        }
        Ok(parsed)
    }

    pub fn word(&self, index: usize) -> Option<&str> {
        self.words.get(index).map(String::as_str)
    }

    /// The declaration of a flag that is present under any of its names.
    pub fn declaration(&self, name: &str) -> Option<&'static str> {
        self.flags.iter().map(|(flag, _)| *flag).find(|flag| declares(flag, name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.declaration(name).is_some()
    }

    /// Every value of a flag.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |(flag, _)| declares(flag, name)).filter_map(|(_, value)| value.as_deref())
    }

    /// The last value of a flag.
    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Args, Misuse> {
        let flags = "# Flags\n## honoured\n-p; -m, --model <m>; -r [id]; --tools <t...>\n## refused\n--cloud";
        Args::parse(Surface(flags), shlex::split(line).unwrap())
    }

    #[test]
    fn a_flag_takes_as_many_words_as_it_declares() {
        let args = parse("one --tools a b -pm -x -r --tools=c '- say: two' -- -p").unwrap();
        assert_eq!(args.values("--tools").collect::<Vec<_>>(), ["a", "b", "c"]);
        assert_eq!((args.value("--model"), args.has("-r"), args.value("-r")), (Some("-x"), true, None));
        assert_eq!(args.words, ["one", "- say: two", "-p"]);
    }

    #[test]
    fn a_flag_that_is_unknown_refused_or_without_its_value_is_named() {
        assert_eq!(parse("--mode x").err(), Some(Misuse::Unknown("--mode".into())));
        assert_eq!(parse("-é").err(), Some(Misuse::Unknown("-é".into())));
        assert_eq!(parse("-m").err(), Some(Misuse::NoValue("-m, --model <m>")));
        assert_eq!(parse("--cloud").err(), Some(Misuse::Lacked("the understudy fake lacks the flag --cloud".into())));
    }
}
