//! A session's life: which turn comes next, and what may cut into it.

use std::{
    collections::{HashSet, VecDeque},
    sync::{Arc, Mutex},
};

use contracts::{
    journal::{self, TurnEnd},
    script::Step,
};
use tokio::sync::{mpsc, oneshot};

use super::{
    Arrival, Beside, Event, Habits, Input, Job, News, Prompt, Ruling, Session, Setup, Trigger, TurnOutcome, Voice,
    action::Grant, source,
};
use crate::host::{Cue, Host, Instructions};

pub(super) struct Player {
    pub id: String,
    pub host: Arc<Host>,
    pub habits: Habits,
    pub setup: Arc<Mutex<Setup>>,
    pub voice: Box<dyn Voice>,
    /// Weak, so that the session ends once its handles and its shells have gone.
    pub inbox: mpsc::WeakUnboundedSender<Input>,
    /// The shells that were left running.
    pub jobs: Vec<Job>,
    /// The steps for when the turn has ended.
    pub after_turn: Vec<(Step, Cue)>,
    /// What the host has allowed for good.
    pub grants: HashSet<Grant>,
    /// A subagent is a running tool, so a steer waits for all of its steps.
    pub in_subagent: bool,
    /// How a ruling has ended the turn. That takes effect before the next step.
    ruled_end: Option<TurnOutcome>,
    in_turn: bool,
    inputs: mpsc::UnboundedReceiver<Input>,
    waiting: VecDeque<Prompt>,
    /// Waiting prompts stay put until another arrives.
    paused: bool,
    pub unreported: Vec<News>,
    /// How many subagents are in the background, and those of them that can go on.
    pub beside: usize,
    pub ready: VecDeque<Beside>,
    settlers: Vec<(bool, oneshot::Sender<()>)>,
}

/// Why a script stopped before its end.
pub(super) enum Stop {
    /// A steer is waiting or, between turns, the next turn.
    Steer,
    End(TurnOutcome),
}

/// Whether a steer can cut a wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Steers {
    Cut,
    /// Only one that overtakes.
    Overtake,
    Wait,
}

fn with_addition(prompt: String, ruling: Ruling) -> String {
    match ruling {
        Ruling::Add(context) => format!("{prompt}\n\n{context}"),
        _ => prompt,
    }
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
            jobs: Vec::new(),
            after_turn: Vec::new(),
            grants: HashSet::new(),
            in_subagent: false,
            ruled_end: None,
            in_turn: false,
            inputs,
            waiting: VecDeque::new(),
            paused: false,
            unreported: Vec::new(),
            beside: 0,
            ready: VecDeque::new(),
            settlers: Vec::new(),
        }
    }

    pub async fn run(mut self) {
        while let Some(input) = self.inputs.recv().await {
            let _ = self.take(input);
            while self.play_turns().await {
                self.voice.tell(Event::Idle);
                self.interlude().await;
            }
            self.settle();
        }
    }

    /// Returns whether there was a turn to play.
    async fn play_turns(&mut self) -> bool {
        let mut played = false;
        while let Some(cause) = self.resume_subagents().await.ok().and_then(|()| self.next_cause()) {
            self.after_turn.clear();
            self.in_turn = true;
            self.turn(cause).await;
            self.in_turn = false;
            played = true;
        }
        played
    }

    /// Plays the steps of `after_turn`, until a turn is due.
    async fn interlude(&mut self) {
        let steps = std::mem::take(&mut self.after_turn);
        let played = self.play_between_turns(steps).await;
        if let Err(stop @ Stop::End(TurnOutcome::Error(cause))) = &played {
            eprintln!("understudy: `after_turn`: {cause}");
            self.note_if_unplayable(stop);
        }
    }

    fn settle(&mut self) {
        let shells = !self.jobs.is_empty() || self.beside > 0;
        for (_, done) in self.settlers.extract_if(.., |(and_shells, _)| !(*and_shells && shells)) {
            let _ = done.send(());
        }
    }

    pub fn note(&self, event: journal::Event) {
        self.host.link.note(Some(&self.id), event);
    }

    fn next_cause(&mut self) -> Option<Trigger> {
        for steer in self.waiting.iter().filter(|prompt| prompt.arrival == Arrival::JoinOnly) {
            self.voice.tell(Event::Refused(steer));
        }
        self.waiting.retain(|prompt| prompt.arrival != Arrival::JoinOnly);
        if !self.paused {
            let urgent = self.waiting.iter().position(|prompt| prompt.arrival.cuts());
            if let Some(prompt) = self.waiting.remove(urgent.unwrap_or(0)) {
                return Some(Trigger::Prompt(prompt));
            }
        }
        self.unreported.retain(|news| self.voice.wakes_for(news));
        (!self.unreported.is_empty()).then(|| Trigger::Wake(std::mem::take(&mut self.unreported)))
    }

    async fn turn(&mut self, cause: Trigger) {
        let ruling = self.submit(Event::TurnStarted(&cause)).await;
        let (prompt, text) = match &cause {
            Trigger::Prompt(prompt) => (Some(prompt.text.clone()), prompt.text.clone()),
            Trigger::Wake(news) if news.iter().any(|it| it.shell.is_some()) => {
                (None, "A background shell has ended.".to_owned())
            }
            Trigger::Wake(_) => (None, "A subagent has ended.".to_owned()),
        };
        let is_wake = prompt.is_none();
        let instructions = self.host.link.start_turn(&self.id, prompt).await;
        if is_wake && instructions.is_some() {
            // A host learns of a wake from the model's first words, so a silent one could never be seen held.
            self.voice.tell(Event::Said("Woken."));
        }
        let ending = self.perform(vec![with_addition(text, ruling)], instructions).await;
        let (outcome, error) = match &ending {
            TurnOutcome::Completed => (TurnEnd::Completed, None),
            TurnOutcome::Steered => (TurnEnd::Steered, None),
            TurnOutcome::Interrupted => (TurnEnd::Interrupted, None),
            TurnOutcome::Failed(failure) => (TurnEnd::Failed, serde_json::json!(failure).as_str().map(str::to_owned)),
            TurnOutcome::Error(message) => (TurnEnd::Failed, Some(message.clone())),
        };
        self.paused = outcome == TurnEnd::Interrupted && !self.habits.goes_on_after_interrupt;
        self.note(journal::Event::TurnEnded { outcome, error });
        self.voice.submit(Event::TurnEnded(&ending)).await;
        self.ruled_end = None;
        self.host.faults.stop_splitting(&self.id);
    }

    /// Plays the turn. A steer's script takes the place of whatever was left to play.
    async fn perform(&mut self, mut prompts: Vec<String>, mut instructions: Option<Instructions>) -> TurnOutcome {
        loop {
            match self.answer(&prompts, &mut instructions).await {
                Ok(None) => return TurnOutcome::Completed,
                Ok(Some(feedback)) => prompts = vec![feedback],
                Err(Stop::End(ending)) => return ending,
                Err(Stop::Steer) if self.waiting.iter().any(|prompt| prompt.arrival.cuts()) => {
                    return TurnOutcome::Steered;
                }
                Err(Stop::Steer) => prompts = self.join_steers().await,
            }
        }
    }

    /// Returns the host's reason to go on, if it gives one.
    async fn answer(
        &mut self,
        prompts: &[String],
        instructions: &mut Option<Instructions>,
    ) -> Result<Option<String>, Stop> {
        let mut has_replied = false;
        if let Some(held) = instructions {
            while let Some(play) = self.attend(held.next(), Steers::Cut).await? {
                has_replied |= play.steps.iter().any(|step| matches!(step, Step::Say(_)));
                let mut results = Vec::new();
                let played = self.play(play.steps, &play.abandoned, &mut results).await;
                // Before the results, so that whoever waits for those has heard of it.
                let played = played.inspect_err(|stop| self.note_if_unplayable(stop));
                self.host.link.played(play.ticket, results);
                played?;
            }
            *instructions = None;
        }
        self.play_prompts(prompts, has_replied).await.inspect_err(|stop| self.note_if_unplayable(stop))
    }

    pub fn note_if_unplayable(&self, stop: &Stop) {
        if let Stop::End(TurnOutcome::Error(cause)) = stop {
            self.note(journal::Event::Unplayable { cause: cause.clone() });
        }
    }

    /// A turn that `has_replied` does not echo as well.
    async fn play_prompts(&mut self, prompts: &[String], has_replied: bool) -> Result<Option<String>, Stop> {
        self.stop_for_ruling()?;
        let script = |text: &String| {
            self.voice.command(text).map_or_else(|| source::script_for(text, !has_replied), |step| Ok(vec![step]))
        };
        let scripts: Result<Vec<Vec<Step>>, String> = prompts.iter().map(script).collect();
        let steps = scripts.map_err(|message| Stop::End(TurnOutcome::Error(message)))?.concat();
        self.play(steps, &Default::default(), &mut Vec::new()).await?;
        self.check().and_then(|()| self.fail_if_full())?;
        let ruling = self.submit(Event::Finished).await;
        self.check()?;
        Ok(if let Ruling::Add(feedback) = ruling { Some(feedback) } else { None })
    }

    /// Lets the host step in. A ruling that ends the turn is kept for the next [`Self::check`].
    pub async fn submit(&mut self, event: Event<'_>) -> Ruling {
        let ruling = self.voice.submit(event).await;
        match &ruling {
            Ruling::Halt => drop(self.ruled_end.get_or_insert(TurnOutcome::Completed)),
            Ruling::Fail(message) => self.ruled_end = Some(TurnOutcome::Error(message.clone())),
            _ => {}
        }
        ruling
    }

    fn stop_for_ruling(&mut self) -> Result<(), Stop> {
        self.ruled_end.take().map_or(Ok(()), |ending| Err(Stop::End(ending)))
    }

    async fn join_steers(&mut self) -> Vec<String> {
        let (queued, steers): (VecDeque<_>, _) = self.waiting.drain(..).partition(|prompt| !prompt.arrival.is_steer());
        self.waiting = queued;
        let mut texts = Vec::new();
        for steer in steers {
            self.note(journal::Event::Steered { prompt: steer.text.clone() });
            let ruling = self.submit(Event::Joined(&steer)).await;
            texts.push(with_addition(steer.text, ruling));
        }
        texts
    }

    /// Takes what has arrived meanwhile, and stops the script for a steer or an interrupt.
    pub fn check(&mut self) -> Result<(), Stop> {
        self.take_arrived()?;
        self.stop_for_steer()
    }

    /// The same, but a steer waits.
    pub fn take_arrived(&mut self) -> Result<(), Stop> {
        while let Ok(input) = self.inputs.try_recv() {
            self.take(input)?;
        }
        self.stop_for_ruling()
    }

    pub fn is_overtaken(&self) -> bool {
        !self.in_subagent && self.waiting.iter().any(|prompt| prompt.arrival == Arrival::Overtake)
    }

    /// Has each steer that overtakes join the turn. Returns whether there was one.
    fn let_overtake(&mut self) -> bool {
        let steers = self.waiting.iter_mut().filter(|prompt| !self.in_subagent && prompt.arrival == Arrival::Overtake);
        steers.map(|steer| steer.arrival = Arrival::Join).count() > 0
    }

    /// A tool has ended, which lets in the prompts that were waiting for one to.
    pub fn admit_after_tool(&mut self) {
        for prompt in self.waiting.iter_mut().filter(|prompt| prompt.arrival == Arrival::JoinAfterTool) {
            prompt.arrival = Arrival::Join;
        }
    }

    fn stop_for_steer(&self) -> Result<(), Stop> {
        let is_cut = match self.in_turn {
            _ if self.in_subagent => false,
            true => self.waiting.iter().any(|prompt| prompt.arrival.is_steer()),
            false => {
                !self.paused && !self.waiting.is_empty()
                    || self.unreported.iter().any(|news| self.voice.wakes_for(news))
            }
        };
        if is_cut { Err(Stop::Steer) } else { Ok(()) }
    }

    /// Awaits `work` while listening to the host.
    pub async fn attend<T>(&mut self, work: impl Future<Output = T>, steers: Steers) -> Result<T, Stop> {
        tokio::pin!(work);
        loop {
            if steers == Steers::Cut {
                self.resume_subagents().await?;
            }
            match steers {
                Steers::Cut => self.stop_for_ruling().and_then(|()| self.stop_for_steer())?,
                Steers::Overtake if self.let_overtake() => return Err(Stop::Steer),
                Steers::Overtake | Steers::Wait => {}
            }
            tokio::select! {
                biased;
                Some(input) = self.inputs.recv() => self.take(input)?,
                value = &mut work => return Ok(value),
            }
        }
    }

    fn take(&mut self, input: Input) -> Result<(), Stop> {
        let in_turn = self.in_turn;
        match input {
            Input::Prompt(mut prompt) => {
                let late = in_turn && prompt.arrival.is_steer() && self.host.faults.meet_steer();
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
                    return Err(Stop::End(TurnOutcome::Completed));
                }
            }
            Input::Withdraw(id) => self.waiting.retain(|prompt| prompt.id.as_ref() != Some(&id)),
            Input::Interrupt if in_turn => return Err(Stop::End(TurnOutcome::Interrupted)),
            Input::Interrupt => {}
            Input::BackgroundEnded(finished) => {
                let (id, exit_code) = (finished.job.shell.id.clone(), finished.end.exit_code);
                let was_disowned = self.jobs.extract_if(.., |job| job.shell.id == id).count() == 0;
                self.note(journal::Event::ShellEnded { id, exit_code });
                if was_disowned {
                    return Ok(());
                }
                self.voice.tell(Event::BackgroundEnded(&finished));
                if self.habits.wakes {
                    self.unreported.push(News { tool: finished.job.tool.id, shell: Some(finished.job.shell.id) });
                }
            }
            Input::Ready(subagent) => self.ready.push_back(*subagent),
            Input::Settle(and_shells, done) => self.settlers.push((and_shells, done)),
        }
        Ok(())
    }
}
