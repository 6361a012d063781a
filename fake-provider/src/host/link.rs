//! The provider's end of the hub's socket.
//!
//! Writes block, so that an entry is on its way before the frame or the exit that follows it.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use contracts::{
    Provider,
    hub::{HUB_VAR, Hello, Instruction, Report, StepResult, Ticket},
    journal::Event,
    lock,
    script::Step,
    secrets::Secrets,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub struct Link {
    pub provider: Provider,
    socket: Option<PathBuf>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    stream: Option<UnixStream>,
    secrets: Secrets,
    last_ticket: Ticket,
    waiting: BTreeMap<Ticket, mpsc::UnboundedSender<Instruction>>,
    plays: BTreeMap<Ticket, CancellationToken>,
}

/// Steps that the hub wants played in a held turn.
pub struct Play {
    pub ticket: Ticket,
    pub steps: Vec<Step>,
    pub abandoned: CancellationToken,
}

/// The hub's instructions for one turn or gate.
pub struct Instructions {
    ticket: Ticket,
    receiver: mpsc::UnboundedReceiver<Instruction>,
    state: Arc<Mutex<State>>,
}

impl Instructions {
    /// The next steps to play, or `None` when the hold is over.
    pub async fn next(&mut self) -> Option<Play> {
        let Instruction::Play { play, steps, .. } = self.receiver.recv().await? else { return None };
        let abandoned = lock(&self.state).plays.get(&play).cloned().unwrap_or_default();
        Some(Play { ticket: play, steps, abandoned })
    }
}

impl Drop for Instructions {
    fn drop(&mut self) {
        lock(&self.state).waiting.remove(&self.ticket);
    }
}

impl Link {
    pub fn new(provider: Provider) -> Self {
        let socket = std::env::var_os(HUB_VAR).filter(|path| !path.is_empty()).map(PathBuf::from);
        Self { provider, socket, state: Arc::default() }
    }

    pub fn is_wanted(&self) -> bool {
        self.socket.is_some()
    }

    /// Remembers a credential, so that it is masked in whatever goes to the hub.
    pub fn keep_secret(&self, value: &str) {
        let new = lock(&self.state).secrets.add(value);
        if let Some(secret) = new {
            let _ = self.send(&Report::Secret(secret.to_owned()));
        }
    }

    pub fn mask(&self, text: String) -> String {
        lock(&self.state).secrets.mask(text)
    }

    /// Adds to the journal, if there is one.
    pub fn note(&self, session: Option<&str>, event: Event) {
        let _ = self.send(&Report::Event { session: session.map(str::to_owned), event, ticket: None });
    }

    /// Tells the hub that the process is for this session, whatever becomes of it.
    pub fn serves(&self, session: &str) {
        let _ = self.send(&Report::Serves(session.to_owned()));
    }

    /// Reports the start of a turn. Returns the instructions if the hub holds it.
    pub async fn start_turn(&self, session: &str, prompt: Option<String>) -> Option<Instructions> {
        let mut instructions = self.ask(Some(session), Event::TurnStarted { prompt }).ok()?;
        matches!(instructions.receiver.recv().await?, Instruction::Hold { .. }).then_some(instructions)
    }

    pub fn played(&self, play: Ticket, results: Vec<StepResult>) {
        lock(&self.state).plays.remove(&play);
        let _ = self.send(&Report::Played { play, results });
    }

    /// Waits until the hub releases `gate`.
    pub async fn gate(&self, session: Option<&str>, gate: &str) -> Result<(), String> {
        struct Leave<'a>(&'a Link, Option<&'a str>, &'a str, Ticket);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let Self(link, session, gate, ticket) = *self;
                let event = Event::GateLeft { gate: gate.to_owned() };
                let _ = link.send(&Report::Event { session: session.map(str::to_owned), event, ticket: Some(ticket) });
            }
        }

        let reached = self.ask(session, Event::GateReached { gate: gate.to_owned() });
        let mut instructions = reached.map_err(|error| format!("the gate `{gate}` needs a hub: {error}"))?;
        let _leave = Leave(self, session, gate, instructions.ticket);
        instructions
            .receiver
            .recv()
            .await
            .map(drop)
            .ok_or_else(|| format!("the hub went away before it released `{gate}`"))
    }

    fn ask(&self, session: Option<&str>, event: Event) -> io::Result<Instructions> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let ticket = {
            let mut state = lock(&self.state);
            state.last_ticket += 1;
            let ticket = state.last_ticket;
            state.waiting.insert(ticket, sender);
            ticket
        };
        let instructions = Instructions { ticket, receiver, state: self.state.clone() };
        self.send(&Report::Event { session: session.map(str::to_owned), event, ticket: Some(ticket) })?;
        Ok(instructions)
    }

    fn send(&self, report: &Report) -> io::Result<()> {
        let socket = self.socket.as_ref().ok_or_else(|| io::Error::other(format!("{HUB_VAR} is not set")))?;
        let mut line = serde_json::to_string(report)?;
        if !matches!(report, Report::Secret(_)) {
            line = self.mask(line);
        }
        // Connecting on demand lets a hub be started, or started again, after the provider.
        let mut state = lock(&self.state);
        let stream = match &mut state.stream {
            Some(stream) => stream,
            absent => absent.insert(self.connect(socket)?),
        };
        stream.write_all((line + "\n").as_bytes())
    }

    fn connect(&self, socket: &PathBuf) -> io::Result<UnixStream> {
        let mut stream = UnixStream::connect(socket)
            .map_err(|error| io::Error::other(format!("cannot reach {}: {error}", socket.display())))?;
        let hello = serde_json::to_string(&Hello::Provider { provider: self.provider, pid: std::process::id() })?;
        stream.write_all((hello + "\n").as_bytes())?;
        let (reader, state) = (BufReader::new(stream.try_clone()?), self.state.clone());
        std::thread::spawn(move || {
            for instruction in reader.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                lock(&state).deliver(instruction);
            }
            let mut state = lock(&state);
            state.stream = None;
            state.waiting.clear();
        });
        Ok(stream)
    }
}

impl State {
    fn deliver(&mut self, instruction: Instruction) {
        let ticket = match instruction {
            Instruction::Hold { ticket } | Instruction::Proceed { ticket } => ticket,
            Instruction::Play { ticket, play, .. } => {
                self.plays.insert(play, CancellationToken::new());
                ticket
            }
            Instruction::Abandon { play } => {
                return self.plays.get(&play).into_iter().for_each(CancellationToken::cancel);
            }
        };
        if let Some(waiter) = self.waiting.get(&ticket) {
            let _ = waiter.send(instruction);
        }
    }
}
