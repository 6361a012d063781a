//! T3's `settings.json`, as far as it makes the fake a provider.

use std::path::Path;

use contracts::{Provider, t3};
use serde_json::{Map, Value, json};

/// Where T3 builds keep their state, newest first.
pub const STATE_FOLDERS: [&str; 2] = ["userdata", "userdata-v2"];

/// A driver that speaks ACP to whichever program its settings name.
pub const GROK: &str = "grok";

/// The key of the fake's entry in `providerInstances`.
pub fn instance_id(provider: Provider) -> String {
    format!("understudy-{provider}")
}

/// What a lane adds to that. T3 starts a shared process for each instance, so a row in a lane has one to itself.
pub fn lane_suffix(lane: Option<usize>) -> String {
    lane.map(|lane| format!("-lane{lane}x")).unwrap_or_default()
}

/// The fake's entry in `providerInstances`. `links` is a folder with a link to the binary under each provider's name.
pub fn instance(provider: Provider, links: &Path, environment: &[(&str, &Path)]) -> Value {
    let program = links.join(provider.name());
    let config = match provider {
        Provider::Acp => json!({"source": "local", "commandPath": program, "commandArgs": []}),
        _ => json!({"binaryPath": program}),
    };
    let environment: Vec<_> = environment.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"driver": t3::driver(provider), "displayName": format!("Understudy ({provider})"), "enabled": true,
           "environment": environment, "config": config})
}

/// The ACP fake's entry for a build that can host it only as Grok.
pub(crate) fn as_grok(mut instance: Value) -> Value {
    (instance["driver"], instance["config"]) = (GROK.into(), json!({"binaryPath": instance["config"]["commandPath"]}));
    instance
}

/// Settings in which the `fakes` are the only providers. `extra` can change anything but that.
pub(crate) fn isolated(
    real: &[String],
    fakes: impl Iterator<Item = (String, Value)>,
    extra: &Map<String, Value>,
) -> Value {
    // The default of the second differs between builds.
    let mut settings = Map::from_iter([
        ("enableProviderUpdateChecks".to_owned(), false.into()),
        ("continueThreadsAfterServerUpdate".to_owned(), false.into()),
        ("keepAwakeWhileAgentsWork".to_owned(), false.into()),
    ]);
    settings.extend(extra.clone());
    // Earlier builds read `providers`; later ones only migrate it.
    let each_real = |entry: fn(&str) -> Value| real.iter().map(move |driver| (driver.clone(), entry(driver)));
    let mut instances = Map::from_iter(each_real(|driver| json!({"driver": driver, "enabled": false})));
    instances.extend(fakes);
    settings.insert("providers".into(), Map::from_iter(each_real(|_| json!({"enabled": false}))).into());
    settings.insert("providerInstances".into(), instances.into());
    settings.into()
}
