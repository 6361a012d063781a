//! What can be done to a target. An operation's type gives its YAML, its MCP tool, its page in the manual and its line
//! in an export.

mod attachment;
mod branches;
mod client;
mod control;
mod expect;
mod invariant;
mod messages;
mod names;
mod page;
mod project;
mod table;
mod threads;
mod turns;
mod values;

pub use crate::browser::Picture;
pub use contracts::Short;
use contracts::{Provider, script, yaml};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    attachment::*, branches::*, client::*, control::*, expect::*, invariant::*, messages::*, names::*, page::*,
    project::*, threads::*, turns::*, values::*,
};

/// What the rest of the harness needs to know of an operation's arguments.
pub trait Arguments {
    /// The names that it uses, and then those that it gives.
    fn names(&mut self) -> Vec<Name<'_>>;

    /// Refuses arguments that contradict each other.
    fn check(&self) -> Result<(), Problem> {
        Ok(())
    }

    fn traits(&self) -> Traits<'_> {
        Traits::default()
    }
}

#[derive(Default)]
pub struct Traits<'a> {
    /// The texts that it has a provider receive, which may hold scripts.
    pub prompts: Vec<&'a str>,
    /// The script steps that it has played.
    pub steps: Vec<&'a script::Step>,
    /// The fakes that it names.
    pub providers: Vec<Provider>,
    pub needs: Needs,
    /// Whether it returns without waiting for its effect.
    pub is_detached: bool,
    /// Whether it needs the probe to control the server.
    pub controls: bool,
    pub browses: bool,
}

/// What a row needs to itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Needs {
    /// It shares the server and the provider processes.
    #[default]
    Nothing,
    /// A provider process, since it may crash or hold up one.
    Provider,
    /// A server, since it restarts one or needs other settings.
    Server,
}

/// What an operation may do, for an MCP client that asks its user first.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It changes nothing in the target.
    Looks,
    /// It changes the target, and loses nothing.
    Changes,
    /// It ends something that was running.
    Ends,
    /// It can let a script play, and a script can run any command.
    Plays,
}

/// What is wrong with an operation, as far as its text tells.
#[derive(Debug)]
pub struct Problem {
    /// The offending words, by which its line is found.
    pub words: String,
    pub message: String,
}

impl Problem {
    pub fn new(words: &str, message: impl Into<String>) -> Self {
        Self { words: words.to_owned(), message: message.into() }
    }
}

macro_rules! declare {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Operation {
            $(#[serde(rename = $step)] $variant($arguments),)*
        }

        /// What each operation returns.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Reply {
            $($variant($reply),)*
        }

        impl Operation {
            /// Its word in a scenario.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $step,)* }
            }

            pub fn effect(&self) -> Effect {
                match self { $(Self::$variant(_) => Effect::$effect,)* }
            }

            fn arguments(&self) -> &dyn Arguments {
                match self { $(Self::$variant(arguments) => arguments,)* }
            }

            pub fn names(&mut self) -> Vec<Name<'_>> {
                match self { $(Self::$variant(arguments) => arguments.names(),)* }
            }
        }
    };
}

crate::operations!(declare);

/// The wrappers that arguments have in the enum.
macro_rules! wrapper {
    ($($wrapper:ident)*) => {$(
        impl<T: Arguments> Arguments for $wrapper<T> {
            fn names(&mut self) -> Vec<Name<'_>> {
                T::names(self)
            }

            fn traits(&self) -> Traits<'_> {
                T::traits(self)
            }

            fn check(&self) -> Result<(), Problem> {
                T::check(self)
            }
        }
    )*};
}

wrapper!(Short Box);

impl Operation {
    pub fn traits(&self) -> Traits<'_> {
        self.arguments().traits()
    }

    /// The tab that it names, if it is about a page at all.
    pub fn tab(&self) -> Option<Option<&String>> {
        Some(match self {
            Self::Open(it) => it.tab.as_ref(),
            Self::Click(it) => it.tab.as_ref(),
            Self::Type(it) => it.tab.as_ref(),
            Self::Press(it) => it.tab.as_ref(),
            Self::Screenshot(it) => it.tab.as_ref(),
            Self::Tab(it) => it.tab.as_ref(),
            Self::Expect(it) if it.page.is_some() => it.tab.as_ref(),
            Self::Show(it) if it.page => None,
            _ => return None,
        })
    }

    /// Checks all that its own text can tell.
    pub fn check(&self) -> Result<(), Problem> {
        self.arguments().check()?;
        let steps = self.script_steps(|_| None)?;
        script::check_faults(&steps).map_err(|unknown| Problem::new(&unknown.name, unknown.message))
    }

    /// Every script step that it can cause: its own, those in its prompts, and those in what these send on.
    /// `by_rule` gives the script for a prompt that has none.
    pub fn script_steps(
        &self,
        by_rule: impl Fn(&str) -> Option<Vec<script::Step>>,
    ) -> Result<Vec<script::Step>, Problem> {
        let Traits { prompts, steps, .. } = self.traits();
        let mut steps: Vec<_> = steps.into_iter().cloned().collect();
        let mut prompts: Vec<_> = prompts.into_iter().map(str::to_owned).collect();
        steps.extend(
            prompts.iter().filter(|prompt| script::find(prompt).is_none()).filter_map(|p| by_rule(p)).flatten(),
        );
        let mut read = 0;
        loop {
            for step in steps[read..].iter().flat_map(script::Step::with_inner) {
                if let script::Step::Call(call) = step {
                    prompts.extend(call.args.values().filter_map(Value::as_str).map(str::to_owned));
                }
            }
            read = steps.len();
            yaml::check_steps(read).map_err(|mistake| Problem::new("", mistake.message))?;
            let Some(prompt) = prompts.pop() else { return Ok(steps) };
            if let Some(text) = script::find(&prompt) {
                steps.extend(script::parse(text).map_err(|mistake| {
                    let line = text.lines().nth(mistake.line - 1).unwrap_or_default();
                    Problem::new(line.trim(), format!("in the script, {mistake}"))
                })?);
            }
        }
    }

    /// The operation in a line, for people.
    pub fn summary(&self) -> String {
        fn brief(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(items) => format!("[{}]", items.iter().map(brief).collect::<Vec<_>>().join(", ")),
                Value::Object(fields) => {
                    fields.iter().map(|(name, value)| format!("{name} {}", brief(value))).collect::<Vec<_>>().join(", ")
                }
                other => other.to_string(),
            }
        }
        let inner = Vec::from_iter(self.inner().iter().map(Self::summary)).join("; ");
        match self {
            Self::Repeat(repeat) => return format!("repeat: {} times [{inner:.200}]", repeat.times),
            Self::Crash(_) | Self::Measure(_) => return format!("{}: [{inner:.200}]", self.name()),
            _ if self.is_an_upgrade() => return "upgrade".to_owned(),
            _ => {}
        }
        let arguments = &serde_json::to_value(self).unwrap_or_default()[self.name()];
        let only = arguments.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        format!("{}: {:.200}", self.name(), brief(only.unwrap_or(arguments)))
    }
}

/// Any refusal has the empty text in it.
pub fn check_refused(words: Option<&str>) -> Result<(), Problem> {
    match words.map(str::trim) {
        Some("") => Err(Problem::new("", "`refused` needs words of the refusal, or any refusal would do")),
        _ => Ok(()),
    }
}

/// The short form of each: its text fills that field, and the others have their defaults.
macro_rules! from_text {
    ($($arguments:ident.$field:ident)*) => {$(
        impl From<String> for $arguments {
            #[allow(clippy::needless_update, reason = "some have only the one field")]
            fn from(text: String) -> Self {
                Self { $field: text.into(), ..Self::default() }
            }
        }
    )*};
}
use from_text;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
