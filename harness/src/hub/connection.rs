//! The hub's socket: one task for each provider process or command line.

use contracts::{
    Provider,
    hub::{Answer, Hello},
    limits::LINE_BYTES,
    lock,
};
use futures::{SinkExt, StreamExt};
use tokio::{
    net::{UnixListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
};
use tokio_util::codec::{Framed, LinesCodec};

use super::{Shared, peer::Peer, state};
use crate::process::ProcessId;

type Lines = Framed<UnixStream, LinesCodec>;

pub async fn accept(listener: UnixListener, state: Shared) {
    let mut connections = JoinSet::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            // The caller stays in the backlog, and is taken once a descriptor is free again.
            Err(error) => {
                lock(&state).trouble = Some(format!("the hub could not take a provider's call: {error}"));
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                continue;
            }
        };
        // The socket's mode is set just after it is made, so the caller is checked as well.
        if stream.peer_cred().is_ok_and(|caller| caller.uid() == nix::unistd::geteuid().as_raw()) {
            // A report holds at most one protocol line, which escaping can lengthen.
            let lines = Framed::new(stream, LinesCodec::new_with_max_length(2 * LINE_BYTES));
            connections.spawn(serve(lines, state.clone()));
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn serve(mut lines: Lines, state: Shared) -> Option<()> {
    let (gate, release) = match serde_json::from_str(&lines.next().await?.ok()?).ok()? {
        Hello::Provider { provider, pid } => return serve_provider(lines, &state, provider, pid).await,
        Hello::Journal { after } => {
            let entries = lock(&state).journal.entries().filter(|entry| entry.seq > after).cloned().collect();
            return lines.send(serde_json::to_string(&Answer { entries }).ok()?).await.ok();
        }
        Hello::Wait { gate } => (gate, false),
        Hello::Release { gate } => (gate, true),
    };
    let entries = tokio::select! {
        // A caller that gave up must not release a gate that is reached later.
        biased;
        _ = lines.next() => return None,
        entries = state::at_gate(&state, &gate, |_| true, release) => entries,
    };
    lines.send(serde_json::to_string(&Answer { entries }).ok()?).await.ok()
}

async fn serve_provider(lines: Lines, state: &Shared, provider: Provider, pid: u32) -> Option<()> {
    let (outbox, mut instructions) = mpsc::unbounded_channel();
    let peer = Peer { provider, process: ProcessId::of(pid), outbox };
    let (mut sink, mut reports) = lines.split();
    let write = async {
        while let Some(instruction) = instructions.recv().await {
            // The last reports of a process that has gone are still worth reading.
            let _ = sink.send(instruction).await;
        }
    };
    let read = async {
        while let Some(Ok(report)) = reports.next().await.and_then(Result::ok).map(|line| serde_json::from_str(&line)) {
            lock(state).hear(&peer, report);
        }
    };
    tokio::select! {
        () = write => {}
        () = read => {}
    }
    lock(state).lose(&peer);
    Some(())
}
