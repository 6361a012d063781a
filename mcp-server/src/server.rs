//! The transports, and how serving ends.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use axum::middleware;
use harness::{Error, Result};
use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    handler::Handler,
    keys::{Access, Caller},
    service::{Config, Service},
    sessions, thread_tools,
};

/// How long the last replies have to leave. A client that keeps its connection busy must not keep us alive.
const LAST_REPLIES: Duration = Duration::from_secs(1);

/// A target and its tools. HTTP is served whatever the controller uses, since a thread's token needs it.
pub struct Server {
    service: Arc<Service>,
    http: AbortOnDropHandle<std::io::Result<()>>,
    http_ending: CancellationToken,
}

/// Listens on loopback. Port 0 picks a free one.
pub async fn listen(port: u16) -> Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    listener.map_err(|error| Error::Invalid(format!("cannot listen on 127.0.0.1:{port}: {error}")))
}

impl Server {
    /// Returns at once, with the target starting. `listener` comes from [`listen`].
    pub fn start(config: Config, listener: TcpListener) -> Result<Self> {
        let address =
            listener.local_addr().map_err(|error| Error::Harness(format!("cannot read the port: {error}")))?;
        let service = Service::open(config, format!("http://{address}/mcp"))?;
        let router = thread_tools::route(Handler { service: service.clone(), only: None })
            .route_layer(middleware::from_fn_with_state(Arc::default(), sessions::track));
        let doorkeeper = service.clone();
        let router = thread_tools::guard(router, move |token| doorkeeper.keys.holder(token));
        let http_ending = CancellationToken::new();
        let http = axum::serve(listener, router).with_graceful_shutdown(http_ending.clone().cancelled_owned());
        Ok(Self { service, http: AbortOnDropHandle::new(tokio::spawn(http.into_future())), http_ending })
    }

    /// Makes the token with which an HTTP client is the controller.
    pub fn controller(&self) -> Access {
        self.service.access(Caller::Controller)
    }

    /// Serves until `cancel`, or until the target fails to start. Then no process is left.
    pub async fn serve_http(mut self, cancel: &CancellationToken) -> Result<()> {
        if let Some(Err(_)) = cancel.run_until_cancelled(self.service.director()).await {
            // The calls that were waiting for the start are told why it failed.
            self.http_ending.cancel();
            let _ = tokio::time::timeout(LAST_REPLIES, &mut self.http).await;
        } else {
            cancel.cancelled().await;
        }
        self.service.close().await
    }

    /// Serves the controller until `cancel` or the end of its input. Then no process is left.
    ///
    /// A target that fails to start does not end it: few clients show why a server has exited, and all show a tool's
    /// error.
    pub async fn serve_stdio(self, cancel: &CancellationToken) -> Result<()> {
        let handler = Handler { service: self.service.clone(), only: Some(Caller::Controller) };
        let served = cancel.run_until_cancelled(async {
            match handler.serve(rmcp::transport::stdio()).await {
                Ok(service) => service.waiting().await.map(drop).map_err(|error| Error::Harness(error.to_string())),
                // No client came, so the exit code is the only way left to say whether the target starts.
                Err(ServerInitializeError::ConnectionClosed(_)) => self.service.director().await.map(drop),
                Err(error) => Err(Error::Invalid(format!("standard input is not an MCP client: {error}"))),
            }
        });
        let served = served.await.unwrap_or(Ok(()));
        self.service.close().await.and(served)
    }
}
