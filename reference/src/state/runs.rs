//! Runs: how a message becomes one, when it leaves the queue, and what that does to the work clock.

use contracts::{
    t3::{
        Refusal,
        model::{Delivery, Run, RunId, RunStatus, SendMode},
    },
    time,
};

use super::{
    Message, Slot, Start, State,
    records::{Attempt, AttemptReason, AttemptStatus, Event, ProviderTurn, Request, RequestStatus},
    turns::{Exchange, Stop},
};
use crate::{new_id, now, rules::Rule};

impl State {
    pub fn send(&mut self, slot: Slot, mut message: Message, mode: SendMode) -> Result<(Delivery, RunId), Refusal> {
        let thread = &self.threads[slot];
        let steerable =
            thread.active().filter(|run| run.status == RunStatus::Running && thread.exchange.stop.is_none());
        let refuse = |why| Err(Refusal::new("thread_not_sendable", format!("The thread {} {why}.", thread.info.id)));
        let mut run = match (mode, steerable) {
            (SendMode::Queue, _) | (SendMode::Auto, None) => return Ok(self.start_or_queue(slot, message)),
            (_, None) => return refuse("has no running turn to steer"),
            (SendMode::Restart, _) if !thread.instance.as_ref().is_some_and(|instance| instance.restarts()) => {
                return refuse("has a provider that cannot restart a turn");
            }
            (_, Some(run)) => run.clone(),
        };
        let id = run.id.clone();
        message.body.run_id = Some(id.clone());
        self.store_message(slot, message.clone());
        if mode != SendMode::Restart {
            if !self.rules.breaks(Rule::Steer) {
                self.steer(slot, message);
            }
            return Ok((Delivery::Steered, id));
        }
        if self.rules.breaks(Rule::Restart) {
            self.steer(slot, message);
        } else {
            self.end_attempt(slot, AttemptStatus::Superseded, None);
            run.user_message_id = message.body.id.clone();
            self.open_attempt(slot, run, AttemptReason::SteeringRestart);
            self.stop_turn(slot, Stop::Restart(Box::new(message)));
        }
        Ok((Delivery::Restarted, id))
    }

    pub fn start_or_queue(&mut self, slot: Slot, message: Message) -> (Delivery, RunId) {
        let run = self.enqueue(slot, message);
        let id = run.id.clone();
        if self.threads[slot].active().is_some() {
            return (Delivery::Queued, id);
        }
        self.start(slot, run, Start::AtOnce);
        (Delivery::Started, id)
    }

    pub(super) fn enqueue(&mut self, slot: Slot, mut message: Message) -> Run {
        let thread = &self.threads[slot];
        let run = Run {
            id: RunId(new_id("run")),
            thread_id: thread.info.id.clone(),
            ordinal: thread.runs.last().map_or(1, |last| last.ordinal + 1),
            user_message_id: message.body.id.clone(),
            requested_at: now(),
            ..Run::default()
        };
        message.body.run_id = Some(run.id.clone());
        self.store_message(slot, message);
        self.emit(slot, Event::RunCreated(run.clone()));
        run
    }

    fn store_message(&mut self, slot: Slot, message: Message) {
        self.emit(slot, Event::Message(message.clone()));
        if self.rules.breaks(Rule::StoredSender) {
            // Only the record loses its sender, so the clock is not broken too.
            if let Some((_, _, Event::Message(stored))) = self.uncommitted.last_mut() {
                stored.body.sender_thread_id = None;
            }
        }
    }

    pub(super) fn start(&mut self, slot: Slot, run: Run, how: Start) {
        if let Some(message) = self.activate(slot, run, how) {
            self.prompt(slot, message);
        }
    }

    /// Makes `run` the active one and sets its clock. Returns its message.
    pub(super) fn activate(&mut self, slot: Slot, mut run: Run, how: Start) -> Option<Message> {
        let thread = &self.threads[slot];
        let (message, last) = (thread.message(&run.user_message_id)?.clone(), thread.last_started());
        if self.rules.continues_clock(self.reason(&run, &message, how)) {
            run.work_started_at = match self.rules.breaks(Rule::AnchorChain) {
                true => last.and_then(|last| last.started_at.clone()),
                false => last.map(|last| last.anchor().to_owned()),
            };
        }
        // Two starts in one millisecond would make a reset look like a continuation.
        let earliest = last.and_then(|last| time::parse_iso(last.started_at.as_deref()?)).map_or(0, |ms| ms + 1);
        run.started_at = Some(time::iso(time::now_ms().max(earliest)));
        self.open_attempt(slot, run, AttemptReason::Initial);
        Some(message)
    }

    fn reason(&self, run: &Run, message: &Message, how: Start) -> Rule {
        let is_child = |sender| {
            self.find(sender)
                .is_ok_and(|slot| self.threads[slot].info.parent_thread_id.as_ref() == Some(&run.thread_id))
        };
        match (&message.body.sender_thread_id, how) {
            _ if run.restart_continuation_of_run_id.is_some() => Rule::RestartContinuation,
            _ if message.delegated_completion.is_some() => Rule::Completion,
            _ if message.notification.is_some() => Rule::Notification,
            _ if message.body.created_by == "user" => Rule::UserMessage,
            (None, _) => Rule::OutsideClient,
            (Some(_), Start::Drained) => Rule::DrainedAgentMessage,
            (Some(_), Start::Resumed) => Rule::ResumedQueue,
            (Some(_), Start::ByHand) => Rule::StartedRun,
            (Some(sender), Start::AtOnce) if is_child(sender) => Rule::ChildMessage,
            (Some(_), Start::AtOnce) => Rule::UnrelatedSender,
        }
    }

    fn open_attempt(&mut self, slot: Slot, mut run: Run, reason: AttemptReason) {
        let earlier = self.threads[slot].attempts.iter().rev().take_while(|attempt| attempt.run_id == run.id).count();
        let attempt = Attempt {
            id: new_id("attempt"),
            run_id: run.id.clone(),
            attempt_ordinal: earlier + 1,
            reason,
            status: AttemptStatus::Pending,
            error: None,
        };
        (run.status, run.active_attempt_id) = (RunStatus::Starting, Some(attempt.id.clone()));
        self.emit(slot, Event::Attempt(attempt));
        self.emit(slot, Event::RunUpdated(run));
    }

    pub(super) fn mark_running(&mut self, slot: Slot) {
        let thread = &self.threads[slot];
        let starting = thread.active().filter(|run| run.status == RunStatus::Starting).cloned();
        let (Some(run), Some(attempt)) = (starting, thread.attempts.last().cloned()) else { return };
        let status = RunStatus::Running;
        let turn = ProviderTurn { id: new_id("turn"), run_attempt_id: attempt.id.clone(), status };
        self.emit(slot, Event::Attempt(Attempt { status: AttemptStatus::Like(status), ..attempt }));
        self.emit(slot, Event::RunUpdated(Run { status, ..run }));
        self.emit(slot, Event::ProviderTurn(turn));
    }

    fn end_attempt(&mut self, slot: Slot, status: AttemptStatus, error: Option<String>) {
        let thread = &self.threads[slot];
        let requests = thread.open_requests().map(|open| Request { status: RequestStatus::Cancelled, ..open.clone() });
        let turn = thread.turns.last().filter(|turn| turn.status == RunStatus::Running).map(|turn| {
            let status = if let AttemptStatus::Like(status) = status { status } else { RunStatus::Interrupted };
            Event::ProviderTurn(ProviderTurn { status, ..turn.clone() })
        });
        let attempt = thread.attempts.last().map(|last| Event::Attempt(Attempt { status, error, ..last.clone() }));
        let events: Vec<_> = requests.map(Event::Request).chain(turn).chain(attempt).collect();
        events.into_iter().for_each(|event| self.emit(slot, event));
    }

    pub(super) fn end_run(&mut self, slot: Slot, status: RunStatus, error: Option<String>) {
        let Some(run) = self.threads[slot].active().cloned() else { return };
        self.threads[slot].exchange = Exchange::default();
        self.end_attempt(slot, AttemptStatus::Like(status), error);
        let completed_at = Some(now()).max(run.started_at.clone());
        self.emit(slot, Event::RunUpdated(Run { status, completed_at, ..run }));
    }

    /// Ends the active run and goes on to whatever waits for that.
    pub(super) fn finish(&mut self, slot: Slot, status: RunStatus, error: Option<String>) {
        if let Some(error) = &error {
            eprintln!("a run of {} failed: {error}", self.threads[slot].info.id);
        }
        self.end_run(slot, status, error);
        if status == RunStatus::Failed {
            self.hold_queue(slot, true);
        }
        self.drain(slot, Start::Drained);
        self.wake_for_tasks(slot);
        if self.threads[slot].active().is_none() {
            self.end_task(slot, status);
        }
    }

    fn drain(&mut self, slot: Slot, how: Start) {
        let thread = &self.threads[slot];
        let next = thread.queue().find(|run| run.queue_held != Some(true) && thread.active().is_none()).cloned();
        if let Some(run) = next {
            self.start(slot, run, how);
        }
    }

    pub(super) fn hold_queue(&mut self, slot: Slot, held: bool) {
        let others = self.threads[slot].queue().filter(|run| run.queue_held.unwrap_or(false) != held);
        for run in others.cloned().collect::<Vec<_>>() {
            self.emit(slot, Event::RunUpdated(Run { queue_held: Some(held), ..run }));
        }
    }

    pub(super) fn cancel_queued(&mut self, slot: Slot, which: impl Fn(&Message) -> bool) {
        let thread = &self.threads[slot];
        let chosen = thread.queue().filter(|run| thread.message(&run.user_message_id).is_some_and(&which));
        for run in chosen.cloned().collect::<Vec<_>>() {
            self.emit(slot, Event::RunUpdated(Run { status: RunStatus::Cancelled, completed_at: Some(now()), ..run }));
        }
    }

    pub fn resume_queue(&mut self, slot: Slot) {
        self.hold_queue(slot, false);
        self.drain(slot, Start::Resumed);
    }

    pub fn start_queued(&mut self, slot: Slot, id: &RunId) -> Result<(), Refusal> {
        let thread = &self.threads[slot];
        if thread.run(id)?.status != RunStatus::Queued || thread.active().is_some() {
            return Err(Refusal::new(
                "invalid_request",
                "Only a queued run can be started, and only with none active.",
            ));
        }
        self.hold_queue(slot, false);
        self.start(slot, self.threads[slot].run(id)?.clone(), Start::ByHand);
        Ok(())
    }

    /// Asks the active run, if there is one, to stop.
    pub fn interrupt(&mut self, slot: Slot, hold_queue: bool) {
        if hold_queue {
            self.hold_queue(slot, true);
        }
        if self.threads[slot].active().is_some() {
            self.stop_turn(slot, Stop::Interrupt);
        }
    }
}
