//! The names in a build's source that no module of it exports.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::driver::ProductNames;

/// Each set has every spelling that was found, since a build may be half renamed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spellings {
    pub environment_paths: BTreeSet<String>,
    pub token_types: BTreeSet<String>,
    pub protocol_headers: BTreeSet<String>,
    /// The names of the variables that turn telemetry and tracing off.
    pub switches: BTreeSet<String>,
    pub drivers: BTreeSet<String>,
    pub tools: BTreeSet<String>,
    /// Whether its settings can give the command line of an ACP agent.
    pub has_local_acp: bool,
    /// The files that would send telemetry.
    pub senders: BTreeSet<PathBuf>,
}

impl Spellings {
    /// Reads those of `files` that are TypeScript and no tests.
    pub fn of(root: &Path, files: &[PathBuf]) -> io::Result<Self> {
        let pattern = |source: &str| Regex::new(&format!("(?-u){source}")).expect("the pattern is a constant");
        let switches = ProductNames::SWITCHES.map(|(end, _)| end).join("|");
        let patterns = [
            r#""(/\.well-known/[\w.-]+/environment)""#,
            r#""(urn:[\w.-]+:params:oauth:token-type:environment-bootstrap)""#,
            r#""(x-[\w-]+-orchestration-protocol)""#,
            &format!(r#""([A-Z][A-Z0-9_]*(?:{switches}))""#),
            r#"DRIVER_KIND = ProviderDriverKind\.make\("([\w-]+)"\)"#,
            r#"Tool\.make\(\s*"([\w-]+)""#,
        ]
        .map(pattern);
        let (analytics, address, mut found) =
            (pattern("posthog|PostHog|POSTHOG"), pattern("https://"), Self::default());
        let is_code =
            |file: &&PathBuf| file.to_str().is_some_and(|it| it.ends_with(".ts") && !it.ends_with(".test.ts"));
        for file in files.iter().filter(is_code) {
            let (text, name) = (fs::read(file)?, file.strip_prefix(root).unwrap_or(file));
            let Self {
                environment_paths,
                token_types,
                protocol_headers,
                switches,
                drivers,
                tools,
                senders,
                has_local_acp,
            } = &mut found;
            let sets = [environment_paths, token_types, protocol_headers, switches, drivers, tools];
            for (set, pattern) in sets.into_iter().zip(&patterns) {
                set.extend(pattern.captures_iter(&text).map(|one| String::from_utf8_lossy(&one[1]).into_owned()));
            }
            *has_local_acp |= memchr::memmem::find(&text, b"commandArgs: Schema").is_some();
            let is_about_it = name.iter().any(|part| part == "telemetry") || analytics.is_match(&text);
            senders.extend((is_about_it && address.is_match(&text)).then(|| name.to_owned()));
        }
        Ok(found)
    }
}
