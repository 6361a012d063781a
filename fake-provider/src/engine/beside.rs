//! Subagents in the background. Each plays up to its next pause whenever the session waits, so frames keep one order.

use contracts::script::{Step, Subagent};
use futures::{FutureExt, future::BoxFuture};

use super::{
    Beside, Event, Input, News, Tool, ToolEnd, TurnOutcome,
    steps::unplayable,
    turn::{Player, Stop},
};
use crate::host::Cue;

impl Player {
    /// Ends the tool that has started `subagent`, and lets that play.
    pub async fn launch(&mut self, tool: Tool, subagent: &Subagent) -> Result<(), Stop> {
        self.submit(Event::SubagentStarted(&tool)).await;
        self.voice.tell(Event::SubagentPaused(&tool));
        self.end_tool(&tool, ToolEnd::Launched).await;
        self.beside += 1;
        self.ready.push_back(Beside {
            tool,
            steps: subagent.steps.clone().into(),
            report: subagent.report(),
            mistake: None,
        });
        self.resume_subagents().await
    }

    /// Plays each whose pause is over. An interrupt that cuts one is passed on, and its mistake is not.
    pub fn resume_subagents(&mut self) -> BoxFuture<'_, Result<(), Stop>> {
        async move {
            while let Some(mut own) = self.ready.pop_front_if(|_| !self.in_subagent) {
                self.voice.tell(Event::SubagentResumed(&own.tool));
                let count = own.steps.iter().take_while(|step| !matches!(step, Step::Sleep(_) | Step::Gate(_))).count();
                self.in_subagent = true;
                let played = match own.mistake.take() {
                    Some(cause) => Err(unplayable(cause)),
                    None => self.play(own.steps.drain(..count).collect(), &Default::default(), &mut Vec::new()).await,
                };
                self.in_subagent = false;
                match (played, own.steps.pop_front()) {
                    (Ok(()), Some(pause)) => self.pause(own, pause),
                    (Ok(()), None) => self.end_beside(&own.tool, &ToolEnd::Text(own.report)),
                    (Err(Stop::End(TurnOutcome::Error(cause))), _) => {
                        self.note_if_unplayable(&unplayable(&cause));
                        self.end_beside(&own.tool, &ToolEnd::Broken(cause));
                    }
                    (Err(stop), _) => {
                        self.end_beside(&own.tool, &ToolEnd::Interrupted);
                        return Err(stop);
                    }
                }
            }
            Ok(())
        }
        .boxed()
    }

    fn pause(&mut self, mut own: Beside, pause: Step) {
        self.voice.tell(Event::SubagentPaused(&own.tool));
        let Some(inbox) = self.inbox.upgrade() else { return };
        let (host, id) = (self.host.clone(), self.id.clone());
        tokio::spawn(async move {
            let cue = Cue::set(&host.link, Some(&id), &pause);
            own.mistake = host.play(Some(&id), pause, cue).await.err();
            let _ = inbox.send(Input::Ready(Box::new(own)));
        });
    }

    fn end_beside(&mut self, tool: &Tool, end: &ToolEnd) {
        self.beside -= 1;
        self.voice.tell(Event::SubagentEnded { tool, end });
        self.unreported.extend(self.habits.wakes.then(|| News { tool: tool.id.clone(), shell: None }));
    }
}
