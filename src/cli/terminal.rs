//! What a person sees: progress on standard error, then a table on standard output.

use std::{collections::BTreeSet, fmt::Write, time::Duration};

use anstyle::{AnsiColor, Style};
use harness::{
    results::{Comparison, Outcome, Results, Row, TargetKind, Verdict},
    run::Progress,
    target::Target,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

const BOLD: Style = Style::new().bold();
const NO_EVIDENCE: &str = "The built-in reference is no evidence about T3: it only states what the rows expect.";

/// `text` with every control character but the line break spelt out, so that a prompt cannot command the terminal.
pub fn harmless(text: &str) -> String {
    let spell = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

pub struct Bar {
    bar: ProgressBar,
    target: String,
    passes: usize,
}

impl Bar {
    pub fn new(target: &Target, passes: usize) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {pos}/{len} {msg} ({elapsed})");
        let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, target: harmless(&target.to_string()), passes }
    }

    /// Where there is no terminal, as in a CI log, it writes plain lines.
    pub fn show(&self, progress: Progress) {
        let (message, worth_a_line) = match progress {
            Progress::Starting { pass } => {
                let of = if self.passes > 1 { format!(", run {pass} of {}", self.passes) } else { String::new() };
                self.bar.set_prefix(format!("{}{of}:", self.target));
                self.bar.set_position(0);
                ("starting".to_owned(), true)
            }
            Progress::Planned { rows } => {
                self.bar.set_length(rows as u64);
                ("running".to_owned(), false)
            }
            Progress::Finished(row) => {
                self.bar.inc(1);
                (format!("{} on {}: {}", row.id, row.provider, row.verdict.name()), self.passes == 1)
            }
        };
        if self.bar.is_hidden() && worth_a_line {
            anstream::eprintln!("{} {message}", self.bar.prefix());
        }
        self.bar.set_message(message);
    }
}

pub fn table(outcome: &Outcome) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = match outcome {
        Outcome::Run(results) => one_side(&mut text, results),
        Outcome::Compared(comparison) => both_sides(&mut text, comparison),
    };
    if outcome.sides().iter().any(|side| side.interrupted) {
        text += "Interrupted: these are the rows that had finished.\n";
    }
    if outcome.sides().iter().any(|side| side.target.kind == TargetKind::Builtin) {
        text = text + NO_EVIDENCE + "\n";
    }
    text
}

fn one_side(text: &mut String, results: &Results) -> std::fmt::Result {
    writeln!(text, "{BOLD}Target:{BOLD:#} {}\n", describe(results))?;
    let width = results.rows.iter().map(|row| row.id.len()).fold(3, usize::max);
    writeln!(text, "{BOLD}{:width$}  {:8}  {:11}  observed{BOLD:#}", "row", "provider", "verdict")?;
    for row in &results.rows {
        let mut cells: Vec<_> = row.observed.iter().map(|(name, value)| format!("{name}={}", brief(value))).collect();
        cells.extend(remarks(row));
        writeln!(text, "{:width$}  {:8}  {}  {}", row.id, row.provider, verdict(Some(row)), wrap(&cells, width + 25))?;
    }
    failures(text, results)?;
    writeln!(text, "\n{}", totals(results))
}

fn both_sides(text: &mut String, comparison: &Comparison) -> std::fmt::Result {
    let Comparison { before, after, changed, regressions, .. } = comparison;
    writeln!(text, "{BOLD}Before:{BOLD:#} {}\n{BOLD}After:{BOLD:#}  {}\n", describe(before), describe(after))?;
    let only_after = after.rows.iter().filter(|row| before.twin_of(row).is_none());
    let rows: Vec<_> = before.rows.iter().chain(only_after).collect();
    let width = rows.iter().map(|row| row.id.len()).fold(3, usize::max);
    writeln!(text, "{BOLD}  {:width$}  {:8}  {:11}  {:11}  observed{BOLD:#}", "row", "provider", "before", "after")?;
    for row in rows {
        let (old, new) = (before.twin_of(row), after.twin_of(row));
        let seen = |side: Option<&Row>, name| side.and_then(|row| row.observed.get(name)).cloned();
        let mut named = BTreeSet::new();
        let names =
            [new, old].into_iter().flatten().flat_map(|row| row.observed.keys()).filter(|name| named.insert(*name));
        let show = |value: Option<Value>| value.as_ref().map_or("(not seen)".to_owned(), brief);
        let (mut same, mut different) = (Vec::new(), Vec::new());
        for name in names {
            match (seen(old, name), seen(new, name)) {
                (old, new) if old == new => same.push(format!("{name}={}", show(new))),
                (old, new) => different.push(format!("{name}: {} → {}", show(old), show(new))),
            }
        }
        let mark = if different.is_empty() { ' ' } else { '*' };
        // A long row shows only what changed; the reports have the rest.
        same.retain(|_| different.len() < 3);
        let cells: Vec<_> = different.into_iter().chain(same).chain(remarks(new.unwrap_or(row))).collect();
        let (id, provider, cells) = (&row.id, row.provider, wrap(&cells, width + 40));
        writeln!(text, "{mark} {id:width$}  {provider:8}  {}  {}  {cells}", verdict(old), verdict(new))?;
    }
    failures(text, after)?;
    writeln!(text, "\nBefore: {}\nAfter:  {}", totals(before), totals(after))?;
    writeln!(
        text,
        "{BOLD}Changed:{BOLD:#} {}",
        if changed.is_empty() { "nothing".to_owned() } else { changed.join(", ") }
    )?;
    regressions.iter().try_for_each(|lost| writeln!(text, "Passed before, but not after: {}", harmless(lost)))
}

fn describe(results: &Results) -> String {
    let target = &results.target;
    let commit = target.commit.as_ref().map(|commit| format!(", commit {commit}")).unwrap_or_default();
    harmless(&match target.kind {
        TargetKind::Builtin => format!("{}, the built-in reference", target.name),
        TargetKind::T3 => format!("T3 {} at {}{commit}", target.version, target.name),
    })
}

fn verdict(row: Option<&Row>) -> String {
    let Some(row) = row else { return format!("{:11}", "not run") };
    let style = match row.verdict {
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Unsupported => AnsiColor::Yellow.on_default(),
        _ => AnsiColor::Red.on_default().bold(),
    };
    format!("{style}{:11}{style:#}", row.verdict.name())
}

fn brief(value: &Value) -> String {
    let text = match value {
        Value::Null => "none".to_owned(),
        Value::String(word) if !word.is_empty() && !word.contains(char::is_whitespace) => word.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(brief).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    };
    if text.chars().count() > 60 { format!("{text:.59}…") } else { text }
}

/// What a reader should know of a row besides its values.
fn remarks(row: &Row) -> Vec<String> {
    let elsewhere = row.evidence.threads.iter().filter(|thread| thread.provider != row.provider);
    let mut remarks: Vec<_> = elsewhere.map(|thread| format!("{} on {}", thread.name, thread.provider)).collect();
    let unsupported: Vec<_> = row.checks_with(Verdict::Unsupported).map(|check| check.name.as_str()).collect();
    remarks.extend((!unsupported.is_empty()).then(|| format!("unsupported: {}", unsupported.join(", "))));
    remarks.extend(row.reason.clone().filter(|_| row.verdict == Verdict::Unsupported));
    remarks.extend(row.orders.as_ref().map(|orders| format!("{} of {} orders", orders.tried, orders.possible)));
    remarks.extend(row.repeats.as_ref().map(|repeats| format!("{} of {} runs varied", repeats.varied, repeats.runs)));
    remarks.into_iter().map(|remark| format!("({remark})")).collect()
}

/// Cells side by side, in lines that go on under the column at `indent`.
fn wrap(cells: &[String], indent: usize) -> String {
    let mut lines = Vec::<String>::new();
    for cell in cells.iter().map(|cell| harmless(cell).replace('\n', " ")) {
        match lines.last_mut().filter(|line| indent + line.chars().count() + cell.chars().count() < 120) {
            Some(line) => *line = format!("{line} {cell}"),
            None => lines.push(cell),
        }
    }
    lines.join(&format!("\n{:indent$}", ""))
}

fn failures(text: &mut String, results: &Results) -> std::fmt::Result {
    for row in results.rows.iter().filter(|row| row.has_failed(results.strict)) {
        let title = row.title.as_ref().map(|title| format!(": {}", harmless(title))).unwrap_or_default();
        writeln!(text, "\n{BOLD}{} on {}{title}{BOLD:#}", row.id, row.provider)?;
        let mut lines = Vec::from_iter(row.reason.clone());
        let unsupported = row.checks_with(Verdict::Unsupported).filter(|_| results.strict);
        lines.extend(
            unsupported
                .map(|check| format!("{} is unsupported: {}", check.name, check.note.as_deref().unwrap_or_default())),
        );
        for outcome in row.orders.iter().flat_map(|orders| &orders.outcomes) {
            let (verdict, observed) = (outcome.verdict.name(), Value::from(outcome.observed.clone()));
            lines.push(format!(
                "{} orders {verdict} with {observed}: {:.80}",
                outcome.orders.len(),
                outcome.orders.join(" ")
            ));
        }
        lines.push(format!("rerun: {}", row.rerun));
        lines.iter().try_for_each(|line| writeln!(text, "  {}", harmless(line).replace('\n', "\n  ")))?;
    }
    Ok(())
}

fn totals(results: &Results) -> String {
    let errors = results.count(Verdict::Error);
    format!(
        "{} passed, {} failed, {} unsupported{} in {:.1} s",
        results.count(Verdict::Pass),
        results.count(Verdict::Fail),
        results.count(Verdict::Unsupported),
        if errors > 0 { format!(", {errors} broke") } else { String::new() },
        results.seconds,
    )
}
