//! A real program's arguments. Their flags change every month, so only those that matter are looked up.

pub struct Args(Vec<String>);

impl Args {
    pub fn new(args: Vec<String>) -> Self {
        Self(args)
    }

    /// Whether a flag or a subcommand is present.
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|arg| arg == word)
    }

    /// Every value of a flag, given as `--flag value` or `--flag=value`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().enumerate().filter_map(move |(index, arg)| match arg.strip_prefix(flag)? {
            "" => self.0.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    /// The last value of a flag.
    pub fn value<'a>(&'a self, flag: &'a str) -> Option<&'a str> {
        self.values(flag).last()
    }

    /// The arguments that are neither a flag nor the value of one. `switches` are the flags that take no value.
    pub fn positional<'a>(&'a self, switches: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let is_flag = |arg: &str| arg.starts_with('-') && !arg.contains(char::is_whitespace);
        let takes_value = move |arg: &str| is_flag(arg) && !arg.contains('=') && !switches.contains(&arg);
        let previous = std::iter::once("").chain(self.0.iter().map(String::as_str));
        self.0
            .iter()
            .zip(previous)
            .filter(move |(arg, previous)| !is_flag(arg) && !takes_value(previous))
            .map(|(arg, _)| &**arg)
    }
}
