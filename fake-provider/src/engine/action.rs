//! What an agent does with a tool, and how that ends.

use std::{borrow::Cow, path::PathBuf};

use contracts::{
    hub::ToolReply,
    script::{Call, Shell, Step},
    work::{Question, Todo},
};
use similar::{ChangeTag, TextDiff};

use crate::host::{ShellEnd, Started};

/// One use of a tool.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Hexadecimal and unique, for the protocol to build its own id from.
    pub id: String,
    pub action: Action,
    /// It is an `ask`, which goes to the host whatever the rules say.
    pub only_asks: bool,
}

#[derive(Clone, Debug)]
pub enum Action {
    Shell(Shell),
    Call { server: String, call: Call },
    Edit(Change),
    Read(File),
    Search { pattern: String, within: File },
    Todo(Vec<Todo>),
    Plan(String),
    Question(Question),
    Subagent { task: String, background: bool },
}

impl Action {
    /// The shell's command, or one that would do the same. For the rest, a few words that name it.
    pub fn command(&self) -> Cow<'_, str> {
        // Only a NUL cannot be quoted, and this command is only shown.
        let word = |text| shlex::try_quote(text).unwrap_or(text.into());
        match self {
            Self::Shell(shell) => shell.run.as_str().into(),
            Self::Call { call, .. } => call.tool.as_str().into(),
            Self::Edit(change) => format!("edit {}", change.file.name).into(),
            Self::Read(file) => format!("cat {}", word(&file.name)).into(),
            Self::Search { pattern, within } => {
                format!("grep -rnHIE --exclude-dir=.git -- {} {}", word(pattern), word(&within.name)).into()
            }
            Self::Todo(_) => "todo".into(),
            Self::Plan(text) | Self::Question(Question { text, .. }) | Self::Subagent { task: text, .. } => text.into(),
        }
    }

    pub fn is_a_background_subagent(&self) -> bool {
        matches!(self, Self::Subagent { background: true, .. })
    }

    /// What allowing it for good covers: this command, or any edit of this file.
    pub(super) fn grant(&self) -> Grant {
        match self {
            Self::Edit(change) => Grant::Edit(change.file.path.clone()),
            other => Grant::Command(other.command().into_owned()),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Grant {
    Command(String),
    Edit(PathBuf),
}

/// A file or folder in the session's folder.
#[derive(Clone, Debug)]
pub struct File {
    /// As the script names it.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub file: File,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

impl Change {
    pub fn diff(&self) -> TextDiff<'_, '_, str> {
        TextDiff::from_lines(self.before.as_deref().unwrap_or_default(), self.after.as_str())
    }

    /// The hunks of a unified diff.
    pub fn hunks(&self) -> String {
        self.diff().unified_diff().to_string()
    }

    /// How many lines it adds, and how many it removes.
    pub fn size(&self) -> (usize, usize) {
        let diff = self.diff();
        let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
        (count(ChangeTag::Insert), count(ChangeTag::Delete))
    }
}

/// A line that a search found.
pub struct Match {
    pub file: File,
    pub line: usize,
    pub text: String,
}

/// Matches as grep prints them.
pub fn grep_lines(matches: &[Match]) -> String {
    matches.iter().map(|Match { file, line, text }| format!("{}:{line}:{text}\n", file.name)).collect()
}

/// What the host said to a request for permission, or to a question.
#[derive(Default)]
pub struct Answer {
    pub allowed: bool,
    /// The same may be done from now on without asking. A program that keeps rules of its own has no use for it.
    pub for_good: bool,
    pub choice: Option<String>,
    /// What to do instead, if the host has rewritten the tool's input; or why that cannot be done.
    pub instead: Option<Result<Step, String>>,
}

impl Answer {
    /// To a question. One that is not `answered` was dismissed.
    pub fn chosen(answered: bool, choice: Option<String>) -> Self {
        Self { allowed: answered, choice, ..Self::default() }
    }
}

impl From<bool> for Answer {
    fn from(allowed: bool) -> Self {
        Self { allowed, ..Self::default() }
    }
}

pub enum ToolEnd {
    Exited {
        shell: Started,
        end: ShellEnd,
    },
    /// The shell runs on in the background, as the script or a steer would have it.
    Detached(Started),
    /// So does the subagent.
    Launched,
    Replied(ToolReply),
    /// The edit, the list or the plan has taken effect.
    Done,
    /// A file's content, or a subagent's report.
    Text(String),
    Found(Vec<Match>),
    /// The user's answer, if there was one.
    Chosen(Option<String>),
    /// What was to be read or searched is not there.
    NotFound,
    /// The session lacks the tool, for this reason.
    Unavailable(String),
    Denied,
    /// The turn was interrupted while the tool ran or waited for permission. If it had a shell, and interrupts
    /// spare shells, [`super::Event::BackgroundEnded`] follows some time.
    Interrupted,
    /// The tool could not do its work, and the turn fails.
    Broken(String),
}
