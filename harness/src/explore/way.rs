//! Bringing a thread into the state that a move wants.
//!
//! Left to chance, a move that wants three others before it is seldom taken, even by a walk that has all four.

use std::collections::VecDeque;

use super::{choice::Manner, kind::Move, step::Action};
use crate::director::Standing;

/// How many steps a way may take besides the moves that its goal needs.
const SPARE: usize = 3;

#[derive(Default)]
pub struct Way {
    /// The last is its goal.
    left: VecDeque<Move>,
    spare: usize,
    /// The thread that its first step was about.
    subject: Option<String>,
}

impl Way {
    pub fn to(goal: Move) -> Self {
        let needs = goal.needs().iter().flat_map(|&need| Self::to(need).left);
        Self { left: needs.chain([goal]).collect(), spare: SPARE, subject: None }
    }

    /// The goal as soon as `make` can make it, and until then a step towards it. None once it is reached or given up.
    pub fn step(
        &mut self,
        threads: &[Standing],
        mut make: impl FnMut(Move, Manner) -> Option<Action>,
    ) -> Option<Action> {
        let goal = *self.left.back()?;
        let mut make = |kind: Move| make(kind, Manner::OnAWay(self.subject.as_deref()));
        if let Some(reached) = make(goal) {
            self.left.clear();
            return Some(reached);
        }
        let action = match Some(self.left[0]).filter(|next| *next != goal).and_then(&mut make) {
            Some(needed) => self.left.pop_front().and(Some(needed)),
            None if self.spare == 0 => None,
            None => {
                self.spare -= 1;
                // What else a move can want is a request that is answered, or a turn that has ended or goes on.
                let about = || threads.iter().filter(|thread| self.subject.iter().all(|name| *name == thread.name));
                let is_asking = self.subject.is_some() && about().any(|thread| thread.has_request);
                let turn = if about().any(|thread| thread.can_act) { Move::Finish } else { Move::Send };
                make(if is_asking { Move::Allow } else { turn })
            }
        };
        match &action {
            Some(action) => self.subject = self.subject.take().or_else(|| action.threads.first().cloned()),
            None => self.left.clear(),
        }
        action
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{explore::moves::on, operation::Operation};

    /// The steps towards `goal`, where a move can be made if it `fits` those before it.
    fn steps(goal: Move, fits: impl Fn(Move, &[Move]) -> bool) -> Vec<Move> {
        let (mut way, mut taken) = (Way::to(goal), Vec::new());
        let threads = [Standing { name: "T".into(), can_act: true, ..Standing::default() }];
        let action = |kind| Action::new(kind, Operation::Finish(on(&threads[0])), 0);
        while let Some(step) = way.step(&threads, |kind, _| fits(kind, &taken).then(|| action(kind))) {
            taken.push(step.kind);
        }
        taken
    }

    #[test]
    fn a_way_takes_what_its_goal_needs_in_order_and_no_more() {
        use Move::*;
        let after = |last: Move| move |kind, taken: &[Move]| kind != Resume || taken.contains(&last);
        assert_eq!(steps(Resume, after(Stop)), [Start, AgentQueue, Stop, Resume]);
        assert_eq!(steps(Resume, after(AgentQueue)), [Start, AgentQueue, Resume]);
    }

    #[test]
    fn a_way_ends_a_turn_if_that_is_not_enough_and_gives_up_in_the_end() {
        use Move::*;
        assert_eq!(steps(EndShell, |kind, taken| kind != EndShell || taken.len() == 2), [Background, Finish, EndShell]);
        assert_eq!(steps(EndShell, |kind, _| kind != EndShell), [Background, Finish, Finish, Finish]);
    }
}
