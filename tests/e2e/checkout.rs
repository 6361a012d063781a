//! The reference dressed as a T3 checkout. Its entry point holds the reference's version.

use std::{fs, process::Command};

use crate::support::{BINARY, Sandbox};

pub const ENTRY: &str = "apps/server/src/bin.ts";

impl Sandbox {
    pub fn checkout(&self, name: &str, version: &str) {
        self.write(&format!("{name}/{ENTRY}"), version);
        self.write(&format!("{name}/node_modules/dependency/index.js"), "one");
        if !self.path("bin/node").exists() {
            let (node, starts) = (self.path("bin/node"), self.path("starts"));
            let answer = format!("[ \"$1\" = -p ] && exec echo 'true {}'", node.display());
            let start = format!("entry=$1; shift; echo \"$entry\" >>'{}'", starts.display());
            self.script(
                "bin/node",
                &format!("{answer}\n{start}\nexec '{BINARY}' __reference \"$(cat \"$entry\")\" \"$@\""),
            );
        }
    }

    /// A command that finds the checkouts' Node.
    pub fn with_node(&self, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.env("PATH", format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap()));
        command
    }

    /// How often a checkout's server has been started.
    pub fn starts(&self, name: &str) -> usize {
        fs::read_to_string(self.path("starts")).unwrap_or_default().matches(&format!("/{name}/{ENTRY}")).count()
    }
}
