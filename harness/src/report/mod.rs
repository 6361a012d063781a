//! The reports of a run. Each is a pure function of the [`Outcome`], which was redacted when it was gathered.
//!
//! ```text
//! Outcome ─► pair, words ─┬─► junit
//!                         ├─► markdown
//!                         └─► timeline ─► lanes ─► html
//! ```

mod html;
mod junit;
mod lanes;
mod markdown;
mod pair;
mod readings;
mod timeline;
pub mod words;

pub use self::pair::{Change, Pair};
use crate::{Result, error::Context, results::Outcome};

/// The file that the reports are made from.
pub const RESULT: &str = "result.json";
/// The report to open first.
pub const PAGE: &str = "report.html";

/// The name and text of each report.
pub fn render(outcome: &Outcome) -> Result<[(&'static str, String); 3]> {
    Ok([
        ("junit.xml", junit::render(outcome).cannot("render junit.xml")?),
        ("report.md", markdown::render(outcome)),
        (PAGE, html::render(outcome).cannot("render report.html")?),
    ])
}
