//! The steps with which a walk ends.

use serde_json::json;

use super::{
    moves::{task_call, thread_read},
    step::Step,
};
use crate::director::Standing;

const MOST_DRAINS: usize = 10;

#[derive(Clone, Copy)]
pub enum Ending {
    /// Each thread is drained in turn, the oldest first.
    Drains,
    /// An agent reads each task and each thread, since what it is told is in no projection.
    Reads,
}

impl Ending {
    /// The step that follows `walk` and the `ended` steps after it. `name` is free for a result or a run.
    pub fn next(self, threads: &[Standing], walk: &[Step], ended: &[Step], name: &str) -> Option<Step> {
        let actor = threads.iter().find(|thread| thread.can_act);
        if let Self::Drains = self {
            return Some(Step::of("drain", json!({"drain": actor.filter(|_| ended.len() < MOST_DRAINS)?.name})));
        }
        let Some(actor) = actor else {
            let idle = threads.iter().find(|thread| ended.is_empty() && !thread.is_active && !thread.is_shelved)?;
            return Some(Step::of("send", json!({"send": {"to": idle.name, "as": name}})));
        };
        let standing = |name: &String| threads.iter().find(|thread| thread.name == *name);
        let delegations = walk.iter().flat_map(Step::singly).filter(|step| step.parts[0].0 == "delegate");
        let tasks = delegations.filter_map(|step| {
            let names = step.names();
            let (parent, child) = (standing(names.first()?)?, standing(names.last()?)?);
            parent.can_act.then(|| Step::of("task-status", task_call("task_status", &parent.name, &child.name, name)))
        });
        let reads = threads.iter().map(|thread| Step::of("read-thread", thread_read(&actor.name, &thread.name, name)));
        tasks.chain(reads).nth(ended.iter().filter(|step| step.parts[0].0 != "send").count())
    }
}
