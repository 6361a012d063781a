//! The raw material that a row leaves for a reviewer.

use contracts::{
    Provider,
    journal::{Entry, Event},
};

use super::Director;
use crate::{
    Result,
    hub::SeatState,
    results::{Evidence, SendEvidence, ThreadEvidence},
};

/// How much of the journal a row keeps, from the end. The home has all of it.
const ENTRIES: usize = 500;
/// How much of a text it keeps.
const TEXT_BYTES: usize = 4096;

fn shorten(text: &mut String) {
    text.truncate(text.floor_char_boundary(TEXT_BYTES));
}

impl Director {
    /// A thread's entries in the journal, as far as `wanted` accepts them. Another director's thread may have its name.
    pub fn journal_of(&self, thread: &str, wanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        let seat = self.thread(thread)?.seat.state.borrow().clone();
        Ok(self.stage.hub.journal(|entry| wanted(entry) && belongs(entry, &seat)))
    }

    /// Everything but the moments. If the target has died, it is what the hub and the streams had seen.
    pub fn evidence(&self) -> Evidence {
        let life = self.stage.life().ok();
        let mut evidence = Evidence::default();
        let mut seats = Vec::new();
        for thread in self.threads() {
            let seat = thread.seat.state.borrow().clone();
            let database = life.as_ref().map(|life| &life.database);
            let streamed = thread.view.borrow().runs_in_order().cloned().collect();
            let mut own = ThreadEvidence {
                name: thread.name.clone(),
                id: thread.id.clone(),
                provider: thread.provider,
                runs: database.and_then(|database| database.runs(&thread.id).ok()).unwrap_or(streamed),
                messages: database.and_then(|database| database.messages(&thread.id).ok()).unwrap_or_default(),
                inputs: seat.inputs.clone(),
            };
            own.messages.iter_mut().for_each(|message| shorten(&mut message.text));
            own.inputs.iter_mut().for_each(|input| shorten(&mut input.text));
            evidence.threads.push(own);
            evidence.sends.extend(self.marks_of(&thread).into_iter().map(|(name, mark)| SendEvidence {
                at: mark.at,
                name,
                from: mark.from,
                to: thread.name.clone(),
                run: mark.run,
                delivery: mark.delivery,
                wake: mark.text.is_none(),
            }));
            seats.push((thread.name.clone(), seat));
        }
        evidence.sends.sort_by_key(|send| send.at);

        let owner = |entry: &Entry| seats.iter().find(|(_, seat)| belongs(entry, seat)).map(|(name, _)| name.clone());
        evidence.journal = self.stage.hub.journal(|entry| owner(entry).is_some());
        evidence.journal.drain(..evidence.journal.len().saturating_sub(ENTRIES));
        for entry in &mut evidence.journal {
            entry.thread = owner(entry);
            if let Event::TurnStarted { prompt: Some(prompt) } | Event::Steered { prompt } = &mut entry.event {
                shorten(prompt);
            }
        }
        evidence
    }
}

/// A frame that comes in has no session yet, so it is told by its process or by the id in it.
fn belongs(entry: &Entry, seat: &SeatState) -> bool {
    match (&entry.session, &entry.event) {
        (Some(session), _) => seat.sessions.contains(session),
        _ if !seat.providers.iter().any(|provider| provider.pid == entry.pid) => false,
        (_, Event::FrameIn { frame } | Event::FrameOut { frame }) if entry.provider != Provider::Claude => {
            seat.sessions.iter().any(|session| frame.contains(session))
        }
        _ => true,
    }
}
