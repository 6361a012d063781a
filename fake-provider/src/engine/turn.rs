//! A session's life: which turn comes next, and what may cut into it.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use contracts::{
    journal::{self, TurnEnd},
    script::Step,
};
use tokio::sync::{mpsc, oneshot};

use super::{Arrival, Cause, Ending, Event, Finished, Habits, Input, Prompt, Session, Setup, Voice, source};
use crate::host::{Host, Instructions};

pub(super) struct Player {
    pub id: String,
    pub host: Arc<Host>,
    pub habits: Habits,
    pub setup: Arc<Mutex<Setup>>,
    pub voice: Box<dyn Voice>,
    /// Weak, so that the session ends once its handles and its shells have gone.
    pub inbox: mpsc::WeakUnboundedSender<Input>,
    pub background_shells: usize,
    /// A subagent is a running tool, so a steer waits for all of its steps.
    pub in_subagent: bool,
    inputs: mpsc::UnboundedReceiver<Input>,
    waiting: VecDeque<Prompt>,
    /// Waiting prompts stay put until another arrives.
    paused: bool,
    unreported: Vec<Finished>,
    settlers: Vec<(bool, oneshot::Sender<()>)>,
}

/// Why a script stopped before its end.
pub(super) enum Stop {
    /// A steer is waiting.
    Steer,
    End(Ending),
}

/// Whether a steer can cut a wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Steers {
    Cut,
    Wait,
}

impl Player {
    pub fn new(
        id: String,
        habits: Habits,
        session: &Session,
        inputs: mpsc::UnboundedReceiver<Input>,
        voice: Box<dyn Voice>,
    ) -> Self {
        Self {
            id,
            host: session.host.clone(),
            habits,
            setup: session.setup.clone(),
            voice,
            inbox: session.inbox.downgrade(),
            background_shells: 0,
            in_subagent: false,
            inputs,
            waiting: VecDeque::new(),
            paused: false,
            unreported: Vec::new(),
            settlers: Vec::new(),
        }
    }

    pub async fn run(mut self) {
        while let Some(input) = self.inputs.recv().await {
            // With no turn to stop, an interrupt does nothing.
            let _ = self.take(input, false);
            let mut played = false;
            while let Some(cause) = self.next_cause() {
                self.turn(cause).await;
                played = true;
            }
            if played {
                self.voice.tell(Event::Idle);
            }
            let shells = self.background_shells > 0;
            for (_, done) in self.settlers.extract_if(.., |(and_shells, _)| !(*and_shells && shells)) {
                let _ = done.send(());
            }
        }
    }

    pub fn note(&self, event: journal::Event) {
        self.host.link.note(Some(&self.id), event);
    }

    fn next_cause(&mut self) -> Option<Cause> {
        for steer in self.waiting.iter().filter(|prompt| prompt.arrival == Arrival::JoinOnly) {
            self.voice.tell(Event::Refused(steer));
        }
        self.waiting.retain(|prompt| prompt.arrival != Arrival::JoinOnly);
        if !self.paused {
            let urgent = self.waiting.iter().position(|prompt| prompt.arrival == Arrival::Cut);
            if let Some(prompt) = self.waiting.remove(urgent.unwrap_or(0)) {
                return Some(Cause::Prompt(prompt));
            }
        }
        self.unreported.retain(|finished| self.voice.wakes_for(finished));
        (!self.unreported.is_empty()).then(|| Cause::Wake(std::mem::take(&mut self.unreported)))
    }

    async fn turn(&mut self, cause: Cause) {
        self.voice.tell(Event::TurnStarted(&cause));
        let (prompt, text) = match &cause {
            Cause::Prompt(prompt) => (Some(prompt.text.clone()), prompt.text.clone()),
            Cause::Wake(_) => (None, "A background shell has ended.".to_owned()),
        };
        let is_wake = prompt.is_none();
        let instructions = self.host.link.start_turn(&self.id, prompt).await;
        if is_wake && instructions.is_some() {
            // A host learns of a wake from the model's first words, so a silent one could never be seen held.
            self.voice.tell(Event::Said("Woken."));
        }
        let ending = self.perform(vec![text], instructions).await;
        let (outcome, error) = match &ending {
            Ending::Completed => (TurnEnd::Completed, None),
            Ending::Steered => (TurnEnd::Steered, None),
            Ending::Interrupted => (TurnEnd::Interrupted, None),
            Ending::Failed(failure) => (TurnEnd::Failed, serde_json::json!(failure).as_str().map(str::to_owned)),
            Ending::Error(message) => (TurnEnd::Failed, Some(message.clone())),
        };
        self.paused = outcome == TurnEnd::Interrupted && !self.habits.goes_on_after_interrupt;
        self.note(journal::Event::TurnEnded { outcome, error });
        self.voice.tell(Event::TurnEnded(&ending));
        self.host.faults.split(&self.id, None);
    }

    /// Plays the turn. A steer's script takes the place of whatever was left to play.
    async fn perform(&mut self, mut prompts: Vec<String>, mut instructions: Option<Instructions>) -> Ending {
        loop {
            match self.answer(&prompts, &mut instructions).await {
                Ok(()) => return Ending::Completed,
                Err(Stop::End(ending)) => return ending,
                Err(Stop::Steer) if self.waiting.iter().any(|prompt| prompt.arrival == Arrival::Cut) => {
                    return Ending::Steered;
                }
                Err(Stop::Steer) => prompts = self.join_steers(),
            }
        }
    }

    async fn answer(&mut self, prompts: &[String], instructions: &mut Option<Instructions>) -> Result<(), Stop> {
        if let Some(held) = instructions {
            while let Some(play) = self.attend(held.next(), Steers::Cut).await? {
                let mut results = Vec::new();
                let played = self.play(play.steps, &play.abandoned, &mut results).await;
                // Before the results, so that whoever waits for those has heard of it.
                let played = played.inspect_err(|stop| self.note_if_unplayable(stop));
                self.host.link.played(play.ticket, results);
                played?;
            }
            *instructions = None;
        }
        self.play_prompts(prompts).await.inspect_err(|stop| self.note_if_unplayable(stop))
    }

    fn note_if_unplayable(&self, stop: &Stop) {
        if let Stop::End(Ending::Error(cause)) = stop {
            self.note(journal::Event::Unplayable { cause: cause.clone() });
        }
    }

    async fn play_prompts(&mut self, prompts: &[String]) -> Result<(), Stop> {
        let scripts: Result<Vec<Vec<Step>>, String> = prompts.iter().map(|text| source::script_for(text)).collect();
        let steps = scripts.map_err(|message| Stop::End(Ending::Error(message)))?.concat();
        self.play(steps, &Default::default(), &mut Vec::new()).await?;
        self.check()
    }

    fn join_steers(&mut self) -> Vec<String> {
        let (queued, steers): (VecDeque<_>, _) = self.waiting.drain(..).partition(|prompt| !prompt.arrival.is_steer());
        self.waiting = queued;
        let join = |steer: Prompt| {
            self.note(journal::Event::Steered { prompt: steer.text.clone() });
            self.voice.tell(Event::Joined(&steer));
            steer.text
        };
        steers.into_iter().map(join).collect()
    }

    /// Takes what has arrived meanwhile, and stops the script for a steer or an interrupt.
    pub fn check(&mut self) -> Result<(), Stop> {
        while let Ok(input) = self.inputs.try_recv() {
            self.take(input, true)?;
        }
        self.stop_for_steer()
    }

    /// A tool has ended, which lets in the prompts that were waiting for one to.
    pub fn admit_after_tool(&mut self) {
        for prompt in self.waiting.iter_mut().filter(|prompt| prompt.arrival == Arrival::JoinAfterTool) {
            prompt.arrival = Arrival::Join;
        }
    }

    fn stop_for_steer(&self) -> Result<(), Stop> {
        if !self.in_subagent && self.waiting.iter().any(|prompt| prompt.arrival.is_steer()) {
            Err(Stop::Steer)
        } else {
            Ok(())
        }
    }

    /// Awaits `work` while listening to the host.
    pub async fn attend<T>(&mut self, work: impl Future<Output = T>, steers: Steers) -> Result<T, Stop> {
        tokio::pin!(work);
        loop {
            if steers == Steers::Cut {
                self.stop_for_steer()?;
            }
            tokio::select! {
                biased;
                Some(input) = self.inputs.recv() => self.take(input, true)?,
                value = &mut work => return Ok(value),
            }
        }
    }

    fn take(&mut self, input: Input, in_turn: bool) -> Result<(), Stop> {
        match input {
            Input::Prompt(mut prompt) => {
                let late = in_turn && prompt.arrival.is_steer() && self.host.faults.steers_come_late();
                if prompt.arrival == Arrival::JoinOnly && (late || !in_turn) {
                    self.voice.tell(Event::Refused(&prompt));
                } else {
                    if late {
                        prompt.arrival = Arrival::Queue;
                    }
                    self.voice.tell(Event::Accepted(&prompt));
                    self.waiting.push_back(prompt);
                    self.paused = false;
                }
                if late {
                    return Err(Stop::End(Ending::Completed));
                }
            }
            Input::Withdraw(id) => self.waiting.retain(|prompt| prompt.id.as_ref() != Some(&id)),
            Input::Interrupt => return Err(Stop::End(Ending::Interrupted)),
            Input::BackgroundEnded(finished) => {
                self.background_shells -= 1;
                let (id, exit_code) = (finished.job.shell.id.clone(), finished.end.exit_code);
                self.note(journal::Event::ShellEnded { id, exit_code });
                self.voice.tell(Event::BackgroundEnded(&finished));
                if self.habits.wakes {
                    self.unreported.push(*finished);
                }
            }
            Input::Settle(and_shells, done) => self.settlers.push((and_shells, done)),
        }
        Ok(())
    }
}
