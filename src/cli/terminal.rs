//! What a person sees: progress on standard error, then a table on standard output.

use std::{fmt::Write, time::Duration};

use anstyle::{AnsiColor, Style};
pub use harness::report::words::harmless;
use harness::{
    report::lines,
    report::{
        Change, Pair,
        costs::{self, Costs},
        differences::{self, Told},
        words::{self, one_line},
    },
    results::{Comparison, ResultFile, Results, Row},
    run::Progress,
    stage::Target,
    verdict::Verdict,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const BOLD: Style = Style::new().bold();
const CHANGED: Style = AnsiColor::Cyan.on_default().bold();
const ALARM: Style = AnsiColor::Red.on_default().bold();
const WIDTH: usize = 120;

pub struct Bar {
    bar: ProgressBar,
    passes: usize,
}

pub fn spinner(template: &str) -> ProgressBar {
    let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

impl Bar {
    /// One that `moves` would draw over what a pause prints.
    pub fn new(passes: usize, moves: bool) -> Self {
        let bar =
            if moves { spinner("{spinner} {prefix} {pos}/{len} {msg} ({elapsed})") } else { ProgressBar::hidden() };
        Self { bar, passes }
    }

    /// Where there is no terminal, as in a CI log, it writes plain lines.
    pub fn show(&self, target: &Target, progress: Progress) {
        let target = harmless(&target.to_string());
        let (message, worth_a_line) = match progress {
            Progress::Starting { pass } => {
                let of = if self.passes > 1 { format!(", run {pass} of {}", self.passes) } else { String::new() };
                self.bar.set_prefix(format!("{target}{of}:"));
                self.bar.set_position(0);
                ("starting".to_owned(), true)
            }
            Progress::Again { trials } => {
                self.bar.set_prefix(format!("{target}:"));
                self.bar.set_position(0);
                (format!("{trials} more, for a claim or a difference"), true)
            }
            Progress::Planned { rows } => {
                self.bar.set_length(rows as u64);
                ("running".to_owned(), false)
            }
            Progress::Finished(row) => {
                self.bar.inc(1);
                (format!("{}: {}", words::label(row), row.verdict.name()), self.passes == 1)
            }
        };
        if self.bar.is_hidden() && worth_a_line {
            anstream::eprintln!("{} {message}", self.bar.prefix());
        }
        self.bar.set_message(message);
    }
}

pub fn table(file: &ResultFile) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = write_table(&mut text, file);
    text
}

fn write_table(text: &mut String, file: &ResultFile) -> std::fmt::Result {
    let sides = || file.sides().into_iter().zip(words::side_names(file).iter().map(|name| format!("{name}:")));
    for (side, name) in sides() {
        writeln!(text, "{BOLD}{name:7}{BOLD:#} {}", one_line(&words::target(side)))?;
    }
    matrix(text, file)?;
    for (side, name) in sides() {
        shown(text, side, if file.sides().len() > 1 { &name } else { "" })?;
    }
    for Costs { title, tables, .. } in costs::of(&Pair::all(file)) {
        writeln!(text, "\n{BOLD}{}{BOLD:#}\n{}", one_line(&title), harmless(&tables.join("\n")))?;
    }
    match file {
        ResultFile::Run(results) => {
            failures(text, results)?;
            writeln!(text, "\n{}", words::totals(results))?;
        }
        ResultFile::Compared(comparison) => {
            // The old side's failures are the proof, not news. The reports have them.
            failures(text, &comparison.after)?;
            beyond_the_checks(text, comparison)?;
            writeln!(text)?;
            sides().try_for_each(|(side, name)| writeln!(text, "{name:7} {}", words::totals(side)))?;
            let changed = &comparison.changed;
            let changed = if changed.is_empty() { "nothing".to_owned() } else { changed.join(", ") };
            writeln!(text, "{BOLD}Changed:{BOLD:#} {changed}")?;
            writeln!(text, "{}", words::looked_at(comparison))?;
            lines::text(comparison.lines.as_ref()).iter().try_for_each(|line| writeln!(text, "{}", one_line(line)))?;
            differences::still_broken(comparison).iter().try_for_each(|line| writeln!(text, "{}", one_line(line)))?;
        }
    }
    // The cause of an incomplete run follows in full, as an error.
    for alarm in words::alarms(file) {
        writeln!(text, "{ALARM}{}{ALARM:#}", one_line(alarm.lines().next().unwrap_or_default()))?;
    }
    words::caveats(file).iter().try_for_each(|caveat| writeln!(text, "{caveat}"))?;
    writeln!(text, "{BOLD}{}{BOLD:#}", words::conclusion(file.conclusion()))
}

fn beyond_the_checks(text: &mut String, comparison: &Comparison) -> std::fmt::Result {
    for (Told { title, lines, also }, number) in differences::causes(comparison).into_iter().zip(1..) {
        writeln!(text, "\n{CHANGED}Difference {number}: {}{CHANGED:#}", one_line(&title))?;
        let also = wrap(&Vec::from_iter(also.iter().map(|(id, _)| format!("{id};"))), WIDTH - 8);
        let also = also
            .iter()
            .zip(0..)
            .map(|(line, number)| format!("{} {line}", if number == 0 { "also:" } else { "     " }));
        lines.into_iter().chain(also).try_for_each(|line| writeln!(text, "  {}", one_line(&line)))?;
    }
    let noise = differences::noise(comparison);
    noise.first().map_or(Ok(()), |_| writeln!(text, "\n{BOLD}Differed and did not repeat{BOLD:#}"))?;
    noise.iter().try_for_each(|line| writeln!(text, "  {}", words::cut(&one_line(line), WIDTH - 2)))
}

/// A changed row shows only what changed, one value to a line. Among such rows, the others' values are dimmed.
fn matrix(text: &mut String, file: &ResultFile) -> std::fmt::Result {
    let pairs = Pair::all(file);
    let (margin, verdicts, unchanged) = match file {
        ResultFile::Run(_) => ("", "verdict", Style::new()),
        ResultFile::Compared(_) => ("  ", "before       after", Style::new().dimmed()),
    };
    let width = pairs.iter().map(|pair| pair.row.id.len()).fold(3, usize::max);
    let names = pairs.iter().map(|pair| words::ran_on(pair.row).len()).fold(8, usize::max);
    let column = 13 * file.sides().len();
    let heading = format!("{margin}{:width$}  {:names$}  {verdicts:column$}", "row", "provider");
    writeln!(text, "\n{BOLD}{heading}observed{BOLD:#}")?;
    for pair in pairs {
        let remarks = pair.remarks();
        let Pair { row, sides, changes, same, .. } = pair;
        let (mark, mut cells) = if changes.is_empty() { (margin, same) } else { ("* ", Vec::new()) };
        cells.extend(remarks.iter().map(|remark| format!("({remark})")));
        let room = WIDTH.saturating_sub(heading.len());
        let changed = changes.iter().flat_map(|Change { name, before, after }| {
            wrap(&[format!("{name}: {before}"), format!("→ {after}")], room)
        });
        let rest = wrap(&cells, room).into_iter().map(|line| format!("{unchanged}{line}{unchanged:#}"));
        let lines: Vec<_> = changed.map(|line| format!("{CHANGED}{line}{CHANGED:#}")).chain(rest).collect();
        let lines = lines.join(&format!("\n{:1$}", "", heading.len()));
        let verdicts: String = sides.into_iter().map(verdict).collect();
        writeln!(text, "{mark}{:width$}  {:names$}  {verdicts}{lines}", row.id, words::ran_on(row))?;
    }
    Ok(())
}

fn verdict(row: Option<&Row>) -> String {
    let style = match row.map(|row| row.verdict) {
        None => Style::new(),
        Some(Verdict::Pass) => AnsiColor::Green.on_default(),
        Some(Verdict::Unsupported) => AnsiColor::Yellow.on_default(),
        Some(_) => ALARM,
    };
    format!("{style}{:13}{style:#}", words::verdict(row))
}

/// Cells side by side, in lines of at most `room` characters where they allow it.
fn wrap(cells: &[String], room: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for cell in cells.iter().map(|cell| one_line(cell)) {
        match lines.last_mut().filter(|line| line.chars().count() + cell.chars().count() < room) {
            Some(line) => *line = format!("{line} {cell}"),
            None => lines.push(cell),
        }
    }
    lines
}

/// What each `show` step found.
fn shown(text: &mut String, results: &Results, side: &str) -> std::fmt::Result {
    for row in &results.rows {
        for (step, value) in row.evidence.shown() {
            writeln!(text, "\n{BOLD}{}{BOLD:#}", one_line(format!("{side} {}, {step}", words::label(row)).trim()))?;
            writeln!(text, "{}", harmless(&format!("{value:#}")))?;
        }
    }
    Ok(())
}

fn failures(text: &mut String, results: &Results) -> std::fmt::Result {
    for row in results.rows.iter().filter(|row| row.has_failed(results.strict)) {
        let title = row.title.as_ref().map(|title| format!(": {}", one_line(title))).unwrap_or_default();
        writeln!(text, "\n{BOLD}{}{title}{BOLD:#}", words::label(row))?;
        for line in words::faults(row, results.strict).into_iter().chain([format!("rerun: {}", row.rerun)]) {
            writeln!(text, "  {}", harmless(&line).replace('\n', "\n  "))?;
        }
    }
    Ok(())
}
