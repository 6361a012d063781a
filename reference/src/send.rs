//! `thread send`: an outside client, which has no thread and so is no sender.

use std::io;

use reqwest::header::ACCEPT;
use serde_json::{Value, json};

use crate::{context, home::Home};

pub async fn send(home: &Home, thread: &str, message: &str, as_json: bool) -> io::Result<()> {
    let (origin, token) = home.announcement()?;
    // The server keeps no MCP sessions, so one request is the whole exchange.
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "t3_thread_send", "arguments": {"threadId": thread, "message": message, "mode": "queue"},
    }});
    let exchange = async {
        let request = reqwest::Client::builder().no_proxy().build()?.post(format!("{origin}/mcp"));
        let request = request.bearer_auth(token).header(ACCEPT, "application/json, text/event-stream");
        request.json(&call).send().await?.error_for_status()?.json::<Value>().await
    };
    let reply = exchange.await.map_err(context(format!("cannot call the server at {origin}")))?;
    match reply["result"].get("structuredContent") {
        Some(result) if as_json => println!("{result}"),
        Some(result) if result["delivery"] == "queued" => println!("Queued."),
        Some(_) => println!("Sent."),
        None => {
            let reason = reply["result"]["content"][0]["text"].as_str().or(reply["error"]["message"].as_str());
            return Err(io::Error::other(reason.unwrap_or("the server gave no result")));
        }
    }
    Ok(())
}
