//! Files as released versions wrote them. They are never edited: each must open in every later release.

use crate::support::{Sandbox, repository};

#[test]
fn scripts_rules_and_scenarios_of_format_1_still_open() {
    let folder = repository("tests/formats/1/files");
    let finished = Sandbox::new().run(&["check", folder.to_str().unwrap()]);
    assert_eq!((finished.code, finished.stdout.lines().count()), (Some(0), 3), "{finished:#?}");
}
