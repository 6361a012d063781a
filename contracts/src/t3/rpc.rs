//! Effect RPC in JSON, as T3's WebSocket carries it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "_tag", rename_all_fields = "camelCase")]
pub enum ClientFrame {
    Request {
        id: String,
        tag: String,
        payload: Value,
        headers: Vec<(String, String)>,
    },
    /// A stream stalls until its last chunk is acknowledged.
    Ack {
        request_id: String,
    },
    Interrupt {
        request_id: String,
    },
    Ping,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "_tag", rename_all_fields = "camelCase")]
pub enum ServerFrame {
    Chunk {
        request_id: String,
        values: Vec<Value>,
    },
    Exit {
        request_id: String,
        exit: Exit,
    },
    Defect {
        defect: Value,
    },
    Pong,
    #[serde(other)]
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "_tag")]
pub enum Exit {
    Success {
        #[serde(default)]
        value: Value,
    },
    Failure {
        cause: Vec<ExitReason>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "_tag")]
pub enum ExitReason {
    /// The server understood and refused.
    Fail { error: Value },
    /// The server broke, or could not decode the request.
    Die { defect: Value },
    #[serde(other)]
    Interrupt,
}
