use std::{fmt, path::Path, sync::Arc};

use contracts::script;
use harness::{
    director::{
        Director,
        verbs::{Delegate, Play, Restart},
    },
    stage::Stopping,
};

use super::{
    backstage::Backstage,
    builder::Builder,
    error::{Error, Result},
    message::{Message, Sent},
    played::Played,
    thread::Thread,
};

/// A running server, and the verbs that drive it. A thread is given by its name or its id.
///
/// Dropping it ends every process that it has caused and removes its home, and blocks until that is done.
pub struct Understudy {
    pub(super) director: Arc<Director>,
    pub(super) backstage: Backstage,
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

impl Understudy {
    /// Launches the built-in reference with the Claude fake.
    pub async fn launch() -> Result<Self> {
        Self::builder().launch().await
    }

    /// Chooses another binary, target, provider, setting or deadline.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// The temporary folder with the server's home, project and log, and the journal.
    pub fn home(&self) -> &Path {
        self.director.stage().home()
    }

    /// Starts a thread as the user, names it, and holds its first turn.
    pub async fn start(&self, name: &str) -> Result<()> {
        let start = name.to_owned().into();
        self.direct(|director| async move { director.start(start).await }).await.map(drop)
    }

    /// Sends a message. It returns once the message is queued, or its provider has it and is held again.
    pub async fn send(&self, message: Message) -> Result<Sent> {
        self.direct(|director| async move { director.send(message.0).await }).await.map(Sent::new)
    }

    /// Has the held thread `parent` call `delegate_task`. The new thread is named `child`, and held.
    pub async fn delegate(&self, parent: &str, child: &str) -> Result<()> {
        let delegate = Delegate { from: parent.to_owned(), name: Some(child.to_owned()), ..Delegate::default() };
        self.direct(|director| async move { director.delegate(delegate).await }).await.map(drop)
    }

    /// Plays a script, a YAML list of steps, in a held turn. The turn stays held.
    ///
    /// It returns when the steps are over, or wait at a gate. As the value of a `call`'s `…Id` argument, `$T` is the id
    /// of the thread T, and `$K.task` the task id of the child K.
    pub async fn play(&self, thread: &str, script: &str) -> Result<Played> {
        let steps = script::parse(script).map_err(|mistake| Error::invalid(format!("the script, {mistake}")))?;
        let play = Play { thread: thread.to_owned(), steps, ..Play::default() };
        self.direct(|director| async move { director.play(play).await }).await.map(Played::new)
    }

    /// Lets the held turn play its prompt's script and end. A queued run that follows is held.
    pub async fn finish(&self, thread: &str) -> Result<()> {
        let thread = thread.to_owned().into();
        self.direct(|director| async move { director.finish(thread).await }).await.map(drop)
    }

    /// Ends the active run and holds the queue, with `thread.stop`.
    pub async fn stop(&self, thread: &str) -> Result<()> {
        let thread = thread.to_owned().into();
        self.direct(|director| async move { director.stop(thread).await }).await.map(drop)
    }

    /// Lifts the hold on the queue, with `queue.resume`. The run that starts is held.
    pub async fn resume(&self, thread: &str) -> Result<()> {
        let thread = thread.to_owned().into();
        self.direct(|director| async move { director.resume(thread).await }).await.map(drop)
    }

    /// Starts one queued run of a stopped thread, with `queued-run.start`, and holds it.
    pub async fn start_queued(&self, run_id: &str) -> Result<()> {
        let run = run_id.to_owned().into();
        self.direct(|director| async move { director.start_queued(run).await }).await.map(drop)
    }

    /// Waits until a script is at the gate, and lets it go on.
    pub async fn release(&self, gate: &str) -> Result<()> {
        let gate = gate.to_owned().into();
        self.direct(|director| async move { director.release(gate).await }).await
    }

    /// Waits for a run that the test did not send, such as the one for a child's end, and holds it. Returns its id.
    pub async fn wake(&self, thread: &str) -> Result<String> {
        let thread = thread.to_owned().into();
        self.direct(|director| async move { director.wake(thread).await }).await.map(|woken| woken.run_id.0)
    }

    /// Stops the server, and starts it again on the same port and home. Every name lives on.
    pub async fn restart(&self, signal: Signal) -> Result<()> {
        let signal = match signal {
            Signal::Term => Stopping::Sigterm,
            Signal::Kill => Stopping::Sigkill,
        };
        self.direct(|director| async move { director.restart(Restart { signal }).await }).await.map(drop)
    }

    /// Reads a thread as it is now.
    pub async fn observe(&self, thread: &str) -> Result<Thread> {
        let thread = thread.to_owned().into();
        self.direct(|director| async move { director.observe(thread).await }).await.map(Thread::new)
    }

    async fn direct<T: Send + 'static, F>(&self, verb: impl FnOnce(Arc<Director>) -> F) -> Result<T>
    where
        F: Future<Output = harness::Result<T>> + Send + 'static,
    {
        self.backstage.run(verb(self.director.clone())).await
    }
}

impl fmt::Debug for Understudy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Understudy").field("home", &self.home()).finish_non_exhaustive()
    }
}
