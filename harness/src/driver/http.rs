//! Signing in, and the few things that T3 does over plain HTTP.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Error, Result, error::Context};

pub struct Http {
    client: reqwest::Client,
    port: u16,
    bearer: String,
    pub environment: Environment,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    pub server_version: String,
    /// Later builds refuse a client that does not name it, and forks differ in the number.
    orchestration_protocol_version: Option<u32>,
    #[serde(default, rename = "understudyLacks")]
    pub lacks: contracts::t3::Lacks,
}

impl Http {
    pub async fn sign_in(port: u16, bootstrap_token: &str, keep_secret: &impl Fn(&str)) -> Result<Self> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }

        // An idle connection would keep a stopping server alive.
        let client =
            reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().cannot("make an HTTP client")?;
        let environment = read(client.get(url(port, "/.well-known/t3/environment"))).await?;
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("subject_token", bootstrap_token),
            ("subject_token_type", "urn:t3:params:oauth:token-type:environment-bootstrap"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ];
        let grant: Grant = read(client.post(url(port, "/oauth/token")).form(&form)).await?;
        keep_secret(&grant.access_token);
        Ok(Self { client, port, bearer: grant.access_token, environment })
    }

    fn protocol(&self) -> u32 {
        self.environment.orchestration_protocol_version.unwrap_or(2)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let request = self.client.post(url(self.port, path)).bearer_auth(&self.bearer);
        read(request.header("x-t3-orchestration-protocol", self.protocol()).json(body)).await
    }

    pub async fn socket_url(&self, keep_secret: &impl Fn(&str)) -> Result<String> {
        #[derive(Deserialize)]
        struct Ticket {
            ticket: String,
        }

        let Ticket { ticket } = self.post("/api/auth/websocket-ticket", &json!({})).await?;
        keep_secret(&ticket);
        let query = [("wsTicket", ticket), ("orchestrationProtocol", self.protocol().to_string())];
        let url = reqwest::Url::parse_with_params(&format!("ws://127.0.0.1:{}/ws", self.port), query);
        Ok(url.cannot("make the socket's address")?.into())
    }
}

fn url(port: u16, path: &str) -> String {
    format!("http://127.0.0.1:{port}{path}")
}

async fn read<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T> {
    let response =
        request.send().await.map_err(|error| Error::Target(format!("the target does not answer: {error}")))?;
    let (path, status) = (response.url().path().to_owned(), response.status());
    let body = response.text().await.unwrap_or_default();
    if !status.is_success() {
        return Err(Error::Target(format!("the target answered {path} with {status}: {body:.300}")));
    }
    serde_json::from_str(&body).map_err(|error| Error::Target(format!("the target's answer to {path} is odd: {error}")))
}
