use std::{fmt, path::Path, sync::Arc};

use contracts::{Short, script, yaml};
use harness::{
    director::Director,
    history::Place,
    operation::{Answer, Delegate, Operation, Play, Reply, Restart, Stopping},
};

use super::{
    checked::require_pass,
    error::{Error, Result},
    message::{Message, Sent},
    played::Played,
    runtime::HarnessRuntime,
    thread::Thread,
};

/// A running server, and the operations that drive it. A thread is given by its name or its id.
///
/// Dropping it ends every process that it has caused and removes its home, and blocks until that is done.
pub struct Understudy {
    pub(super) director: Arc<Director>,
    pub(super) runtime: HarnessRuntime,
}

/// How [`Understudy::restart`] stops the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// An orderly stop, as for an update. A server that has not exited after 15 s is killed.
    Term,
    /// A crash.
    Kill,
}

/// Performs one operation, and gives its own kind of reply.
macro_rules! perform {
    ($t3:ident, $operation:ident($arguments:expr)) => {
        match $t3.perform(Operation::$operation($arguments)).await? {
            Reply::$operation(reply) => Ok(reply),
            _ => Err(Error::cannot("read the reply", "it is another operation's")),
        }
    };
}

fn as_json(reply: Reply) -> Result<String> {
    if let Reply::Expect(judged) = &reply {
        require_pass(judged)?;
    }
    Ok(serde_json::json!(reply).to_string())
}

fn short<T: From<String>>(name: &str) -> Short<T> {
    Short(name.to_owned().into())
}

impl Understudy {
    /// The temporary folder with the server's home, project and log, and the journal.
    pub fn home(&self) -> &Path {
        self.director.stage().home()
    }

    /// Takes any operation as a scenario writes it, such as `start: {name: T, supervised: true}`. Returns, as JSON,
    /// what its MCP tool does. An `expect` that does not pass is an error, as with [`Understudy::expect`].
    pub async fn step(&self, step: &str) -> Result<String> {
        let operation = yaml::parse(step).map_err(|mistake| Error::invalid(format!("the step, {mistake}")))?;
        as_json(self.perform(operation).await?)
    }

    /// Has a YAML list of operations in flight at once, as a scenario's `together` does. Returns what
    /// [`Understudy::step`] would have for each.
    pub async fn together(&self, steps: &str) -> Result<Vec<Result<String>>> {
        let operations: Vec<Operation> =
            yaml::parse(steps).map_err(|mistake| Error::invalid(format!("the steps, {mistake}")))?;
        let placed = operations.into_iter().map(|operation| (operation, Place::default())).collect();
        let director = self.director.clone();
        let replies = self.runtime.run(async move { director.perform_together(placed).await }).await?;
        Ok(replies.into_iter().map(|reply| as_json(reply.map_err(Error)?)).collect())
    }

    /// Makes the checks of a scenario's `expect`, such as `{run: T, status: running}`.
    ///
    /// A check that fails is [`ErrorKind::Mismatch`](crate::ErrorKind::Mismatch). If the target supports none of them,
    /// that is [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
    pub async fn expect(&self, checks: &str) -> Result<()> {
        let checks = yaml::parse(checks).map_err(|mistake| Error::invalid(format!("the checks, {mistake}")))?;
        require_pass(&perform!(self, Expect(checks))?)
    }

    /// Starts a thread as the user, names it, and holds its first turn.
    pub async fn start(&self, name: &str) -> Result<()> {
        perform!(self, Start(short(name))).map(drop)
    }

    /// Sends a message. It returns once the message is queued, or its provider has it and is held again.
    pub async fn send(&self, message: Message) -> Result<Sent> {
        perform!(self, Send(message.0)).map(Sent::new)
    }

    /// Has the held thread `parent` call `delegate_task`. The new thread is named `child`, and held.
    pub async fn delegate(&self, parent: &str, child: &str) -> Result<()> {
        let delegate = Delegate { from: parent.to_owned(), name: Some(child.to_owned()), ..Delegate::default() };
        perform!(self, Delegate(delegate)).map(drop)
    }

    /// Plays a script, a YAML list of steps, in a held turn. The turn stays held.
    ///
    /// It returns when the steps are over, or wait at a gate. As a text in a `call`'s arguments, `$T` is the id
    /// of the thread T, and `$K.task` the task id of the child K.
    pub async fn play(&self, thread: &str, script: &str) -> Result<Played> {
        let steps = script::parse(script).map_err(|mistake| Error::invalid(format!("the script, {mistake}")))?;
        perform!(self, Play(Play { thread: thread.to_owned(), steps, ..Play::default() })).map(Played::new)
    }

    /// Lets the held turn play its prompt's script and end. A queued run that follows is held.
    pub async fn finish(&self, thread: &str) -> Result<()> {
        perform!(self, Finish(short(thread))).map(drop)
    }

    /// Finishes every turn, those of queued runs too, until the thread is idle.
    pub async fn drain(&self, thread: &str) -> Result<()> {
        perform!(self, Drain(short(thread))).map(drop)
    }

    /// Ends the active run and holds the queue, with `thread.stop`.
    pub async fn stop(&self, thread: &str) -> Result<()> {
        perform!(self, Stop(short(thread))).map(drop)
    }

    /// Ends the active run and lets the queue drain, with `run.interrupt`.
    pub async fn interrupt(&self, thread: &str) -> Result<()> {
        perform!(self, Interrupt(short(thread))).map(drop)
    }

    /// Lifts the hold on the queue, with `queue.resume`. The run that starts is held.
    pub async fn resume(&self, thread: &str) -> Result<()> {
        perform!(self, Resume(short(thread))).map(drop)
    }

    /// Starts one queued run of a stopped thread, with `queued-run.start`, and holds it.
    pub async fn start_queued(&self, run_id: &str) -> Result<()> {
        perform!(self, StartQueued(short(run_id))).map(drop)
    }

    /// Waits until a script is at the gate, and lets it go on.
    pub async fn release(&self, gate: &str) -> Result<()> {
        perform!(self, Release(short(gate))).map(drop)
    }

    /// Waits for the thread's permission request, and allows or denies it as the user.
    pub async fn answer(&self, thread: &str, allow: bool) -> Result<()> {
        perform!(self, Answer(Answer { thread: thread.to_owned(), allow: Some(allow), ..Answer::default() })).map(drop)
    }

    /// Waits for a run that the target starts by itself, such as the one for a child's end, and holds it. Returns its id.
    pub async fn wake(&self, thread: &str) -> Result<String> {
        perform!(self, Wake(short(thread))).map(|woken| woken.run_id.0)
    }

    /// Stops the server, and starts it again on the same port and home. Every name lives on.
    pub async fn restart(&self, signal: Signal) -> Result<()> {
        let signal = match signal {
            Signal::Term => Stopping::Sigterm,
            Signal::Kill => Stopping::Sigkill,
        };
        perform!(self, Restart(Restart { signal, upgrade: false })).map(drop)
    }

    /// Reads a thread as it is now.
    pub async fn observe(&self, thread: &str) -> Result<Thread> {
        Thread::new(&perform!(self, Observe(short(thread)))?)
    }

    async fn perform(&self, operation: Operation) -> Result<Reply> {
        let director = self.director.clone();
        self.runtime.run(async move { director.perform(operation).await }).await
    }
}

impl fmt::Debug for Understudy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Understudy").field("home", &self.home()).finish_non_exhaustive()
    }
}
