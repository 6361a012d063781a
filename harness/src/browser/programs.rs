//! Finding the browser and the library that the user has installed. Neither is ever downloaded.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

const BROWSER_VAR: &str = "CHROMIUM";
const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const LIBRARY_VAR: &str = "UNDERSTUDY_PLAYWRIGHT";
const LIBRARY: &str = "node_modules/playwright-core";

pub fn chromium() -> Result<PathBuf> {
    let (found, why) = match std::env::var(BROWSER_VAR) {
        Ok(named) => (which::which(&named).ok(), format!("{BROWSER_VAR} names {named}, which is no program")),
        Err(_) => (
            BROWSERS.into_iter().find_map(|name| which::which(name).ok()),
            format!("there is no Chrome or Chromium on PATH. Install one, or name it in {BROWSER_VAR}"),
        ),
    };
    found
        .and_then(|path| std::path::absolute(path).ok())
        .ok_or_else(|| Error::Harness(format!("a browser step needs a browser, and {why}")))
}

/// The npm package has it beside the binary. A global install is beside Node.
pub fn playwright(binary: &Path, node: &Path) -> Result<PathBuf> {
    let global = node.ancestors().nth(2).map(|prefix| prefix.join("lib"));
    let usual = binary.ancestors().map(Path::to_owned).chain(global).map(|folder| folder.join(LIBRARY));
    let places = std::env::var_os(LIBRARY_VAR).map_or_else(|| usual.collect(), |named| vec![PathBuf::from(named)]);
    places.into_iter().find(|place| place.join("package.json").is_file()).and_then(|place| place.canonicalize().ok()).ok_or_else(|| {
        Error::Harness(format!(
            "a browser step needs playwright-core. Run `npm install --global playwright-core`, or name its folder in {LIBRARY_VAR}"
        ))
    })
}
