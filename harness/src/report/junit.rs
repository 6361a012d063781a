//! JUnit XML, for a CI's test report: a suite for each side, and a case for each row.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{
    Pair, differences, lines,
    words::{self, harmless, one_line},
};
use crate::{
    results::{Objection, ResultFile, Row},
    verdict::Verdict,
};

pub fn render(file: &ResultFile) -> Result<String, SerializeError> {
    let (sides, pairs) = (file.sides(), Pair::all(file));
    let mut report = Report::new("understudy");
    for (index, (side, name)) in sides.iter().zip(words::side_names(file)).enumerate() {
        let is_old = index + 1 < sides.len();
        let mut suite = TestSuite::new(one_line(&format!("{name}: {}", words::target(side))));
        suite.time = Duration::try_from_secs_f64(side.seconds).ok();
        suite.set_system_out(harmless(&notes(file).join("\n")));
        for (pair, row) in pairs.iter().filter_map(|pair| Some((pair, pair.sides[index]?))) {
            let title = row.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
            let status = status(file, row, is_old, pair.regressed);
            let mut case = TestCase::new(one_line(&format!("{}{title}", row.id)), status);
            case.set_classname(format!("{}.{}", name.to_lowercase(), row.provider));
            case.time = Duration::try_from_secs_f64(row.seconds).ok();
            let seen = [
                vec![words::assignments(&row.observed)],
                words::remarks(row),
                vec![format!("ran on {}", words::ran_on(row))],
            ]
            .concat();
            case.set_system_out(harmless(&seen.join("\n")));
            suite.add_test_case(case);
        }
        // Without these, the rows alone could leave a test report green.
        let gap = words::gap(side, name).map(|gap| ("the run is complete", NonSuccessKind::Error, gap));
        let objections = file.objections().into_iter().filter(|_| !is_old);
        let objections = objections.map(|Objection { wanted, found }| (wanted, NonSuccessKind::Failure, found));
        for (title, kind, message) in gap.into_iter().chain(objections) {
            let mut status = TestCaseStatus::non_success(kind);
            status.set_message(one_line(&message));
            let mut case = TestCase::new(title, status);
            case.set_classname(name.to_lowercase());
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    report.to_string()
}

/// What a reader should know that is no case's.
fn notes(file: &ResultFile) -> Vec<String> {
    let mut notes = vec![words::conclusion(file.conclusion())];
    if let ResultFile::Compared(comparison) = file {
        notes.extend(differences::still_broken(comparison));
        notes.push(words::looked_at(comparison));
        notes.extend(lines::text(comparison.lines.as_ref()));
        notes.extend(
            differences::causes(comparison).iter().map(|told| format!("{}: {}", told.title, told.lines.join("; "))),
        );
    }
    notes.into_iter().chain(words::caveats(file).into_iter().map(str::to_owned)).collect()
}

/// A row is a failure here just if it fails the whole.
fn status(file: &ResultFile, row: &Row, is_old: bool, regressed: bool) -> TestCaseStatus {
    let (failure, strict) = (|| TestCaseStatus::non_success(NonSuccessKind::Failure), file.last().strict);
    let (mut status, preface) = match row.verdict {
        Verdict::Error => (TestCaseStatus::non_success(NonSuccessKind::Error), ""),
        // That is the proof of a fix, so it must not turn a test report red.
        _ if is_old && row.has_failed(strict) => (TestCaseStatus::skipped(), "failed before the change: "),
        _ if !is_old && file.is_failed_by(row) => (failure(), if regressed { "a regression: " } else { "" }),
        _ if row.has_failed(strict) => (TestCaseStatus::skipped(), "fails as it did before: "),
        Verdict::Unsupported => (TestCaseStatus::skipped(), "unsupported: "),
        _ => return TestCaseStatus::success(),
    };
    let faults = words::faults(row, strict || regressed);
    status.set_message(one_line(&format!("{preface}{}", faults.first().map_or("", String::as_str))));
    status.set_description(harmless(&format!("{}\nrerun: {}", faults.join("\n"), row.rerun)));
    status
}
