//! What each step of a script does.

use contracts::{Provider, Short, fault::Failure, hub::StepResult, journal, limits, script::Step};
use tokio_util::sync::CancellationToken;

use super::{
    Event, Lack, TurnOutcome,
    turn::{Player, Steers, Stop},
};
use crate::host::Cue;

pub fn unplayable(message: impl Into<String>) -> Stop {
    Stop::End(TurnOutcome::Error(message.into()))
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
            if !step.needs_no_session() && step != Step::Compact && !self.in_subagent {
                self.fail_if_full()?;
            }
            let unavailable = self.missing_tool(&step)?;
            let cue = Cue::set(&self.host.link, Some(&self.id), &step);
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
                Step::Ask(Short(ask)) => {
                    cue.fire();
                    self.ask(ask).await?
                }
                plain => self.plain(plain, cue).await.map(|()| StepResult::Done)?,
            });
        }
        Ok(())
    }

    pub fn fail_if_full(&self) -> Result<(), Stop> {
        if self.host.store.is_full(&self.id) { Err(Stop::End(TurnOutcome::Failed(Failure::TooLong))) } else { Ok(()) }
    }

    pub async fn play_between_turns(&mut self, steps: Vec<(Step, Cue)>) -> Result<(), Stop> {
        for (step, cue) in steps {
            self.check()?;
            self.missing_tool(&step)?;
            self.plain(step, cue).await?;
        }
        Ok(())
    }

    /// Why the session lacks the tool for `step`, if it does. A step that the protocol cannot express ends the turn.
    fn missing_tool(&self, step: &Step) -> Result<Option<String>, Stop> {
        let reason = match self.voice.lacks(step) {
            None if *step == Step::NewId && !self.habits.can_change_id => "its ids are fixed".to_owned(),
            None if *step == Step::EmptyResult && self.host.link.provider != Provider::Claude => {
                "a turn has one end".to_owned()
            }
            Some(Lack::Protocol(reason)) => reason,
            Some(Lack::Host(reason)) => {
                self.note(contracts::journal::Event::Unavailable {
                    step: step.name().to_owned(),
                    reason: reason.clone(),
                });
                reason
            }
            Some(Lack::Tool(reason)) => return Ok(Some(reason)),
            None => return Ok(None),
        };
        Err(unplayable(format!("`{}` cannot be played on {}: {reason}", step.name(), self.host.link.provider)))
    }

    async fn plain(&mut self, step: Step, cue: Cue) -> Result<(), Stop> {
        let (host, id) = (self.host.clone(), self.id.clone());
        if !step.waits_for_its_moment() {
            cue.fire();
        }
        match step {
            Step::Say(text) => self.voice.tell(Event::Said(&text)),
            Step::Think(text) => self.voice.tell(Event::Thought(&text)),
            Step::Sleep(_) | Step::Gate(_) => {
                self.attend(host.play(Some(&id), step, cue), Steers::Cut).await?.map_err(unplayable)?;
            }
            Step::Compact => {
                host.store.set_full(&id, false);
                self.submit(Event::Compacted).await;
            }
            Step::Retry => self.voice.tell(Event::Retrying),
            Step::EmptyResult => self.voice.tell(Event::EmptyResult),
            Step::Usage(usage) => self.voice.tell(Event::Used(usage)),
            Step::RateLimit(percent) => self.voice.tell(Event::NearLimit(percent.0)),
            Step::Fail(failure) => {
                host.store.set_full(&id, failure == Failure::TooLong);
                return Err(Stop::End(TurnOutcome::Failed(failure)));
            }
            Step::Fill(size) if size > limits::LINE_BYTES => {
                return Err(unplayable(format!("`fill: {size}` is more than the limit of 64 MiB for a line")));
            }
            Step::Fill(size) => self.voice.tell(Event::Said(&"x".repeat(size))),
            Step::Split(size) => host.faults.split(&id, size.get(), cue),
            Step::Forget => {
                host.store.forget(&id);
                self.voice.tell(Event::Forgot);
                self.note(journal::Event::Forgot);
            }
            Step::NewId => self.voice.tell(Event::NewId),
            Step::Disown => self.disown()?,
            Step::AfterTurn(steps) => self.after_turn.extend(steps.into_iter().map(|step| {
                let cue = Cue::held(&host.link, Some(&id), "after_turn", &step).announced();
                (step, cue)
            })),
            _ => host.play(Some(&id), step, cue).await.map_err(unplayable)?,
        }
        Ok(())
    }
}
