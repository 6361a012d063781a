//! The reports of a proof, for a reader who does not know understudy: claims, regressions, other differences, and then
//! what was not looked at.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use serde_json::json;

use super::{
    JUNIT, MARKDOWN, PAGE, Pair, costs, differences, explored, html, lines,
    markdown::{code, cost_tables, fenced, fit, folded, gaps, picture_tables},
    pictures, plain,
    words::{self, count, cut, harmless, one_line},
};
use crate::{
    Result,
    error::Context,
    results::{Comparison, Finding, Proof, RUNS, Row},
    scenario::{Line, Scenario, Step},
};

/// One claim, regression or difference.
#[derive(Serialize)]
pub struct Item {
    pub title: String,
    pub fails: bool,
    pub seen: Vec<String>,
    pub steps: Vec<String>,
    pub notes: Vec<String>,
    pub command: String,
}

pub fn headline(proof: &Proof) -> String {
    let (proved, claimed) = proof.claims.as_ref().map_or((0, 0), |claims| {
        (claims.after.rows.iter().filter(|row| claims.has_mended(row)).count(), claims.fixes.len())
    });
    let claims = if claimed > 0 { format!("{proved} of {} proved, ", count(claimed, "claim")) } else { String::new() };
    let some = |number: usize, what: &str| if number == 0 { format!("no {what}") } else { count(number, what) };
    let others = proof.search.findings.len() - proof.breaches().count();
    let ran = proof.search.lines.as_ref().map_or("which changed lines ran is not known".to_owned(), words::lines_run);
    match &proof.search.incomplete {
        None if proof.search.walks == 0 && proof.comparisons().next().is_none() => {
            "nothing was looked at, since no change is in the server".to_owned()
        }
        incomplete => {
            let so_far = if incomplete.is_some() { "incomplete; so far " } else { "" };
            format!(
                "{so_far}{claims}{}, {}; {ran}",
                some(proof.regressions(), "regression"),
                some(others, "other difference")
            )
        }
    }
}

fn steps(lines: &[Line]) -> Vec<String> {
    let words = |line: &Line| {
        let all = Vec::from_iter(line.operations().into_iter().filter_map(plain::words));
        let how = match line.step {
            Step::Together(_) => "At once: ",
            Step::AnyOrder(_) => "In any order: ",
            _ => "",
        };
        (!all.is_empty()).then(|| format!("{how}{}", all.join(". ")))
    };
    lines.iter().filter_map(words).collect()
}

fn of_finding(proof: &Proof, finding: &Finding, folder: &str) -> Item {
    let scenario = Scenario::parse_with(&finding.yaml, |_| Ok(Vec::new())).ok();
    let fails = proof.is_a_breach(finding);
    let rule = scenario.as_ref().and_then(|scenario| scenario.title.clone()).filter(|_| fails && finding.row.is_none());
    let origin = finding.row.as_ref().and(finding.history.first()).cloned();
    Item {
        title: finding.id.clone(),
        fails,
        seen: rule.map(|rule| format!("This should hold: {rule}")).into_iter().chain([finding.saw.clone()]).collect(),
        steps: scenario.map(|scenario| steps(&scenario.steps)).unwrap_or_default(),
        notes: origin.into_iter().chain(explored::notes(finding)).collect(),
        command: explored::replay(&proof.search, finding, folder),
    }
}

/// What a row's own checks saw on each side, and its steps.
fn of_row(rows: &Comparison, row: &Row, fails: bool, verdict: Vec<String>) -> Item {
    let reason = |(name, row): (&str, Option<&Row>)| Some(format!("{name}: {}", cut(row?.reason.as_ref()?, 600)));
    let reasons =
        [("before", rows.before.twin_of(row)), ("after", rows.after.twin_of(row))].into_iter().filter_map(reason);
    let began = row.history.as_array().into_iter().flatten().filter(|entry| entry["kind"] == "began");
    let began = began.filter(|entry| entry["place"]["within"].is_null());
    let operations = began.filter_map(|entry| serde_json::from_value(entry["operation"].clone()).ok());
    Item {
        title: row.title.as_ref().map_or(row.label(), |title| format!("{}: {title}", row.label())),
        fails,
        seen: verdict.into_iter().chain(reasons).collect(),
        steps: operations.filter_map(|operation| plain::words(&operation)).collect(),
        notes: row.lines.iter().map(|ran| lines::ran(ran)).collect(),
        command: row.rerun.clone(),
    }
}

/// Each heading that has something under it. The findings' scenarios are in `folder`.
pub fn sections(proof: &Proof, folder: &str) -> Vec<(&'static str, Vec<Item>)> {
    let (mut proved, mut unproved, mut regressed) = (Vec::new(), Vec::new(), Vec::new());
    for (claims, row) in proof.claims.iter().flat_map(|claims| claims.after.rows.iter().map(move |row| (claims, row))) {
        match claims.doubt_of(row) {
            None => proved.push(of_row(
                claims,
                row,
                false,
                vec![format!("It failed {RUNS} times of {RUNS} before, and passed as often after.")],
            )),
            Some(doubt) => unproved.push(of_row(
                claims,
                row,
                true,
                vec![format!("It is to fail before and pass after, but {doubt}.")],
            )),
        }
    }
    for rows in proof.comparisons() {
        for row in rows.after.rows.iter().filter(|row| rows.has_regressed(row)) {
            let lost = rows.regressions.iter().filter(|lost| lost.split(": ").next() == Some(&row.label()));
            regressed.push(of_row(
                rows,
                row,
                true,
                lost.map(|lost| format!("{}: {lost}", words::regressed(lost))).collect(),
            ));
        }
    }
    let (broken, others): (Vec<_>, _) =
        proof.search.findings.iter().map(|it| of_finding(proof, it, folder)).partition(|item| item.fails);
    regressed.extend(broken);
    let all = [
        ("Claims proved", proved),
        ("Claims not proved", unproved),
        ("Regressions", regressed),
        ("Other differences", others),
    ];
    all.into_iter().filter(|(_, items)| !items.is_empty()).collect()
}

/// How much was done, in a sentence.
pub fn effort(proof: &Proof) -> String {
    let (search, rows) = (&proof.search, proof.shipped.compared.as_ref().map_or(0, |rows| rows.after.rows.len()));
    let early =
        if search.stopped_early { ". It stopped early, since walks around the change showed nothing new" } else { "" };
    format!(
        "Both builds got {}, and scripted agents took {} of {} in all, in {:.0} s{early}.",
        count(rows, "shipped scenario"),
        count(search.walks, "random walk"),
        count(search.steps, "step"),
        search.seconds
    )
}

fn tried(proof: &Proof) -> Vec<String> {
    let list = |title: &str, ids: Vec<String>| (!ids.is_empty()).then(|| format!("{title}: {}", ids.join(", ")));
    let verdicts = proof.shipped.compared.iter().flat_map(|rows| {
        rows.after.rows.iter().map(|row| {
            format!("{} ({}, then {})", row.label(), words::verdict(rows.before.twin_of(row)), row.verdict.name())
        })
    });
    let rows = [
        list("Scenarios compared", verdicts.collect()),
        list("Scenarios that ran none of the change", proof.shipped.missed.clone()),
        list("Scenarios not run", proof.shipped.not_run.clone()),
    ];
    let noise = proof
        .comparisons()
        .flat_map(differences::noise)
        .map(|line| format!("Differed and did not repeat, since {line}"));
    let search = (proof.search.walks > 0).then(|| {
        [
            explored::coverage(&proof.search.coverage),
            vec![explored::totals(&proof.search)],
            explored::ledger(&proof.search),
        ]
        .concat()
    });
    rows.into_iter().flatten().chain(noise).chain(search.into_iter().flatten()).collect()
}

pub fn caveats(proof: &Proof) -> Vec<String> {
    let gap = proof.search.incomplete.iter().map(|why| format!("Incomplete: it ended early, since {why}"));
    gap.chain(proof.claims.iter().flat_map(differences::still_broken)).collect()
}

pub fn pairs(proof: &Proof) -> Vec<Pair<'_>> {
    proof.comparisons().flat_map(Pair::compared).collect()
}

/// The name and text of each report.
pub fn render(proof: &Proof) -> Result<[(&'static str, String); 3]> {
    let target = |(name, build)| json!({"name": name, "build": build, "totals": ""});
    let page = json!({
        "headline": headline(proof), "conclusion": format!("{}. {}", words::conclusion(proof.conclusion()), effort(proof)),
        "targets": Vec::from_iter(explored::targets(&proof.search).into_iter().map(target)), "caveats": caveats(proof), "alarms": [],
        "command": proof.command, "sections": sections(proof, ""), "lines": proof.search.lines.as_ref().map(lines::marked), "tried": tried(proof),
        "pictures": pictures::of(&pairs(proof)), "costs": costs::of(&pairs(proof)),
    });
    Ok([
        (JUNIT, junit(proof).to_string().cannot("render junit.xml")?),
        (MARKDOWN, markdown(proof)),
        (PAGE, html::fill("proved.html", &page).cannot("render report.html")?),
    ])
}

impl Item {
    /// All but its title, as plain lines.
    pub fn text(&self) -> Vec<String> {
        let steps = self.steps.iter().zip(1..).map(|(step, number)| format!("{number:3}. {step}"));
        self.seen
            .iter()
            .cloned()
            .chain(steps)
            .chain(self.notes.clone())
            .chain([format!("repeat: {}", self.command)])
            .collect()
    }
}

pub fn markdown(proof: &Proof) -> String {
    let mut blocks = vec![format!("## understudy: {}\n\n", headline(proof))];
    blocks.push(format!("- **{}.** {}\n", words::conclusion(proof.conclusion()), effort(proof)));
    blocks.extend(
        explored::targets(&proof.search).iter().map(|(name, build)| format!("- **{name}:** {}\n", code(build))),
    );
    blocks.push(fenced(&proof.command));
    blocks.extend(caveats(proof).iter().map(|caveat| format!("\n> {}\n", code(caveat))));
    for (title, items) in sections(proof, "") {
        blocks.push(format!("\n### {title}\n"));
        blocks.extend(
            items.iter().map(|item| format!("\n**{}**\n{}", code(&item.title), fenced(&item.text().join("\n")))),
        );
    }
    blocks.extend(picture_tables(&pairs(proof)));
    blocks.extend(gaps(proof.search.lines.as_ref()));
    blocks.extend(cost_tables(&pairs(proof)));
    blocks.push(folded(
        "What was tried",
        &fenced(&Vec::from_iter(tried(proof).iter().map(|line| cut(line, 1500))).join("\n")),
    ));
    fit(blocks)
}

fn junit(proof: &Proof) -> Report {
    let mut suite = TestSuite::new("prove");
    suite.time = Duration::try_from_secs_f64(proof.search.seconds).ok();
    let notes = [vec![headline(proof), effort(proof)], lines::text(proof.search.lines.as_ref())].concat();
    suite.set_system_out(harmless(&notes.join("\n")));
    let mut whole = TestCaseStatus::success();
    if !matches!(proof.conclusion().name(), "pass" | "fail") {
        whole = TestCaseStatus::non_success(NonSuccessKind::Error);
        whole.set_message(one_line(proof.search.incomplete.as_deref().unwrap_or("a claim broke")));
    }
    suite.add_test_case(TestCase::new("the proof is complete", whole));
    for (title, item) in
        sections(proof, "").iter().flat_map(|(title, items)| items.iter().map(move |item| (title, item)))
    {
        let mut status =
            if item.fails { TestCaseStatus::non_success(NonSuccessKind::Failure) } else { TestCaseStatus::success() };
        status.set_message(one_line(&item.seen.join(" ")));
        let mut case = TestCase::new(one_line(&item.title), status);
        case.set_classname(*title).set_system_out(harmless(&item.text().join("\n")));
        suite.add_test_case(case);
    }
    let mut report = Report::new("understudy");
    report.add_test_suite(suite);
    report
}
