//! Each kind of bad input gets a message that names the cause, and the contract's exit code.

use std::{fs, process::Command};

use crate::support::{BINARY, Finished, Sandbox, repository, row};

#[test]
fn a_missing_or_uninstalled_target_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run(&["run", "--t3", "./nowhere"]).assert_error(3, &["./nowhere does not exist"]);
    sandbox.run(&["run", "--t3", "builtin:aftr"]).assert_error(2, &["did you mean `builtin:after`?"]);
    sandbox.write("plain/file", "");
    sandbox.run(&["run", "--t3", "plain"]).assert_error(3, &["not a T3 checkout"]);
    sandbox.run(&["run", "--t3", "plain/file"]).assert_error(3, &["not executable"]);
    sandbox.write("checkout/apps/server/src/bin.ts", "");
    sandbox.run(&["run", "--t3", "checkout"]).assert_error(3, &["not installed", "node_modules"]);
    assert!(!sandbox.path("understudy-out").exists());
}

#[test]
fn a_server_that_dies_or_never_comes_up_shows_the_end_of_its_log() {
    let sandbox = Sandbox::new();
    sandbox.script("dies", "echo 'Error: cannot find module x' >&2; exit 7");
    sandbox.run(&["run", "--t3", "./dies"]).assert_error(3, &["exited with code 7", "cannot find module x"]);
    sandbox.script("stalls", "echo 'running migration 12'; exec sleep 86400");
    sandbox.run(&["run", "--t3", "./stalls", "--timeout", "1s"]).assert_error(3, &["not up after 2s", "migration 12"]);
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[test]
fn a_server_that_dies_during_a_row_makes_it_an_error() {
    let sandbox = Sandbox::new();
    sandbox.script("t3", &format!("echo $$ >\"$HOME/pid\"; exec '{BINARY}' __reference after \"$@\""));
    let kill = "- play: {thread: T, detach: true, steps: [shell: kill -9 $(cat $HOME/pid)]}";
    sandbox.write("kill.yaml", format!("id: kill\nsteps:\n- start: T\n{kill}\n- idle: T"));
    let (code, results) = sandbox.results(&["run", "kill.yaml", "--t3", "./t3"]);
    let killed = row(&results, "kill");
    assert!(code == 3 && killed["verdict"] == "error", "{killed}");
    assert!(killed["reason"].as_str().unwrap().contains("startup phase: complete"), "{killed}");
}

#[test]
fn a_provider_that_is_not_ready_stops_the_run() {
    let sandbox = Sandbox::new();
    sandbox.script("t3", &format!("rm ../bin/claude; exec '{BINARY}' __reference after \"$@\""));
    for row in ["R0", "restart-mid-turn"] {
        sandbox
            .run(&["run", row, "--t3", "./t3"])
            .assert_error(3, &["the fake claude is not ready", "status is error"]);
    }
}

#[test]
fn a_misspelt_step_or_name_gets_its_file_its_line_and_the_nearest_name() {
    let sandbox = Sandbox::new();
    let cases = [
        ("- start: T\n- finsh: T", "typo.yaml:4:", "did you mean `finish`?"),
        ("- start: Target\n- send:\n    message: hello\n    to: Traget", "typo.yaml:6:", "did you mean `Target`?"),
        ("- start: T\n- play:\n    thread: T\n    steps:\n    - sleeep: 1s", "typo.yaml:7:", "did you mean `sleep`?"),
        ("- start: T\n- expect: {run: T, clock: continud}", "typo.yaml:4:", "did you mean `continued`?"),
        ("- start: T\n- expect: {run: T, record: [anchr]}", "typo.yaml:4:", "did you mean `anchor`?"),
        ("- start: T\n- expect: {run: T}", "typo.yaml:4:", "checks nothing"),
        ("- start: T\n- start: T", "typo.yaml:4:", "already in use"),
        ("- start: T\n- start: C\n- wake: {thread: T, for: C}", "typo.yaml:5:", "unknown child `C`"),
        ("- start: T\n- try: {step: {stop: T}, refused: ''}", "typo.yaml:4:", "any refusal would do"),
        ("- start: T\n- try: {step: {send: {to: T, as: m}}, refused: x}\n- start_queued: m", "typo.yaml:5:", "run `m`"),
    ];
    for (steps, place, hint) in cases {
        sandbox.write("typo.yaml", format!("id: typo\nsteps:\n{steps}\n"));
        for command in ["check", "run"] {
            sandbox.run(&[command, "typo.yaml"]).assert_error(2, &[place, hint]);
        }
    }
    sandbox.run(&["run", "matirx"]).assert_error(2, &["did you mean `matrix`?"]);
    sandbox.run(&["run", "missing.yaml"]).assert_error(2, &["missing.yaml", "No such file"]);
    sandbox.run(&["run", "--provider", "codx"]).assert_error(2, &["did you mean `codex`?"]);
}

#[test]
fn a_file_from_a_later_release_is_refused_for_its_format() {
    let sandbox = Sandbox::new();
    sandbox.write("later.yaml", "format: 2\nid: later\nsteps:\n- teleport: T");
    sandbox.run(&["check", "later.yaml"]).assert_error(2, &["format 2"]);
}

#[test]
fn an_out_folder_with_anything_else_in_it_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("theirs/result.json", "mine");
    sandbox.run(&["run", "R0", "--out", "theirs"]).assert_error(2, &["result.json", "not ours"]);
    assert_eq!(fs::read_dir(sandbox.path("theirs")).unwrap().count(), 1);
    assert_eq!(sandbox.read("theirs/result.json"), "mine");

    assert_eq!([0, 0], [(); 2].map(|()| sandbox.results(&["run", "R0"]).0), "our own results are replaced");
    sandbox.write("out/notes.txt", "mine");
    sandbox.run(&["run", "R0", "--out", "out"]).assert_error(2, &["notes.txt"]);
    assert!(sandbox.path("out/result.json").exists());
}

#[test]
fn a_scenario_as_people_save_it_gives_the_same_row() {
    let sandbox = Sandbox::new();
    let clean = fs::read_to_string(repository("fixtures/scenarios/matrix/R2.yaml")).unwrap();
    sandbox.write(
        "my rows/R2.yml",
        format!("\u{feff}# mine\n\n---\n{}\n\n", clean.replace('\n', "  # note\n\n")).replace('\n', "\r\n"),
    );
    let observed = |word| row(&sandbox.results(&["run", word]).1, "R2")["observed"].clone();
    assert_eq!(observed("my rows"), observed("R2"));
}

#[test]
fn each_limit_is_refused_by_name_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(","));
    let bomb = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    let call = |args: &str| format!("{{call: {{tool: t, args: {{{args}}}}}}}");
    let hundred = |item: &str| vec![item; 101].join(",");
    let cases = [
        (format!("- say: {}", "x".repeat(1 << 20)), "1 MiB"),
        (format!("[{}]", call(&format!("a: {}{}", "[".repeat(33), "]".repeat(33)))), "32 levels"),
        ("[".repeat(500_000), "32 levels"),
        ("- hang\n".repeat(10_001), "10,000 steps"),
        (
            format!(
                "id: x\nsteps: [start: T, &p {{play: {{thread: T, steps: [{}]}}}}, {}]",
                hundred("hang"),
                hundred("*p")
            ),
            "10,000 steps",
        ),
        (format!("rules: [&r {{when: a, steps: [{}]}}, {}]", hundred("hang"), hundred("*r")), "10,000 steps"),
        (format!("[{}]", call(&bomb.trim().replace('\n', ", "))), "aliases"),
        (format!("id: x\nsteps: [start: T]\n{bomb}"), "aliases"),
        (format!("[&s {{say: {}}}, {}]", "x".repeat(900_000), vec!["*s"; 9000].join(",")), "aliases"),
    ];
    let check = |file: &str| {
        let mut capped = Command::new("sh");
        Finished::of(
            capped
                .args(["-c", "ulimit -v 400000; exec \"$0\" check \"$1\"", BINARY, file])
                .current_dir(sandbox.path("")),
        )
    };
    for (text, limit) in cases {
        sandbox.write("big.yaml", text);
        check("big.yaml").assert_error(2, &["big.yaml", limit]);
    }
    check("/dev/zero").assert_error(2, &["1 MiB"]);
    sandbox.write("big.yaml", format!("- &h hang\n{}", "- *h\n".repeat(9_999)));
    assert_eq!(check("big.yaml").code, Some(0), "the limit itself is allowed");
}

#[test]
fn a_misspelt_fault_is_refused_with_the_nearest_name_before_any_server_starts() {
    let sandbox = Sandbox::new();
    let faults = "[patch: {when: {type: resullt}, set: {is_error: true}}, reply: {to: interupt, error: No.}]";
    sandbox.write("row.yaml", format!("id: own\nsteps:\n- start: T\n- play: {{thread: T, steps: {faults}}}\n"));
    sandbox.write("rules.yaml", format!("rules: []\n\non_start:\n- steps: {faults}\n"));
    sandbox.write("script.yaml", format!("\n\n\n{faults}\n"));
    for args in [["check", "row.yaml"], ["check", "rules.yaml"], ["check", "script.yaml"], ["run", "row.yaml"]] {
        let finished = sandbox.run(&args);
        finished.assert_error(
            2,
            &[".yaml:4:", "`resullt`; did you mean `result`?", "`interupt`; did you mean `interrupt`?"],
        );
        assert!(!finished.stderr.contains("starting"), "{finished:#?}");
    }
}
