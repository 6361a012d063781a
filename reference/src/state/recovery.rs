//! Starting on a home that an earlier server has left, with whatever was open when it ended.

use std::sync::Mutex;

use contracts::t3::model::{MessageId, RunStatus};

use super::{
    Author, Message, Server, Slot, Start, State, Store, Thread,
    records::{Event, LostWork},
    store::{StoreError, Stored},
};
use crate::{hosts::Hosts, rules::Rules, settings::Settings};

impl Server {
    pub fn recover(rules: Rules, settings: Settings, store: Store, hosts: Hosts) -> Result<Self, StoreError> {
        let events = store.events()?;
        let mut state = State {
            rules,
            settings,
            hosts,
            threads: Vec::new(),
            callers: Default::default(),
            slots: Default::default(),
            projects: store.projects()?,
            store,
            sequence: 0,
            uncommitted: Vec::new(),
            shell_subscribers: Vec::new(),
        };
        for Stored { sequence, thread, at, event } in events {
            state.sequence = sequence;
            if let Event::ThreadCreated(info) = event {
                state.add_thread(info);
            } else if let Ok(slot) = state.find(&thread) {
                state.threads[slot].apply(event, at);
            }
        }
        // Parents come before their children, so a child's end wakes a parent that has been recovered.
        for slot in 0..state.threads.len() {
            state.cancel_background_work(slot);
            state.cancel_cut_run(slot);
        }
        state.commit();
        Ok(Self(Mutex::new(state)))
    }
}

impl State {
    fn cancel_background_work(&mut self, slot: Slot) {
        let thread = &self.threads[slot];
        let lost = thread.provider.shells.iter().map(|shell| LostWork {
            kind: "shell".into(),
            label: format!("{} (id {})", shell.label, shell.id),
            id: shell.id.clone(),
        });
        let lost: Vec<_> = lost.collect();
        if let Some(run_id) = thread.last_started().filter(|_| !lost.is_empty()).map(|run| run.id.clone()) {
            self.emit(slot, Event::BackgroundWorkCancelled { run_id, restart_cancelled_background_work: lost });
            self.edit_provider(slot, |provider| provider.shells.clear());
        }
    }

    fn cancel_cut_run(&mut self, slot: Slot) {
        let thread = &self.threads[slot];
        let Some(cut) = thread.active().cloned() else { return };
        let resumable = cut.status == RunStatus::Running && thread.open_requests().next().is_none();
        if self.settings.continue_after_restart && resumable {
            self.end_run(slot, RunStatus::Cancelled, None);
            let mut message = Message::new(Author::Notification, "Continue where you left off.".into());
            message.body.id = MessageId(format!("message:restart-continuation:{}", cut.id));
            let mut run = self.enqueue(slot, message);
            run.restart_continuation_of_run_id = Some(cut.id);
            self.start(slot, run, Start::AtOnce);
        } else {
            self.hold_queue(slot, true);
            self.finish(slot, RunStatus::Cancelled, None);
        }
    }
}

impl Thread {
    /// The message's text, after a note on the background work that a restart has ended.
    pub(super) fn with_restart_note(&self, message: &Message) -> String {
        let text = &message.body.text;
        if self.lost_work.is_empty() {
            return text.clone();
        }
        let list: String = self.lost_work.iter().map(|work| format!("\n- {}: {}", work.kind, work.label)).collect();
        let heading = if message.notification.is_some() { "" } else { "User message:\n" };
        format!("Note: the T3 server restarted, which ended this background work:{list}\n\n{heading}{text}")
    }
}
