//! A server's life, from its bootstrap line to SIGTERM.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    net::IpAddr,
    sync::Arc,
};

use axum::serve::ListenerExt;
use contracts::t3::Bootstrap;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use crate::{
    context,
    home::Home,
    hosts::{Hosts, Ledger},
    new_id,
    rules::Rules,
    settings::Settings,
    state::{Caller, Server, Store},
    surface,
};

pub async fn serve(rules: Rules, bootstrap_fd: u32) -> io::Result<()> {
    let bootstrap = read_bootstrap(bootstrap_fd).map_err(context("cannot read the bootstrap line"))?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Each Claude thread takes several descriptors, and the usual soft limit is 1024.
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));

    let home = Home::new(&bootstrap.t3_home);
    let _claim = home.claim()?;
    let host = bootstrap.host.parse().ok().filter(IpAddr::is_loopback);
    let host = host.ok_or_else(|| io::Error::other(format!("{} is not a loopback address", bootstrap.host)))?;
    let listener = TcpListener::bind((host, bootstrap.port)).await;
    let listener = listener.map_err(context(format!("cannot listen on port {}", bootstrap.port)))?;
    let origin = format!("http://{}", listener.local_addr()?);

    let ledger = Ledger::open(home.path("providers"))?;
    ledger.end_leftovers().await?;
    let settings = Settings::load(&home.path("settings.json")).await?;
    let (reporter, mut reports) = mpsc::unbounded_channel();
    let hosts = Hosts::new(format!("{origin}/mcp"), ledger, reporter);
    let store = Store::open(&home.path("statev2.sqlite")).map_err(context("cannot open the database"))?;
    let server = Server::recover(rules, settings, store, hosts).map_err(context("cannot read the database"))?;
    let server = Arc::new(server);

    let token = new_id("token");
    home.announce(&origin, &token)?;
    server.change(|state| state.callers.insert(token, Caller::Outside));
    let router = surface::router(server.clone(), bootstrap.desktop_bootstrap_token);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let heed_providers = async {
        let mut batch = Vec::new();
        while reports.recv_many(&mut batch, 256).await > 0 {
            server.change(|state| batch.drain(..).for_each(|news| state.hear(news)));
        }
    };
    println!("startup phase: complete");
    tokio::select! {
        served = axum::serve(listener, router) => served?,
        () = heed_providers => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    // What the providers say from here on goes unheard. So the next start finds the same open work after SIGTERM as
    // after SIGKILL, and one recovery serves both.
    server.change(|state| state.hosts.close()).await;
    home.withdraw()
}

fn read_bootstrap(descriptor: u32) -> io::Result<Bootstrap> {
    let mut line = String::new();
    match descriptor {
        // It may be a socket, which cannot be opened by name.
        0 => io::stdin().read_line(&mut line)?,
        _ => BufReader::new(File::open(format!("/dev/fd/{descriptor}"))?).read_line(&mut line)?,
    };
    Ok(serde_json::from_str(&line)?)
}
