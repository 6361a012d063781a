//! Nothing of the user's is removed, and a full disk leaves no file cut short.

use std::fs;

use crate::support::{Sandbox, assert_has, case};

fn searched() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.results(&["explore", "--walks", "1", "--invariants", &case("invariants/late-finding")]).0, 1);
    sandbox
}

#[test]
fn a_copy_of_a_finding_outlasts_a_run_into_its_folder() {
    let sandbox = searched();
    let finding = sandbox.read("out/findings/1.yaml");
    sandbox.write("out/findings/mine.yaml", &finding);
    sandbox.write("out/homes/notes/mine.txt", "mine");
    assert_eq!(sandbox.results(&["run", "out/findings/mine.yaml"]).0, 1);
    assert_eq!([sandbox.read("out/findings/mine.yaml"), sandbox.read("out/homes/notes/mine.txt")], [&*finding, "mine"]);
    assert!(!sandbox.path("out/findings/1.yaml").exists());
}

#[test]
fn a_finding_that_was_edited_is_neither_removed_nor_written_over() {
    let sandbox = searched();
    let edited = sandbox.read("out/findings/1.yaml") + "# Mine.\n";
    sandbox.write("out/findings/1.yaml", &edited);
    sandbox.run(&["run", "R0", "--out", "out"]).assert_error(2, &["findings/1.yaml", "not ours"]);
    assert_eq!(sandbox.read("out/findings/1.yaml"), edited);
    assert!(fs::exists(sandbox.path("out/result.json")).unwrap());
}

#[test]
fn a_disk_too_full_for_the_result_gives_the_table_and_names_the_file() {
    let sandbox = Sandbox::new();
    let fill = format!("head -c 64M /dev/zero >'{}' 2>/dev/null", sandbox.path("small/filler").display());
    sandbox.write(
        "own.yaml",
        format!("id: own\nsteps:\n- start: T\n- play: {{thread: T, steps: [shell: \"{fill}; true\"]}}"),
    );
    let script = r#""$0" run own.yaml --out small/out; code=$?; ls -A small/out >listing; exit $code"#;
    let Some(finished) = sandbox.on_small_disk("small", "16m", script) else { return };
    finished.assert_error(3, &["small/out/result.json", "No space left"]);
    assert_has(&finished.stdout, &["provider", "own "]);
    assert_eq!(
        Vec::from_iter(
            sandbox.read("listing").lines().filter(|name| name.starts_with("result") || name.contains("partial"))
        ),
        [""; 0]
    );
}
