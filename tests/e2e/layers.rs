//! The harness's folders depend one way, as the diagram in its `lib.rs` has them.

use std::fs;

use crate::support::repository;

/// The modules that a source file names after `crate::`.
fn uses(source: &str) -> Vec<String> {
    let word = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut found = Vec::new();
    for rest in source.split("crate::").skip(1) {
        found.push(word(rest));
        let mut depth = 0;
        for (place, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => found.push(word(&rest[place + 1..])),
                _ => {}
            }
        }
    }
    found
}

#[test]
fn a_module_uses_only_those_below_it() {
    let root = repository("harness/src");
    let guide = fs::read_to_string(root.join("lib.rs")).unwrap();
    let layers: Vec<_> = guide.split("```text\n").nth(1).unwrap().split("//! ```").next().unwrap().lines().collect();
    let layer = |module: &str| layers.iter().position(|layer| layer.split(' ').any(|word| word == module));
    let mut pairs = 0;
    for file in
        walkdir::WalkDir::new(&root).into_iter().flatten().filter(|file| file.path().extension() == Some("rs".as_ref()))
    {
        let own =
            file.path().strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        for used in uses(&fs::read_to_string(file.path()).unwrap()).iter().filter(|used| *used != own && own != "lib") {
            if let Some(below) = layer(used).filter(|_| !used.is_empty()) {
                assert!(layer(own).unwrap() < below, "{} uses {used}", file.path().display());
                pairs += 1;
            }
        }
    }
    assert!(pairs > 50, "only {pairs} imports were found");
}
