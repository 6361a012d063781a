//! The bearer tokens, and whom each stands for.

use std::sync::Mutex;

use contracts::{lock, t3::model::ThreadId};
use schemars::JsonSchema;
use serde::Serialize;
use subtle::ConstantTimeEq;
use uuid::Uuid;

/// How to connect an MCP client over streamable HTTP.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Access {
    pub url: String,
    /// Send it with every request, as `Authorization: Bearer …`.
    pub token: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Controller,
    Thread(ThreadId),
}

/// What a token opens.
#[derive(Clone)]
pub struct Holder {
    pub caller: Caller,
    /// What the ids of this token's MCP sessions begin with. It opens nothing by itself.
    pub session_prefix: String,
}

#[derive(Default)]
pub struct Keys(Mutex<Vec<(String, Holder)>>);

pub fn random() -> String {
    Uuid::new_v4().simple().to_string()
}

impl Keys {
    /// A caller's token. It is made when first asked for.
    pub fn token(&self, caller: Caller) -> String {
        let mut keys = lock(&self.0);
        if let Some((token, _)) = keys.iter().find(|(_, holder)| holder.caller == caller) {
            return token.clone();
        }
        let token = random();
        keys.push((token.clone(), Holder { caller, session_prefix: random() }));
        token
    }

    pub fn holder(&self, token: &str) -> Option<Holder> {
        let keys = lock(&self.0);
        let found = keys.iter().find(|(known, _)| known.as_bytes().ct_eq(token.as_bytes()).into());
        found.map(|(_, holder)| holder.clone())
    }
}
