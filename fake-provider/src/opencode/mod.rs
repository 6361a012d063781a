//! OpenCode 2's HTTP server: requests in, and one stream of events out. `run` and `acp` are fronts for it.
//!
//! ```text
//! request ─► admission ─► routes ─► Conversation ─► engine ─► voice ─► Streams ─► every subscriber
//! ```

mod acp;
mod admission;
mod attachment;
mod common;
mod config;
mod conversation;
mod error;
mod mcp;
mod record;
mod requests;
mod routes;
mod rules;
mod run;
mod server;
mod stream;

use std::{
    env,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    process::ExitCode,
};

use axum::serve::ListenerExt;
use contracts::{Provider, t3};
use tokio::net::TcpListener;

use crate::{
    args::{Args, Misuse},
    engine::Habits,
    host::Host,
    surface::{Surface, lacks},
};

const SURFACE: Surface = Surface(include_str!("../../surface/opencode.txt"));

/// The release whose behaviour the fake follows.
const VERSION: &str = "2.2.5";

/// The exit code after SIGTERM.
const TERMINATED: u8 = 130;

const HABITS: Habits = Habits {
    wakes: true,
    interrupt_kills_shell: true,
    goes_on_after_interrupt: false,
    shells_die_with_provider: false,
    can_change_id: false,
};

pub async fn main(arguments: Vec<String>) -> io::Result<ExitCode> {
    let args = Args::parse(SURFACE, arguments.clone()).map_err(|misuse| {
        io::Error::other(match misuse {
            Misuse::Unknown(flag) => format!("Unrecognized flag: {flag} ({})", lacks("it too")),
            Misuse::NoValue(flag) => format!("Missing value for flag {flag}"),
            Misuse::Lacked(message) => message,
        })
    })?;
    let text = match args.word(0) {
        _ if args.has("--version") => format!("opencode v{VERSION}"),
        _ if args.has("--help") => SURFACE.help("opencode"),
        Some("serve") => return serve(&arguments, &args).await,
        Some("run") => return run::main(&arguments, &args).await,
        Some("acp") => return acp::main(&arguments).await,
        Some("models") => t3::model_slug(Provider::Opencode).to_owned(),
        Some(command) if SURFACE.refuses("Commands", command) => {
            return Err(io::Error::other(lacks(format_args!("the command `{command}`"))));
        }
        _ => return Err(io::Error::other(lacks("an interactive mode; use `serve`, `run` or `acp`"))),
    };
    Host::new(Provider::Opencode, crate::stdio::Stdout).begin(&arguments).await?;
    println!("{text}");
    Ok(ExitCode::SUCCESS)
}

async fn serve(arguments: &[String], args: &Args) -> io::Result<ExitCode> {
    let address = address(args)?;
    let bound = TcpListener::bind(address).await;
    let listener = bound.map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))?;
    let given = ["OPENCODE_PASSWORD", "OPENCODE_SERVER_PASSWORD"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|password| !password.is_empty()));
    // OpenCode 1's SDK starts a server just so. It knows of no password, and waits for a line that OpenCode 2 never prints.
    let is_as_the_sdk =
        matches!(arguments, [_, host, port, ..] if host.starts_with("--hostname=") && port.starts_with("--port="));
    if is_as_the_sdk && given.is_none() && env::var_os("OPENCODE_CONFIG_CONTENT").is_some() {
        let advice = "If it does speak OpenCode 2, have it set OPENCODE_PASSWORD";
        return Err(io::Error::other(format!(
            "{}, which this host seems to speak. {advice}",
            lacks("OpenCode 1's protocol")
        )));
    }
    let password = given.clone().unwrap_or_else(crate::uuid);
    let server = server::Server::new(format!("http://{}", listener.local_addr()?), &password)?;
    server.host.begin(arguments).await?;
    let terminated = server.host.terminated()?;
    println!("server listening on {}", server.url);
    if given.is_none() {
        println!("server password {password}");
    }

    // Events are small and many, and would otherwise wait for one another's acknowledgements.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let end = tokio::select! {
        served = axum::serve(listener, routes::router(&server)) => served.map(|()| ExitCode::SUCCESS),
        never = server.streams.beat(&server.host) => match never {},
        () = terminated => Ok(ExitCode::from(TERMINATED)),
    };
    server.host.shells.close();
    end
}

fn address(args: &Args) -> io::Result<SocketAddr> {
    let host = match args.value("--hostname") {
        None | Some("localhost") => Ipv4Addr::LOCALHOST.into(),
        Some(name) => name.parse().ok().filter(IpAddr::is_loopback).ok_or_else(|| {
            io::Error::other(format!("--hostname {name} is not a loopback address, and the fake serves no other"))
        })?,
    };
    let port = args.value("--port").unwrap_or("0");
    let port: u16 = port.parse().map_err(|_| io::Error::other(format!("--port {port} is not from 0 to 65535")))?;
    Ok(SocketAddr::new(host, port))
}

/// A new id such as `msg_…`. As in OpenCode, it starts with the time.
fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:012x}{}", contracts::time::now_ms(), &crate::hex_id()[18..])
}

/// Stands where OpenCode has a hash of `digits` hexadecimal digits. Hosts only compare these.
fn digest(text: &str, digits: usize) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("{:0digits$x}", hasher.finish())
}

/// OpenCode leaves out a field that has no value, and its schema refuses a null there.
fn without_nulls(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_with_a_real_port_is_taken() {
        let chosen = |flag: &str| match address(&Args::parse(SURFACE, vec![flag.to_owned()]).unwrap()) {
            Ok(address) => address.to_string(),
            Err(error) => error.to_string(),
        };
        assert_eq!(chosen("--port=4096"), "127.0.0.1:4096");
        assert_eq!(chosen("--hostname=::1"), "[::1]:0");
        assert!(chosen("--hostname=0.0.0.0").contains("not a loopback address"));
        assert!(chosen("--port=65536").contains("not from 0 to 65535"));
    }
}
