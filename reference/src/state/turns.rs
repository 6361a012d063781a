//! A run's exchange with its provider, whatever the protocol. A message is owed until the provider says that it has
//! taken it, so one that comes late, is refused or meets a dying process still arrives, once.

use contracts::t3::{Refusal, model::RunStatus};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Author, Message, Slot, Start, State,
    records::{Event, ProviderThread, Request, RequestStatus},
};
use crate::{
    hosts::{Command, Input, News, Report, ThreadSetup, TurnEnd},
    rules::Rule,
};

/// How many more processes are offered a prompt that none has taken: one may be dying, and the next lack the session.
const RETRIES: u8 = 2;

#[derive(Default)]
pub struct Exchange {
    pub stop: Option<Stop>,
    owed: Vec<Owed>,
    in_turn: bool,
    /// How the last turn ended, while the run stays open for a message that the provider still holds.
    ended: Option<TurnEnd>,
    retries: u8,
    /// Ends the provider unless it is dropped in time.
    deadline: Option<AbortOnDropHandle<()>>,
}

pub enum Stop {
    Interrupt,
    Restart(Box<Message>),
}

struct Owed {
    /// The id under which the provider knows it.
    id: String,
    message: Message,
    is_steer: bool,
}

impl State {
    pub(super) fn prompt(&mut self, slot: Slot, message: Message) {
        let thread = &self.threads[slot];
        let Some((instance, cwd)) = thread.instance.clone().zip(self.projects.get(&thread.info.project_id)) else {
            return self.finish(slot, RunStatus::Failed, Some("the thread's provider is not ready".into()));
        };
        let setup = ThreadSetup {
            name: thread.info.id.to_string(),
            cwd: cwd.clone(),
            model: thread.info.model_selection.model.clone(),
            asks: thread.asks(),
            token: thread.token.clone(),
            session: thread.provider.native_id.clone(),
        };
        let noted = !self.rules.breaks(Rule::RestartNote);
        let input = Input::new(if noted { thread.with_restart_note(&message) } else { message.body.text.clone() });
        self.threads[slot].exchange.owed.push(Owed { id: input.id.clone(), message, is_steer: false });
        self.hosts.prompt(slot, &instance, setup, input);
    }

    pub(super) fn steer(&mut self, slot: Slot, message: Message) {
        let input = Input::new(message.body.text.clone());
        self.threads[slot].exchange.owed.push(Owed { id: input.id.clone(), message, is_steer: true });
        self.hosts.send(slot, Command::Steer(input));
    }

    pub(super) fn stop_turn(&mut self, slot: Slot, stop: Stop) {
        let exchange = &mut self.threads[slot].exchange;
        if exchange.stop.replace(stop).is_none() {
            exchange.deadline = self.hosts.deadline(slot);
            // A provider ignores an interrupt that comes before its turn, so that one is sent when the turn starts.
            if exchange.in_turn {
                self.hosts.send(slot, Command::Interrupt);
            }
        }
    }

    pub fn answer(&mut self, slot: Slot, id: String, accept: bool) -> Result<(), Refusal> {
        if !self.threads[slot].open_requests().any(|request| request.id == id) {
            return Err(Refusal::new("invalid_request", format!("The request {id} is not open.")));
        }
        self.hosts.send(slot, Command::Answer { request: id.clone(), accept });
        self.emit(slot, Event::Request(Request { id, status: RequestStatus::Resolved }));
        Ok(())
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Thread(slot, report) => self.take_report(slot, report),
            News::Exited { host, reason } => {
                self.hosts.remove(&host).into_iter().for_each(|slot| self.lose_provider(slot, &reason));
            }
        }
    }

    fn take_report(&mut self, slot: Slot, report: Report) {
        let run = self.threads[slot].active().map(|run| run.id.clone());
        let owed = &mut self.threads[slot].exchange.owed;
        match report {
            Report::Session(id) => self.edit_provider(slot, |provider| provider.native_id = id),
            Report::Shells(shells) if self.rules.tracks_background_work() => {
                self.edit_provider(slot, |provider| provider.shells = shells);
            }
            Report::TurnStarted => self.turn_started(slot),
            Report::Took(id) => owed.retain(|owed| owed.id != id),
            Report::Refused { input, error } => {
                let refused = owed.extract_if(.., |owed| owed.id == input).next();
                match refused {
                    Some(Owed { is_steer: true, message, .. }) => {
                        self.enqueue(slot, message);
                        let exchange = &mut self.threads[slot].exchange;
                        if let Some(outcome) = exchange.ended.take_if(|_| exchange.owed.is_empty()) {
                            self.turn_ended(slot, outcome);
                        }
                    }
                    Some(_) => self.turn_ended(slot, TurnEnd::Failed(error)),
                    None => {}
                }
            }
            Report::Said(text) => {
                let mut message = Message::new(Author::Assistant, text);
                message.body.run_id = run;
                self.emit(slot, Event::Message(message));
            }
            Report::Asked(id) if run.is_some() => {
                self.emit(slot, Event::Request(Request { id, status: RequestStatus::Pending }));
            }
            Report::TurnEnded(outcome) if run.is_some() => self.turn_ended(slot, outcome),
            Report::Shells(_) | Report::Asked(_) | Report::TurnEnded(_) => {}
        }
    }

    pub(super) fn edit_provider(&mut self, slot: Slot, edit: impl FnOnce(&mut ProviderThread)) {
        let mut provider = self.threads[slot].provider.clone();
        edit(&mut provider);
        if provider != self.threads[slot].provider {
            self.emit(slot, Event::ProviderThread(provider));
        }
    }

    fn turn_started(&mut self, slot: Slot) {
        if self.threads[slot].active().is_none() {
            let run = self.enqueue(slot, Message::new(Author::Notification, "Background work has ended.".into()));
            self.activate(slot, run, Start::AtOnce);
        }
        let exchange = &mut self.threads[slot].exchange;
        (exchange.in_turn, exchange.ended) = (true, None);
        if exchange.stop.is_some() {
            return self.hosts.send(slot, Command::Interrupt);
        }
        exchange.deadline = None;
        self.mark_running(slot);
    }

    fn turn_ended(&mut self, slot: Slot, outcome: TurnEnd) {
        let exchange = &mut self.threads[slot].exchange;
        exchange.in_turn = false;
        match exchange.stop.take() {
            Some(Stop::Interrupt) => self.finish(slot, RunStatus::Interrupted, None),
            Some(Stop::Restart(message)) => {
                *exchange = Exchange::default();
                self.prompt(slot, *message);
            }
            None if !exchange.owed.is_empty() => {
                (exchange.ended, exchange.deadline) = (Some(outcome), self.hosts.deadline(slot));
            }
            None => match outcome {
                TurnEnd::Completed => self.finish(slot, RunStatus::Completed, None),
                TurnEnd::Interrupted => self.finish(slot, RunStatus::Interrupted, None),
                TurnEnd::Failed(error) => self.finish(slot, RunStatus::Failed, Some(error)),
            },
        }
    }

    fn lose_provider(&mut self, slot: Slot, reason: &str) {
        self.edit_provider(slot, |provider| provider.shells.clear());
        if self.threads[slot].active().is_none() {
            return;
        }
        let Exchange { stop, owed, ended, retries, .. } = std::mem::take(&mut self.threads[slot].exchange);
        let mut retry = None;
        for Owed { message, is_steer, .. } in owed {
            if is_steer {
                self.enqueue(slot, message);
            } else if stop.is_none() && retries < RETRIES {
                retry = Some(message);
            }
        }
        self.threads[slot].exchange = Exchange { stop, retries: retries + 1, ..Exchange::default() };
        match retry {
            Some(message) => self.prompt(slot, message),
            None => self.turn_ended(slot, ended.unwrap_or_else(|| TurnEnd::Failed(reason.to_owned()))),
        }
    }
}
