//! `understudy register`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{BINARY, Finished, Sandbox};

const SETTINGS: &str = "t3/userdata/settings.json";

fn attempt(sandbox: &Sandbox, args: &[&str]) -> Finished {
    sandbox.run(&[&["register", "--home", "t3"], args].concat())
}

#[track_caller]
fn register(sandbox: &Sandbox, args: &[&str]) -> String {
    let finished = attempt(sandbox, args);
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    finished.stdout
}

fn settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(SETTINGS)).unwrap()
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_new_home_gets_the_claude_fake_and_nothing_else() {
    let sandbox = Sandbox::new();
    assert!(register(&sandbox, &[]).starts_with("Registered claude in t3/userdata/settings.json"));
    let settings = settings(&sandbox);
    assert_eq!(keys(&settings), ["providerInstances"]);
    assert_eq!(keys(&settings["providerInstances"]), ["understudy-claude"]);

    let instance = &settings["providerInstances"]["understudy-claude"];
    assert_eq!((&instance["driver"], &instance["enabled"]), (&json!("claudeAgent"), &json!(true)));
    let version = Finished::of(Command::new(instance["config"]["binaryPath"].as_str().unwrap()).arg("--version"));
    assert!(version.stdout.contains("Claude Code"), "{version:#?}");
}

#[test]
fn every_provider_gets_a_link_and_the_whole_paths_of_the_hub_and_the_rules() {
    let sandbox = Sandbox::new();
    let rules = sandbox.write("my \"rules\".yaml", "rules: []").canonicalize().unwrap();
    register(&sandbox, &["--provider", "all", "--hub", "hub", "--rules", "my \"rules\".yaml"]);
    let environment = json!([{"name": "UNDERSTUDY_HUB", "value": rules.with_file_name("hub")},
                             {"name": "UNDERSTUDY_RULES", "value": rules}]);
    for provider in ["claude", "codex", "opencode", "acp"] {
        let instance = &settings(&sandbox)["providerInstances"][format!("understudy-{provider}")];
        let key = if provider == "acp" { "commandPath" } else { "binaryPath" };
        let link = Path::new(instance["config"][key].as_str().unwrap());
        assert!(link.is_absolute() && link.ends_with(provider), "{link:?}");
        assert_eq!(link.canonicalize().unwrap(), Path::new(BINARY).canonicalize().unwrap());
        assert_eq!(instance["environment"], environment);
    }
}

#[test]
fn settings_as_people_save_them_come_back_byte_for_byte() {
    let plain = "{\n  \"zebra\": 1.50,\n  \"big\": 12345678901234567890123,\n  \"apple\": \"\\u00e9 // é\"\n}\n";
    let own = "{\n\t\"providerInstances\": {\n\t\t\"work\": {\"driver\": \"codex\"}\n\t},\n\t\"later\": true\n}";
    let commented = "// mine\n{\n  /* why */\n  \"a\": [1, 2,], // beside\n  \"b\": null,\n}\n";
    for text in [plain, own, commented, &plain.replace('\n', "\r\n"), &format!("\u{feff}{commented}")] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, text);
        register(&sandbox, &["--provider", "claude,codex"]);
        let registered = sandbox.read(SETTINGS);
        assert!(registered.contains("understudy-claude") && registered.contains("understudy-codex"), "{registered}");
        if text.contains('\r') {
            assert!(!registered.replace("\r\n", "").contains('\n'), "{registered:?}");
        }
        register(&sandbox, &["--remove"]);
        assert_eq!(sandbox.read(SETTINGS), text);
        assert!(!sandbox.path("t3/understudy").exists());
    }
}

#[test]
fn an_empty_or_one_line_file_is_filled_in() {
    for text in ["", " \r\n", "{}", r#"{"a":1}"#, r#"{"providerInstances":{}}"#] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, text);
        register(&sandbox, &[]);
        assert_eq!(keys(&settings(&sandbox)["providerInstances"]), ["understudy-claude"], "{text:?}");
        register(&sandbox, &["--remove"]);
        assert_eq!(settings(&sandbox), if text.contains("\"a\"") { json!({"a": 1}) } else { json!({}) });
    }
}

#[test]
fn a_repeat_writes_nothing_and_mends_the_link() {
    let sandbox = Sandbox::new();
    register(&sandbox, &["--hub", "hub"]);
    let (link, inode) = (sandbox.path("t3/understudy/claude"), || sandbox.path(SETTINGS).metadata().unwrap().ino());
    let first = inode();
    fs::remove_file(&link).unwrap();
    symlink("moved-away", &link).unwrap();

    assert!(register(&sandbox, &["--hub", "hub"]).starts_with("Already registered"));
    assert_eq!(inode(), first);
    assert!(link.exists());
}

#[test]
fn a_repeat_keeps_what_the_person_added_to_the_instance() {
    let sandbox = Sandbox::new();
    let own = json!({"name": "MINE", "value": "1"});
    let instance = json!({"accentColor": "red", "config": {"binaryPath": "/old", "customModels": ["m"]},
                          "environment": [{"name": "UNDERSTUDY_HUB", "value": "/old"}, own]});
    sandbox.write(SETTINGS, json!({"providerInstances": {"understudy-claude": instance}}).to_string());
    register(&sandbox, &[]);

    let instance = &settings(&sandbox)["providerInstances"]["understudy-claude"];
    assert_eq!((&instance["accentColor"], &instance["config"]["customModels"]), (&json!("red"), &json!(["m"])));
    assert_eq!(instance["environment"], json!([own]));
    assert!(instance["config"]["binaryPath"].as_str().unwrap().ends_with("t3/understudy/claude"));
}

#[test]
fn a_linked_file_stays_linked_and_is_replaced_in_one_step_with_its_mode() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("dotfiles/t3.json", "{}");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir_all(sandbox.path("t3/userdata")).unwrap();
    symlink("../../dotfiles/t3.json", sandbox.path(SETTINGS)).unwrap();
    let reader = fs::File::open(&real).unwrap();
    register(&sandbox, &[]);

    assert!(sandbox.path(SETTINGS).is_symlink());
    assert!(sandbox.read("dotfiles/t3.json").contains("understudy-claude"));
    assert_eq!(real.metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "{}");
    assert_eq!(fs::read_dir(sandbox.path("dotfiles")).unwrap().count(), 1);
}

#[test]
fn removing_one_provider_leaves_the_others_and_a_strangers_file() {
    let sandbox = Sandbox::new();
    register(&sandbox, &["--provider", "claude,codex"]);
    sandbox.write("t3/understudy/notes", "mine");
    register(&sandbox, &["--remove", "--provider", "claude"]);
    assert_eq!(keys(&settings(&sandbox)["providerInstances"]), ["understudy-codex"]);
    assert!(!sandbox.path("t3/understudy/claude").is_symlink() && sandbox.path("t3/understudy/codex").exists());

    register(&sandbox, &["--remove"]);
    assert!(register(&sandbox, &["--remove"]).starts_with("Not registered"));
    assert_eq!(sandbox.read("t3/understudy/notes"), "mine");
}

#[test]
fn commands_that_run_at_once_lose_no_edit() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for provider in ["claude", "codex", "opencode", "acp"] {
            scope.spawn(|| register(&sandbox, &["--provider", provider]));
        }
    });
    assert_eq!(keys(&settings(&sandbox)["providerInstances"]).len(), 4);
}

#[test]
fn settings_that_t3_could_not_read_are_refused_with_the_line_and_nothing_changes() {
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], _, _); 8] = [
        (b"{\n  \"a\": 1\n  \"b\": 2\n}", "settings.json:2:", "comma"),
        (b"{\r\n  \"a\": 1,\r\n  'b': 2\r\n}", "settings.json:3:", "not valid JSON"),
        (b"{\n  \"a\": \"cut sho", "settings.json:2:", "Unterminated"),
        (b"{\n  \"a\": \"caf\xe9\"\n}", "settings.json:2:", "not UTF-8"),
        (b"\n[]", "settings.json:2:", "must be an object"),
        (b"{\n\n  \"providerInstances\": []\n}", "settings.json:3:", "`providerInstances` must be an object"),
        (b"{\"providerInstances\": {},\n\"providerInstances\": {}}", "settings.json:2:", "twice"),
        (deep.as_bytes(), "settings.json:1:", "depth"),
    ];
    for (bytes, place, cause) in cases {
        let sandbox = Sandbox::new();
        let path = sandbox.write(SETTINGS, bytes);
        attempt(&sandbox, &[]).assert_error(2, &[place, cause]);
        attempt(&sandbox, &["--remove"]).assert_error(2, &[place, cause]);
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert_eq!(fs::read_dir(sandbox.path("t3")).unwrap().count(), 1);
    }
}

#[test]
fn an_older_state_folder_is_served_too_and_only_if_both_files_are_sound() {
    let (sandbox, older) = (Sandbox::new(), "t3/userdata-v2/settings.json");
    sandbox.write(older, "{}");
    sandbox.write(SETTINGS, "{");
    attempt(&sandbox, &[]).assert_error(2, &[SETTINGS]);
    assert_eq!(sandbox.read(older), "{}");

    sandbox.write(SETTINGS, "{}");
    register(&sandbox, &[]);
    assert!(sandbox.read(older).contains("understudy-claude"));
}

#[test]
fn other_bad_input_is_refused_before_any_settings_are_written() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.yaml", "rules:\n- when: '('\n  steps: []");
    attempt(&sandbox, &["--rules", "rules.yaml"]).assert_error(2, &["rules.yaml:2:", "unclosed group"]);
    attempt(&sandbox, &["--provider", "clade"]).assert_error(2, &["did you mean `claude`?"]);
    attempt(&sandbox, &["--remove"]).assert_error(2, &["t3: No such file"]);
    assert!(!sandbox.path("t3").exists());

    sandbox.write("t3/understudy/claude", "mine");
    attempt(&sandbox, &[]).assert_error(2, &["understudy/claude", "not a link"]);
    assert_eq!(sandbox.read("t3/understudy/claude"), "mine");
    assert!(!sandbox.path(SETTINGS).exists());
}
