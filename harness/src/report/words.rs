//! The wording that the terminal and the reports share. Each of them escapes it in its own way.

use serde_json::{Map, Value};

use crate::{
    change::Lines,
    results::{
        Comparison, Conclusion, CrashPoint, Differences, OrderOutcome, ResultFile, Results, Row, Shard, TargetInfo,
        TargetKind, WORSE,
    },
    stage::Redactor,
    verdict::{Check, Verdict},
};

/// How many characters of a value fit in a table.
pub(super) const BRIEF: usize = 60;
/// How many of a row's own remarks do. Its result has them all.
pub(super) const MOST_REMARKS: usize = 10;

pub const NO_EVIDENCE: &str = "The built-in reference is no evidence about T3: it only states what the rows expect.";

pub(super) const ONLY_A_SHARD: &str =
    "Shard: this is one part of a run. `understudy report` merges the parts, and gives the verdict.";
const QUICK: &str =
    "Quick: a wait ended once the target was at rest, so what it does on a timer may not have been seen.";
const REUSED: &str =
    "Reused: some rows are from an earlier run with the same source, scenario and flags. --no-cache runs them again.";
const ATTACHED: &str = "Attached: the user started this server, so its code and settings may differ from the target's.";

/// `text` with every character that could command a terminal, break XML or reorder a line spelt out.
/// Line breaks stay.
pub fn harmless(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        let is_special = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_special || c.is_control() && c != '\n' { spelt.extend(c.escape_default()) } else { spelt.push(c) }
    }
    spelt
}

/// The same, on one line.
pub fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "\\n")
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    let text = Redactor::for_user().text(text.to_owned());
    // A quoted tilde would not be expanded.
    let (tilde, rest) = text.strip_prefix("~/").map_or(("", &*text), |rest| ("~/", rest));
    format!("{tilde}{}", shlex::try_quote(rest).unwrap_or_default())
}

/// At most `most` characters of `text`.
pub fn cut(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_some() { format!("{text:.0$}…", most - 1) } else { text.to_owned() }
}

/// A value in full, with no more quotes than it needs.
pub(super) fn value(seen: &Value) -> String {
    match seen {
        Value::Null => "none".to_owned(),
        Value::String(word) if !word.is_empty() && !word.contains(char::is_whitespace) => word.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(value).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

pub(super) fn assignments(values: &Map<String, Value>) -> String {
    values.iter().map(|(name, seen)| format!("{name}={}", cut(&value(seen), BRIEF))).collect::<Vec<_>>().join(" ")
}

/// A length of time in milliseconds, as seconds.
pub(super) fn seconds(ms: u64) -> String {
    format!("{}.{:03} s", ms / 1000, ms % 1000)
}

/// What each of [`ResultFile::sides`] is called.
pub fn side_names(file: &ResultFile) -> &'static [&'static str] {
    match file {
        ResultFile::Run(_) => &["Target"],
        ResultFile::Compared(_) => &["Before", "After"],
    }
}

/// Which kind of target ran, and which build.
pub fn target(results: &Results) -> String {
    build(&results.target)
}

pub fn build(target: &TargetInfo) -> String {
    let commit = target.commit.as_ref().map(|commit| format!(", commit {commit}")).unwrap_or_default();
    match target.kind {
        TargetKind::Builtin => format!("{}, the built-in reference", target.name),
        TargetKind::T3 => format!("{} at {}{commit}", format!("T3 {}", target.version).trim_end(), target.name),
    }
}

pub fn totals(results: &Results) -> String {
    let errors = results.count(Verdict::Error);
    let reused = match results.rows.iter().filter(|row| results.reused.contains(&row.id)).count() {
        0 => String::new(),
        count => format!(", {count} of them reused"),
    };
    format!(
        "{} passed, {} failed, {} unsupported{} in {:.1} s{reused}",
        results.count(Verdict::Pass),
        results.count(Verdict::Fail),
        results.count(Verdict::Unsupported),
        if errors > 0 { format!(", {errors} broke") } else { String::new() },
        results.seconds,
    )
}

pub(super) fn count(number: usize, what: &str) -> String {
    format!("{number} {what}{}", if number == 1 { "" } else { "s" })
}

pub fn conclusion(conclusion: Conclusion) -> String {
    format!("Verdict: {}", conclusion.name())
}

/// What kind of regression this is.
pub(super) fn regressed(lost: &str) -> &'static str {
    if lost.contains(&format!(" {WORSE}")) { "Worse than before" } else { "Passed before, but not after" }
}

/// What stands beside any "no regression".
pub fn lines_run(lines: &Lines) -> String {
    let loaded =
        if lines.loaded > 0 { format!(", and {} only as the server started", lines.loaded) } else { String::new() };
    format!("ran {} of {}{loaded}", lines.ran, count(lines.changed, "changed line"))
}

/// What a comparison looked at.
pub fn looked_at(comparison: &Comparison) -> String {
    let Some(Differences { trials, steps, causes, noise }) = &comparison.differences else {
        return "Only the rows' own checks were compared.".to_owned();
    };
    let found = if causes.is_empty() { "No difference".to_owned() } else { count(causes.len(), "difference") };
    let noise = if noise.is_empty() { String::new() } else { format!(", and {} that did not repeat,", noise.len()) };
    format!(
        "{found}{noise} over {} of {}, in projections, sidebar rows, streams, results, files and what providers were asked.",
        count(*steps, "step"),
        count(*trials, "trial")
    )
}

/// The result in a few words.
pub(super) fn headline(file: &ResultFile) -> String {
    let rows = |number: usize| count(number, "row");
    let headline = match file {
        ResultFile::Run(results) => match results.rows.iter().filter(|row| row.has_failed(results.strict)).count() {
            0 => format!("{} of {} passed", results.count(Verdict::Pass), rows(results.rows.len())),
            failed => format!("{failed} of {} failed", rows(results.rows.len())),
        },
        ResultFile::Compared(comparison) => {
            let Comparison { changed, regressions, after, fixes, unproved, differences, .. } = &**comparison;
            let lost = match regressions.len() {
                0 => "no regression".to_owned(),
                1 => "1 regression".to_owned(),
                count => format!("{count} regressions"),
            };
            let failing =
                after.rows.iter().filter(|row| row.has_failed(after.strict) && !comparison.has_regressed(row));
            let more = match failing.count() {
                _ if !unproved.is_empty() => ", but not as claimed".to_owned(),
                0 if after.proves_nothing() => ", none passed".to_owned(),
                0 => String::new(),
                count => format!(", {count} still failing"),
            };
            let proved =
                fixes.iter().filter(|id| unproved.is_empty() && after.rows.iter().any(|row| row.id == **id)).count();
            let mended = if proved > 0 { format!("{} mended, ", rows(proved)) } else { String::new() };
            let causes = differences.as_ref().map(|all| all.causes.len()).filter(|causes| *causes > 0);
            let causes = causes.map(|causes| format!("; {}", count(causes, "difference"))).unwrap_or_default();
            let ran = comparison.lines.as_ref().map(|lines| format!("; {}", lines_run(lines))).unwrap_or_default();
            format!("{mended}{} changed, {lost}{more}{causes}{ran}", rows(changed.len()))
        }
    };
    let headline = of_shard(file.sides()[0].shard.as_ref()) + &headline;
    if file.is_incomplete() { format!("incomplete; so far {headline}") } else { headline }
}

/// What a shard's headline begins with.
pub(super) fn of_shard(shard: Option<&Shard>) -> String {
    shard.map(|shard| format!("shard {}: ", shard.part)).unwrap_or_default()
}

/// Why each side that is incomplete is so.
pub(super) fn gap(side: &Results, name: &str) -> Option<String> {
    side.incomplete.as_ref().map(|why| format!("Incomplete: {name} has only the rows that had ended, since {why}"))
}

/// What makes the whole result a failure, besides its rows.
pub fn alarms(file: &ResultFile) -> Vec<String> {
    let gaps = file.sides().into_iter().zip(side_names(file)).filter_map(|(side, name)| gap(side, name));
    let ResultFile::Compared(comparison) = file else { return gaps.collect() };
    let lost = comparison.regressions.iter().map(|lost| format!("{}: {lost}", regressed(lost)));
    gaps.chain(comparison.unproved.iter().map(|claim| format!("Not proved: {claim}"))).chain(lost).collect()
}

/// What a reader must know before drawing a conclusion.
pub fn caveats(file: &ResultFile) -> Vec<&'static str> {
    let any = |holds: fn(&Results) -> bool| file.sides().into_iter().any(holds);
    let caveats = [
        (any(|side| side.interrupted), "Interrupted: these are the rows that had finished."),
        (any(|side| side.strict), "Strict: unsupported rows and checks count as failed."),
        (any(|side| side.shard.is_some()), ONLY_A_SHARD),
        (any(|side| side.quick), QUICK),
        (any(|side| !side.reused.is_empty()), REUSED),
        (any(|side| side.attached), ATTACHED),
        (any(|side| side.target.kind == TargetKind::Builtin), NO_EVIDENCE),
    ];
    caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
}

/// The fakes that a row's threads really ran on.
pub fn ran_on(row: &Row) -> String {
    let names: Vec<_> = row.ran_on.iter().map(|provider| provider.name()).collect();
    if names.is_empty() { "none".to_owned() } else { names.join("+") }
}

pub fn label(row: &Row) -> String {
    if row.ran_on.is_empty() { row.id.clone() } else { format!("{} on {}", row.id, ran_on(row).replace('+', " and ")) }
}

pub fn verdict(row: Option<&Row>) -> &'static str {
    row.map_or("not run", |row| row.verdict.name())
}

/// What a reader should know of a row besides its values.
pub fn remarks(row: &Row) -> Vec<String> {
    let threads = row.evidence.threads.iter().filter(|thread| thread.provider != row.provider && row.ran_on.len() > 1);
    let mut remarks: Vec<_> = threads.map(|thread| format!("{} on {}", thread.name, thread.provider)).collect();
    remarks.extend((!row.ran_on.contains(&row.provider)).then(|| format!("under --provider {}", row.provider)));
    remarks.extend(row.remarks.iter().take(MOST_REMARKS).map(|remark| cut(remark, 300)));
    let unsupported: Vec<_> = row.checks_with(Verdict::Unsupported).map(|check| check.name.as_str()).collect();
    remarks.extend((!unsupported.is_empty()).then(|| format!("unsupported: {}", unsupported.join(", "))));
    remarks.extend(row.reason.clone().filter(|_| row.verdict == Verdict::Unsupported));
    remarks.extend(row.orders.as_ref().map(|orders| format!("{} of {} orders", orders.tried, orders.possible)));
    if !row.commits.is_empty() {
        let with = |verdict| row.commits.iter().filter(|point| point.verdict == verdict).count();
        let (all, failed) = (row.commits.len(), with(Some(Verdict::Fail)));
        remarks.push(format!("killed at {} of {all} commits, {failed} failing", all - with(None)));
    }
    remarks.extend(row.repeats.as_ref().map(|repeats| format!("{} of {} runs varied", repeats.varied, repeats.runs)));
    remarks
}

pub fn crash_point(CrashPoint { name, number, tables, verdict, reason, .. }: &CrashPoint) -> String {
    let what = reason.as_ref().map_or_else(|| format!("it writes {}", tables.join(", ")), String::clone);
    format!("commit {number} ({name}): {}: {}", verdict.map_or("not tried", Verdict::name), cut(&what, 200))
}

/// Why a row failed: what it expected and saw, and how each order fared.
pub fn faults(row: &Row, strict: bool) -> Vec<String> {
    let result = |OrderOutcome { result, orders }: &OrderOutcome| {
        let (verdict, observed) = (result.verdict.name(), assignments(&result.observed));
        format!("{} orders {verdict} with {observed}: {}", orders.len(), cut(&orders.join(" "), 80))
    };
    let unsupported = row.checks_with(Verdict::Unsupported).filter(|_| strict).map(Check::complaint);
    let unsupported = unsupported.filter(|lack| row.reason.as_ref().is_none_or(|reason| !reason.contains(lack)));
    let orders = row.orders.iter().flat_map(|orders| &orders.outcomes).map(result);
    row.reason.clone().into_iter().chain(unsupported).chain(orders).collect()
}
