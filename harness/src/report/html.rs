//! One page that needs no script and no network.

use minijinja::{Environment, Error, UndefinedBehavior, Value, escape_formatter, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;
use serde_json::json;

use super::{
    Change, Pair,
    costs::{self, Costs},
    differences::{self, Told},
    lanes::{self, Chart},
    lines::{self, Marked},
    pictures::{self, Shown},
    readings::{Reading, offset},
    words,
};
use crate::{
    results::{ResultFile, Row},
    verdict::Check,
};

/// A name that ends in `.html` turns escaping on.
const TEMPLATES: [(&str, &str); 10] = [
    ("pictures.html", include_str!("templates/pictures.html")),
    ("costs.html", include_str!("templates/costs.html")),
    ("lines.html", include_str!("templates/lines.html")),
    ("proved.html", include_str!("templates/proved.html")),
    ("head.html", include_str!("templates/head.html")),
    ("explored.html", include_str!("templates/explored.html")),
    ("page.html", include_str!("templates/page.html")),
    ("side.html", include_str!("templates/side.html")),
    ("chart.html", include_str!("templates/chart.html")),
    ("style.css", include_str!("templates/style.css")),
];

#[derive(Serialize)]
struct Page<'a> {
    headline: String,
    conclusion: String,
    targets: Vec<Target>,
    alarms: Vec<String>,
    caveats: Vec<&'static str>,
    pairs: Vec<PairView<'a>>,
    beyond: Option<Beyond>,
    pictures: Vec<Shown>,
    costs: Vec<Costs>,
    lines: Option<Marked<'a>>,
}

/// What a comparison saw besides the checks.
#[derive(Serialize)]
struct Beyond {
    looked_at: String,
    still_broken: Vec<String>,
    causes: Vec<Told>,
    noise: Vec<String>,
}

#[derive(Serialize)]
struct Target {
    name: &'static str,
    build: String,
    totals: String,
}

#[derive(Serialize)]
struct PairView<'a> {
    id: &'a str,
    title: Option<&'a str>,
    provider: String,
    ran_on: String,
    changes: Vec<Change>,
    same: Vec<String>,
    remarks: Vec<String>,
    regressed: bool,
    sides: Vec<Option<Side<'a>>>,
}

#[derive(Serialize)]
struct Side<'a> {
    row: &'a Row,
    origin: u64,
    chart: Chart<'a>,
    checks: Vec<CheckView<'a>>,
    readings: Vec<Reading<'a>>,
    /// What each step saw, in full, as JSON.
    seen: Vec<String>,
    /// What each outcome of the order search observed.
    outcomes: Vec<String>,
    /// Each thread's SQLite rows, as JSON.
    records: Vec<String>,
}

#[derive(Serialize)]
struct CheckView<'a> {
    check: &'a Check,
    expected: String,
    saw: String,
}

/// Fills in one of the templates.
pub(super) fn fill(template: &str, page: &impl Serialize) -> Result<String, Error> {
    let mut engine = Environment::new();
    engine.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    engine.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    engine.add_filter("since", offset);
    engine.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
        Some(text) => escape_formatter(out, state, &Value::from(words::harmless(text))),
        None => escape_formatter(out, state, value),
    });
    TEMPLATES.iter().try_for_each(|(name, source)| engine.add_template(name, source))?;
    engine.get_template(template)?.render(Serde(page))
}

pub fn render(file: &ResultFile) -> Result<String, Error> {
    let target = |(side, &name)| Target { name, build: words::target(side), totals: words::totals(side) };
    let page = Page {
        headline: words::headline(file),
        conclusion: words::conclusion(file.conclusion()),
        beyond: match file {
            ResultFile::Run(_) => None,
            ResultFile::Compared(comparison) => Some(Beyond {
                looked_at: words::looked_at(comparison),
                still_broken: differences::still_broken(comparison),
                causes: differences::causes(comparison),
                noise: differences::noise(comparison),
            }),
        },
        targets: file.sides().into_iter().zip(words::side_names(file)).map(target).collect(),
        pictures: pictures::of(&Pair::all(file)),
        costs: costs::of(&Pair::all(file)),
        lines: file.lines().map(lines::marked),
        caveats: words::caveats(file),
        alarms: words::alarms(file),
        pairs: Pair::all(file).into_iter().map(view).collect(),
    };
    fill("page.html", &page)
}

fn view(pair: Pair) -> PairView {
    let remarks = pair.remarks();
    let Pair { row, sides, changes, same, regressed } = pair;
    PairView {
        id: &row.id,
        title: row.title.as_deref(),
        provider: row.provider.to_string(),
        ran_on: words::ran_on(row),
        changes,
        same,
        remarks,
        regressed,
        sides: sides.into_iter().map(|row| row.map(side)).collect(),
    }
}

fn side(row: &Row) -> Side<'_> {
    let checks = row.checks.iter();
    let outcomes = row.orders.iter().flat_map(|orders| &orders.outcomes);
    let records = row.evidence.threads.iter().map(|thread| json!({"runs": thread.runs, "messages": thread.messages}));
    Side {
        row,
        origin: row.evidence.origin(),
        chart: lanes::chart(row),
        checks: checks
            .map(|check| CheckView { check, expected: words::value(&check.expected), saw: words::value(&check.saw) })
            .collect(),
        readings: row.evidence.readings().collect(),
        seen: row.evidence.moments.iter().map(|moment| format!("{:#}", json!(moment.values))).collect(),
        outcomes: outcomes.map(|outcome| words::assignments(&outcome.result.observed)).collect(),
        records: records.map(|records| format!("{records:#}")).collect(),
    }
}
