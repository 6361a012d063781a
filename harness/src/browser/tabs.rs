//! One row's connection to the browser. `tab.cjs` has what each request does.

use std::{path::PathBuf, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::UnixStream,
};

use crate::{Error, Result, error::Context};

pub struct Tabs {
    socket: Lines<BufReader<UnixStream>>,
    last_id: u64,
    timeout: Duration,
}

/// What a new tab is made with.
#[derive(Serialize)]
pub struct Setting {
    pub origin: String,
    /// Each has a `name` and a `value`.
    pub cookies: Vec<Value>,
    pub viewport: Value,
    pub dark: bool,
    pub shift: u64,
    pub began: u64,
    pub home: PathBuf,
    pub timeout: u128,
    pub hidden: &'static str,
    pub bundle: Option<Bundled>,
}

#[derive(Serialize)]
pub struct Bundled {
    pub folder: PathBuf,
    /// Whether it is elsewhere than the server would look.
    pub is_apart: bool,
    pub watched: Vec<Value>,
}

/// A tab at one moment.
#[derive(Deserialize)]
pub struct Look {
    pub path: String,
    pub text: String,
    pub tree: String,
    /// The tree without what ticks.
    pub steady: String,
    /// These two are since the last look.
    pub traffic: Vec<Traffic>,
    pub errors: Vec<String>,
    pub is_loading: bool,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Traffic {
    Sent { socket: u32, text: String },
    Received { socket: u32, text: String },
    Closed { socket: u32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Picture {
    #[serde(default)]
    pub name: String,
    /// What a screen reader has of it.
    pub tree: String,
    /// In base64.
    #[schemars(skip)]
    pub png: String,
}

impl Picture {
    /// How the name of the picture of a failed step begins. No step can give such a name.
    pub const FAILED: &str = "failed.step-";

    pub fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.png).unwrap_or_default()
    }
}

impl Tabs {
    pub(super) fn new(socket: UnixStream, timeout: Duration) -> Self {
        Self { socket: BufReader::new(socket).lines(), last_id: 0, timeout }
    }

    /// What the page does not allow, such as a click on nothing, is [`Error::Unexpected`].
    pub async fn ask<T: DeserializeOwned>(&mut self, tab: &str, kind: &str, mut request: Value) -> Result<T> {
        self.last_id += 1;
        (request["id"], request["tab"], request["kind"]) = (json!(self.last_id), json!(tab), json!(kind));
        let patience = self.timeout.saturating_mul(2);
        let answer = async {
            self.socket.get_mut().write_all(format!("{request}\n").as_bytes()).await.cannot("reach the browser")?;
            // An earlier wait may have been given up.
            while let Some(line) = self.socket.next_line().await.cannot("hear the browser")? {
                let mut answer: Value = serde_json::from_str(&line).cannot("understand the browser")?;
                match answer["error"].as_str() {
                    _ if answer["id"] != self.last_id => {}
                    Some(error) => return Err(Error::Unexpected(format!("{error:.3000}"))),
                    None => return serde_json::from_value(answer["value"].take()).cannot("understand the browser"),
                }
            }
            Err(Error::Harness("the browser has gone".into()))
        };
        tokio::time::timeout(patience, answer)
            .await
            .unwrap_or_else(|_| Err(Error::expired("the page", patience, "no answer")))
    }
}
