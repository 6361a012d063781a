//! The one place where errors become messages and exit codes.

use std::path::Path;

use contracts::yaml::Mistake;
use harness::{Error, results::Conclusion};
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use super::terminal::harmless;

pub const EXIT_CODES: &str = "Exit codes: 0 no row failed and one passed; 1 a row failed, or none passed; \
    2 bad arguments or a bad file; 3 the target did not start, or the harness broke; 130 interrupted.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    BadInput = 2,
    Broke = 3,
    Interrupted = 130,
}

impl From<Conclusion> for Exit {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Passed => Self::Success,
            Conclusion::Failed => Self::Failed,
            Conclusion::Broke => Self::Broke,
            Conclusion::Interrupted => Self::Interrupted,
        }
    }
}

#[derive(Debug)]
pub struct Problem {
    exit: Exit,
    message: String,
    /// The offending line among its neighbours.
    excerpt: String,
}

impl Problem {
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { exit: Exit::BadInput, message: message.into(), excerpt: String::new() }
    }

    /// A mistake in the file at `path`, which holds `text`.
    pub fn in_file(path: &Path, text: &str, mistake: &Mistake) -> Self {
        let excerpt = excerpt(path, text, mistake.line).unwrap_or_default();
        Self { excerpt, ..Self::bad_input(format!("{}:{}: {}", path.display(), mistake.line, mistake.message)) }
    }

    pub fn report(self) -> Exit {
        anstream::eprintln!("error: {}{}", harmless(&self.message), self.excerpt);
        self.exit
    }
}

fn excerpt(path: &Path, text: &str, number: usize) -> Option<String> {
    let text = harmless(&text.replace("\r\n", "\n"));
    // A file that is one long line, as a generated one may be, would flood the terminal.
    text.lines().skip(number.saturating_sub(2)).take(3).all(|line| line.len() < 300).then_some(())?;
    let start: usize = text.split_inclusive('\n').take(number - 1).map(str::len).sum();
    let line = text[start..].lines().next()?;
    let span = LabeledSpan::underline(start + line.len() - line.trim_start().len()..start + line.len());
    let source = NamedSource::new(path.display().to_string(), text.clone());
    let report = Report::new(MietteDiagnostic::new("").with_label(span)).with_source_code(source);
    let mut rendered = String::new();
    GraphicalReportHandler::new().render_report(&mut rendered, report.as_ref()).ok()?;
    // The first line is the message, which the caller prints unwrapped so that tools can read its place.
    Some(format!("\n{}", rendered.trim().split_once('\n')?.1))
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let exit = if matches!(error, Error::Invalid(_)) { Exit::BadInput } else { Exit::Broke };
        Self { exit, ..Self::bad_input(error.to_string()) }
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Error::Harness(error.to_string()).into()
    }
}
