//! The steps with which a walk ends. They cost T3 little, and meet each thread in whatever state the walk has left it.

use serde_json::json;

use super::{
    moves::{task_call, thread_read},
    step::Step,
};
use crate::director::Standing;

const MOST_DRAINS: usize = 10;

#[derive(Clone, Copy)]
pub struct Ending {
    /// Whether each thread is drained first, the oldest first.
    pub drains: bool,
    /// The move that then closes each thread, and its command.
    pub closes: (&'static str, &'static str),
}

impl Ending {
    /// The step that follows `walk` and the `ended` steps after it. `name` is free for a result or a run.
    pub fn next(self, threads: &[Standing], walk: &[Step], ended: &[Step], name: &str) -> Option<Step> {
        let taken = |name: &str| ended.iter().filter(|step| step.parts[0].0 == name).count();
        let actor = threads.iter().find(|thread| thread.can_act);
        if let Some(actor) = actor.filter(|_| self.drains && taken("drain") == ended.len() && ended.len() < MOST_DRAINS)
        {
            return Some(Step::of("drain", json!({"drain": actor.name})));
        }
        let (closes, command) = self.closes;
        let read = match actor {
            _ if taken(closes) > 0 => None,
            Some(actor) => readings(actor, threads, walk, name).nth(taken("task-status") + taken("read-thread")),
            None => {
                let idle = threads.iter().find(|thread| !thread.is_active && !thread.is_shelved);
                idle.filter(|_| taken("send") == 0)
                    .map(|idle| Step::of("send", json!({"send": {"to": idle.name, "as": name}})))
            }
        };
        let open = threads.iter().filter(|thread| !thread.is_shelved);
        let mut closings =
            open.map(|thread| Step::of(closes, json!({"command": {"thread": thread.name, "type": command}})));
        read.or_else(|| closings.find(|step| !ended.contains(step)))
    }
}

/// An agent reads each task and each thread, since what it is told is in no projection.
fn readings(actor: &Standing, threads: &[Standing], walk: &[Step], name: &str) -> impl Iterator<Item = Step> {
    let standing = |name: &String| threads.iter().find(|thread| thread.name == *name);
    let delegations = walk.iter().flat_map(Step::singly).filter(|step| step.parts[0].0 == "delegate");
    let tasks = delegations.filter_map(move |step| {
        let names = step.names();
        let (parent, child) = (standing(names.first()?)?, standing(names.last()?)?);
        parent.can_act.then(|| Step::of("task-status", task_call("task_status", &parent.name, &child.name, name)))
    });
    tasks.chain(threads.iter().map(|thread| Step::of("read-thread", thread_read(&actor.name, &thread.name, name))))
}
