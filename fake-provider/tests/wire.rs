//! The names by which a fault is checked are those that the fakes have.

use std::{collections::BTreeSet, fs, path::Path};

use contracts::wire;
use regex::Regex;

/// All the files in a folder of this crate, as one text.
fn read(folder: &str) -> String {
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    files.into_iter().filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect::<Vec<_>>().join("\n")
}

fn captured<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

#[test]
fn the_requests_that_a_reply_may_name_are_those_that_the_fakes_accept() {
    let (surfaces, routes, acp) = (read("surface"), read("src/opencode/routes"), read("src/acp"));
    let sections = captured(r"(?m)^# (?:Control requests|Methods.*)\n((?:.+\n)+)", &surfaces);
    let verdicts = sections.iter().flat_map(|section| section.split("## ")).filter(|it| !it.starts_with("refused"));
    let listed = verdicts.flat_map(|verdict| verdict.lines().skip(1)).flat_map(|line| line.split("; "));
    let mut accepted: BTreeSet<_> = listed.chain(["user"]).collect();
    accepted.extend(captured(r#""([\w.]+)",\s*"/api/"#, &routes));
    accepted.extend(captured(r#""(session/\w+)" =>"#, &acp));
    assert_eq!(BTreeSet::from_iter(wire::REQUESTS.split(' ')), accepted);
}

/// The other way round is an assertion in `Host::send`, which every test of a fake passes through.
#[test]
fn each_frame_that_a_patch_may_name_is_in_the_source_of_a_fake() {
    let source = read("src");
    let has = |text: &str| source.contains(&format!("\"{text}\""));
    // OpenCode's are put together, as in `format!("execution.{outcome}")`.
    let is_joined = |(start, end): (&str, &str)| {
        source.contains(&format!("\"{start}.{{")) && has(end) || source.contains(&format!("}}.{end}\"")) && has(start)
    };
    for name in wire::FRAMES.iter().flat_map(|(_, names)| names.split(' ')) {
        let kind = name.trim_start_matches("session.");
        assert!(has(kind) || kind.split_once('.').is_some_and(is_joined), "no fake sends {name}");
    }
}
