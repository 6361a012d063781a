//! The JSON Schemas that a build's own modules give, and the reading of them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Serialize};

use super::schema::Schema;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// The keys of its bootstrap, and those of its settings.
    pub bootstrap: Vec<String>,
    pub settings: Vec<String>,
    /// The providers that its settings have by default.
    pub providers: Vec<String>,
    /// Both are relative to its home.
    pub settings_path: PathBuf,
    pub secrets_path: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contracts {
    pub layout: Layout,
    pub commands: BTreeMap<String, Schema>,
    /// The payload of each.
    pub methods: BTreeMap<String, Schema>,
    /// The arguments of each, under T3's name for it.
    pub tools: BTreeMap<String, Schema>,
    pub projection: Schema,
    /// A thread's row in the sidebar.
    pub shell: Schema,
}

/// Something that can be looked up.
pub struct Entry<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub schema: &'a Schema,
}

impl Contracts {
    pub const READER: &str = include_str!("read.mjs");
    /// All that the reader's answer depends on, in a checkout.
    pub const SOURCES: [&str; 5] = [
        "packages/contracts",
        "apps/server/src/mcp/toolkits",
        "apps/server/src/config.ts",
        "apps/server/package.json",
        "pnpm-lock.yaml",
    ];

    /// Runs the checkout's modules, with no variable of the user's and an empty home. The error is what Node said.
    pub fn read(root: &Path, node: &Path, compile_cache: Option<PathBuf>) -> Result<Self, String> {
        let run = || {
            let home = tempfile::tempdir()?;
            let script = home.path().join("read.mjs");
            fs::write(&script, Self::READER)?;
            let mut reader = Command::new(node);
            reader
                .args(["--input-type=module", "-"])
                .current_dir(root.join("apps/server"))
                .stdin(fs::File::open(script)?);
            reader.env_clear().env("HOME", home.path()).env("TMPDIR", home.path());
            reader.envs(compile_cache.map(|cache| ("NODE_COMPILE_CACHE", cache))).output()
        };
        let output = run().map_err(|error| error.to_string())?;
        let (said, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            let cause =
                complaint.lines().find(|line| line.split([':', ' ']).next().is_some_and(|it| it.ends_with("Error")));
            return Err(format!("{:.500}", cause.unwrap_or(complaint.trim())));
        }
        // A module may print something as it loads.
        serde_json::from_str(said.lines().last().unwrap_or_default()).map_err(|error| error.to_string())
    }

    /// Gives each tool in `all` a schema, and each that is `renamed` T3's name.
    pub fn with_tools<'a>(mut self, all: impl Iterator<Item = &'a String>, renamed: &BTreeMap<String, String>) -> Self {
        for tool in all {
            self.tools.entry(tool.clone()).or_default();
        }
        for (usual, own) in renamed {
            let schema = self.tools.remove(own).unwrap_or_default();
            self.tools.insert(usual.clone(), schema);
        }
        self
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let named = [("command", &self.commands), ("method", &self.methods), ("tool", &self.tools)];
        let named = named
            .into_iter()
            .flat_map(|(kind, all)| all.iter().map(move |(name, schema)| Entry { kind, name, schema }));
        let own = [("projection", &self.projection), ("shell", &self.shell)];
        let fields = self.projection.properties.iter().map(|(name, schema)| (name.as_str(), schema));
        named.chain(own.into_iter().chain(fields).map(|(name, schema)| Entry { kind: "variable", name, schema }))
    }
}
