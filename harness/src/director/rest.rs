//! The one definition of *at rest*: the target has finished reacting, and will do nothing more until it is made to.

use contracts::t3::model::ThreadId;

use super::{Director, patience::Patience, wait::Now};
use crate::{Result, history::Fact, hub::AgentState, polling::Polling};

/// Why a thread is not at rest. `effect` is one that T3's outbox has open for it.
fn unrest(now: Now, effect: Option<&str>) -> Option<String> {
    let Now { thread, agent, .. } = now;
    if !now.has_caught_up() {
        return Some("its stream is behind the database".into());
    }
    if let Some(owed) = thread.owed() {
        return Some(owed.into());
    }
    // T3 may wait for such a fake for ever, and then the row is about just that.
    if agent.withholds || agent.stuck.is_some() && !agent.is_asking {
        return None;
    }
    // A subagent's request may be stored for the subagent's own thread.
    let is_elsewhere =
        || now.history.threads().any(|(_, other)| other.name.is_none() && !other.open_requests.is_empty());
    if thread.has_unstored_ask() && thread.active().is_some() && !is_elsewhere() {
        return Some("its provider has asked the user, and T3 has stored no request".into());
    }
    if let Some(effect) = effect {
        return Some(format!("the effect {effect} is open"));
    }
    // A turn that nobody holds or waits for was left to play on purpose.
    let is_left_playing = agent.playing.is_some() && agent.held.is_none() && thread.steerable().is_some();
    (!now.is_idle_or_held() && !is_left_playing).then(|| "it is neither idle nor held".into())
}

impl Director {
    /// Waits until every thread that has stirred is at rest. One that does not get there fails the row. The step itself
    /// goes on, since it may have been about another thread, and a later check will show what is wrong.
    pub async fn come_to_rest(&self) -> Result<()> {
        let Ok(server) = self.stage.server() else { return Ok(()) };
        let (mut patience, mut polling) = (Patience::new(&self.stage), Polling::every(50));
        let (mut news, mut quiet) = (self.inbox.news.subscribe(), self.quiet());
        loop {
            news.mark_unchanged();
            // Before the events are read, so that an effect that has closed has left its events to be seen.
            let effects = server.database.open_effects()?;
            let restless = self.restless(&effects)?;
            if restless.is_empty() {
                return Ok(());
            }
            let threads = restless.iter().map(|(thread, _)| thread);
            if patience.is_spent(&server.database, threads)? || self.is_still(&mut quiet).await? {
                let mut recorder = self.record()?;
                recorder.history.stirred.clear();
                for (thread, why) in restless {
                    let words = recorder.history.unrest(&thread, &why);
                    recorder.untold_unrest.push(words);
                    recorder.log(Fact::Restless { thread, why });
                }
                return Ok(());
            }
            // The outbox announces no change.
            tokio::select! {
                () = server.client.closed().cancelled() => return Ok(()),
                _ = news.changed() => {}
                () = polling.pause() => {}
            }
        }
    }

    fn restless(&self, effects: &[(ThreadId, String)]) -> Result<Vec<(ThreadId, String)>> {
        let cursor = contracts::lock(&self.recorder).history.entries().len();
        let mut recorder = self.record()?;
        // An event that came after the outbox was read may have opened an effect.
        let has_news = recorder.history.entries().len() > cursor;
        let stirred = std::mem::take(&mut recorder.history.stirred);
        let (history, unheard) = (&recorder.history, AgentState::default());
        let why = |id: &ThreadId| {
            let (thread, agent) = (history.state(id)?, recorder.agent(id).map(|agent| agent.state()));
            let now =
                Now { history, id, thread, agent: agent.as_deref().unwrap_or(&unheard), streams: &self.stage.streams };
            let effect = effects.iter().find(|(thread, _)| thread == id).map(|(_, effect)| effect.as_str());
            unrest(now, effect)
                .filter(|_| thread.unreadable.is_none())
                .or_else(|| has_news.then(|| "it is still busy".into()))
        };
        let restless: Vec<_> = stirred.into_iter().filter_map(|id| why(&id).map(|why| (id, why))).collect();
        recorder.history.stirred.extend(restless.iter().map(|(id, _)| id.clone()));
        Ok(restless)
    }
}
