//! The steps with which a walk ends. They cost T3 little, and meet each thread in whatever state the walk has left it.

use contracts::t3::model::SendMode;

use super::{
    kind::Move,
    moves::{call, command, id_of, is_idle, message, on, task_of},
    step::{WalkStep, actions},
};
use crate::{
    director::Standing,
    driver::errands::{self, Errand},
    operation::Operation,
};

const MOST_DRAINS: usize = 10;

#[derive(Clone, Copy)]
pub struct Closing {
    /// Whether each thread is drained first, the oldest first.
    pub drains: bool,
    /// Whether each is then deleted, or else archived.
    pub deletes: bool,
}

impl Closing {
    /// What follows `walk` and the `ended` steps after it. `name` is free for a result or a run.
    pub fn next(
        self,
        threads: &[Standing],
        walk: &[WalkStep],
        ended: &[WalkStep],
        name: String,
    ) -> Option<(Move, Operation)> {
        let taken = |kind: Move| actions(ended).filter(|action| action.kind == kind).count();
        let actor = threads.iter().find(|thread| thread.can_act);
        if let Some(actor) =
            actor.filter(|_| self.drains && taken(Move::Drain) == ended.len() && ended.len() < MOST_DRAINS)
        {
            return Some((Move::Drain, Operation::Drain(on(actor))));
        }
        let (closes, errand) =
            if self.deletes { (Move::Delete, Errand::Delete) } else { (Move::Archive, Errand::Archive) };
        let read = match actor {
            _ if taken(closes) > 0 => None,
            Some(actor) => readings(actor, threads, walk, &name).nth(taken(Move::TaskStatus) + taken(Move::ReadThread)),
            None => {
                let idle = threads.iter().find(|thread| is_idle(thread)).filter(|_| taken(Move::Send) == 0);
                idle.map(|idle| (Move::Send, Operation::Send(message(None, idle, SendMode::Auto, name))))
            }
        };
        let was_tried = |thread: &Standing| {
            actions(ended).any(|action| action.kind == closes && action.threads.contains(&thread.name))
        };
        let open = threads.iter().find(|thread| !thread.is_shelved && !was_tried(thread));
        read.or_else(|| Some((closes, command(open?, errand))))
    }
}

/// An agent reads each task and each thread, since what it is told is in no projection.
fn readings(
    actor: &Standing,
    threads: &[Standing],
    walk: &[WalkStep],
    name: &str,
) -> impl Iterator<Item = (Move, Operation)> {
    let standing = |name: &String| threads.iter().find(|thread| thread.name == *name);
    let tasks = actions(walk).filter(|action| action.kind == Move::Delegate).filter_map(move |action| {
        let (parent, child) = (standing(action.threads.first()?)?, standing(action.threads.last()?)?);
        parent.can_act.then(|| (Move::TaskStatus, call(parent, errands::task_status(&task_of(child)), name.to_owned())))
    });
    let read = |thread| (Move::ReadThread, call(actor, errands::thread_read(&id_of(thread)), name.to_owned()));
    tasks.chain(threads.iter().map(read))
}
