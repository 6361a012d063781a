use contracts::t3::model::{self, SendMode};
use harness::operation::{self, SendMessage};

/// A message for [`Understudy::send`](crate::Understudy::send).
#[derive(Clone, Debug)]
#[must_use = "nothing is sent until `Understudy::send`"]
pub struct Message(pub(super) SendMessage);

/// What to do with a message if its thread is busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// T3 chooses for a thread's message, and the user's is queued.
    Auto,
    /// Give it a run of its own, after the active one.
    Queue,
    /// Add it to the running turn.
    Steer,
    /// Interrupt the running turn, and start the same run again with it.
    Restart,
}

impl Message {
    /// The user's message to a thread, in [`Mode::Auto`], with a text that no other message has.
    pub fn to(thread: impl Into<String>) -> Self {
        Self(SendMessage { to: thread.into(), ..SendMessage::default() })
    }

    /// Has a held thread send it, with `t3_thread_send` and its own credential.
    pub fn from(self, thread: impl Into<String>) -> Self {
        Self(SendMessage { from: Some(thread.into()), ..self.0 })
    }

    /// Its text. A script in it is played when its turn is finished.
    pub fn text(self, text: impl Into<String>) -> Self {
        Self(SendMessage { message: Some(text.into()), ..self.0 })
    }

    /// What to do if the thread is busy.
    pub fn mode(self, mode: Mode) -> Self {
        let mode = match mode {
            Mode::Auto => SendMode::Auto,
            Mode::Queue => SendMode::Queue,
            Mode::Steer => SendMode::Steer,
            Mode::Restart => SendMode::Restart,
        };
        Self(SendMessage { mode, ..self.0 })
    }
}

/// A message that the target has accepted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sent {
    /// The run that it made or joined.
    pub run_id: String,
    /// How it reached its thread.
    pub delivery: Delivery,
}

/// How a message reached its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// It started a run at once.
    Started,
    /// Its run waits in the queue.
    Queued,
    /// It joined the running turn.
    Steered,
    /// It made the active run start again.
    Restarted,
}

impl Sent {
    pub(super) fn new(operation::Sent { result: sent, .. }: operation::Sent) -> Self {
        let delivery = match sent.delivery {
            model::Delivery::Started => Delivery::Started,
            model::Delivery::Queued => Delivery::Queued,
            model::Delivery::Steered => Delivery::Steered,
            model::Delivery::Restarted => Delivery::Restarted,
        };
        Self { run_id: sent.run_id.0, delivery }
    }
}
