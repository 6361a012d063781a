//! A shell from its start to its end, or until it is left running.

use std::time::Duration;

use contracts::{hub::StepResult, journal, lock};

use super::{
    Event, Finished, Input, Job, Tool, ToolEnd,
    steps::unplayable,
    turn::{Player, Steers, Stop},
};
use crate::host::{Running, ShellEnd};

/// After this long Claude reports a foreground shell as a task.
const SLOW_SHELL: Duration = Duration::from_secs(3);

impl Player {
    pub async fn run_shell(&mut self, tool: Tool, command: &str, background: bool) -> Result<StepResult, Stop> {
        let (cwd, env) = {
            let setup = lock(&self.setup);
            (setup.cwd.clone(), setup.env.clone())
        };
        let mut running = match self.host.shells.start(command, &cwd, &env, self.habits.shells_die_with_provider) {
            Ok(running) => running,
            Err(error) => {
                let stop = unplayable(format!("cannot start bash in {}: {error}", cwd.display()));
                return Err(self.give_up(&tool, stop).await);
            }
        };
        let shell = running.started.clone();
        let id = shell.id.clone();
        let command = command.to_owned();
        self.note(journal::Event::ShellStarted { id: id.clone(), shell_pid: shell.pid, command, background });
        self.voice.tell(Event::ShellStarted { tool: &tool, shell: &shell });
        if background {
            return Ok(self.detach(tool, running).await);
        }

        let waited = match self.attend(tokio::time::timeout(SLOW_SHELL, running.wait()), Steers::Wait).await {
            Ok(Ok(end)) => Ok(end),
            Ok(Err(_slow)) => {
                self.voice.tell(Event::ShellIsSlow { tool: &tool, shell: &shell });
                // One that was already waiting ends the turn, where a later one joins it.
                if self.is_overtaken() { Err(Stop::Steer) } else { self.attend(running.wait(), Steers::Overtake).await }
            }
            Err(stop) => Err(stop),
        };
        let (end, stop) = match waited {
            Ok(end) => (end, None),
            Err(Stop::Steer) => return Ok(self.detach(tool, running).await),
            Err(stop) if self.habits.interrupt_kills_shell => {
                self.host.shells.kill(&id);
                (running.wait().await, Some(stop))
            }
            Err(stop) => {
                self.end_tool(&tool, ToolEnd::Interrupted).await;
                self.leave_running(tool, running);
                return Err(stop);
            }
        };
        self.host.shells.remove_output(&shell);
        self.note(journal::Event::ShellEnded { id: id.clone(), exit_code: end.exit_code });
        let result = StepResult::Shell { id, exit_code: end.exit_code, output: end.output.clone() };
        self.end_tool(&tool, if stop.is_some() { ToolEnd::Interrupted } else { ToolEnd::Exited { shell, end } }).await;
        stop.map_or(Ok(result), Err)
    }

    async fn detach(&mut self, tool: Tool, running: Running) -> StepResult {
        let id = running.started.id.clone();
        self.end_tool(&tool, ToolEnd::Detached(running.started.clone())).await;
        self.leave_running(tool, running);
        StepResult::Shell { id, exit_code: None, output: String::new() }
    }

    fn leave_running(&mut self, tool: Tool, mut running: Running) {
        let Some(inbox) = self.inbox.upgrade() else { return };
        let job = Job { tool, shell: running.started.clone() };
        self.jobs.push(job.clone());
        tokio::spawn(async move {
            let end = running.wait().await;
            let _ = inbox.send(Input::BackgroundEnded(Box::new(Finished { job, end })));
        });
    }

    /// Tells the host that the background shells have ended well, and loses track of them.
    pub fn disown(&mut self) -> Result<(), Stop> {
        if self.jobs.is_empty() {
            return Err(unplayable("`disown` needs a background shell, and none is running"));
        }
        for job in std::mem::take(&mut self.jobs) {
            let end = ShellEnd { exit_code: Some(0), output: String::new(), stopped: false };
            self.voice.tell(Event::BackgroundEnded(&Finished { job, end }));
        }
        Ok(())
    }
}
