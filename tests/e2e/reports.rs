//! The files that a run leaves for people and for CI, and `understudy report`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, assert_has, repository, row};

pub const REPORTS: [&str; 3] = ["junit.xml", "report.md", "report.html"];
const NO_EVIDENCE: &str = "The built-in reference is no evidence about T3";

fn compare(sandbox: &Sandbox, rows: &[&str], before: &str, after: &str) -> Finished {
    sandbox.run(&[&["compare", "--out", "out", "--before", before, "--after", after], rows].concat())
}

/// A comparison of R0 and R2, as an earlier release stored it.
fn stored() -> Value {
    serde_json::from_slice(&std::fs::read(repository("tests/reports/format-1/result.json")).unwrap()).unwrap()
}

fn rendered(result: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("out/result.json", result.to_string());
    let finished = sandbox.run(&["report", "out"]);
    assert_eq!((finished.code, &*finished.stdout), (Some(0), "Report: out/report.html\n"), "{finished:#?}");
    sandbox
}

/// The suites of `junit.xml`, as Python's parser reads them.
pub fn junit(sandbox: &Sandbox) -> Value {
    let program = r#"
import json, sys, xml.etree.ElementTree as tree
def case(element):
    status = next((child for child in element if child.tag != "system-out"), tree.Element("pass"))
    return {"name": element.get("name"), "status": status.tag, "message": status.get("message"), "text": status.text}
suites = tree.parse(sys.argv[1]).getroot()
print(json.dumps([{**suite.attrib, "cases": [case(one) for one in suite.iter("testcase")]} for suite in suites]))
"#;
    let finished = Finished::of(Command::new("python3").args(["-c", program]).arg(sandbox.path("out/junit.xml")));
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"))
}

pub fn statuses(suite: &Value) -> Vec<&str> {
    suite["cases"].as_array().unwrap().iter().map(|case| case["status"].as_str().unwrap()).collect()
}

#[test]
fn a_comparison_shows_what_changed_and_its_reports_render_again_byte_for_byte() {
    let sandbox = Sandbox::new();
    let finished = compare(&sandbox, &["R0", "R2", "restart-shell"], "builtin:before", "builtin:after");
    let line = finished.stdout.lines().find(|line| line.starts_with("* R2")).unwrap();
    assert!(line.ends_with("  clock: reset → continued"), "{line}");
    assert_has(&finished.stdout, &[NO_EVIDENCE, "Report: out/report.html"]);
    assert!(!finished.stdout.contains("expected"), "{}", finished.stdout);

    let result: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
    let anchor = |side: &str| row(&result[side], "R2")["evidence"]["moments"][4]["values"]["anchors"]["stored"].clone();
    let markdown = sandbox.read("out/report.md");
    assert_has(
        &markdown,
        &[
            "## understudy: 2 rows changed, no regression",
            "| R0 on claude<br>",
            "| **R2 on claude (changed)**<br>",
            "| **fail**<br>`clock=reset` | pass<br>`clock=continued` | `delivery=queued` `sender=C` |",
            "clock: expected \"continued\", saw \"reset\"\nrerun: understudy run R2 --t3 builtin:before",
            &format!("before | second | `{}` | same | same | the start of run 2 |", anchor("before").as_str().unwrap()),
            &format!("after | second | `{}` | same | same | the start of run 1 |", anchor("after").as_str().unwrap()),
            "received:\n\n```text\nNote: the T3 server restarted",
        ],
    );
    let place = |part| markdown.rfind(part).unwrap();
    assert!(place("`shells=[alive]`") < place("`restart: SIGTERM`"));
    assert!(place("`restart: SIGTERM`") < place("`shells=[gone]`"));

    let again = Sandbox::new();
    again.write("out/result.json", sandbox.read("out/result.json"));
    assert_eq!(again.run(&["report", "out"]).code, Some(0));
    for name in REPORTS.map(|name| format!("out/{name}")) {
        assert_has(&sandbox.read(&name), &["builtin:before, the built-in reference", NO_EVIDENCE]);
        assert!(sandbox.read(&name) == again.read(&name), "{name} differs");
    }
}

#[test]
fn a_stored_result_of_format_1_renders_and_its_old_side_leaves_junit_green() {
    let sandbox = rendered(&stored());
    assert_has(&sandbox.read("out/report.html"), &["<del>reset</del> → <ins>continued</ins>", "the start of run 2"]);
    let suites = junit(&sandbox);
    assert_eq!([statuses(&suites[0]), statuses(&suites[1])], [["pass", "skipped"], ["pass", "pass"]]);
    assert_eq!((&suites[0]["failures"], &suites[0]["errors"]), (&json!("0"), &json!("0")));
    assert_eq!(
        suites[0]["cases"][1]["message"],
        "failed before the change: clock: expected \"continued\", saw \"reset\""
    );
}

#[test]
fn a_regression_is_a_failure_in_every_report() {
    let sandbox = Sandbox::new();
    assert_eq!(compare(&sandbox, &["R2"], "builtin:after", "builtin:before").code, Some(1));
    let suites = junit(&sandbox);
    assert_eq!([statuses(&suites[0]), statuses(&suites[1])], [["pass"], ["failure"]]);
    assert_has(suites[1]["cases"][0]["text"].as_str().unwrap(), &["rerun: understudy run R2 --t3 builtin:before"]);
    assert_has(&sandbox.read("out/report.md"), &["1 regression", "not after:** `R2 on claude`", "### Regressions"]);
    assert_has(&sandbox.read("out/report.html"), &["<em>regressed</em>"]);
}

#[test]
fn junit_skips_an_unsupported_row_unless_the_run_is_strict_or_the_row_passed_before() {
    let mut run = stored()["after"].take();
    let with_verdict = |verdict: &str| {
        let mut row = run["rows"][0].clone();
        (row["id"], row["verdict"]) = (verdict.into(), verdict.into());
        row
    };
    run["rows"] = ["pass", "unsupported", "fail", "error"].map(with_verdict).into_iter().collect();
    assert_eq!(statuses(&junit(&rendered(&run))[0]), ["pass", "skipped", "failure", "error"]);
    run["strict"] = true.into();
    assert_eq!(statuses(&junit(&rendered(&run))[0]), ["pass", "failure", "failure", "error"]);

    let mut comparison = stored();
    comparison["after"]["rows"][0]["verdict"] = "unsupported".into();
    comparison["regressions"] = json!(["R0 on claude"]);
    assert_eq!(statuses(&junit(&rendered(&comparison))[1]), ["failure", "pass"]);
}

#[test]
fn reports_on_t3_name_each_version_and_commit_and_do_not_speak_of_the_reference() {
    let mut comparison = stored();
    for (side, version, commit) in [("before", "0.0.1", "aaa1111"), ("after", "0.0.2", "bbb2222+")] {
        comparison[side]["target"] = json!({"kind": "t3", "version": version, "name": side, "commit": commit});
    }
    let sandbox = rendered(&comparison);
    for report in REPORTS.map(|name| sandbox.read(&format!("out/{name}"))) {
        assert_has(&report, &["T3 0.0.1 at before, commit aaa1111", "T3 0.0.2 at after, commit bbb2222+"]);
        assert!(!report.contains(NO_EVIDENCE));
    }
}

#[test]
fn long_values_are_cut_where_they_differ_and_an_interrupted_side_is_not_run() {
    let mut comparison = stored();
    for side in ["before", "after"] {
        comparison[side]["rows"][0]["observed"]["reply"] = format!("{}-{side}", "é".repeat(200)).into();
    }
    comparison["after"]["rows"].as_array_mut().unwrap().pop();
    comparison["after"]["interrupted"] = true.into();
    let markdown = rendered(&comparison).read("out/report.md");
    assert_has(&markdown, &["é-before` |", "é-after` |", "| **fail** | not run |", "> Interrupted"]);
}

#[test]
fn the_markdown_opens_with_what_was_mended_then_regressions_and_its_command_repeats_it() {
    let sandbox = Sandbox::new();
    let r2 = std::fs::read_to_string(repository("fixtures/scenarios/matrix/R2.yaml")).unwrap();
    sandbox.write("it's old.yaml", r2.replace("id: R2", "id: old").replace("continued", "reset"));
    compare(&sandbox, &["R0", "it's old.yaml", "R2", "--fixes", "R2", "--quick"], "builtin:before", "builtin:after");
    let markdown = sandbox.read("out/report.md");
    let parts = [
        "```text\nunderstudy compare",
        "### Mended",
        "| **R2 on",
        "### Regressions",
        "| **old on",
        "<details>",
        "| R0 on",
    ];
    let places = parts.map(|part| markdown.find(part).unwrap_or_else(|| panic!("no {part} in {markdown}")));
    assert!(places.is_sorted(), "{markdown}");

    let command = markdown[places[0]..].lines().nth(1).unwrap().replacen("understudy", crate::support::BINARY, 1);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("{command} --out again")]).current_dir(sandbox.path("")).env("HOME", sandbox.path(""));
    assert_eq!(Finished::of(&mut shell).code, Some(1));
    let lasting =
        |text: &str| Vec::from_iter(text.lines().take(25).filter(|line| !line.ends_with(" s")).map(str::to_owned));
    assert_eq!(lasting(&sandbox.read("again/report.md")), lasting(&markdown));
}

#[test]
fn the_markdown_of_a_huge_run_still_fits_in_a_comment() {
    let mut run = stored()["before"].take();
    run["rows"][0]["title"] = "word ".repeat(100).into();
    run["rows"] = vec![run["rows"][0].take(); 150].into();
    let markdown = rendered(&run).read("out/report.md");
    assert!(markdown.len() < 65_536);
    assert_has(&markdown, &[NO_EVIDENCE, "|\n\nThe rest would not fit in a comment."]);
}

#[test]
fn report_refuses_a_missing_broken_or_later_result_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run(&["report", "out"]).assert_error(2, &["out/result.json", "No such file"]);
    sandbox.write("out/report.md", "earlier");
    for (text, cause) in
        [("{\"format\": 1,", "EOF"), ("{\"format\": 1}", "missing field"), ("{\"format\": 2}", "it has format 2")]
    {
        sandbox.write("out/result.json", text);
        sandbox.run(&["report", "out"]).assert_error(2, &["out/result.json", cause]);
    }
    assert_eq!(sandbox.read("out/report.md"), "earlier");
}

#[test]
fn no_report_has_a_token_or_a_home_path() {
    let sandbox = Sandbox::new();
    let home = sandbox.path("").display().to_string();
    let steps = json!([
        {"start": {"name": "T", "prompt": format!("Read {home}notes.txt")}},
        {"play": {"thread": "T", "steps": [{"shell": {"run": "sleep 500", "background": true}}]}},
        {"expect": {"thread": "T", "shells": ["gone"], "record": ["processes"]}},
    ]);
    let scenario = sandbox.write("private.yaml", json!({"id": "private", "steps": steps}).to_string());
    let (_, result) = sandbox.results(&["run", scenario.to_str().unwrap(), "--provider", "claude"]);
    // The places where they would be: the provider's command line, and the frame that hands it its credential.
    let evidence = row(&result, "private")["evidence"].to_string();
    assert_has(&evidence, &["<home>/bin/claude", "mcp_set_servers", "Read ~/notes.txt"]);
    for name in REPORTS.into_iter().chain(["result.json"]) {
        let report = sandbox.read(&format!("out/{name}")).replace("&#x2f;", "/");
        assert_has(&report, &["understudy run ~/private.yaml"]);
        for private in [home.trim_end_matches('/'), "Bearer ", "token-"] {
            assert!(!report.contains(private), "{name} has {private}");
        }
    }
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    let scenario = repository("tests/reports/hostile.yaml");
    // With colour off, escapes would be stripped on the way out, and the test would show nothing.
    let mut command = sandbox.command(&["run", scenario.to_str().unwrap(), "--out", "out"]);
    let finished = Finished::of(command.env("CLICOLOR_FORCE", "1"));
    assert_eq!(finished.code, Some(1), "{finished:#?}");
    let title = r"</summary><script>document.title='taken'</script> | `tick` @someone [link](http://example.invalid)\n# heading \u{1b}[31m \u{ffff} ]]>";
    assert_has(&finished.stdout, &[title]);
    assert!(!finished.stdout.contains(['\u{7}', '\0', '\u{202e}']) && !finished.stdout.contains("\u{1b}[2J"));

    let [xml, markdown, html] = REPORTS.map(|name| sandbox.read(&format!("out/{name}")));
    for report in [&xml, &markdown, &html] {
        assert!(!report.contains(|c: char| c.is_control() && c != '\n' || "\u{202e}\u{ffff}".contains(c)));
    }
    assert_eq!(junit(&sandbox)[0]["cases"][0]["name"], format!("hostile: {title}"));

    assert_has(&html, &["&lt;script&gt;", "&lt;img src=x", "{{ 7 * 7 }} &amp;amp;"]);
    assert!(["<script", "<img", "<b>T", "<i>"].iter().all(|tag| !html.contains(tag)));

    assert_has(
        &markdown,
        &[
            &format!("<br>`` {} `` | **fail** |", title.replace('|', r"\|")),
            r#"| `` "><b>T\|`\\\|@team\\u{1b}]0;title\\u{7} `` |"#,
            "\n````text\n[understudy-thread ",
            "\n```\n</details> @everyone \\u{1b}[2J \\u{0} \\u{202e}\n````\n",
        ],
    );
}

#[test]
fn a_page_grows_no_faster_than_the_clocks_that_its_row_reads() {
    let size = |readings: usize| {
        let sandbox = Sandbox::new();
        let steps = "- expect: {run: T, clock: reset}\n".repeat(readings);
        sandbox.write("own.yaml", format!("id: own\nsteps:\n- start: T\n{steps}"));
        assert_eq!(sandbox.run(&["run", "own.yaml", "--out", "out"]).code, Some(0));
        sandbox.read("out/report.html").len()
    };
    assert!(size(300) < 10 * size(30));
}
