//! MCP over HTTP, and who gets in.

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::{StatusCode, header, request::Parts},
    middleware::{self, Next},
    response::IntoResponse,
};
use rmcp::{
    RoleServer, ServerHandler,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

/// Room for the longest script with every character escaped.
pub(crate) const MAX_BODY: usize = 8 << 20;

/// Serves `handler` as streamable HTTP at `/mcp`, to those whose bearer token `resolve` knows.
///
/// A request's host and `Origin` must be loopback, so no page from elsewhere can make one. The server keeps no
/// sessions, so a token cannot be used to enter another caller's.
pub fn mount<C: Clone + Send + Sync + 'static>(
    handler: impl ServerHandler + Clone,
    resolve: impl Fn(&str) -> Option<C> + Clone + Send + Sync + 'static,
) -> Router {
    guard(route(handler), resolve)
}

/// The half of [`mount`] that checks the host, the origin and the size, and speaks MCP.
pub(crate) fn route(handler: impl ServerHandler + Clone) -> Router {
    let origins = ["localhost", "127.0.0.1", "[::1]"].map(|host| format!("http://{host}:*"));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY)
        .with_allowed_origins(origins);
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new().route_service("/mcp", service)
}

/// The half of [`mount`] that checks the token.
pub(crate) fn guard<C: Clone + Send + Sync + 'static>(
    router: Router,
    resolve: impl Fn(&str) -> Option<C> + Clone + Send + Sync + 'static,
) -> Router {
    let authenticate = move |mut request: Request, next: Next| {
        let caller = bearer(request.headers()).and_then(&resolve);
        async move {
            let Some(caller) = caller else {
                let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
                return (StatusCode::UNAUTHORIZED, challenge, "The bearer token is missing or unknown.")
                    .into_response();
            };
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
    };
    router.route_layer(middleware::from_fn(authenticate))
}

/// The token in an `Authorization: Bearer` header.
pub fn bearer(headers: &header::HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// The caller that [`mount`] found for this request.
pub fn caller<C: Clone + Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Option<C> {
    context.extensions.get::<Parts>()?.extensions.get().cloned()
}
