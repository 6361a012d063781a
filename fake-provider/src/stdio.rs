//! The read loop of the protocols that speak one JSON frame a line on standard input and output.

use std::{
    io::{self, BufRead, Read},
    process::ExitCode,
    sync::Arc,
};

use contracts::limits::LINE_BYTES;
use futures::FutureExt;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::host::{Heard, Host, Outlet, Request};

pub struct Stdout;

impl Outlet for Stdout {}

/// A protocol module, as the read loop sees it.
pub trait LineProtocol {
    /// The exit code after SIGTERM.
    const TERMINATED: u8;

    /// What a frame asks for, so that a scripted fault can catch it. `None` for a frame that is no request.
    fn classify(&self, frame: &Value) -> Option<Request>;

    /// A frame as the journal's requests have it. `None` for one that a host may send any number of times.
    fn describe(&self, frame: &Value) -> Option<Heard>;

    fn handle(&mut self, frame: Value);

    /// Answers a request with an error.
    fn refuse(&mut self, frame: Value, message: &str);

    /// Deals with a line that is not JSON. An error ends the process.
    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()>;

    /// The input has ended. The process exits, with this code, when the future resolves.
    /// The default waits for no turn, but lets a script that was just sent get as far as its first wait.
    fn drain(&mut self) -> impl Future<Output = ExitCode> + 'static {
        tokio::task::yield_now().map(|()| ExitCode::SUCCESS)
    }

    /// SIGTERM has come: a last word before the shells are killed.
    fn terminate(&mut self) {}
}

pub async fn serve<P: LineProtocol>(host: &Arc<Host>, mut protocol: P) -> io::Result<ExitCode> {
    let terminated = host.terminated()?;
    tokio::pin!(terminated);
    let mut lines = read_lines();
    let (admit, mut admitted) = mpsc::unbounded_channel();
    let mut drained = None;
    let mut open = true;
    let end = loop {
        tokio::select! {
            biased;
            () = &mut terminated => {
                protocol.terminate();
                break Ok(ExitCode::from(P::TERMINATED));
            }
            Some((frame, verdict)) = admitted.recv() => match verdict {
                Ok(()) => protocol.handle(frame),
                Err::<(), String>(message) => protocol.refuse(frame, &message),
            },
            line = lines.recv(), if open => match line {
                Some(Err(error)) => break Err(error),
                Some(Ok(line)) if host.faults.is_hung() => {
                    serde_json::from_slice(&line).iter().for_each(|frame| note_request(host, &protocol, frame));
                }
                Some(Ok(line)) if line.trim_ascii().is_empty() => {}
                Some(Ok(line)) => match serde_json::from_slice::<Value>(&line) {
                    Ok(frame) => {
                        host.note_frame_in(&frame);
                        note_request(host, &protocol, &frame);
                        let request = protocol.classify(&frame);
                        request.as_ref().zip(frame.get("id").or(frame.get("request_id"))).map(|(it, id)| host.faults.aim(it, id));
                        match request.and_then(|request| host.intercept(request)) {
                            Some(verdict) => {
                                let admit = admit.clone();
                                tokio::spawn(async move { admit.send((frame, verdict.await)) });
                            }
                            None => protocol.handle(frame),
                        }
                    }
                    Err(error) => {
                        if let Err(error) = protocol.malformed(error) {
                            break Err(error);
                        }
                    }
                },
                None => {
                    open = false;
                    drained = (!host.faults.is_hung()).then(|| Box::pin(protocol.drain()));
                }
            },
            Some(code) = futures::future::OptionFuture::from(drained.as_mut()) => {
                // Checked last, since the script that sets the policy may still be playing when the input ends.
                if host.faults.heeds_eof() {
                    break Ok(code);
                }
                drained = None;
            }
        }
    };
    host.shells.close();
    end
}

fn note_request(host: &Host, protocol: &impl LineProtocol, frame: &Value) {
    if let Some(heard) = host.link.is_wanted().then(|| protocol.describe(frame)).flatten() {
        host.requests.hear(heard);
    }
}

/// Reads on a thread of its own: a blocking read in the runtime's pool would keep the process from exiting.
fn read_lines() -> mpsc::UnboundedReceiver<io::Result<Vec<u8>>> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        loop {
            let mut line = Vec::new();
            let read = match io::stdin().lock().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
                Ok(0) => return,
                Ok(length) if length > LINE_BYTES && !line.ends_with(b"\n") => {
                    Err(io::Error::other("a line of input is longer than the limit of 64 MiB"))
                }
                read => read.map(|_| line),
            };
            let failed = read.is_err();
            if sender.send(read).is_err() || failed {
                return;
            }
        }
    });
    lines
}
