//! Starting a provider, its pipes, and ending it.

use std::{
    io,
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use contracts::limits::LINE_BYTES;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout, Command},
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::ledger::{GRACE, Ledger};

pub struct Launch {
    pub command: Command,
    pub ledger: Arc<Ledger>,
    pub end: CancellationToken,
}

pub struct Pipes {
    /// Unbounded, so that a provider that has stopped reading holds nothing up.
    frames: mpsc::UnboundedSender<Value>,
    pub lines: mpsc::Receiver<Vec<u8>>,
}

impl Launch {
    /// Runs the process for as long as `talk` lasts, or until it is told to end.
    pub async fn run<F: Future<Output = io::Result<()>>>(
        mut self,
        talk: impl FnOnce(Pipes) -> F,
    ) -> io::Result<ExitStatus> {
        let mut child = self.command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (Some(pid), Some(stdin), Some(stdout)) = (child.id(), child.stdin.take(), child.stdout.take()) else {
            return Err(io::Error::other("the process has no pipes"));
        };
        let group = Pid::from_raw(pid.cast_signed());
        let _entry = self.ledger.enter(group)?;
        let ((frames, outbox), (inbox, lines)) = (mpsc::unbounded_channel(), mpsc::channel(16));
        tokio::spawn(write_frames(stdin, outbox));
        tokio::spawn(read_lines(stdout, inbox));

        let talked = tokio::select! {
            talked = talk(Pipes { frames, lines }) => talked,
            () = self.end.cancelled() => Ok(()),
            // Its last lines are still to be read, but a child of its own may keep the pipe from ever closing.
            () = async { drop(child.wait().await); sleep(GRACE).await } => Ok(()),
        };
        // Once the process has been reaped, its number may be another's.
        if child.id().is_some() {
            let _ = killpg(group, Signal::SIGTERM);
            if timeout(GRACE, child.wait()).await.is_err() {
                let _ = killpg(group, Signal::SIGKILL);
            }
        }
        talked.and(child.wait().await)
    }
}

impl Pipes {
    pub fn send(&self, frame: Value) {
        let _ = self.frames.send(frame);
    }

    /// The next line that is JSON, or `None` at the end of the output.
    pub async fn frame(&mut self) -> Option<Value> {
        loop {
            if let Ok(frame) = serde_json::from_slice(&self.lines.recv().await?) {
                return Some(frame);
            }
        }
    }
}

async fn write_frames(mut stdin: ChildStdin, mut frames: mpsc::UnboundedReceiver<Value>) -> io::Result<()> {
    while let Some(frame) = frames.recv().await {
        stdin.write_all(format!("{frame}\n").as_bytes()).await?;
    }
    Ok(())
}

async fn read_lines(stdout: ChildStdout, lines: mpsc::Sender<Vec<u8>>) -> io::Result<()> {
    let mut reader = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let length = (&mut reader).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") {
            if length > LINE_BYTES {
                eprintln!("a provider wrote a line longer than the limit of 64 MiB");
            }
            return Ok(());
        }
        // A provider that is being ended may still write, and must not find the pipe closed.
        let _ = lines.send(line).await;
    }
}
