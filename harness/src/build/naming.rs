//! Which names to start and drive a build by, if it can be shown that they isolate it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Component,
};

use contracts::{Provider, t3};

use super::{contracts::Layout, spellings::Spellings};
use crate::driver::{ProductNames, settings, vocabulary};

/// The error is why it must not be started.
pub fn names(spelt: &Spellings, layout: &Layout) -> Result<ProductNames, String> {
    let mut names = ProductNames::default();
    let [home_key] = &Vec::from_iter(layout.bootstrap.iter().filter(|key| key.ends_with("Home")))[..] else {
        return Err(format!("its bootstrap has no one key for its home, among {}", layout.bootstrap.join(", ")));
    };
    names.home_key = home_key.to_string();

    let (settings, secrets) = (&layout.settings_path, &layout.secrets_path);
    let is_inside =
        [settings, secrets].iter().all(|path| path.components().all(|it| matches!(it, Component::Normal(_))));
    let state = settings.parent().filter(|_| is_inside && settings.ends_with("settings.json"));
    let state = state.ok_or_else(|| {
        format!(
            "it has its settings in {}, and its secrets in {}, from its home",
            settings.display(),
            secrets.display()
        )
    })?;
    names.state_folders.retain(|usual| usual != state);
    names.state_folders.insert(0, state.to_owned());
    names.secrets_folders.push(secrets.clone());

    if !layout.settings.iter().any(|key| key == "providerInstances") {
        return Err("its settings have no `providerInstances`, so its real providers cannot be turned off".into());
    }
    // That of ACP starts nothing unless an instance asks for it.
    let drivers = layout.providers.iter().chain(&spelt.drivers).filter(|name| *name != t3::driver(Provider::Acp));
    let more = BTreeSet::from_iter(drivers.filter(|name| !names.providers.contains(name)).cloned());
    names.providers.extend(more);

    let has_a_switch = spelt.switches.iter().any(|name| name.ends_with(ProductNames::TELEMETRY));
    if let Some(sender) = spelt.senders.first().filter(|_| !has_a_switch) {
        let (sender, end) = (sender.display(), ProductNames::TELEMETRY);
        return Err(format!("{sender} may send telemetry, and its source spells out no variable that ends in {end}"));
    }
    for (end, value) in ProductNames::SWITCHES {
        names
            .switches
            .extend(spelt.switches.iter().filter(|name| name.ends_with(end)).map(|name| (name.clone(), value)));
    }

    for (name, found) in [
        (&mut names.environment_path, &spelt.environment_paths),
        (&mut names.token_type, &spelt.token_types),
        (&mut names.protocol_header, &spelt.protocol_headers),
    ] {
        // A fork that has both still takes T3's from older clients, or has only left it in a comment.
        if let Some(own) = found.iter().find(|own| *own != name) {
            name.clone_from(own);
        }
    }
    names.has_acp_as_grok = !spelt.has_local_acp && spelt.drivers.contains(settings::GROK);
    names.tools = renamed(&spelt.tools);
    Ok(names)
}

/// A prefix is the product's if it stands where `t3_` does in one of T3's tools.
fn renamed(tools: &BTreeSet<String>) -> BTreeMap<String, String> {
    let ends = || vocabulary::tools().filter_map(|tool| tool.strip_prefix("t3"));
    let prefixes = BTreeSet::from_iter(tools.iter().flat_map(|tool| ends().filter_map(|end| tool.strip_suffix(end))));
    let of_t3 = |tool: &String| {
        let end = prefixes.iter().find_map(|prefix| tool.strip_prefix(prefix).filter(|end| end.starts_with('_')))?;
        Some((format!("t3{end}"), tool.clone())).filter(|(usual, _)| !tools.contains(usual))
    };
    tools.iter().filter_map(of_t3).collect()
}

#[cfg(test)]
mod tests {
    use std::{fs, path::PathBuf};

    use super::*;

    const SENDER: &str = r#"post("https://eu.posthog.example/batch")"#;

    fn layout() -> Layout {
        let words = |all: &[&str]| all.iter().map(|word| word.to_string()).collect();
        Layout {
            bootstrap: words(&["port", "forkHome"]),
            settings: words(&["providerInstances"]),
            providers: words(&["codex", "newAgent"]),
            settings_path: "state/settings.json".into(),
            secrets_path: "keys".into(),
        }
    }

    fn named(files: &[(&str, &str)], layout: &Layout) -> Result<ProductNames, String> {
        let root = tempfile::tempdir().unwrap();
        let write =
            |(name, text): &(&str, &str)| fs::write(root.path().join(name), text).map(|()| root.path().join(name));
        let files: Vec<PathBuf> = files.iter().flat_map(write).collect();
        names(&Spellings::of(root.path(), &files).unwrap(), layout)
    }

    #[test]
    fn a_half_renamed_build_is_driven_by_each_name_that_it_has() {
        let source = r#"get("/.well-known/fork/environment"); Config.boolean("FORK_TELEMETRY_ENABLED");
            Tool.make("t3_thread_send"); Tool.make(
              "my_fork_thread_read"); Tool.make("my_fork_queue_list"); Tool.make("task_status");
            const DRIVER_KIND = ProviderDriverKind.make("other");"#;
        let names = named(&[("a.ts", source), ("b.ts", SENDER)], &layout()).unwrap();
        assert_eq!([&*names.home_key, &names.environment_path], ["forkHome", "/.well-known/fork/environment"]);
        assert_eq!(names.token_type, ProductNames::default().token_type);
        assert_eq!(
            [names.switches["FORK_TELEMETRY_ENABLED"], names.switches["T3CODE_TELEMETRY_ENABLED"]],
            ["false"; 2]
        );
        assert_eq!(Vec::from_iter(names.tools.keys()), ["t3_queue_list", "t3_thread_read"]);
        assert!(names.providers.ends_with(&["newAgent".into(), "other".into()]));
        assert!(
            names.state_folders[0] == std::path::Path::new("state") && names.secrets_folders.contains(&"keys".into())
        );
    }

    #[test]
    fn a_build_is_refused_unless_its_home_its_providers_and_its_telemetry_are_ours() {
        let switch_in_a_test = [("a.ts", SENDER), ("a.test.ts", r#""FORK_TELEMETRY_ENABLED""#)];
        assert!(named(&switch_in_a_test, &layout()).unwrap_err().contains("a.ts may send telemetry"));
        for (layout, words) in [
            (Layout { bootstrap: vec!["port".into()], ..layout() }, "no one key for its home"),
            (Layout { settings_path: "../etc/settings.json".into(), ..layout() }, "its settings in ../etc"),
            (Layout { settings: Vec::new(), ..layout() }, "cannot be turned off"),
        ] {
            assert!(named(&[], &layout).unwrap_err().contains(words), "{words}");
        }
    }
}
