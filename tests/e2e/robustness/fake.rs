//! A fake under a memory cap, with no `PATH` in which it could find a shell.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::support::{BINARY, Finished, Sandbox};

/// Silence for this long is a hang.
const PATIENCE: Duration = Duration::from_secs(30);

/// 256 MiB of writable memory.
const CAPPED: &str = r#"ulimit -d 262144 && exec "$@""#;

const PASSWORD: &str = "tests";
/// `opencode:tests` in Base64.
const CREDENTIALS: &str = "b3BlbmNvZGU6dGVzdHM=";

pub struct Fake {
    child: Child,
    lines: Receiver<String>,
    requests: u32,
    sandbox: Sandbox,
}

impl Fake {
    pub fn start(args: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", CAPPED, "sh", BINARY, "provider"]).args(args).current_dir(sandbox.path(""));
        command.env_clear().env("HOME", sandbox.path("")).env("PATH", sandbox.path("tmp"));
        command.env("OPENCODE_PASSWORD", PASSWORD).stderr(File::create(sandbox.path("stderr")).unwrap());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines, requests: 0, sandbox }
    }

    pub fn write(&mut self, line: &[u8]) {
        let written = self.child.stdin.as_ref().unwrap().write_all(&[line, b"\n"].concat());
        written.unwrap_or_else(|error| panic!("{error}: {}", self.sandbox.read("stderr")));
    }

    pub fn send(&mut self, frame: Value) {
        self.write(frame.to_string().as_bytes());
    }

    pub fn take_input(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// `None` once the output has ended.
    fn line(&self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the fake hangs: {}", self.sandbox.read("stderr"));
        line.ok()
    }

    /// The next frame that is wanted. Every line before it must be JSON too.
    pub fn next(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut frames = std::iter::from_fn(|| self.line()).map(|line| serde_json::from_str(&line).unwrap());
        frames.find(is_wanted).unwrap_or_else(|| panic!("the fake has ended: {}", self.sandbox.read("stderr")))
    }

    /// The result of a JSON-RPC request.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let id = format!("probe-{}", self.requests);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        self.next(|frame| frame["id"] == id)["result"].take()
    }

    /// The port that OpenCode announces.
    pub fn port(&mut self) -> u16 {
        self.line().unwrap().rsplit(':').next().unwrap().parse().unwrap()
    }

    pub fn terminate(self) -> Finished {
        kill(Pid::from_raw(self.child.id() as i32), Signal::SIGTERM).unwrap();
        self.finish()
    }

    /// Ends the input and waits for the exit. A panic in one task leaves the process alive, so it is sought by name.
    pub fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        let stdout = std::iter::from_fn(|| self.line()).collect();
        let (code, stderr) = (self.child.wait().unwrap().code(), self.sandbox.read("stderr"));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Finished { code, stdout, stderr }
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

/// Sends all of a request but its body.
pub fn begin_request(port: u16, method: &str, path: &str, length: u64) -> TcpStream {
    let headers = format!("Host: localhost\r\nConnection: close\r\nAuthorization: Basic {CREDENTIALS}");
    let head = format!("{method} {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n");
    let mut stream = connect(port);
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

/// The whole response, from its status line.
pub fn http(port: u16, method: &str, path: &str, body: &[u8]) -> String {
    let mut stream = begin_request(port, method, path, body.len() as u64);
    stream.write_all(body).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}
