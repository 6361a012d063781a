//! All that a real program offers, and what its fake does about each entry.
//!
//! A program's file in `surface/` has a section for each kind of entry, and under that a heading for each verdict:
//!
//! ```text
//! # Flags
//! ## no effect: A script costs nothing
//! --max-budget-usd <amount>; --allow-account-switch
//! ```
//!
//! Tests hold those files against the pinned programs and against the fakes, and make `docs/reference/surface.md` of them.

#[derive(Clone, Copy)]
pub struct Surface(pub &'static str);

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Honoured,
    NoEffect,
    Refused,
}

impl Surface {
    pub fn entries(self, section: &str) -> impl Iterator<Item = (&'static str, Verdict)> {
        let lines = self.0.lines().skip_while(move |line| line.strip_prefix("# ") != Some(section)).skip(1);
        let mut verdict = Verdict::Refused;
        lines.take_while(|line| !line.is_empty()).flat_map(move |line| {
            let heading = line.strip_prefix("## ");
            verdict = match heading {
                Some(words) if words.starts_with("honoured") => Verdict::Honoured,
                Some(words) if words.starts_with("no effect") => Verdict::NoEffect,
                Some(_) => Verdict::Refused,
                None => verdict,
            };
            let entries = if heading.is_some() { "" } else { line };
            entries.split_terminator(';').map(move |entry| (entry.trim_ascii_start(), verdict))
        })
    }

    /// `None` if the real program has no such entry either.
    pub fn verdict(self, section: &str, name: &str) -> Option<Verdict> {
        self.entries(section).find(|(entry, _)| *entry == name).map(|(_, verdict)| verdict)
    }

    pub fn refuses(self, section: &str, name: &str) -> bool {
        self.verdict(section, name) == Some(Verdict::Refused)
    }

    /// What `--help` prints. Some hosts look in it for a flag before they pass that.
    pub fn help(self, program: &str) -> String {
        let taken = self.entries("Flags").filter(|(_, verdict)| *verdict != Verdict::Refused);
        let flags: String = taken.map(|(flag, _)| format!("\n  {flag}")).collect();
        format!("Usage: {program} [options]\n\nThe understudy fake of {program}. It plays scripts.\n\nOptions:{flags}")
    }
}

/// The words of every refusal, so that nobody takes one for the real program's.
pub fn lacks(what: impl std::fmt::Display) -> String {
    format!("the understudy fake lacks {what}")
}
