//! JUnit XML, for a CI's test report: a suite for each side, and a case for each row.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{
    Pair,
    words::{self, harmless, one_line},
};
use crate::{
    results::{ResultFile, Row},
    verdict::Verdict,
};

pub fn render(file: &ResultFile) -> Result<String, SerializeError> {
    let (sides, pairs) = (file.sides(), Pair::all(file));
    let mut report = Report::new("understudy");
    for (index, (side, name)) in sides.iter().zip(words::side_names(file)).enumerate() {
        let is_old = index + 1 < sides.len();
        let mut suite = TestSuite::new(one_line(&format!("{name}: {}", words::target(side))));
        suite.time = Duration::try_from_secs_f64(side.seconds).ok();
        suite.set_system_out(words::caveats(file).join("\n"));
        for (pair, row) in pairs.iter().filter_map(|pair| Some((pair, pair.sides[index]?))) {
            let title = row.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
            let status = status(row, side.strict, is_old, pair.regressed);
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
        let claims = if let ResultFile::Compared(comparison) = file { comparison.unproved.as_slice() } else { &[] };
        let claims = claims.iter().map(|claim| ("the claim is proved", NonSuccessKind::Failure, claim.clone()));
        let is_empty = side.proves_nothing() && !side.rows.iter().any(|row| row.has_failed(side.strict));
        let empty = is_empty.then(|| ("a row passed", NonSuccessKind::Failure, "no row passed".to_owned()));
        for (title, kind, message) in gap.into_iter().chain(claims.chain(empty).filter(|_| !is_old)) {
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

fn status(row: &Row, strict: bool, is_old: bool, regressed: bool) -> TestCaseStatus {
    let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
    let (mut status, preface) = match row.verdict {
        Verdict::Error => (TestCaseStatus::non_success(NonSuccessKind::Error), ""),
        // That is the proof of a fix, so it must not turn a test report red.
        _ if is_old && row.has_failed(strict) => (TestCaseStatus::skipped(), "failed before the change: "),
        _ if !is_old && regressed => (failure(), "passed before, but not after: "),
        _ if row.has_failed(strict) => (failure(), ""),
        Verdict::Unsupported => (TestCaseStatus::skipped(), "unsupported: "),
        _ => return TestCaseStatus::success(),
    };
    let faults = words::faults(row, strict || regressed);
    status.set_message(one_line(&format!("{preface}{}", faults.first().map_or("", String::as_str))));
    status.set_description(harmless(&format!("{}\nrerun: {}", faults.join("\n"), row.rerun)));
    status
}
