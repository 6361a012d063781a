//! How each fake is started, and the valid frames that get damaged.

use serde_json::{Value, json};

pub const CLAUDE: &[&str] =
    &["claude", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages"];
pub const CODEX: &[&str] = &["codex", "app-server"];
pub const OPENCODE: &[&str] = &["opencode", "serve", "--hostname=127.0.0.1", "--port=0"];
pub const ACP: &[&str] = &["acp"];

/// Stands for the id of a session that is open.
pub const SESSION: &str = "<session>";

pub fn prompt(reply: &str) -> String {
    format!("```understudy\n- think: of it\n- say: {reply}\n```")
}

pub fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

fn blocks() -> Value {
    json!([{"type": "text", "text": prompt("hello")}])
}

pub fn claude() -> Vec<Value> {
    let control = |request| json!({"type": "control_request", "request_id": "r1", "request": request});
    let user = |priority| json!({"type": "user", "uuid": "u1", "priority": priority, "message": {"role": "user", "content": blocks()}});
    vec![
        user(None),
        user(Some("now")),
        user(Some("next")),
        user(Some("later")),
        control(json!({"subtype": "initialize", "mcpServers": {"lab": {"type": "sse"}}})),
        control(json!({"subtype": "interrupt"})),
        control(json!({"subtype": "set_permission_mode", "mode": "plan"})),
        control(json!({"subtype": "set_model", "model": "other"})),
        control(json!({"subtype": "mcp_set_servers", "servers": {"lab": {"type": "sse"}}})),
        control(json!({"subtype": "mcp_status"})),
        control(json!({"subtype": "stop_task", "task_id": "t1"})),
        json!({"type": "control_response", "response": {"request_id": "r1", "response": {"behavior": "allow"}}}),
    ]
}

pub fn codex() -> Vec<Value> {
    let config = json!({"mcp_servers.lab": {"enabled": false}});
    vec![
        rpc("initialize", json!({"clientInfo": {"name": "tests", "version": "1"}})),
        rpc("skills/list", json!({"cwds": ["/"]})),
        rpc("thread/start", json!({"cwd": "/", "approvalPolicy": "never", "sandbox": "read-only", "config": config})),
        rpc("thread/resume", json!({"threadId": SESSION, "excludeTurns": false, "config": config})),
        rpc("thread/fork", json!({"threadId": SESSION, "ephemeral": true})),
        rpc("thread/read", json!({"threadId": SESSION, "includeTurns": true})),
        rpc("thread/turns/list", json!({"threadId": SESSION, "limit": 1, "cursor": null, "sortDirection": "asc"})),
        rpc("thread/revert", json!({"threadId": SESSION, "beforeTurnId": "t1"})),
        rpc("thread/backgroundTerminals/terminate", json!({"threadId": SESSION, "processId": "1"})),
        rpc("turn/start", json!({"threadId": SESSION, "input": blocks(), "model": "other"})),
        rpc("turn/steer", json!({"threadId": SESSION, "input": blocks(), "expectedTurnId": "t1"})),
        rpc("turn/interrupt", json!({"threadId": SESSION, "turnId": "t1"})),
        json!({"id": 0, "result": {"decision": "accept"}}),
    ]
}

pub fn acp() -> Vec<Value> {
    vec![
        rpc("initialize", json!({"protocolVersion": 1, "clientCapabilities": {"terminal": true}})),
        rpc("authenticate", json!({"methodId": "none"})),
        rpc("session/new", json!({"cwd": "/", "mcpServers": []})),
        rpc("session/load", json!({"sessionId": SESSION, "cwd": "/", "mcpServers": []})),
        rpc("session/set_mode", json!({"sessionId": SESSION, "modeId": "allow"})),
        rpc("session/prompt", json!({"sessionId": SESSION, "prompt": blocks()})),
        json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": SESSION}}),
        json!({"jsonrpc": "2.0", "id": 0, "result": {"outcome": {"outcome": "selected", "optionId": "allow-once"}}}),
    ]
}

pub fn opencode() -> Vec<Value> {
    let request = |method, path, body| json!({"method": method, "path": format!("/api/session{path}"), "body": body});
    let model = json!({"providerID": "a", "id": "b"});
    let rules = json!([{"action": "*", "resource": "*", "effect": "allow"}]);
    vec![
        request(
            "POST",
            "",
            json!({"id": "ses_1", "location": {"directory": "/"}, "model": model, "permissions": rules}),
        ),
        request("PATCH", "/ses_1", json!({"title": "new", "metadata": {"a": 1}, "permissions": rules})),
        request("POST", "/ses_1/agent", json!({"agent": "plan"})),
        request("POST", "/ses_1/model", json!({"model": model})),
        request("POST", "/ses_1/prompt", json!({"id": "msg_1", "text": prompt("hello"), "delivery": "steer"})),
        request("POST", "/ses_1/prompt", json!({"text": prompt("hello"), "delivery": "queue", "resume": false})),
        request("POST", "/ses_1/synthetic", json!({"text": "a note", "metadata": {"shown": true}})),
        request("POST", "/ses_1/compact", json!({"id": "msg_1"})),
        request("POST", "/ses_1/move", json!({"directory": "/"})),
        request("POST", "/ses_1/interrupt", json!({})),
        request("POST", "/ses_1/fork", json!({"before": "msg_1"})),
        request("POST", "/ses_1/revert/stage", json!({"messageID": "msg_1"})),
        request("POST", "/ses_1/revert/commit", json!({})),
        request("POST", "/ses_1/permission/per_1/reply", json!({"decision": "once"})),
        request("GET", "/ses_1/message?limit=1", json!({})),
        request("DELETE", "/ses_1/inbox/msg_1", json!({})),
    ]
}
