//! `settings.json`, and the provider instances that it names.

use std::{collections::BTreeMap, fs, io, path::Path, process::Stdio, sync::Arc, time::Duration};

use contracts::{Provider, t3};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{process::Command, time::timeout};

use crate::context;

const HOSTED: [Provider; 3] = [Provider::Claude, Provider::Codex, Provider::Opencode];
const PROBE_LIMIT: Duration = Duration::from_secs(10);

pub struct Settings {
    pub continue_after_restart: bool,
    /// The instances that are ready, by id.
    pub instances: BTreeMap<String, Arc<Instance>>,
    /// Every enabled instance, as `server.getConfig` lists it.
    pub listing: Vec<Value>,
}

pub struct Instance {
    pub id: String,
    pub provider: Provider,
    binary: String,
    environment: Vec<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    continue_threads_after_server_update: bool,
    provider_instances: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    driver: String,
    enabled: Option<bool>,
    #[serde(default)]
    environment: Vec<Variable>,
    #[serde(default)]
    config: Config,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    binary_path: Option<String>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

impl Settings {
    pub async fn load(path: &Path) -> io::Result<Self> {
        let file: io::Result<File> = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(File::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        let file = file.map_err(context(format!("cannot read {}", path.display())))?;
        let enabled = file.provider_instances.into_iter().filter(|(_, entry)| entry.enabled != Some(false));
        let probed = futures::future::join_all(enabled.map(|(id, entry)| probe(id, entry))).await;
        let (listing, ready): (_, Vec<_>) = probed.into_iter().unzip();
        let instances = ready.into_iter().flatten().map(|ready| (ready.id.clone(), Arc::new(ready))).collect();
        Ok(Self { continue_after_restart: file.continue_threads_after_server_update, instances, listing })
    }
}

async fn probe(id: String, entry: Entry) -> (Value, Option<Instance>) {
    let mut listed =
        json!({"instanceId": id, "driver": entry.driver, "enabled": true, "status": "error", "models": []});
    let Some(provider) = HOSTED.into_iter().find(|&provider| t3::driver(provider) == entry.driver) else {
        listed["availability"] = "unavailable".into();
        listed["message"] = format!("The reference has no driver `{}`.", entry.driver).into();
        return (listed, None);
    };
    // T3 would look on PATH, and might find the user's real agent.
    let Some(binary) = entry.config.binary_path else {
        listed["message"] = "The instance has no `config.binaryPath`.".into();
        return (listed, None);
    };
    let instance = Instance { id, provider, binary, environment: entry.environment };
    if let Err(error) = instance.check_version().await {
        listed["message"] = format!("`{} --version` failed: {error}", instance.binary).into();
        return (listed, None);
    }
    listed["status"] = "ready".into();
    listed["models"] = json!([{"slug": t3::model_slug(provider)}]);
    (listed, Some(instance))
}

impl Instance {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.envs(self.environment.iter().map(|variable| (&variable.name, &variable.value))).kill_on_drop(true);
        command
    }

    async fn check_version(&self) -> io::Result<()> {
        let status = self.command().arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).status();
        let status = timeout(PROBE_LIMIT, status).await??;
        if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }

    /// Whether a running turn can be restarted with a new message.
    pub fn restarts(&self) -> bool {
        self.provider != Provider::Claude
    }
}
