//! One server, as its routes and its fronts see it.

use std::{io, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use contracts::Provider;

use super::{
    common::{Attendant, Common},
    conversation::Sessions,
    stream::Streams,
};
use crate::host::Host;

pub struct Server {
    pub host: Arc<Host>,
    pub common: Arc<Common>,
    pub sessions: Arc<Sessions>,
    pub streams: Streams,
    pub url: String,
    /// The folder of a request that names none.
    pub cwd: String,
    /// What follows `Basic` in a request that may pass.
    pub credentials: String,
}

impl Server {
    pub fn new(url: String, password: &str) -> io::Result<Arc<Self>> {
        let streams = Streams::default();
        let host = Host::new(Provider::Opencode, streams.clone());
        let credentials = BASE64_STANDARD.encode(format!("opencode:{password}"));
        host.link.keep_secret(password);
        host.link.keep_secret(&credentials);
        Ok(Arc::new(Self { streams, url, credentials, ..Self::without_http(&host, Attendant::Answers)? }))
    }

    /// One that serves no HTTP, for a command in the same process.
    pub fn inner(host: &Arc<Host>, attendant: Attendant) -> io::Result<Arc<Self>> {
        Self::without_http(host, attendant).map(Arc::new)
    }

    fn without_http(host: &Arc<Host>, attendant: Attendant) -> io::Result<Self> {
        let common = Common::new(host, attendant);
        Ok(Self {
            host: host.clone(),
            sessions: Sessions::new(&common),
            common,
            streams: Streams::default(),
            url: String::new(),
            cwd: std::env::current_dir()?.to_string_lossy().into_owned(),
            credentials: String::new(),
        })
    }
}
