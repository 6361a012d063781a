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

use super::{Ended, KEEPER_COMMAND, Launch, Notice, Request, native};
use crate::{Error, Result, error::Context};

/// Dropping it closes the pipe, so everything is swept then too; [`Keeper::sweep`] also waits for that.
pub struct Keeper {
    pid: Option<u32>,
    process: tokio::sync::Mutex<tokio::process::Child>,
    requests: tokio::sync::Mutex<Option<ChildStdin>>,
    children: Arc<Mutex<BTreeMap<u64, watch::Sender<Life>>>>,
    next: AtomicU64,
}

#[derive(Clone, Default)]
struct Life {
    pid: Option<u32>,
    ended: Option<Ended>,
}

#[derive(Clone)]
pub struct Child {
    id: u64,
    life: watch::Receiver<Life>,
}

impl Child {
    pub fn pid(&self) -> Option<u32> {
        self.life.borrow().pid
    }

    pub async fn ended(&self) -> Ended {
        let mut life = self.life.clone();
        let ended = life.wait_for(|life| life.ended.is_some()).await.ok().and_then(|life| life.ended.clone());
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
        let children = Arc::new(Mutex::new(BTreeMap::<u64, watch::Sender<Life>>::new()));
        if let Some(output) = process.stdout.take() {
            let children = children.clone();
            tokio::spawn(async move {
                let mut lines = BufReader::new(output).lines();
                while let Some(line) = lines.next_line().await.ok().flatten() {
                    let mut children = lock(&children);
                    match serde_json::from_str(&line) {
                        Ok(Notice::Started(id, pid)) if let Some(child) = children.get(&id) => {
                            child.send_modify(|life| life.pid = Some(pid));
                        }
                        Ok(Notice::Ended(ended)) if let Some(child) = children.remove(&ended.child) => {
                            child.send_modify(|life| life.ended = Some(ended));
                        }
                        _ => {}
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
        let (sender, life) = watch::channel(Life::default());
        lock(&self.children).insert(id, sender);
        self.send(&Request::Start(id, launch)).await?;
        Ok(Child { id, life })
    }

    pub async fn signal(&self, child: &Child, signal: Signal) -> Result<()> {
        self.send(&Request::Signal(child.id, signal as i32)).await
    }

    /// The processes that it has started or adopted.
    pub fn children(&self) -> Vec<u32> {
        self.pid.into_iter().flat_map(native::children_of).collect()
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
