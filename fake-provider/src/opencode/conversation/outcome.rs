//! How a tool call ends.

use serde_json::{Value, json};

pub fn success(texts: impl IntoIterator<Item = String>, mut metadata: Value) -> Value {
    metadata["truncated"] = false.into();
    let content: Value = texts.into_iter().map(|text| json!({"type": "text", "text": text})).collect();
    json!({"content": content, "metadata": metadata})
}

pub fn failure(kind: &str, message: &str) -> Value {
    json!({"error": {"type": kind, "message": message}})
}
