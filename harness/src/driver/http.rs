//! Signing in, and the few things that T3 does over plain HTTP.

use std::net::SocketAddr;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::names::ProductNames;
use crate::{Error, Result, error::Context};

pub struct Http {
    client: reqwest::Client,
    pub address: SocketAddr,
    bearer: String,
    protocol_header: String,
    pub environment: Environment,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    pub server_version: String,
    #[serde(default)]
    pub environment_id: String,
    /// Later builds refuse a client that does not name it, and forks differ in the number.
    orchestration_protocol_version: Option<u32>,
    #[serde(default, rename = "understudyLacks")]
    pub lacks: contracts::t3::Lacks,
}

/// What lets a client in.
pub enum Credential<'a> {
    /// The token that the server was started with.
    Bootstrap(&'a str),
    /// That of a session.
    Bearer(&'a str),
}

impl Http {
    pub async fn sign_in(
        address: SocketAddr,
        names: &ProductNames,
        credential: Credential<'_>,
        keep_secret: &impl Fn(&str),
    ) -> Result<Self> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }

        // An idle connection would keep a stopping server alive.
        let client = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().cannot("make an HTTP client")?;
        let environment = read(client.get(url(address, &names.environment_path))).await?;
        let bearer = match credential {
            Credential::Bearer(token) => token.to_owned(),
            Credential::Bootstrap(token) => {
                let form = [
                    ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                    ("subject_token", token),
                    ("subject_token_type", &names.token_type),
                    ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                ];
                read::<Grant>(client.post(url(address, "/oauth/token")).form(&form)).await?.access_token
            }
        };
        keep_secret(&bearer);
        Ok(Self { client, address, bearer, protocol_header: names.protocol_header.clone(), environment })
    }

    /// An address that signs one browser in.
    pub async fn pairing_link(&self, keep_secret: &impl Fn(&str)) -> Result<String> {
        Ok(url(self.address, &format!("/pair#token={}", self.pairing_token(keep_secret).await?)))
    }

    /// Does what that address would have a browser do, and gives the cookies that it would get.
    pub async fn browser_session(&self, keep_secret: &impl Fn(&str)) -> Result<Vec<Value>> {
        let request = self.client.post(url(self.address, "/api/auth/browser-session"));
        let response = request.json(&json!({"credential": self.pairing_token(keep_secret).await?})).send().await;
        let response = response.and_then(reqwest::Response::error_for_status);
        let response = response.map_err(|error| Error::Target(format!("the target signed no browser in: {error}")))?;
        let headers = response.headers().get_all(reqwest::header::SET_COOKIE).iter();
        let cookies = headers.filter_map(|header| header.to_str().ok()?.split(';').next()?.split_once('='));
        Ok(cookies
            .inspect(|(_, value)| keep_secret(value))
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect())
    }

    async fn pairing_token(&self, keep_secret: &impl Fn(&str)) -> Result<String> {
        #[derive(Deserialize)]
        struct Pairing {
            credential: String,
        }

        let Pairing { credential } = self.post("/api/auth/pairing-token", &json!({"label": "understudy"})).await?;
        keep_secret(&credential);
        Ok(credential)
    }

    fn protocol(&self) -> u32 {
        self.environment.orchestration_protocol_version.unwrap_or(2)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let request = self.client.post(url(self.address, path)).bearer_auth(&self.bearer);
        read(request.header(&self.protocol_header, self.protocol()).json(body)).await
    }

    pub async fn socket_url(&self, keep_secret: &impl Fn(&str)) -> Result<String> {
        #[derive(Deserialize)]
        struct Ticket {
            ticket: String,
        }

        let Ticket { ticket } = self.post("/api/auth/websocket-ticket", &json!({})).await?;
        keep_secret(&ticket);
        let query = [("wsTicket", ticket), ("orchestrationProtocol", self.protocol().to_string())];
        let url = reqwest::Url::parse_with_params(&format!("ws://{}/ws", self.address), query);
        Ok(url.cannot("make the socket's address")?.into())
    }
}

fn url(address: SocketAddr, path: &str) -> String {
    format!("http://{address}{path}")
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
