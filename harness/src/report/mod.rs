//! The reports of a run. Each is a pure function of the [`ResultFile`], which was redacted when it was gathered.
//!
//! ```text
//! ResultFile ─► pair, words ─┬─► junit
//!                         ├─► markdown
//!                         └─► timeline ─► lanes ─► html
//! ```

pub mod costs;
pub mod differences;
pub mod explored;
mod html;
mod junit;
mod lanes;
pub mod lines;
mod markdown;
mod pair;
pub mod pictures;
mod plain;
pub mod proved;
mod readings;
mod timeline;
pub mod words;

pub use self::pair::{Change, Pair};
use crate::{Result, error::Context, results::ResultFile};

/// The file that the reports are made from.
pub const RESULT: &str = "result.json";
/// The report to open first.
pub const PAGE: &str = "report.html";
const JUNIT: &str = "junit.xml";
const MARKDOWN: &str = "report.md";
/// Every file that a run writes beside its homes.
pub(crate) const FILES: [&str; 4] = [RESULT, JUNIT, MARKDOWN, PAGE];

/// The name and text of each report.
pub fn render(file: &ResultFile) -> Result<[(&'static str, String); 3]> {
    Ok([
        (JUNIT, junit::render(file).cannot("render junit.xml")?),
        (MARKDOWN, markdown::render(file)),
        (PAGE, html::render(file).cannot("render report.html")?),
    ])
}
