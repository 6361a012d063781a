//! The steps that concern a whole process. It can play them in a turn, between two, or before its first.

use std::io::{self, Write};

use contracts::{
    fault::{Exit, Signal},
    journal::Event,
    script::Step,
};
use nix::sys::signal;

use super::{Cue, Host, handover::Left, rules};

const NEXT_PROCESS: &str = "next_process";

impl Host {
    /// Plays what the rules, or an earlier process, have for a process with these arguments.
    pub async fn begin(&self, arguments: &[String]) -> io::Result<()> {
        self.requests.note_spawn(arguments);
        let arguments = arguments.join(" ");
        let left = self.handover.for_arguments(&arguments);
        for step in rules::script_at_start(&arguments) {
            let cue = Cue::set(&self.link, None, &step);
            self.play(None, step, cue).await.map_err(io::Error::other)?;
        }
        self.play_left(None, left).await.map_err(io::Error::other)
    }

    /// Plays what an earlier process left for this session. [`Host::intercept`] does so for a request that names one.
    pub async fn take_up(&self, session: &str) -> io::Result<()> {
        self.play_left(Some(session), self.handover.for_session(session)).await.map_err(io::Error::other)
    }

    pub(super) async fn play_left(&self, session: Option<&str>, left: Option<Left>) -> Result<(), String> {
        let Some(Left { next, by }) = left else { return Ok(()) };
        for step in next.steps {
            let cue = Cue::held(&self.link, by.as_deref(), NEXT_PROCESS, &step);
            self.play(session, step, cue).await?;
        }
        Ok(())
    }

    pub async fn play(&self, session: Option<&str>, step: Step, cue: Cue) -> Result<(), String> {
        if !step.waits_for_its_moment() {
            cue.fire();
        }
        match step {
            Step::Sleep(period) => tokio::time::sleep(period.0).await,
            Step::Gate(gate) => self.link.gate(session, &gate).await?,
            // A host may have closed that stream, and the real programs live on then.
            Step::Stderr(text) => drop(writeln!(io::stderr(), "{text}")),
            Step::Exit(exit) => {
                self.outlet.flushed().await;
                end_process(exit)
            }
            Step::Hang => {
                self.link.note(session, Event::Hung);
                self.faults.hang();
                std::future::pending().await
            }
            Step::Raw(line) => self.write(session, &self.sent_ids.fill(session, &line)?),
            Step::Patch(patch) => {
                let filled = self.sent_ids.fill(session, &serde_json::json!(patch).to_string())?;
                self.faults.add_patch(session, serde_json::from_str(&filled).map_err(|error| error.to_string())?, cue);
            }
            Step::Policy(policy) => self.faults.adopt(policy, &cue),
            Step::Reply(reply) => self.faults.add_reply(session, reply, cue),
            Step::Stream(fault) => self.outlet.break_stream(fault)?,
            Step::NextProcess(next) => {
                next.steps.iter().for_each(|step| drop(Cue::held(&self.link, session, NEXT_PROCESS, step).announced()));
                self.handover.leave(session, &next).map_err(|error| format!("`{NEXT_PROCESS}`: {error}"))?;
            }
            other => return Err(format!("`{}` needs a turn", other.name())),
        }
        Ok(())
    }
}

/// Ends the process as a crash does: with no last frame, and its shells left running.
#[expect(unsafe_code, reason = "our own handlers must not catch the signal")]
fn end_process(exit: Exit) -> ! {
    let signal = match exit {
        Exit::Code(code) => std::process::exit(code.into()),
        Exit::Signal(Signal::Sigkill) => signal::SIGKILL,
        Exit::Signal(Signal::Sigterm) => signal::SIGTERM,
        Exit::Signal(Signal::Sigint) => signal::SIGINT,
        Exit::Signal(Signal::Sighup) => signal::SIGHUP,
        Exit::Signal(Signal::Sigabrt) => signal::SIGABRT,
    };
    // SAFETY: the default action runs no code of ours.
    let _ = unsafe { signal::signal(signal, signal::SigHandler::SigDfl) };
    let _ = signal::raise(signal);
    std::process::exit(128 + signal as i32)
}
