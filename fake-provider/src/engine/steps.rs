//! What each step of a script does.

use std::{io::Write, time::Duration};

use contracts::{
    Short,
    fault::{Exit, Signal},
    hub::{StepResult, ToolReply},
    journal, limits, lock,
    script::{Ask, Call, Shell, Step},
};
use nix::sys::signal;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Action, Answer, Ending, Event, Finished, Input, Job, Lack, Tool, ToolEnd,
    turn::{Player, Steers, Stop},
};
use crate::host::Running;

/// After this long Claude reports a foreground shell as a task.
const SLOW_SHELL: Duration = Duration::from_secs(3);

pub fn unplayable(message: impl Into<String>) -> Stop {
    Stop::End(Ending::Error(message.into()))
}

impl Player {
    pub async fn play(
        &mut self,
        steps: Vec<Step>,
        abandoned: &CancellationToken,
        results: &mut Vec<StepResult>,
    ) -> Result<(), Stop> {
        for step in steps {
            self.check()?;
            let unavailable = match self.voice.lacks(&step) {
                Some(Lack::Protocol(reason)) => {
                    let (step, provider) = (step.name(), self.host.link.provider);
                    return Err(unplayable(format!("`{step}` cannot be played on {provider}: {reason}")));
                }
                Some(Lack::Tool(reason)) => Some(reason),
                None => None,
            };
            results.push(match step {
                Step::Edit(_)
                | Step::Read(_)
                | Step::Search(_)
                | Step::Todo(_)
                | Step::Plan(_)
                | Step::Question(_)
                | Step::Subagent(_) => self.work(&step, unavailable, abandoned).await?,
                Step::Shell(Short(shell)) => self.shell(shell).await?,
                Step::Call(call) => self.call(call, abandoned).await?,
                Step::Ask(Short(ask)) => self.ask(ask).await?,
                plain => self.plain(plain).await.map(|()| StepResult::Done)?,
            });
        }
        Ok(())
    }

    async fn plain(&mut self, step: Step) -> Result<(), Stop> {
        let (host, id) = (self.host.clone(), self.id.clone());
        match step {
            Step::Say(text) => self.voice.tell(Event::Said(&text)),
            Step::Think(text) => self.voice.tell(Event::Thought(&text)),
            Step::Sleep(period) => self.attend(tokio::time::sleep(period.0), Steers::Cut).await?,
            Step::Gate(gate) => {
                self.attend(host.link.gate(Some(&id), &gate), Steers::Cut).await?.map_err(unplayable)?
            }
            Step::Compact => self.voice.tell(Event::Compacted),
            Step::Usage(usage) => self.voice.tell(Event::Used(usage)),
            Step::RateLimit(percent) => self.voice.tell(Event::NearLimit(percent.0)),
            // A host may have closed that stream, and the real programs live on then.
            Step::Stderr(text) => drop(writeln!(std::io::stderr(), "{text}")),
            Step::Exit(exit) => {
                host.outlet.flushed().await;
                end_process(exit)
            }
            Step::Fail(failure) => return Err(Stop::End(Ending::Failed(failure))),
            Step::Hang => {
                self.note(journal::Event::Hung);
                host.faults.hang();
                std::future::pending().await
            }
            Step::Raw(line) => host.write(Some(&id), &line),
            Step::Patch(patch) => host.faults.add_patch(&id, patch),
            Step::Fill(size) if size > limits::LINE_BYTES => {
                return Err(unplayable(format!("`fill: {size}` is more than the limit of 64 MiB for a line")));
            }
            Step::Fill(size) => self.voice.tell(Event::Said(&"x".repeat(size))),
            Step::Split(size) => host.faults.split(&id, Some(size.get())),
            Step::Policy(policy) => host.faults.adopt(policy),
            Step::Reply(reply) => host.faults.add_reply(&id, reply),
            Step::Forget => {
                host.store.forget(&id);
                self.voice.tell(Event::Forgot);
                self.note(journal::Event::Forgot);
            }
            Step::Stream(fault) => host.outlet.break_stream(fault).map_err(unplayable)?,
            Step::Shell(_)
            | Step::Call(_)
            | Step::Ask(_)
            | Step::Edit(_)
            | Step::Read(_)
            | Step::Search(_)
            | Step::Todo(_)
            | Step::Plan(_)
            | Step::Question(_)
            | Step::Subagent(_) => unreachable!("`play` gives tools to their own methods"),
        }
        Ok(())
    }

    pub fn start_tool(&mut self, action: Action) -> Tool {
        let tool = Tool { id: crate::hex_id(), action };
        self.voice.tell(Event::ToolStarted(&tool));
        tool
    }

    pub fn end_tool(&mut self, tool: &Tool, end: ToolEnd) {
        self.voice.tell(Event::ToolEnded { tool, end: &end });
        self.admit_after_tool();
    }

    /// Awaits a tool's work, which a steer does not cut.
    async fn attend_tool<T>(&mut self, tool: &Tool, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.attend(work, Steers::Wait).await.inspect_err(|_| self.end_tool(tool, ToolEnd::Interrupted))
    }

    fn request_permission(&mut self, tool: &Tool) -> oneshot::Receiver<Answer> {
        let command = tool.action.command().into_owned();
        let (answer, answered) = oneshot::channel();
        self.note(journal::Event::Asked { command });
        self.voice.tell(Event::Asked { tool, answer });
        answered
    }

    pub async fn await_answer(&mut self, tool: &Tool, answered: oneshot::Receiver<Answer>) -> Result<Answer, Stop> {
        let answer = self.attend_tool(tool, answered).await?.unwrap_or_default();
        self.note(journal::Event::Answered { allowed: answer.allowed, choice: answer.choice.clone() });
        Ok(answer)
    }

    /// Asks the host. A denial ends the tool.
    async fn is_allowed(&mut self, tool: &Tool) -> Result<bool, Stop> {
        let answered = self.request_permission(tool);
        let allowed = self.await_answer(tool, answered).await?.allowed;
        if !allowed {
            self.end_tool(tool, ToolEnd::Denied);
        }
        Ok(allowed)
    }

    pub async fn may_use(&mut self, tool: &Tool) -> Result<bool, Stop> {
        let asks = lock(&self.setup).asks.as_ref().is_some_and(|asks| asks(&tool.action));
        Ok(!asks || self.is_allowed(tool).await?)
    }

    async fn ask(&mut self, ask: Ask) -> Result<StepResult, Stop> {
        let tool = self.start_tool(Action::Shell(ask.command.into()));
        if ask.abandon {
            self.request_permission(&tool);
            return Ok(StepResult::Done);
        }
        let allowed = self.is_allowed(&tool).await?;
        if allowed {
            // Hosts expect an allowed command to end as commands do, so the shell's no-op stands in for it.
            self.run_shell(tool, ":", false).await?;
        }
        Ok(StepResult::Permission { allowed })
    }

    async fn shell(&mut self, shell: Shell) -> Result<StepResult, Stop> {
        let tool = self.start_tool(Action::Shell(shell.clone()));
        if !self.may_use(&tool).await? {
            return Ok(StepResult::Permission { allowed: false });
        }
        self.run_shell(tool, &shell.run, shell.background).await
    }

    async fn run_shell(&mut self, tool: Tool, command: &str, background: bool) -> Result<StepResult, Stop> {
        let cwd = lock(&self.setup).cwd.clone();
        let mut running = match self.host.shells.start(command, &cwd, self.habits.shells_die_with_provider) {
            Ok(running) => running,
            Err(error) => {
                let message = format!("cannot start bash in {}: {error}", cwd.display());
                self.end_tool(&tool, ToolEnd::Broken(message.clone()));
                return Err(unplayable(message));
            }
        };
        let shell = running.started.clone();
        let id = shell.id.clone();
        let command = command.to_owned();
        self.note(journal::Event::ShellStarted { id: id.clone(), shell_pid: shell.pid, command, background });
        self.voice.tell(Event::ShellStarted { tool: &tool, shell: &shell });
        if background {
            self.end_tool(&tool, ToolEnd::Detached(shell));
            self.leave_running(tool, running);
            return Ok(StepResult::Shell { id, exit_code: None, output: String::new() });
        }

        let waited = match self.attend(tokio::time::timeout(SLOW_SHELL, running.wait()), Steers::Wait).await {
            Ok(Ok(end)) => Ok(end),
            Ok(Err(_slow)) => {
                self.voice.tell(Event::ShellIsSlow { tool: &tool, shell: &shell });
                self.attend(running.wait(), Steers::Wait).await
            }
            Err(stop) => Err(stop),
        };
        let (end, stop) = match waited {
            Ok(end) => (end, None),
            Err(stop) if self.habits.interrupt_kills_shell => {
                self.host.shells.kill(&id);
                (running.wait().await, Some(stop))
            }
            Err(stop) => {
                self.end_tool(&tool, ToolEnd::Interrupted);
                self.leave_running(tool, running);
                return Err(stop);
            }
        };
        self.host.shells.remove_output(&shell);
        self.note(journal::Event::ShellEnded { id: id.clone(), exit_code: end.exit_code });
        let result = StepResult::Shell { id, exit_code: end.exit_code, output: end.output.clone() };
        self.end_tool(&tool, if stop.is_some() { ToolEnd::Interrupted } else { ToolEnd::Exited { shell, end } });
        stop.map_or(Ok(result), Err)
    }

    fn leave_running(&mut self, tool: Tool, mut running: Running) {
        let Some(inbox) = self.inbox.upgrade() else { return };
        self.background_shells += 1;
        tokio::spawn(async move {
            let end = running.wait().await;
            let finished = Finished { job: Job { tool, shell: running.started }, end };
            let _ = inbox.send(Input::BackgroundEnded(Box::new(finished)));
        });
    }

    async fn call(&mut self, call: Call, abandoned: &CancellationToken) -> Result<StepResult, Stop> {
        let (server, client) = {
            let mut setup = lock(&self.setup);
            if let Some(servers) = setup.find_mcp.as_ref().map(|find| find()) {
                setup.mcp.replace(servers, &self.host);
            }
            setup.mcp.choose(call.server.as_deref()).map_err(unplayable)?
        };
        let tool = self.start_tool(Action::Call { server, call: call.clone() });
        if !self.may_use(&tool).await? {
            return Ok(StepResult::Permission { allowed: false });
        }
        let reply = self.attend_tool(&tool, abandoned.run_until_cancelled(client.call(&call))).await?;
        let reply = reply.unwrap_or_else(|| ToolReply::unanswered("the call was cancelled"));
        let (is_error, copy) = (reply.is_error, Some(reply.clone()));
        self.note(journal::Event::Called { tool: call.tool, args: call.args, is_error, reply: copy });
        self.end_tool(&tool, ToolEnd::Replied(reply.clone()));
        Ok(StepResult::Call(reply))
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
