//! Steps that play on after their operation has ended.

use std::sync::Arc;

use contracts::{journal::Event, script::Step};

use super::names::Thread;
use crate::{driver::tools, history::ThreadState, hub::Playing};

#[derive(Clone)]
pub struct Detached {
    pub thread: Thread,
    pub playing: Arc<Playing>,
    pub doubts: Doubts,
}

/// How far steps must get before it is known that none of them is a mistake. What only takes time is not waited for.
#[derive(Clone, Copy)]
pub struct Doubts {
    /// How many calls the thread will then have made.
    calls: usize,
    /// Whether one that a fake may be unable to play comes after all that take time.
    last_to_the_end: bool,
}

fn calls(thread: &ThreadState) -> usize {
    thread.journal.iter().filter(|event| matches!(event, Event::Called { .. })).count()
}

impl Doubts {
    /// Those about steps that `thread` is about to play.
    pub fn of(steps: &[Step], thread: &ThreadState) -> Self {
        let takes_time = |step: &Step| match step {
            Step::Call(call) => tools::waits(call),
            step => matches!(step, Step::Sleep(_) | Step::Shell(_)),
        };
        let is_plain = |step: &Step| matches!(step, Step::Say(_) | Step::Think(_) | Step::Gate(_) | Step::Call(_));
        let all = || steps.iter().flat_map(Step::with_inner);
        Self {
            calls: calls(thread) + all().filter(|step| matches!(step, Step::Call(_)) && !takes_time(step)).count(),
            last_to_the_end: all().rev().take_while(|step| !takes_time(step)).any(|step| !is_plain(step)),
        }
    }

    /// Whether the steps have yet to get that far, if they still play.
    pub fn remain(self, thread: &ThreadState) -> bool {
        self.last_to_the_end || calls(thread) < self.calls
    }
}

impl Detached {
    /// Whether they will go on without anyone's help.
    pub fn plays_on(&self) -> bool {
        let is_open = self.playing.is_open();
        let state = self.thread.agent.state();
        is_open && state.held.as_ref() == Some(&self.playing.turn) && state.stuck.is_none()
    }
}
