//! What is read from a thread's projection.

use std::path::PathBuf;

use contracts::t3::model::{RunId, SendMode};
use serde_json::Value;

use super::records::{Found, Projection, Record, is_open, read};

pub struct Checkpoint {
    pub(super) scope: String,
    pub(super) id: String,
}

/// Something of plan mode that a provider's session may say that it lacks.
#[derive(Clone, Copy)]
pub enum Planning {
    Questions,
    Plans,
}

impl Projection {
    /// The reason and the status of each attempt at a run, oldest first.
    pub fn attempts(&self, run: &RunId) -> Found<Vec<(String, String)>> {
        const WHAT: &str = "T3's attempt";
        let mut own = Vec::new();
        for attempt in self.list("attempts")? {
            if read::<RunId>(attempt, WHAT, "runId")? == *run {
                let ordinal: u32 = read(attempt, WHAT, "attemptOrdinal")?;
                own.push((ordinal, (read(attempt, WHAT, "reason")?, read(attempt, WHAT, "status")?)));
            }
        }
        own.sort();
        Ok(own.into_iter().map(|(_, attempt)| attempt).collect())
    }

    pub fn provider_status(&self) -> Found<Option<String>> {
        self.list("providerThreads")?.last().map(|thread| read(thread, "T3's provider thread", "status")).transpose()
    }

    pub fn children(&self) -> Found<usize> {
        self.list("subagents").map(<[_]>::len)
    }

    pub fn open_requests(&self) -> Found<usize> {
        self.list("runtimeRequests")?.iter().map(|request| is_open(request).map(usize::from)).sum()
    }

    /// Whether the thread's provider session says that it cannot take a message in this mode.
    pub fn rules_out(&self, mode: SendMode) -> bool {
        let session = self.list("providerSessions").ok().and_then(<[_]>::last);
        let lacks = |way: &str| session.is_some_and(|session| session["capabilities"]["turns"][way] == false);
        match mode {
            SendMode::Restart => lacks("supportsSteeringByInterruptRestart"),
            SendMode::Steer => lacks("supportsSteeringByInterruptRestart") && lacks("supportsActiveSteering"),
            SendMode::Auto | SendMode::Queue => false,
        }
    }

    /// Whether the thread's provider session says that it has no such thing.
    pub fn lacks(&self, what: Planning) -> bool {
        let name = match what {
            Planning::Questions => "supportsStructuredQuestions",
            Planning::Plans => "emitsProposedPlan",
        };
        let session = self.list("providerSessions").ok().and_then(<[_]>::last);
        session.is_some_and(|session| session["capabilities"]["planning"][name] == false)
    }

    /// Whether the thread's provider session says that it cannot go back.
    pub fn rules_out_a_rollback(&self) -> bool {
        let session = self.list("providerSessions").ok().and_then(<[_]>::last);
        session.is_some_and(|session| session["capabilities"]["threads"]["canRollbackThread"] == false)
    }

    /// The provider instance of the thread's next run.
    pub fn instance(&self) -> Found<String> {
        let selection: Value = read(&self.get("thread")?, "T3's thread", "modelSelection")?;
        read(&selection, "T3's model selection", "instanceId")
    }

    pub fn project(&self) -> Found<String> {
        read(&self.get("thread")?, "T3's thread", "projectId")
    }

    /// The thread's own folder, if it does not work in the project's.
    pub fn worktree(&self) -> Found<Option<PathBuf>> {
        read(&self.get("thread")?, "T3's thread", "worktreePath")
    }

    /// The checkpoint after a run, or without one that from before the first.
    pub fn checkpoint(&self, run: Option<&RunId>) -> Found<Option<Checkpoint>> {
        const WHAT: &str = "T3's checkpoint";
        for checkpoint in self.list("checkpoints")?.iter().rev() {
            let fits = match run {
                Some(run) => read::<Option<RunId>>(checkpoint, WHAT, "runId")?.as_ref() == Some(run),
                None => read::<u32>(checkpoint, WHAT, "ordinalWithinScope")? == 0,
            };
            if fits {
                let (scope, id) = (read(checkpoint, WHAT, "scopeId")?, read(checkpoint, WHAT, "id")?);
                return Ok(Some(Checkpoint { scope, id }));
            }
        }
        Ok(None)
    }

    /// The id of the newest proposed plan.
    pub fn proposed_plan(&self) -> Found<Option<String>> {
        let plan = self.list("plans")?.iter().rfind(|plan| plan["kind"] == "proposed_plan");
        plan.map(|plan| read(plan, "T3's plan", "id")).transpose()
    }

    /// The ids of the questions in a request.
    pub fn questions(&self, request: &str) -> Found<Vec<String>> {
        let items = self.list("turnItems")?.iter().filter(|item| item["requestId"] == request);
        let questions = items.filter_map(|item| item["questions"].as_array()).flatten();
        questions.map(|question| read(question, "T3's question", "id")).collect()
    }
}
