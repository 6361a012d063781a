//! A server that the user has started.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use reqwest::Url;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Attached {
    pub address: SocketAddr,
    /// T3's home, which is only read.
    pub home: PathBuf,
    /// The socket at which the fakes that are registered there seek their hub.
    pub hub: PathBuf,
}

impl Attached {
    /// Reads `http://HOST:PORT` or `HOST:PORT`. No name is looked up.
    pub fn address(text: &str) -> Result<SocketAddr> {
        let refuse = |why: &str| Error::Invalid(format!("cannot attach to {text}: {why}"));
        let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url = Url::parse(&whole).ok().filter(|url| url.scheme() == "http");
        let (host, port) = (url.as_ref())
            .and_then(|url| Some((url.host_str()?, url.port()?)))
            .ok_or_else(|| refuse("give an address such as http://127.0.0.1:3773"))?;
        let ip = if host == "localhost" {
            Some(Ipv4Addr::LOCALHOST.into())
        } else {
            host.trim_matches(['[', ']']).parse().ok()
        };
        Ok(SocketAddr::new(ip.filter(IpAddr::is_loopback).ok_or_else(|| refuse("it is not a loopback address"))?, port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_with_a_port_is_taken() {
        for (text, address) in
            [("localhost:9", "127.0.0.1:9"), ("http://127.0.0.2:9/", "127.0.0.2:9"), ("http://[::1]:9", "[::1]:9")]
        {
            assert_eq!(Attached::address(text).unwrap().to_string(), address);
        }
        for text in
            ["192.0.2.1:9", "0.0.0.0:9", "localhost.example:9", "127.0.0.1:9@example.invalid:9", "localhost", ""]
        {
            assert!(Attached::address(text).is_err(), "{text}");
        }
    }
}
