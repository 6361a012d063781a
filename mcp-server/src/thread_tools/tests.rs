use reqwest::{RequestBuilder, StatusCode, header};
use tokio::net::TcpListener;

use super::*;

/// Says who called and with what, and refuses to cancel.
struct Echo;

impl Backend for Echo {
    type Caller = String;

    async fn call(&self, caller: String, call: ThreadCall) -> Result<Value, Refusal> {
        match call {
            ThreadCall::TaskCancel(_) => Err(Refusal::new("task_not_found", "No such task.")),
            call => Ok(json!({"caller": caller, "tool": call.tool(), "arguments": call})),
        }
    }
}

/// A call to a fresh server, which takes the token `token-NAME` to stand for NAME.
async fn request(token: &str, tool: &str, arguments: Value) -> RequestBuilder {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let router = mount(ThreadTools(Arc::new(Echo)), |token| token.strip_prefix("token-").map(str::to_owned));
    tokio::spawn(axum::serve(listener, router).into_future());
    let params = json!({"name": tool, "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.post(url).bearer_auth(token).header(header::ACCEPT, "application/json, text/event-stream").json(&body)
}

async fn call(tool: &str, arguments: Value) -> Value {
    request("token-T", tool, arguments).await.send().await.unwrap().json().await.unwrap()
}

#[tokio::test]
async fn every_listed_tool_reaches_the_back_end_with_its_caller_and_arguments() {
    for tool in tools().into_iter().filter(|tool| tool.name != "task_cancel") {
        let required = tool.input_schema.get("required").and_then(Value::as_array).into_iter().flatten();
        let arguments: Value = required.map(|name| (name.as_str().unwrap(), "x")).collect();
        let reply = call(&tool.name, arguments.clone()).await;
        assert_eq!(
            reply["result"]["structuredContent"],
            json!({"caller": "T", "tool": tool.name, "arguments": arguments})
        );
    }
}

#[tokio::test]
async fn a_refusal_is_an_error_result_with_its_json_as_the_text() {
    let result = &call("task_cancel", json!({"taskId": "x"})).await["result"];
    assert_eq!(result["isError"], true);
    assert_eq!(
        serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(),
        json!({"_tag": "OrchestratorMcpFailure", "code": "task_not_found", "message": "No such task."}),
    );
}

#[tokio::test]
async fn a_bad_call_is_invalid_params_and_names_the_cause() {
    for (tool, arguments, cause) in [
        ("t3_thread_snd", json!({}), "'t3_thread_snd' not found"),
        ("t3_thread_send", json!({"threadId": "x"}), "missing field `message`"),
        ("t3_thread_send", json!({"threadId": "x", "message": " "}), "`message` must be from 1"),
        ("t3_thread_send", json!({"threadId": "x", "message": "x", "mode": "now"}), "unknown variant `now`"),
        ("t3_thread_send", json!({"threadId": "x", "message": "x", "from": "C"}), "unknown field `from`"),
        ("t3_thread_list", json!({"limit": 101}), "`limit` must be from 1 to 100"),
    ] {
        let error = &call(tool, arguments).await["error"];
        assert_eq!(error["code"], -32602);
        assert!(error["message"].as_str().unwrap().contains(cause), "{error} does not say {cause}");
    }
}

#[tokio::test]
async fn an_unknown_token_a_foreign_web_page_and_a_foreign_host_name_are_turned_away() {
    let list = async |token| request(token, "t3_thread_list", json!({})).await;
    for (request, status) in [
        (list("token-T").await, StatusCode::OK),
        (list("guess").await, StatusCode::UNAUTHORIZED),
        (list("token-T").await.header(header::ORIGIN, "http://localhost"), StatusCode::OK),
        (list("token-T").await.header(header::ORIGIN, "http://[::1]:6274"), StatusCode::OK),
        (list("guess").await.header(header::ORIGIN, "http://localhost"), StatusCode::UNAUTHORIZED),
        (list("token-T").await.header(header::ORIGIN, "http://localhost.example.test"), StatusCode::FORBIDDEN),
        (list("token-T").await.header(header::ORIGIN, "null"), StatusCode::FORBIDDEN),
        (list("token-T").await.header(header::HOST, "example.test"), StatusCode::FORBIDDEN),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}
