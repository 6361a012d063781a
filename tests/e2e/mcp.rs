//! A bare client of `understudy serve` on stdio. The tests in `clients/` use the official one.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::support::Sandbox;

pub struct Mcp {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Mcp {
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::of(sandbox.command(&[&["serve"], args].concat()))
    }

    pub fn of(mut command: std::process::Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut mcp = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({"name": "test", "version": "0"});
        mcp.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        mcp.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// The whole line that answers it.
    pub fn request(&mut self, method: &str, params: Value) -> String {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.replies.next().unwrap().unwrap()
    }

    /// The tool's result, or its error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let line = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let mut reply: Value = serde_json::from_str(&line).unwrap();
        match reply["result"]["content"][0]["text"].as_str() {
            Some(error) if reply["result"]["isError"] == true => Err(serde_json::from_str(error).unwrap()),
            Some(_) => Ok(reply["result"]["structuredContent"].take()),
            None => panic!("{tool}: {line}"),
        }
    }

    pub fn export(&mut self) -> String {
        self.call("export_scenario", json!({})).unwrap()["yaml"].as_str().unwrap().to_owned()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.server.wait();
    }
}
