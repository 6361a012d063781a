//! The reports of a search, and their wording.

use std::{collections::BTreeSet, time::Duration};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::{
    JUNIT, MARKDOWN, PAGE, html, lines,
    markdown::{code, fenced, fit, folded, gaps},
    words::{self, count, cut, harmless, one_line},
};
use crate::{
    Result,
    error::Context,
    results::{Coverage, Exploration, Fate, Finding, FindingKind, LedgerEntry, Reach, TargetKind},
};

pub fn headline(search: &Exploration) -> String {
    let found =
        if search.findings.is_empty() { "no finding".to_owned() } else { count(search.findings.len(), "finding") };
    let found = match search.findings.iter().filter(|finding| !finding.is_confirmed).count() {
        0 => found,
        doubtful => format!("{found}, {doubtful} of them unconfirmed,"),
    };
    let known = if search.known.is_empty() { String::new() } else { format!(" besides {} known", search.known.len()) };
    let so_far = if search.incomplete.is_some() { "incomplete; so far " } else { "" };
    let ran = search.lines.as_ref().map(|lines| format!("; {}", words::lines_run(lines))).unwrap_or_default();
    format!("{so_far}{}{found}{known} in {}{ran}", words::of_shard(search.shard.as_ref()), count(search.walks, "walk"))
}

/// Each target's name and build.
pub fn targets(search: &Exploration) -> Vec<(&'static str, String)> {
    let names: &[_] = if search.targets.len() > 1 { &["Before", "After"] } else { &["Target"] };
    names.iter().copied().zip(search.targets.iter().map(words::build)).collect()
}

pub fn totals(search: &Exploration) -> String {
    let seen = match &search.ledger {
        Some(ledger) => {
            let ends = Fate::ALL.map(|end| format!("{} {}", ledger.count(end), end.name()));
            format!("{} seen: {}", count(ledger.seen, "sign"), ends.join(", "))
        }
        None => format!("{} that did not repeat", count(search.unrepeated.len(), "sign")),
    };
    format!("seed {}, {:.1} s, {seen}", search.seed, search.seconds)
}

/// A line for each thing that was seen and is no finding, with those that went with it.
pub fn ledger(search: &Exploration) -> Vec<String> {
    let entries = || search.ledger.iter().flat_map(|ledger| &ledger.entries).filter(|entry| entry.end >= Fate::Known);
    let is_listed = |id: &String| entries().any(|entry| entry.id == *id && entry.with.is_none());
    let line = |LedgerEntry { id, seen, end, reason, with, .. }: &LedgerEntry| {
        let others: Vec<_> = entries()
            .filter(|other| with.is_none() && other.with.as_ref() == Some(id))
            .map(|other| &*other.id)
            .collect();
        let others =
            if others.is_empty() { String::new() } else { format!("; with it: {}", cut(&others.join("; "), 300)) };
        let own = with.as_ref().map_or(reason.clone(), |with| format!("it came with {with}: {reason}"));
        format!("{}: {id} ({}), since {own}{others}", end.name(), count(*seen, "time"))
    };
    entries().filter(|entry| !entry.with.as_ref().is_some_and(is_listed)).map(line).collect()
}

pub fn caveats(search: &Exploration) -> Vec<String> {
    let is_builtin = search.targets.iter().any(|target| target.kind == TargetKind::Builtin);
    let gap = search.incomplete.iter().map(|why| format!("Incomplete: the search ended early, since {why}"));
    let shard = search.shard.iter().map(|_| words::ONLY_A_SHARD.to_owned());
    gap.chain(shard).chain(is_builtin.then(|| words::NO_EVIDENCE.to_owned())).collect()
}

pub fn title(finding: &Finding) -> String {
    format!("{} ({})", finding.id, count(finding.steps, "step"))
}

pub fn notes(finding: &Finding) -> Vec<String> {
    let also = (!finding.also.is_empty()).then(|| format!("also: {}", cut(&finding.also.join("; "), 400)));
    let doubt = (!finding.is_confirmed).then(|| match &finding.history[..] {
        [] => "unconfirmed: its scenario has not been seen to show it".to_owned(),
        history => format!("unconfirmed: {}", history.join("; ")),
    });
    doubt.into_iter().chain(finding.lines.as_deref().map(lines::ran)).chain(also).collect()
}

/// The command that replays a finding whose scenario is in `folder`.
pub fn replay(search: &Exploration, finding: &Finding, folder: &str) -> String {
    let file = words::shell_word(&format!("{folder}{}", finding.scenario));
    let targets: Vec<_> = search.targets.iter().map(|target| words::shell_word(&target.name)).collect();
    let id = finding.yaml.lines().next().unwrap_or_default().trim_start_matches("id: ");
    match (finding.kind, &targets[..]) {
        (_, [before, after]) if let Some(row) = &finding.row => {
            format!("understudy compare {row} --before {before} --after {after}")
        }
        (FindingKind::Difference, [before, after]) => {
            let claim = if finding.has_a_check() { format!(" --fixes {id}") } else { String::new() };
            format!("understudy compare {file} --before {before} --after {after}{claim}")
        }
        _ => format!("understudy run {file} --t3 {}", targets.last().map_or("", String::as_str)),
    }
}

/// What was reached and what never was, a line for each kind of thing.
pub fn coverage(coverage: &Coverage) -> Vec<String> {
    let line = |what: &str, Reach { reached, never }: &Reach| {
        let missed = if never.is_empty() { String::new() } else { format!("; never: {}", never.join(", ")) };
        format!("{what}: {} of {}{missed}", reached.len(), reached.len() + never.len())
    };
    let Coverage { operations, declared, left_out, pairs, run_statuses, commands, event_types, fields, lacking } =
        coverage;
    let mut lines = vec![
        line("Operations", operations),
        format!("Pairs of those in a row: {} of {}", pairs.reached.len(), pairs.reached.len() + pairs.never.len()),
        line("Run statuses", run_statuses),
        line("T3's commands, from the user", commands),
        format!("Event types: {}", event_types.reached.join(", ")),
    ];
    if !declared.reached.is_empty() || !declared.never.is_empty() {
        lines.push(line("The build's own commands, methods and tools", declared));
    }
    for why in BTreeSet::from_iter(left_out.values()) {
        let names = Vec::from_iter(left_out.iter().filter(|(_, own)| *own == why).map(|(name, _)| name.as_str()));
        lines.push(format!("Left out, since {why}: {}", names.join(", ")));
    }
    lines.extend((!fields.never.is_empty()).then(|| line("Fields in your invariants", fields)));
    lines.extend(lacking.iter().map(|(operation, why)| format!("Left out: {operation}, since {}", cut(why, 200))));
    lines
}

/// The name and text of each report.
pub fn render(search: &Exploration) -> Result<[(&'static str, String); 3]> {
    let finding = |finding| json!({"finding": finding, "notes": notes(finding), "replay": replay(search, finding, "")});
    let target = |(name, build)| json!({"name": name, "build": build, "totals": totals(search)});
    let page = json!({
        "headline": headline(search), "targets": Vec::from_iter(targets(search).into_iter().map(target)),
        "caveats": caveats(search), "alarms": [], "conclusion": words::conclusion(search.conclusion()), "ledger": Vec::from_iter([totals(search)].into_iter().chain(ledger(search))),
        "coverage": coverage(&search.coverage), "lines": search.lines.as_ref().map(lines::marked),
        "findings": Vec::from_iter(search.findings.iter().map(finding)),
    });
    Ok([
        (JUNIT, junit(search).to_string().cannot("render junit.xml")?),
        (MARKDOWN, markdown(search)),
        (PAGE, html::fill("explored.html", &page).cannot("render report.html")?),
    ])
}

fn markdown(search: &Exploration) -> String {
    let mut blocks = vec![format!("## understudy: {}\n\n", headline(search))];
    blocks.push(format!("- **{}**\n", words::conclusion(search.conclusion())));
    blocks.extend(targets(search).iter().map(|(name, build)| format!("- **{name}:** {}\n", code(build))));
    blocks.push(format!("- **Search:** {}\n", totals(search)));
    blocks.extend(caveats(search).iter().map(|caveat| format!("\n> {}\n", code(caveat))));
    blocks.push(folded("What was covered", &fenced(&coverage(&search.coverage).join("\n"))));
    for (finding, number) in search.findings.iter().zip(1..) {
        let rest = [notes(finding), vec![replay(search, finding, "")]].concat().join("\n");
        let scenario = fenced(&format!("{}\n{rest}", finding.yaml));
        blocks.push(format!("\n### {number}. {}\n\nSeen: {}\n{scenario}", code(&title(finding)), code(&finding.saw)));
    }
    blocks.extend(gaps(search.lines.as_ref()));
    let rest = ledger(search);
    blocks.extend(rest.first().map(|_| folded("What was seen and is no finding", &fenced(&rest.join("\n")))));
    fit(blocks)
}

fn junit(search: &Exploration) -> Report {
    let failed = |kind, message: &str, description: String| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(one_line(message)).set_description(harmless(&description));
        status
    };
    let whole = search.incomplete.as_ref().map(|why| failed(NonSuccessKind::Error, why, String::new()));
    let mut suite = TestSuite::new("explore");
    suite.time = Duration::try_from_secs_f64(search.seconds).ok();
    suite.set_system_out(harmless(
        &[
            vec![words::conclusion(search.conclusion()), totals(search)],
            caveats(search),
            ledger(search),
            coverage(&search.coverage),
            lines::text(search.lines.as_ref()),
        ]
        .concat()
        .join("\n"),
    ));
    suite.add_test_case(TestCase::new("the search is complete", whole.unwrap_or_else(TestCaseStatus::success)));
    suite.add_test_cases(search.findings.iter().map(|finding| {
        let description =
            [vec![finding.yaml.clone()], notes(finding), vec![replay(search, finding, "")]].concat().join("\n");
        TestCase::new(one_line(&title(finding)), failed(NonSuccessKind::Failure, &finding.saw, description))
    }));
    suite.add_test_cases(search.known.iter().map(|id| TestCase::new(one_line(id), TestCaseStatus::skipped())));
    let mut report = Report::new("understudy");
    report.add_test_suite(suite);
    report
}
