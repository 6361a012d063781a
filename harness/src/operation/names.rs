//! The names in an operation's arguments.

/// One name, and what it must or will stand for.
pub enum Name<'a> {
    Thread(&'a mut String),
    /// A thread's first run has the thread's name.
    Run(&'a mut String),
    /// A value that is passed on as it is, unless it is a [`Placeholder`].
    Id(&'a mut String),
    Gives(&'a str, Kind),
    /// Without one, the director makes one up.
    MayGive(&'a mut Option<String>, Kind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Thread,
    Run,
}

/// What a `$name` stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placeholder<'a> {
    /// `$T`
    Thread(&'a str),
    /// `$K.task`
    Task(&'a str),
    /// `$second.run`
    Run(&'a str),
}

impl Name<'_> {
    /// The name that it gives, if it gives one.
    pub fn given(&self) -> Option<(&str, Kind)> {
        match self {
            Self::Gives(name, kind) => Some((name, *kind)),
            Self::MayGive(name, kind) => Some((name.as_deref()?, *kind)),
            _ => None,
        }
    }
}

impl<'a> Placeholder<'a> {
    /// A name may itself end in `.run`, so `is_name` is asked first.
    pub fn parse(text: &'a str, is_name: impl Fn(&str) -> bool) -> Option<Self> {
        let whole = text.strip_prefix('$')?;
        Some(match whole.rsplit_once('.').filter(|_| !is_name(whole)) {
            Some((name, "task")) => Self::Task(name),
            Some((name, "run")) => Self::Run(name),
            _ => Self::Thread(whole),
        })
    }
}
