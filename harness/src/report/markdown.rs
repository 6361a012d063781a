//! Markdown to paste in a pull request. Text that is not ours goes in code, where a forge finds no markup, link or
//! mention.

use super::{
    Change, Pair, costs,
    differences::{self, Told},
    lines,
    pictures::{self, Image, Shown},
    readings::offset,
    words::{self, cut, harmless, one_line},
};
use crate::{
    change::Lines,
    results::{Comparison, ResultFile, Row},
    verdict::Verdict,
};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
/// How much of one text is shown.
const MOST_CHARACTERS: usize = 600;
/// How many of the differences that go with a cause are. The page has them all.
const MOST_ALSO: usize = 12;
const FOLD_END: &str = "\n</details>\n";

pub fn render(file: &ResultFile) -> String {
    let (names, pairs) = (words::side_names(file), Pair::all(file));
    let mut blocks = vec![heading(file)];
    match file {
        ResultFile::Run(results) => {
            blocks.extend(matrix(names, &Vec::from_iter(&pairs)));
            blocks.extend(section("Failures", failures(&results.rows, results.strict)));
        }
        ResultFile::Compared(comparison) => blocks.extend(review(comparison, names, &pairs)),
    }
    blocks.extend(picture_tables(&pairs));
    blocks.extend(cost_tables(&pairs));
    blocks.extend(pairs.iter().filter_map(|pair| commits(names, pair)));
    blocks.extend(anchors(names, &pairs));
    blocks.extend(pairs.iter().filter_map(|pair| restart(names, pair)));

    fit(blocks)
}

/// What a reviewer wants first, and then the rest folded away.
fn review(comparison: &Comparison, names: &[&str], pairs: &[Pair]) -> Vec<String> {
    let Comparison { before, after, .. } = comparison;
    let (regressed, others): (Vec<_>, Vec<_>) = pairs.iter().partition(|pair| pair.regressed);
    let (mended, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(|pair| comparison.has_mended(pair.row));
    let with_failures = |pairs: &[&Pair], strict: bool| {
        [matrix(names, pairs), failures(pairs.iter().filter_map(|pair| pair.sides[1]), strict)].concat()
    };
    let mut blocks = section("Mended", matrix(names, &mended));
    // A check that has become unsupported is a regression too.
    blocks.extend(section("Regressions", with_failures(&regressed, true)));
    let told = |Told { title, lines, also }: Told| {
        let also = also.iter().take(MOST_ALSO).map(|(id, saw)| format!("also {id}: {}", cut(saw, 200)));
        format!("\n**{}**\n{}", code(&title), fenced(&Vec::from_iter(lines.into_iter().chain(also)).join("\n")))
    };
    blocks.extend(section("Differences", differences::causes(comparison).into_iter().map(told).collect()));
    blocks.extend(gaps(comparison.lines.as_ref()));
    let noise = differences::noise(comparison).into_iter().map(|line| format!("\n- {}", code(&line)));
    blocks.extend(fold("What differed and did not repeat", noise.collect()));
    let changed = rest.iter().filter(|pair| !pair.changes.is_empty()).count();
    let failing = rest.iter().filter_map(|pair| pair.sides[1]).filter(|row| row.has_failed(after.strict)).count();
    let summary = format!("The other rows: {} in all, {changed} changed, {failing} failing", rest.len());
    blocks.extend(fold(&summary, with_failures(&rest, after.strict)));
    blocks.extend(fold("What failed before", failures(&before.rows, before.strict)));
    blocks
}

/// A section for each kind of line or file that was not looked at.
pub(super) fn gaps(lines: Option<&Lines>) -> Vec<String> {
    let gap = |(title, places): (&str, Vec<String>)| {
        format!("\n### {title}\n{}", fenced(&cut(&places.join("\n"), 10 * MOST_CHARACTERS)))
    };
    lines.into_iter().flat_map(lines::gaps).map(gap).collect()
}

/// The pairs that differ, and then the others folded away. Their files are beside the report.
pub(super) fn picture_tables(pairs: &[Pair]) -> Vec<String> {
    let table = |Shown { title, sides, .. }: Shown| {
        let columns = Vec::from_iter(sides.iter().map(|side| side.as_ref().map_or("none", |image| image.caption)));
        let image = |side: &Option<Image>| {
            side.as_ref().map(|it| format!("![{}]({})", it.caption, it.path)).unwrap_or_default()
        };
        format!("\n**{}**\n{}{}", code(&title), header(&columns), line(&Vec::from_iter(sides.iter().map(image))))
    };
    let (shown, same): (Vec<_>, Vec<_>) =
        pictures::of(pairs).into_iter().partition(|it| it.differs || it.sides.len() == 1);
    let [shown, same] = [shown, same].map(|all| Vec::from_iter(all.into_iter().map(table)));
    [section("Pictures", shown), fold("The pictures that are the same on both sides", same)].concat()
}

pub(super) fn cost_tables(pairs: &[Pair]) -> Vec<String> {
    let of_row = |row: costs::Costs| format!("\n**{}**\n{}", prose(&row.title), fenced(&row.tables.join("\n\n")));
    fold("Costs", costs::of(pairs).into_iter().map(of_row).collect())
}

/// Each commit that a row's `crash` came to.
fn commits(names: &[&str], pair: &Pair) -> Option<String> {
    let of_side = |(name, row): (&str, &Row)| {
        let lines = Vec::from_iter(row.commits.iter().map(words::crash_point));
        (!lines.is_empty())
            .then(|| format!("\n**{name}:** {}\n{}", prose(&words::label(row)), fenced(&lines.join("\n"))))
    };
    let text: String = sides(names, pair).filter_map(of_side).collect();
    (!text.is_empty()).then(|| folded("The commits at which the server was killed", &text))
}

fn section(title: &str, blocks: Vec<String>) -> Vec<String> {
    blocks.first().map(|_| format!("\n### {title}\n")).into_iter().chain(blocks).collect()
}

fn fold(summary: &str, blocks: Vec<String>) -> Vec<String> {
    if blocks.is_empty() { blocks } else { [vec![unfolding(summary)], blocks, vec![FOLD_END.to_owned()]].concat() }
}

fn failures<'a>(rows: impl IntoIterator<Item = &'a Row>, strict: bool) -> Vec<String> {
    rows.into_iter().filter(|row| row.has_failed(strict)).map(|row| failure(row, strict)).collect()
}

/// As many of `blocks` as a comment has room for.
pub(super) fn fit(blocks: Vec<String>) -> String {
    let (mut text, mut end) = (String::new(), "");
    for block in blocks {
        if text.len() + block.len() > MOST_BYTES {
            return text + end + "\nThe rest would not fit in a comment. It is in `report.html`.\n";
        }
        if block.starts_with("\n<details>") || block == FOLD_END {
            end = if block.ends_with(FOLD_END) { "" } else { FOLD_END };
        }
        text += &block;
    }
    text
}

fn heading(file: &ResultFile) -> String {
    let mut text = format!("## understudy: {}\n\n", words::headline(file));
    text += &format!("- **{}**\n", words::conclusion(file.conclusion()));
    for (side, name) in file.sides().into_iter().zip(words::side_names(file)) {
        text += &format!("- **{name}:** {}: {}\n", code(&words::target(side)), words::totals(side));
    }
    for (side, name) in file.sides().into_iter().zip(words::side_names(file)) {
        let why = side.incomplete.iter().map(|why| code(why));
        text.extend(why.map(|why| format!("- **Incomplete:** {name} has only the rows that had ended, since {why}\n")));
    }
    if let ResultFile::Compared(comparison) = file {
        text.extend(comparison.unproved.iter().take(20).map(|claim| format!("- **Not proved:** {}\n", code(claim))));
        let lost = comparison.regressions.iter().take(20);
        text.extend(lost.map(|lost| format!("- **{}:** {}\n", words::regressed(lost), code(lost))));
        text.extend(differences::still_broken(comparison).iter().take(20).map(|line| format!("- {}\n", code(line))));
        text += &format!("- {}\n", words::looked_at(comparison));
    }
    let command = file.sides().pop().map(|side| &side.command).filter(|command| !command.is_empty());
    text.extend(command.map(|command| fenced(&cut(command, 4 * MOST_CHARACTERS))));
    text.extend(words::caveats(file).iter().map(|caveat| format!("\n> {caveat}\n")));
    text
}

fn matrix(names: &[&str], pairs: &[&Pair]) -> Vec<String> {
    let is_compared = names.len() > 1;
    let columns: &[_] =
        if is_compared { &["Row", "Before", "After", "Same on both"] } else { &["Row", "Verdict", "Observed"] };
    let of_pair = |pair: &&Pair| {
        let label = prose(&words::label(pair.row));
        let mut label = if pair.changes.is_empty() { label } else { format!("**{label} (changed)**") };
        label.extend(pair.row.title.iter().map(|title| format!("<br>{}", prose(title))));
        let mut cells = vec![label];
        for (index, row) in pair.sides.iter().enumerate() {
            let own = |Change { name, before, after }: &Change| format!("{name}={}", [before, after][index]);
            let changes = pair.changes.iter().map(|change| format!("<br>{}", code(&own(change))));
            cells.push(verdict(*row) + &changes.collect::<String>());
        }
        let remarks = pair.remarks().into_iter().map(|remark| format!("({})", prose(&remark)));
        cells.push(pair.same.iter().map(|same| code(same)).chain(remarks).collect::<Vec<_>>().join(" "));
        line(&cells)
    };
    pairs.first().map(|_| header(columns)).into_iter().chain(pairs.iter().map(of_pair)).collect()
}

fn verdict(row: Option<&Row>) -> String {
    let word = words::verdict(row);
    if row.is_some_and(|row| row.verdict >= Verdict::Fail) { format!("**{word}**") } else { word.to_owned() }
}

fn failure(row: &Row, strict: bool) -> String {
    let faults: Vec<_> = words::faults(row, strict).iter().map(|fault| cut(fault, 4 * MOST_CHARACTERS)).collect();
    let text = format!("{}\nrerun: {}", faults.join("\n"), row.rerun);
    format!("\n**{}**\n{}", prose(&words::label(row)), fenced(&text))
}

fn anchors(names: &[&str], pairs: &[Pair]) -> Option<String> {
    let mut lines = String::new();
    for (name, row) in pairs.iter().flat_map(|pair| sides(names, pair)) {
        for reading in row.evidence.readings() {
            let received = |value: &str| if value == reading.stored { "same".to_owned() } else { prose(value) };
            let side = if names.len() > 1 { format!(", {}", name.to_lowercase()) } else { String::new() };
            lines += &line(&[
                prose(&words::label(row)) + &side,
                prose(reading.run),
                code(&reading.stored),
                received(&reading.stream),
                received(&reading.shell),
                reading.meaning.clone(),
            ]);
        }
    }
    let header = header(&["Row", "Run", "Stored", "Thread stream", "Shell stream", "The anchor is"]);
    (!lines.is_empty()).then(|| folded("Clock anchors, as stored and as a client received them", &(header + &lines)))
}

/// The ordered observations and the provider's inputs of a row that restarts the server.
fn restart(names: &[&str], pair: &Pair) -> Option<String> {
    sides(names, pair).flat_map(|(_, row)| &row.evidence.moments).find(|moment| moment.operation == "restart")?;
    let mut text = String::new();
    for (name, row) in sides(names, pair) {
        let origin = row.evidence.origin();
        text += &format!("\n**{name}:** {}\n{}", row.verdict.name(), header(&["Time", "Step", "Saw"]));
        for moment in &row.evidence.moments {
            let step = if moment.operation == "expect" { "observe".to_owned() } else { code(&cut(&moment.step, 60)) };
            let seen: Vec<_> = moment.seen().map(|seen| code(&cut(&seen, 300))).collect();
            text += &line(&[offset(moment.at, origin), step, seen.join(" ")]);
        }
        for thread in &row.evidence.threads {
            for input in &thread.inputs {
                let (at, name) = (offset(input.at, origin), code(&thread.name));
                let input = fenced(&cut(&input.text, MOST_CHARACTERS));
                text += &format!("\nAt {at}, the provider of {name} received:\n{input}");
            }
        }
    }
    // A summary is HTML, in which a code span would protect nothing.
    let label = words::label(pair.row).replace(|c: char| !c.is_ascii_alphanumeric() && !" -_.".contains(c), "?");
    Some(folded(&format!("<code>{label}</code>: the restart, step by step"), &text))
}

fn sides<'a>(names: &'a [&str], pair: &'a Pair) -> impl Iterator<Item = (&'a str, &'a Row)> {
    names.iter().zip(&pair.sides).filter_map(|(name, row)| Some((*name, (*row)?)))
}

pub(super) fn folded(summary: &str, body: &str) -> String {
    unfolding(summary) + body + FOLD_END
}

fn unfolding(summary: &str) -> String {
    format!("\n<details><summary>{summary}</summary>\n")
}

fn header(columns: &[&str]) -> String {
    format!("\n| {} |\n{}|\n", columns.join(" | "), "|---".repeat(columns.len()))
}

/// A table's line. A pipe ends a cell even inside code.
fn line(cells: &[String]) -> String {
    let escape = |cell: &String| {
        // Parsers disagree on `\\|`. They agree on a pipe after an odd number of backslashes.
        let cell = if cell.contains("\\|") { cell.replace('\\', "\\\\") } else { cell.clone() };
        cell.replace('|', "\\|")
    };
    format!("| {} |\n", cells.iter().map(escape).collect::<Vec<_>>().join(" | "))
}

/// Plain words as they are, and anything else as code. It must not start a line.
fn prose(text: &str) -> String {
    let is_plain = |word: &str| {
        let mut parts = word.strip_suffix([',', '.', ':', ';']).unwrap_or(word).split(['-', '\'']);
        let is_name = |part: &str| !part.is_empty() && part.chars().all(char::is_alphanumeric);
        // `GH-1` would become a link.
        parts.next().is_some_and(is_name) && parts.all(|part| is_name(part) && part.starts_with(char::is_alphabetic))
    };
    if text.split(' ').all(is_plain) { cut(text, MOST_CHARACTERS) } else { code(text) }
}

pub(super) fn code(text: &str) -> String {
    let text = one_line(&cut(text, MOST_CHARACTERS));
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

pub(super) fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    format!("\n{fence}text\n{}\n{fence}\n", harmless(text))
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
