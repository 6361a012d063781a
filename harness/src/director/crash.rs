//! Killing the server between two commits of one step.

use std::{collections::BTreeSet, sync::atomic::Ordering, time::Duration};

use contracts::lock;
use serde_json::json;

use super::{Awaiting, Broken, Director, done};
use crate::{
    Error, Result,
    history::{Fact, History, Place, StepId},
    hub::Turn,
    operation::{Crash, Crashed, Expect, Invariant, Operation, Restart, Stopping},
    probe::{Doom, Request},
    verdict::{Check, Judgement},
};

/// An answer that the server sent just before its death still reaches the step in this time.
const LAST_WORDS: Duration = Duration::from_millis(500);

impl Director {
    /// Has its `crash` die at the commit with this name.
    pub fn dying_at(self, commit: Option<String>) -> Self {
        Self { fatal_commit: commit, ..self }
    }

    pub(super) async fn crash<'a>(&'a self, step: StepId, crash: &'a Crash) -> Result<Awaiting<'a, Crashed>> {
        let (stage, server) = (&self.stage, self.stage.server()?);
        let doom = Doom {
            name: self.fatal_commit.clone().filter(|_| crash.at.is_none()),
            number: crash.at.map(usize::from),
            after: crash.after,
        };
        stage.control::<Option<u64>>("crash", Request::Rest { staying: stage.hub.providers() }).await?;
        stage.control::<()>("crash", Request::Doom { doom: Some(doom) }).await?;
        let (earlier, first) = (stage.commits().len(), self.history(|history| history.entries().len()));

        self.is_doomed.store(true, Ordering::Relaxed);
        let gone = async {
            server.client.closed().cancelled().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let taken = async {
            self.perform_within(step, (*crash.during).clone()).await?;
            self.let_most_frames_in().await
        };
        let taken = tokio::select! {
            taken = taken => taken,
            () = gone => Err(stage.with_log("the target went away")),
        };
        // It may die at a commit that comes late, so it has only survived once it has answered this.
        let survived = stage.control::<()>("crash", Request::Doom { doom: None }).await;
        self.is_doomed.store(false, Ordering::Relaxed);
        let commits = stage.commits().split_off(earlier);
        self.log(Fact::Commits { commits: commits.clone() });
        if !stage.has_crashed() {
            taken.and(survived)?;
        }
        if commits.is_empty() {
            return Err(Error::Script(format!("`{}` made no commit to crash at", crash.during.summary())));
        }
        // A walk takes its chance.
        let is_written = lock(&self.recorder).holders.get(&step).is_some_and(|place| !place.is_tolerated);
        if let Some(at) = crash.at.filter(|_| !stage.has_crashed() && is_written) {
            return Err(Error::Script(format!("the step made only {} commits, so none is number {at}", commits.len())));
        }

        let acknowledged = self.history(|history| was_acknowledged(history, first));
        let (told, stored) = (server.client.last_told(), server.database.last_sequence()?);
        drop(server);
        self.name(crash.name.as_ref(), acknowledged.into())?;
        let held = Vec::from_iter(self.threads().iter().filter_map(|thread| thread.agent.state().held.clone()));
        self.perform_within(step, Operation::Restart(Restart { signal: Stopping::Sigkill, upgrade: false })).await?;
        // A real provider would finish its turn alone and go, so it must not be our hold that makes an orphan.
        held.iter().for_each(Turn::let_go);

        let mut lost = self.lost_messages()?;
        lost.extend((told > stored).then(|| "events that it had told its client of".to_owned()));
        let broken = self.hold_to_invariants(Some(step), "restarted").await?;
        let mut checks = vec![Check::new("lost", lost.is_empty(), json!([]), json!(lost))];
        checks.extend(broken.is_empty().then(|| Check::new("invariants", true, json!("kept"), json!("kept"))));
        let is_whole = lost.is_empty();
        self.log(Fact::Judged { step, judgement: Judgement { checks: checks.clone(), ..Judgement::default() } });
        if is_whole {
            done(Crashed { acknowledged, commits, broken })
        } else {
            Err(Error::Unexpected(checks[0].complaint()))
        }
    }

    /// Each named message that T3 had acknowledged, and does not have now.
    fn lost_messages(&self) -> Result<Vec<String>> {
        let (database, mut lost) = (&self.stage.server()?.database, Vec::new());
        for named in self.history(|history| Vec::from_iter(history.named_runs().cloned())) {
            if database.message(&named.message)?.is_empty() || database.run(&named.run)?.is_empty() {
                lost.push(format!("the message `{}`", named.name));
            }
        }
        Ok(lost)
    }

    /// Fails a check for each invariant that is newly broken, and returns their names.
    pub async fn hold_to_invariants(&self, within: Option<StepId>, at: &str) -> Result<Vec<String>> {
        let broken = self.broken(|broken| !lock(&self.breaches).contains(&broken.id)).await?;
        lock(&self.breaches).extend(broken.iter().map(|broken: &Broken| broken.id.clone()));
        for &invariant in Invariant::ALL {
            if !broken.iter().any(|broken| broken.is_of(invariant)) {
                continue;
            }
            let expect = Expect { invariant: Some(invariant), at: Some(at.to_owned()), ..Expect::default() };
            self.perform_boxed(Operation::Expect(expect.into()), Place { within, ..Place::default() }).await?;
        }
        Ok(BTreeSet::from_iter(broken.into_iter().map(|broken| broken.what)).into_iter().collect())
    }
}

fn was_acknowledged(history: &History, since: usize) -> bool {
    history.entries()[since..].iter().any(|entry| matches!(entry.fact, Fact::Accepted { .. }))
}
