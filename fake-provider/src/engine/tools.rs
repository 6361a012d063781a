//! What every use of a tool goes through: the host's rules, its permission, and the end.

use std::sync::Arc;

use contracts::{
    hub::{Missed, StepResult, ToolReply},
    journal, lock,
    script::{Ask, Call, Step},
};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Action, Answer, Event, Ruling, Tool, ToolEnd, TurnOutcome,
    mcp::Client,
    renaming,
    steps::unplayable,
    turn::{Player, Steers, Stop},
};

impl Player {
    /// Plays a step that is one use of a tool. `unavailable` says why the session lacks that tool, if it does.
    pub async fn use_tool(
        &mut self,
        step: &Step,
        unavailable: Option<String>,
        abandoned: &CancellationToken,
    ) -> Result<StepResult, Stop> {
        let action = self.action(step).map_err(|cause| match step {
            Step::Call(_) => unplayable(cause),
            _ => unplayable(format!("`{}`: {cause}", step.name())),
        })?;
        let mut tool = Tool { id: crate::hex_id(), action, only_asks: false };
        let ruling = self.submit(Event::ToolStarted(&tool)).await;
        if let Err(stop) = self.take_arrived() {
            return Err(self.give_up(&tool, stop).await);
        }
        match unavailable.map_or(ruling, Ruling::Unavailable) {
            Ruling::Unavailable(reason) => {
                self.note(journal::Event::Unavailable { step: step.name(), reason: reason.clone() });
                self.end_tool(&tool, ToolEnd::Unavailable(reason.clone())).await;
                return Ok(StepResult::Unavailable { reason });
            }
            Ruling::Deny => {
                self.end_tool(&tool, ToolEnd::Denied).await;
                return Ok(StepResult::Permission { allowed: false });
            }
            Ruling::Replace(instead) => self.rewrite(&mut tool, Ok(instead)).await?,
            _ => {}
        }
        let is_granted = self.grants.contains(&tool.action.grant());
        if !is_granted && lock(&self.setup).asks.as_ref().is_some_and(|asks| asks(&tool.action)) {
            match self.seek_permission(&tool).await? {
                Answer { allowed: false, .. } => return Ok(StepResult::Permission { allowed: false }),
                Answer { instead: Some(instead), .. } => self.rewrite(&mut tool, instead).await?,
                Answer { .. } => {}
            }
        }
        match tool.action.clone() {
            Action::Shell(shell) => self.run_shell(tool, &shell.run, shell.background).await,
            Action::Call { call, .. } => self.call(tool, call, abandoned).await,
            _ => self.work(tool, step, abandoned).await,
        }
    }

    async fn rewrite(&mut self, tool: &mut Tool, instead: Result<Step, String>) -> Result<(), Stop> {
        match instead.and_then(|step| self.action(&step)) {
            Ok(action) => tool.action = action,
            Err(cause) => return Err(self.give_up(tool, unplayable(cause)).await),
        }
        Ok(())
    }

    pub async fn end_tool(&mut self, tool: &Tool, end: ToolEnd) {
        self.submit(Event::ToolEnded { tool, end: &end }).await;
        self.admit_after_tool();
    }

    /// Ends a tool because its turn ends.
    pub async fn give_up(&mut self, tool: &Tool, stop: Stop) -> Stop {
        let end = match &stop {
            Stop::End(TurnOutcome::Error(cause)) => ToolEnd::Broken(cause.clone()),
            _ => ToolEnd::Interrupted,
        };
        self.end_tool(tool, end).await;
        stop
    }

    /// Awaits a tool's work, which a steer does not cut.
    async fn attend_tool<T>(&mut self, tool: &Tool, work: impl Future<Output = T>) -> Result<T, Stop> {
        match self.attend(work, Steers::Wait).await {
            Ok(value) => Ok(value),
            Err(stop) => Err(self.give_up(tool, stop).await),
        }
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
    async fn seek_permission(&mut self, tool: &Tool) -> Result<Answer, Stop> {
        let answered = self.request_permission(tool);
        let answer = self.await_answer(tool, answered).await?;
        self.grants.extend(answer.for_good.then(|| tool.action.grant()));
        if !answer.allowed {
            self.end_tool(tool, ToolEnd::Denied).await;
        }
        Ok(answer)
    }

    pub async fn ask(&mut self, ask: Ask) -> Result<StepResult, Stop> {
        let tool = Tool { id: crate::hex_id(), action: Action::Shell(ask.command.into()), only_asks: true };
        self.submit(Event::ToolStarted(&tool)).await;
        if ask.abandon {
            let (answered, link, id) = (self.request_permission(&tool), self.host.link.clone(), self.id.clone());
            tokio::spawn(async move { answered.await.map(|_| link.note(Some(&id), journal::Event::AnsweredLate)) });
            return Ok(StepResult::Done);
        }
        let Answer { allowed, instead, .. } = self.seek_permission(&tool).await?;
        if let Some(Err(cause)) = instead.filter(|_| allowed) {
            return Err(self.give_up(&tool, unplayable(cause)).await);
        }
        if allowed {
            // Hosts expect an allowed command to end as commands do, so the shell's no-op stands in for it.
            self.run_shell(tool, ":", false).await?;
        }
        Ok(StepResult::Permission { allowed })
    }

    /// The server that a call goes to, with its name.
    pub fn mcp_client(&self, call: &Call) -> Result<(String, Arc<Client>), String> {
        let mut setup = lock(&self.setup);
        if let Some(servers) = setup.find_mcp.as_ref().map(|find| find()) {
            setup.mcp.replace(servers, &self.host);
        }
        setup.mcp.choose(call.server.as_deref())
    }

    async fn call(&mut self, tool: Tool, call: Call, abandoned: &CancellationToken) -> Result<StepResult, Stop> {
        let reply = match self.mcp_client(&call) {
            Ok((_, client)) => self.attend_tool(&tool, abandoned.run_until_cancelled(client.call(&call))).await?,
            // The host has removed the server while it was being asked.
            Err(cause) => Some(ToolReply::unanswered(cause)),
        };
        let mut reply = reply.unwrap_or_else(|| ToolReply::unanswered("the call was cancelled"));
        if let Some(Missed::NoSuchTool(listed)) = &mut reply.missed {
            listed.iter_mut().for_each(|tool| *tool = renaming::for_script(tool));
        }
        let (is_error, copy) = (reply.is_error, Some(reply.clone()));
        self.note(journal::Event::Called {
            tool: renaming::for_script(&call.tool),
            args: call.args,
            is_error,
            reply: copy,
        });
        self.end_tool(&tool, ToolEnd::Replied(reply.clone())).await;
        Ok(StepResult::Call(reply))
    }
}
