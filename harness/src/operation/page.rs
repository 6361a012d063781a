//! The operations on T3's own interface, in a browser.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arguments, Kind, Name, Needs, Problem, Traits, from_text, is_default};

/// A page shows every thread of its server, so it gets one that has no other row's.
fn browsing<'a>() -> Traits<'a> {
    Traits { needs: Needs::Server, browses: true, ..Traits::default() }
}

from_text!(Open.thread Click.name TypeText.text Press.key Screenshot.name OnTab.does);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The thread to show.
    pub thread: String,
    /// A name for the tab. Each is a client of its own. Later steps take the one last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
    /// Prefer the dark theme.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dark: bool,
    /// Be 390 by 844 pixels, and not 1280 by 800.
    #[serde(default, skip_serializing_if = "is_default")]
    pub phone: bool,
}

impl Open {
    pub const USUAL_TAB: &str = "main";
}

impl Arguments for Open {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Thread(&mut self.thread)]
    }

    fn traits(&self) -> Traits<'_> {
        browsing()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    /// The control's whole name.
    pub name: String,
    /// Which of several with that name, from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nth: Option<NonZeroUsize>,
    /// The tab, if not the last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
    /// A new name for the message that this sends.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub sends: Option<String>,
}

impl Arguments for Click {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.sends.iter().map(|name| Name::Gives(name, Kind::Run)).collect()
    }

    fn traits(&self) -> Traits<'_> {
        browsing()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TypeText {
    /// What to type.
    pub text: String,
    /// A field's name. The default is the composer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub into: Option<String>,
    /// The tab, if not the last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
}

impl Arguments for TypeText {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn traits(&self) -> Traits<'_> {
        Traits { prompts: vec![&self.text], ..browsing() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Press {
    /// Such as `Enter` or `Control+k`.
    pub key: String,
    /// The tab, if not the last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
    /// A new name for the message that this sends.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub sends: Option<String>,
}

impl Arguments for Press {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.sends.iter().map(|name| Name::Gives(name, Kind::Run)).collect()
    }

    fn traits(&self) -> Traits<'_> {
        browsing()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    /// Letters, digits, `-` and `_`.
    pub name: String,
    /// The name of one part of the page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub region: Option<String>,
    /// The tab, if not the last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
}

impl Arguments for Screenshot {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn check(&self) -> Result<(), Problem> {
        let is_plain = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let problem = || Problem::new(&self.name, "a picture's name is 1 to 60 letters, digits, `-` and `_`");
        (is_plain && (1..=60).contains(&self.name.len())).then_some(()).ok_or_else(problem)
    }

    fn traits(&self) -> Traits<'_> {
        browsing()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnTab {
    /// `reload`, `offline` or `online`.
    pub does: String,
    /// The tab, if not the last opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tab: Option<String>,
}

impl Arguments for OnTab {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn check(&self) -> Result<(), Problem> {
        let known = ["reload", "offline", "online"];
        let problem = || Problem::new(&self.does, contracts::yaml::unknown("thing to do", &self.does, known));
        known.contains(&self.does.as_str()).then_some(()).ok_or_else(problem)
    }

    fn traits(&self) -> Traits<'_> {
        browsing()
    }
}

/// What a check wants of a page: words in its text, or only that it is about the page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OfPage {
    Itself(bool),
    Has(String),
}

/// The page once it has caught up.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Shown {
    pub tree: String,
}
