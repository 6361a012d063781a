//! What each step of a script does.

use contracts::{Short, hub::StepResult, journal, limits, script::Step};
use tokio_util::sync::CancellationToken;

use super::{
    Ending, Event, Lack,
    turn::{Player, Steers, Stop},
};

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
                None if step == Step::NewId && !self.habits.can_change_id => {
                    let provider = self.host.link.provider;
                    return Err(unplayable(format!("`new_id` cannot be played on {provider}: its ids are fixed")));
                }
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
                | Step::Subagent(_)
                | Step::Shell(_)
                | Step::Call(_) => self.use_tool(&step, unavailable, abandoned).await?,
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
            Step::Sleep(_) | Step::Gate(_) => {
                self.attend(host.play(Some(&id), vec![step]), Steers::Cut).await?.map_err(unplayable)?;
            }
            Step::Compact => drop(self.submit(Event::Compacted).await),
            Step::Usage(usage) => self.voice.tell(Event::Used(usage)),
            Step::RateLimit(percent) => self.voice.tell(Event::NearLimit(percent.0)),
            Step::Fail(failure) => return Err(Stop::End(Ending::Failed(failure))),
            Step::Fill(size) if size > limits::LINE_BYTES => {
                return Err(unplayable(format!("`fill: {size}` is more than the limit of 64 MiB for a line")));
            }
            Step::Fill(size) => self.voice.tell(Event::Said(&"x".repeat(size))),
            Step::Split(size) => host.faults.split(&id, Some(size.get())),
            Step::Forget => {
                host.store.forget(&id);
                self.voice.tell(Event::Forgot);
                self.note(journal::Event::Forgot);
            }
            Step::NewId => self.voice.tell(Event::NewId),
            Step::Disown => self.disown()?,
            Step::AfterTurn(steps) => self.after_turn.extend(steps),
            _ => host.play(Some(&id), vec![step]).await.map_err(unplayable)?,
        }
        Ok(())
    }
}
