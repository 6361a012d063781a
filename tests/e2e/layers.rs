//! The harness's folders depend one way, as the diagram in its `lib.rs` has them, and so do the files of any folder.

use std::{collections::BTreeMap, fs, path::Path};

use crate::support::repository;

/// The modules that a source file names after `root`, such as `crate::`.
fn uses(source: &str, root: &str) -> Vec<String> {
    let word = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut found = Vec::new();
    for rest in source.split(root).skip(1) {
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
        for used in uses(&fs::read_to_string(file.path()).unwrap(), "crate::")
            .iter()
            .filter(|used| *used != own && own != "lib")
        {
            if let Some(below) = layer(used).filter(|_| !used.is_empty()) {
                assert!(layer(own).unwrap() < below, "{} uses {used}", file.path().display());
                pairs += 1;
            }
        }
    }
    assert!(pairs > 50, "only {pairs} imports were found");
}

/// The modules of a folder that each of its modules names, by a path from `super` or, at a crate's root, from `crate`.
fn among_siblings(folder: &Path) -> BTreeMap<String, Vec<String>> {
    let root = if folder.ends_with("src") { "crate::" } else { "super::" };
    let mut siblings = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let source = fs::read_to_string(if path.is_dir() { path.join("mod.rs") } else { path.clone() });
        let source = source.unwrap_or_default().split("#[cfg(test)]").next().unwrap().to_owned();
        let code = Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
        siblings.insert(path.file_stem().unwrap().to_str().unwrap().to_owned(), uses(&code, root));
    }
    siblings
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let crates = ["contracts/src", "fake-provider/src", "harness/src", "mcp-server/src", "reference/src", "src"];
    let all = crates.into_iter().flat_map(|root| walkdir::WalkDir::new(repository(root))).flatten();
    let (mut imports, mut circles) = (0, Vec::new());
    for folder in all.filter(|entry| entry.file_type().is_dir()) {
        let mut left = among_siblings(folder.path());
        imports += left.values().flatten().filter(|used| left.contains_key(*used)).count();
        // Take away each module that needs no other, or that no other needs. What then stays is in a circle.
        let is_free = |name: &String, left: &BTreeMap<String, Vec<String>>| {
            left[name].iter().all(|used| used == name || !left.contains_key(used))
                || left.iter().all(|(other, used)| other == name || !used.contains(name))
        };
        while let Some(free) = left.keys().find(|name| is_free(name, &left)).cloned() {
            left.remove(&free);
        }
        circles.extend((!left.is_empty()).then(|| format!("{}: {:?}", folder.path().display(), left.keys())));
    }
    assert!(circles.is_empty() && imports > 200, "{circles:#?} among {imports} imports");
}
