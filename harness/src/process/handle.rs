//! The runner's end of the keeper's pipe.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use contracts::lock;
use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, Command},
    sync::watch,
};

use super::{Ended, KEEPER_COMMAND, Launch, Request, linux};
use crate::{Error, Result, error::Context};

/// Dropping it closes the pipe, so everything is swept then too; [`Keeper::sweep`] also waits for that.
pub struct Keeper {
    pid: Option<u32>,
    process: tokio::sync::Mutex<tokio::process::Child>,
    requests: tokio::sync::Mutex<Option<ChildStdin>>,
    children: Arc<Mutex<BTreeMap<u64, watch::Sender<Option<Ended>>>>>,
    next: AtomicU64,
}

#[derive(Clone)]
pub struct Child {
    id: u64,
    ended: watch::Receiver<Option<Ended>>,
}

impl Child {
    pub async fn ended(&self) -> Ended {
        let ended = self.ended.clone().wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
        ended.unwrap_or_else(|| Ended { child: self.id, success: false, how: "was stopped".into() })
    }
}

impl Keeper {
    pub fn new(binary: &Path, leftovers: &[PathBuf]) -> Result<Self> {
        let mut process = Command::new(binary)
            .arg(KEEPER_COMMAND)
            .args(leftovers)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // A group of its own: Ctrl-C, or a kill of the runner's group, must leave it to sweep.
            .process_group(0)
            .spawn()
            .cannot(format_args!("start {}", binary.display()))?;
        let children = Arc::new(Mutex::new(BTreeMap::<u64, watch::Sender<Option<Ended>>>::new()));
        if let Some(output) = process.stdout.take() {
            let children = children.clone();
            tokio::spawn(async move {
                let mut lines = BufReader::new(output).lines();
                while let Some(ended) = lines.next_line().await.ok().flatten() {
                    if let Ok(ended) = serde_json::from_str::<Ended>(&ended)
                        && let Some(child) = lock(&children).remove(&ended.child)
                    {
                        child.send_replace(Some(ended));
                    }
                }
                lock(&children).clear();
            });
        }
        Ok(Self {
            pid: process.id(),
            requests: process.stdin.take().into(),
            process: process.into(),
            children,
            next: AtomicU64::new(0),
        })
    }

    pub async fn start(&self, launch: Launch) -> Result<Child> {
        let id = self.next.fetch_add(1, Ordering::Relaxed);
        let (sender, ended) = watch::channel(None);
        lock(&self.children).insert(id, sender);
        self.send(&Request::Start(id, launch)).await?;
        Ok(Child { id, ended })
    }

    pub async fn signal(&self, child: &Child, signal: Signal) -> Result<()> {
        self.send(&Request::Signal(child.id, signal as i32)).await
    }

    /// The processes that it has started or adopted.
    pub fn children(&self) -> Vec<u32> {
        self.pid.into_iter().flat_map(linux::children_of).map(|pid| pid.as_raw() as u32).collect()
    }

    /// Returns once nothing that was started, directly or not, is alive.
    pub async fn sweep(&self) {
        self.requests.lock().await.take();
        let _ = self.process.lock().await.wait().await;
    }

    async fn send(&self, request: &Request) -> Result<()> {
        let line = serde_json::to_string(request).cannot("describe a process")? + "\n";
        let mut requests = self.requests.lock().await;
        let pipe = requests.as_mut().ok_or_else(|| Error::Target("the target has been shut down".into()))?;
        pipe.write_all(line.as_bytes()).await.cannot("reach the process that keeps the server")
    }
}
